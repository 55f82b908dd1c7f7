"""The rankings of perturbation screens and of suggested experiments."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from scgrn import get
from scgrn._anndata.keys import EXPERIMENTS_KEY, SCREEN_KEY
from scgrn.pl._arguments import validate_optional_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import BLUE, GRAY, GREEN, LIGHT_GRAY, ORANGE
from scgrn.pl._drawing.labels import (
    LITERAL_TEXT,
    format_truncation_note,
    set_row_labels,
    set_title,
)
from scgrn.pl._drawing.legend_entries import LegendEntry, make_line_entry, make_marker_entry
from scgrn.pl._drawing.panel_grid import AxesLike, PlotResult, create_row_chart


class _PerturbationStyle(NamedTuple):
    label: str
    color: str
    marker: str


_PERTURBATION_STYLES = {
    "knock_out": _PerturbationStyle("knock-out", BLUE, "o"),
    "knock_down": _PerturbationStyle("knock-down", GREEN, "s"),
    "over_expression": _PerturbationStyle("over-expression", ORANGE, "^"),
}


def _format_perturbation(gene: str, kind: str) -> str:
    return f"{gene} {_PERTURBATION_STYLES[kind].label}"


def _append_branch_names(labels: list[str], table: pd.DataFrame) -> list[str]:
    """Append the branch to the labels of the first rows of `table`, if the table has several branches."""
    if table["branch"].nunique() < 2:
        return labels
    return [f"{label} ({branch})" for label, branch in zip(labels, table["branch"], strict=False)]


@fill_docstring
def screen(
    adata: AnnData,
    *,
    n_perturbations: int = 20,
    key: str = SCREEN_KEY,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the largest effects of a perturbation screen, with their 95% intervals.

    Parameters
    ----------
    adata, key
        The result of `tl.screen_perturbations`, and its key.
    n_perturbations
        The number of perturbations to draw.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.screen_perturbations(adata, "gY")
    >>> scgrn.pl.screen(adata, show=False).get_yticklabels()[0].get_text()
    'gX knock-out'
    """
    validate_optional_count("n_perturbations", n_perturbations)
    table = get.screen(adata, key)
    top_rows = table.head(n_perturbations)
    labels = list(map(_format_perturbation, top_rows["gene"], top_rows["perturbation"], strict=True))
    labels = _append_branch_names(labels, table)

    grid, legend_entries = create_row_chart(ax, labels), []
    grid.ax.axvline(0, color=LIGHT_GRAY, lw=1, zorder=0)
    for kind, rows in top_rows.groupby("perturbation"):
        label, color, marker = _PERTURBATION_STYLES[str(kind)]
        grid.ax.hlines(rows.index, 100 * rows["lower"], 100 * rows["upper"], color=color, lw=1.3)
        grid.ax.plot(100 * rows["effect"], rows.index, marker, color=color, ms=5.5)
        legend_entries.append(make_marker_entry(label, color, marker))
    set_row_labels(grid.ax, labels)
    readout, is_fate = table.attrs["readout"], table.attrs["readout_kind"] == "fate"
    grid.ax.set_xlabel("shift in its share (points)" if is_fate else "mean change (% of its range)")
    title = f"Effect on the fate {readout}" if is_fate else f"Effect on {readout}"
    set_title(grid.ax, title + format_truncation_note(len(top_rows), len(table), "perturbations"))
    grid.add_legend([*legend_entries, make_line_entry("95% interval", GRAY)])
    return grid.finalize_plot(show, return_fig)


def _draw_separations(ax: Axes, rows: pd.DataFrame, annotations: Sequence[str]) -> None:
    ax.barh(rows.index, rows["separation"], color=LIGHT_GRAY, height=0.75)
    for index, text in enumerate(annotations):
        ax.text(
            0.02, index, text, va="center", size="x-small", transform=ax.get_yaxis_transform(), **LITERAL_TEXT
        )
    ax.set(xlabel="separation (SDs of one cell)", xlim=(0, None))


def _draw_predictions(ax: Axes, rows: pd.DataFrame, target: str) -> list[LegendEntry]:
    """Draw the two models' predictions for each experiment as a dumbbell plot."""
    ax.hlines(rows.index, rows["predicted"], rows["predicted_rival"], color=LIGHT_GRAY, zorder=1)
    legend_entries = []
    for level_column, model_column, color, marker in (
        ("predicted", "model", BLUE, "o"),
        ("predicted_rival", "rival", ORANGE, "s"),
    ):
        ax.plot(rows[level_column], rows.index, marker, color=color, ms=5.5)
        legend_entries.append(make_marker_entry(rows[model_column].iloc[0], color, marker))
    ax.set_xlabel(f"predicted level of {target}", **LITERAL_TEXT)
    return legend_entries


@fill_docstring
def experiments(
    adata: AnnData,
    *,
    n_experiments: int = 10,
    key: str = EXPERIMENTS_KEY,
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the experiments that best discriminate between two gates, and each gate's prediction, in two panels.

    Parameters
    ----------
    adata, key
        The result of `tl.suggest_experiments`, and its key.
    n_experiments
        The number of experiments to draw.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.suggest_experiments(adata, "gZ")
    >>> len(scgrn.pl.experiments(adata, show=False))
    2
    """
    validate_optional_count("n_experiments", n_experiments)
    table = get.experiments(adata, key)
    top_rows, target = table.head(n_experiments), table.attrs["target"]
    labels = [
        " + ".join(_format_perturbation(gene, kind) for gene, kind in (row[:2], row[2:]) if kind)
        for row in top_rows[["gene", "perturbation", "gene_2", "perturbation_2"]].to_numpy()
    ]
    time_labels = _append_branch_names([f"at time {time:.2g}" for time in top_rows["time"]], table)

    grid = create_row_chart(ax, labels, panel_count=2, data_width=6.4)
    separation_panel, prediction_panel = grid.panels
    _draw_separations(separation_panel, top_rows, time_labels)
    legend_entries = _draw_predictions(prediction_panel, top_rows, target)
    set_row_labels(separation_panel, labels)
    set_row_labels(prediction_panel, [""] * len(top_rows))
    truncation_note = format_truncation_note(len(top_rows), len(table), "tried")
    grid.set_title(f"Experiments that tell the gates of {target} apart{truncation_note}")
    grid.add_legend(legend_entries)
    return grid.finalize_plot(show, return_fig)
