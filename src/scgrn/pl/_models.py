"""The model ranking of one target, and an overview of several targets."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from scgrn import get
from scgrn._inference.mcmc.jeffreys import MIN_LOG10_BAYES_FACTORS
from scgrn._utils.names import require_choice
from scgrn.pl._arguments import select_names, validate_optional_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import BLUE, DARK_GRAY, GRAY, LIGHT_GRAY, ORANGE
from scgrn.pl._drawing.labels import (
    format_probability,
    format_truncation_note,
    set_row_labels,
    set_title,
)
from scgrn.pl._drawing.legend_entries import LegendEntry, make_line_entry, make_marker_entry
from scgrn.pl._drawing.panel_grid import AxesLike, PanelGrid, PlotResult, create_row_chart

_DEFAULT_MAX_TARGET_COUNT = 60
_MAX_LABELED_COREGULATOR_COUNT = 3
_VERDICT_LINE_STYLES = {"strong": ":", "decisive": "--"}
_BEST_COLOR, _ALTERNATIVE_COLOR = BLUE, ORANGE


def _format_model(notation: str, coregulators: str) -> str:
    names = coregulators.split(",")
    if len(names) > _MAX_LABELED_COREGULATOR_COUNT:
        coregulators = ",".join([*names[:_MAX_LABELED_COREGULATOR_COUNT], "…"])
    return f"{notation} with {coregulators}" if coregulators else notation


def _draw_scores(ax: Axes, ranking: pd.DataFrame, criterion: str, colors: list[str]) -> None:
    """Draw the weights, or the differences from the minimum of AIC or BIC, as labeled bars."""
    is_weight = criterion == "weight"
    scores = ranking[criterion] if is_weight else ranking[criterion] - ranking[criterion].min()
    bars = ax.barh(range(len(ranking)), scores, color=colors, height=0.7)
    labels = [format_probability(score) if is_weight else f"{score:.1f}" for score in scores]
    ax.bar_label(bars, labels, padding=3, fontsize="x-small")
    if is_weight:
        ax.set(xlim=(0, 1.18), xticks=np.linspace(0, 1, 6), xlabel="weight")
    else:
        ax.set(xlim=(0, 1.2 * max(scores.max(), 1)), xlabel=f"{criterion.upper()} above the best")


def _draw_evidence(
    ax: Axes, ranking: pd.DataFrame, bayes_factors: pd.DataFrame, colors: list[str]
) -> list[LegendEntry]:
    """Draw the log Bayes factors. An error bar is entirely beyond a threshold line iff it has that verdict."""
    factors_by_model = bayes_factors.set_index("rival")[["log_bayes_factor", "margin"]]
    for index, (row, color) in enumerate(zip(ranking.itertuples(), colors, strict=True)):
        style: dict[str, Any] = {
            "color": color,
            "mfc": "white" if np.isnan(row.log_evidence_se) else color,
            "ms": 5,
        }
        if row.model in factors_by_model.index:
            log_factor, margin = factors_by_model.loc[row.model]
            ax.errorbar(-log_factor, index, xerr=margin, fmt="o", **style)
        elif not np.isnan(row.log_evidence):
            ax.plot(0, index, "o", **style)
    legend_entries = []
    for verdict, linestyle in _VERDICT_LINE_STYLES.items():
        threshold = -np.log(10) * MIN_LOG10_BAYES_FACTORS[verdict]
        ax.axvline(threshold, color=GRAY, linestyle=linestyle, lw=1, zorder=1)
        legend_entries.append(make_line_entry(verdict, GRAY, linestyle=linestyle, lw=1))
    if (ranking["log_evidence"].notna() & ranking["log_evidence_se"].isna()).any():
        legend_entries.append(make_marker_entry("Laplace", DARK_GRAY, mfc="white", ms=5))
    ax.set_xlabel("log evidence against the best, ± margin")
    set_row_labels(ax, [""] * len(ranking))
    return legend_entries


def _plot_ranking(
    adata: AnnData, target: str, key: str, criterion: str, model_count: int, ax: AxesLike
) -> PanelGrid:
    table = get.models(adata, target, key=key)
    if criterion != "weight":
        table = table.sort_values(criterion, kind="stable")
    has_evidence = table["log_evidence"].notna() if "log_evidence" in table else np.zeros(len(table), bool)
    ranking = table[(np.arange(len(table)) < model_count) | has_evidence]
    matches_best = ranking["effective_model"] == ranking["effective_model"].iloc[0]
    colors = [_BEST_COLOR if is_match else _ALTERNATIVE_COLOR for is_match in matches_best]
    labels = [
        _format_model(model, coregulators) if model == effective_model else f"{model} ≈ {effective_model}"
        for model, effective_model, coregulators in ranking[
            ["model", "effective_model", "coregulators"]
        ].to_numpy()
    ]
    panel_count = 2 if has_evidence.any() else 1
    grid = create_row_chart(ax, labels, panel_count=panel_count, data_width=3.1 * panel_count)
    _draw_scores(grid.ax, ranking, criterion, colors)
    legend_entries = [make_marker_entry("best effective model", _BEST_COLOR, "s")]
    if not matches_best.all():
        legend_entries.append(make_marker_entry("rival", _ALTERNATIVE_COLOR, "s"))
    if has_evidence.any():
        bayes_factors = get.bayes_factors(adata, target, key=key)
        legend_entries += _draw_evidence(grid.panels[1], ranking, bayes_factors, colors)
    set_row_labels(grid.ax, labels)
    set_title(grid.ax, target + format_truncation_note(len(ranking), len(table), "models"))
    grid.add_legend(legend_entries)
    return grid


def _plot_overview(table: pd.DataFrame, targets: list[str], total_count: int, ax: AxesLike) -> PanelGrid:
    """Stack, for each target, the weights of the best effective model, the second best and the remainder."""
    effective_models = table.drop_duplicates(["target", "effective_model"])
    is_alternative = effective_models["target"].duplicated()
    best_models = effective_models[~is_alternative].set_index("target").loc[targets]
    best_weights = best_models["effective_weight"]
    second_weights = effective_models[is_alternative].groupby("target")["effective_weight"].max()
    second_weights = second_weights.reindex(targets, fill_value=0)
    segments = [
        ("this model", best_weights, _BEST_COLOR),
        ("closest rival", second_weights, _ALTERNATIVE_COLOR),
        ("all others", (1 - best_weights - second_weights).clip(lower=0), LIGHT_GRAY),
    ]
    labels = [
        f"{target}: {_format_model(*row)}"
        for target, *row in best_models[["effective_model", "coregulators"]].itertuples()
    ]
    grid, offsets = create_row_chart(ax, labels), np.zeros(len(targets))
    for _, weights, color in segments:
        grid.ax.barh(range(len(targets)), weights, left=offsets, color=color, height=0.7)
        offsets = offsets + weights.to_numpy()
    set_row_labels(grid.ax, labels)
    grid.ax.set(xlim=(0, 1), xlabel="weight")
    set_title(grid.ax, "Best effective models" + format_truncation_note(len(targets), total_count, "targets"))
    grid.add_legend(make_marker_entry(label, color, "s") for label, _, color in segments)
    return grid


@fill_docstring
def models(
    adata: AnnData,
    target: str | Iterable[str] | None = None,
    *,
    by: Literal["weight", "aic", "bic"] = "weight",
    n_models: int = 10,
    key: str = "logic_models",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot one target's models, best first; or for several targets, the weight of each one's best model.

    A model with collapsed inputs is labeled `model ≈ effective model`, and `external` and `none` with their
    `coregulators` of `get.models`. After `tl.model_evidence`, a second panel shows the evidence.
    A model whose error bar lies entirely beyond the line `strong` or `decisive` has
    that verdict in `get.bayes_factors`. The lines are at Bayes factors of 10 and 100, and the error bar is that
    table's `margin`.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`, and its key or that of `tl.model_evidence`.
    target
        A gene, for its ranking. A list, or by default the first 60 targets, for the overview.
    by, n_models
        The criterion and the length of a ranking. Models with an evidence are always included.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", regulators="gX", pseudotime="true_time")
    >>> scgrn.pl.models(adata, "gY", show=False).get_yticklabels()[0].get_text()
    'gX+'
    """
    require_choice("by", by, ("weight", "aic", "bic"))
    validate_optional_count("n_models", n_models)
    if isinstance(target, str):
        return _plot_ranking(adata, target, key, by, n_models, ax).finalize_plot(show, return_fig)
    if by != "weight":
        raise ValueError(f"`by={by!r}` ranks the models of one gene. Pass its name as `target`.")
    table = get.models(adata, key=key)
    targets = select_names(target, list(table["target"].unique()), "a fitted target")
    shown_targets = targets[:_DEFAULT_MAX_TARGET_COUNT] if target is None else targets
    return _plot_overview(table, shown_targets, len(targets), ax).finalize_plot(show, return_fig)
