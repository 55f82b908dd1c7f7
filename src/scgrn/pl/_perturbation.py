"""The predicted curves and fates of `tl.perturb`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from scgrn import get
from scgrn._anndata.keys import PERTURBATION_CALL, PERTURBATION_KEY
from scgrn._anndata.results.perturbation import read_prediction_measurement, read_prediction_table
from scgrn.pl._arguments import select_names
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY, GRAY, assign_branch_colors
from scgrn.pl._drawing.labels import (
    LITERAL_TEXT,
    format_truncation_note,
    set_title,
)
from scgrn.pl._drawing.legend_entries import make_line_entry, make_marker_entry
from scgrn.pl._drawing.panel_grid import AxesLike, PanelGrid, PlotResult
from scgrn.pl._drawing.time_series_panels import GenePanel, TimeSeriesPanels

_DEFAULT_MAX_GENE_COUNT = 12
_MAX_UNFILTERED_GENE_COUNT = 4
_MIN_RELATIVE_CHANGE = 0.05
_INTERVAL_BAR_COUNT = 5
_INTERVAL_LABEL = "95% of all draws"
_MAX_TITLE_GENE_COUNT = 3
_Z_SCORE_95 = 1.96


def describe_interventions(setup: pd.DataFrame) -> dict[str, str]:
    """Map each perturbed gene in a table of `get.perturbation_setup` to a description of its intervention."""
    descriptions = {}
    for row in setup.drop_duplicates("gene").to_dict("records"):
        if row["held_at"] == 0:
            descriptions[row["gene"]] = "knocked out"
        elif not np.isnan(row["held_at"]):
            descriptions[row["gene"]] = f"held at abundance {row['held_at']:.3g}"
        elif factors := [f"{rate} x {row[rate]:.3g}" for rate in ("synthesis", "decay") if row[rate] != 1]:
            descriptions[row["gene"]] = ", ".join(factors)
    return descriptions


def format_perturbation_title(interventions: Mapping[str, str]) -> str:
    if len(interventions) > _MAX_TITLE_GENE_COUNT:
        return f"{len(interventions)} genes perturbed"
    return "; ".join(map(" ".join, interventions.items())) or "Unperturbed"


def _list_changed_genes(adata: AnnData, key: str, perturbed_genes: Iterable[str]) -> list[str]:
    """List the perturbed genes, then those that change, by their largest change relative to their range."""
    curves = get.perturbation(adata, key, scale="measured")
    gene_table = read_prediction_table(adata, key, PERTURBATION_CALL, "genes").set_index("gene")
    levels = curves.groupby("gene")["unperturbed"]
    ranges = gene_table.get("range", levels.max() - levels.min())  # format 1 has none
    max_change = (curves["mean"] - curves["unperturbed"]).abs().groupby(curves["gene"]).max()
    ranking = (max_change / ranges).sort_values(ascending=False, kind="stable")
    return list(dict.fromkeys([*perturbed_genes, *ranking.index[ranking >= _MIN_RELATIVE_CHANGE]]))


def _draw_interval_bars(plot: TimeSeriesPanels, panel: GenePanel, curves: pd.DataFrame) -> None:
    """Draw each branch's interval at times of its own, since the bands of overlaid branches would hide each other."""
    for index, branch in enumerate(panel.branches):
        rows = curves[curves["branch"] == branch].dropna(subset="lower")
        if rows.empty:
            continue
        fractions = (np.arange(_INTERVAL_BAR_COUNT) + (index + 1) / len(panel.branches)) / _INTERVAL_BAR_COUNT
        times = curves["time"].min() + fractions * np.ptp(curves["time"].to_numpy())
        rows = rows.iloc[np.unique(np.searchsorted(rows["time"], times).clip(max=len(rows) - 1))]
        panel.ax.vlines(
            rows["time"], rows["lower"], rows["upper"], color=plot.colors[branch], lw=2.2, alpha=0.45
        )
        plot.add_legend_entry(make_marker_entry(_INTERVAL_LABEL, GRAY, "|", ms=10, mew=2.2))


@fill_docstring
def perturbation(
    adata: AnnData,
    genes: str | Iterable[str] | None = None,
    *,
    branches: str | Iterable[str] | None = None,
    split: bool = False,
    scale: Literal["abundance", "measured"] = "measured",
    ncols: int | None = None,
    key: str = PERTURBATION_KEY,
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the predicted and unperturbed curves, with their intervals over draws of the network.

    A panel with one branch has a band. With several it has bars at staggered times; `split` gives bands instead.

    Parameters
    ----------
    adata, key
        The result of `tl.perturb`, and its key.
    genes
        One panel for each. By default the perturbed genes, then those that change by 5% of their range or more,
        up to 12 in all. A network of at most 4 genes is shown whole.
    scale
        The scale of the data, or linear abundance.
    $time_series_parameters
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.perturb(adata, {"gY": 0.0})
    >>> [ax.get_title() for ax in scgrn.pl.perturbation(adata, show=False)]
    ['gX', 'gY', 'gZ']
    """
    curves, setup = get.perturbation(adata, key, scale=scale), get.perturbation_setup(adata, key)
    interventions, measurement = describe_interventions(setup), read_prediction_measurement(adata, key)
    shown_genes = select_names(genes, list(curves["gene"].unique()), "a gene of the prediction")
    title = format_perturbation_title(interventions)
    if genes is None and len(shown_genes) > _MAX_UNFILTERED_GENE_COUNT:
        gene_count = len(shown_genes)
        changed_genes = _list_changed_genes(adata, key, interventions)
        shown_genes = (changed_genes or shown_genes)[:_DEFAULT_MAX_GENE_COUNT]
        order = f"; {len(changed_genes):,} change, most changed first" if changed_genes else ""
        title += format_truncation_note(len(shown_genes), gene_count, f"genes{order}")
    curves.attrs["scale"] = measurement.scale if scale == "measured" else "linear"
    curves.attrs["noise"] = measurement.noise

    plot = TimeSeriesPanels(
        adata, key, curves, shown_genes, branches=branches, split=split, ncols=ncols, ax=ax
    )
    delayed_runs = setup[setup["onset"] > setup["time"]]
    if interventions:
        plot.add_legend_entry(make_line_entry("perturbed", DARK_GRAY))
        plot.add_legend_entry(make_line_entry("unperturbed", DARK_GRAY, linestyle="--", lw=1.1))
    for panel in plot.panels:
        rows = curves[curves["gene"] == panel.gene]
        plot.draw_curves(panel, rows, "mean")
        if len(panel.branches) == 1:
            plot.draw_bands(panel, rows, _INTERVAL_LABEL)
        else:
            _draw_interval_bars(plot, panel, rows)
        if interventions:
            plot.draw_curves(panel, rows, "unperturbed", "--", linewidth=1.1)
        for onset in delayed_runs["onset"][delayed_runs["branch"].isin(panel.branches)].unique():
            panel.ax.axvline(onset, color=GRAY, linestyle=":", lw=1)
            plot.add_legend_entry(make_line_entry("onset", GRAY, linestyle=":", lw=1))
        plot.set_panel_title(panel)
    plot.grid.set_title(title)
    return plot.finalize_plot(show, return_fig)


@fill_docstring
def fates(
    adata: AnnData,
    *,
    key: str = PERTURBATION_KEY,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the fraction of stochastic runs that reach each fate, with and without the perturbation.

    Each fate is labeled with its shift. Markers show the fractions in the snapshot: where the unperturbed runs
    deviate from them, the shift is unreliable.

    Parameters
    ----------
    adata, key
        The result of `tl.perturb`, and its key.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"])
    >>> scgrn.tl.perturb(adata, {"gA": 0.0})
    >>> scgrn.pl.fates(adata, show=False).get_ylabel()
    'share of runs (%)'
    """
    table = get.fates(adata, key)
    fate_names, percentages = list(table["fate"]), 100 * table.drop(columns="fate")
    branches = fate_names[:-1]  # the last row is the fate "none"
    branch_colors = assign_branch_colors(adata, key, branches)
    colors = [*(branch_colors[branch] for branch in branches), GRAY]

    grid = PanelGrid(ax, panel_size=(max(4.4, 1 + 0.8 * len(table)), 3.3))
    centers, offset, bar_width = np.arange(len(table)), 0.19, 0.34
    bar_style: dict[str, Any] = {"width": bar_width, "edgecolor": colors, "lw": 1.3}
    grid.ax.bar(centers - offset, percentages["unperturbed"], color="white", **bar_style)
    perturbed_bars = grid.ax.bar(centers + offset, percentages["perturbed"], color=colors, **bar_style)
    grid.ax.plot(centers - offset, percentages["observed"], "D", color=DARK_GRAY, ms=4, clip_on=False)
    margins = _Z_SCORE_95 * percentages["shift_se"]  # format 1 has no interval
    lower, upper = (
        percentages.get(name, percentages["shift"] + sign * margins)
        for name, sign in (("lower", -1), ("upper", 1))
    )
    shift_labels = list(
        map("{:+z.0f}\n[{:z.0f}, {:z.0f}]".format, percentages["shift"], lower, upper, strict=True)
    )
    grid.ax.bar_label(perturbed_bars, shift_labels, padding=2, fontsize="x-small")

    rotation, alignment = (30, "right") if max(map(len, fate_names)) > 10 else (0, "center")
    grid.ax.set_xticks(centers, fate_names, rotation=rotation, ha=alignment, **LITERAL_TEXT)
    max_percentage = percentages[["observed", "unperturbed", "perturbed"]].max(axis=None)
    grid.ax.set(ylabel="share of runs (%)", ylim=(0, 1.18 * max_percentage))
    grid.ax.set_xlabel("fate, with its shift in points and the 95% interval")
    set_title(grid.ax, format_perturbation_title(describe_interventions(get.perturbation_setup(adata, key))))
    grid.add_legend(
        [
            make_marker_entry("unperturbed", DARK_GRAY, "s", mfc="white", ms=8),
            make_marker_entry("perturbed", DARK_GRAY, "s", ms=8),
            make_marker_entry("snapshot", DARK_GRAY, "D", ms=4),
        ]
    )
    return grid.finalize_plot(show, return_fig)
