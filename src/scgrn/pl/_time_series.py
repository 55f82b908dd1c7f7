"""Emulators and fitted curves over time, on top of the observations."""

from collections.abc import Iterable
from itertools import cycle

import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from scgrn import get
from scgrn._utils.names import to_name_list
from scgrn.get._stored_fit import list_fitted_targets, read_fit
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY
from scgrn.pl._drawing.labels import (
    format_truncation_note,
)
from scgrn.pl._drawing.legend_entries import make_line_entry
from scgrn.pl._drawing.observations import draw_observations, read_cell_tables
from scgrn.pl._drawing.panel_grid import AxesLike, PlotResult
from scgrn.pl._drawing.time_series_panels import TimeSeriesPanels

_DEFAULT_MAX_GENE_COUNT = 60
_MODEL_LINE_STYLES = ("-", "--", ":", "-.")
_QUALITY_HEADROOM = 0.12  # of the panel's height


def _annotate_quality(ax: Axes, quality: pd.DataFrame) -> None:
    """Write the R squared of each of one target's models, and of its emulator, above the data."""
    if quality["r_squared"].isna().all():
        return
    values = ", ".join(f"{value:z.2f}" for value in quality["r_squared"])
    first = quality.iloc[0]
    note = f"emulator {first['emulator_r_squared']:z.2f}" if first["clear_trend"] else "no clear trend"
    # The headroom is added on the axis's own scale, which is not linear for counts.
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(ax.get_ylim())
    ax.set_ylim(top=scale.inverted().transform([top + _QUALITY_HEADROOM * (top - bottom)])[0])
    ax.text(
        0.03,
        0.97,
        f"R² {values} ({note})",
        transform=ax.transAxes,
        va="top",
        fontsize="x-small",
        color=DARK_GRAY,
    )


@fill_docstring
def trends(
    adata: AnnData,
    genes: str | Iterable[str] | None = None,
    *,
    branches: str | Iterable[str] | None = None,
    split: bool = False,
    cells: bool = True,
    unspliced: bool = False,
    ncols: int | None = None,
    key: str = "logic_models",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the pseudo time-series of genes, with their emulators and 95% bands.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`, and its key.
    genes
        Targets or regulators of the fit, with one panel for each; by default the first 60.
    $cells_parameter
    unspliced
        Show the bin means and curves of the fit's `unspliced_layer`, without single cells.
    $time_series_parameters
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", regulators="gX", pseudotime="true_time")
    >>> scgrn.pl.trends(adata, "gX", show=False).get_title()
    'gX'
    """
    all_genes = list(read_fit(adata, key).dataset.genes)
    shown_genes = all_genes[:_DEFAULT_MAX_GENE_COUNT] if genes is None else to_name_list(genes)
    trend_table = get.trends(adata, shown_genes, unspliced=unspliced, key=key)
    cell_tables = read_cell_tables(adata, shown_genes, key) if cells and not unspliced else {}
    plot = TimeSeriesPanels(
        adata, key, trend_table, shown_genes, branches=branches, split=split, ncols=ncols, ax=ax
    )
    for panel in plot.panels:
        rows = trend_table[trend_table["gene"] == panel.gene]
        plot.draw_curves(panel, rows, "trend")
        plot.draw_bands(panel, rows, "95% band")
        draw_observations(plot, panel, trend_table, cell_tables.get(panel.gene))
        plot.set_panel_title(panel)
    if genes is None and (note := format_truncation_note(len(shown_genes), len(all_genes), "genes")):
        plot.grid.set_title(f"Trends{note}")
    return plot.finalize_plot(show, return_fig)


@fill_docstring
def fit(
    adata: AnnData,
    targets: str | Iterable[str] | None = None,
    model: str | Iterable[str] | None = None,
    *,
    branches: str | Iterable[str] | None = None,
    split: bool = False,
    cells: bool = True,
    unspliced: bool = False,
    ncols: int | None = None,
    key: str = "logic_models",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the cells and the fitted curve on each branch, with its 95% credible band after sampling.

    Each target's first panel shows the `r_squared` of `get.fit_quality` for each model, over all branches.
    A target is not drawn on the branches of its own knock-out.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`, and its key or that of `tl.sample_posterior`.
    targets
        One panel for each; by default the first 60.
    model
        By default each target's best. Several models are distinguished by line style.
    $cells_parameter
    unspliced
        Show the bin means and curves of the fit's `unspliced_layer`, without single cells.
    $time_series_parameters
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", regulators="gX", pseudotime="true_time")
    >>> scgrn.pl.fit(adata, "gY", show=False).get_title()
    'gY: gX+'
    """
    all_targets = list_fitted_targets(adata, key)
    shown_targets = all_targets[:_DEFAULT_MAX_GENE_COUNT] if targets is None else to_name_list(targets)
    curves = get.fit(adata, shown_targets, model, unspliced=unspliced, key=key)
    quality = get.fit_quality(adata, shown_targets, model, key=key)
    trend_table = get.trends(adata, shown_targets, unspliced=unspliced, key=key)
    cell_tables = read_cell_tables(adata, shown_targets, key) if cells and not unspliced else {}
    plot = TimeSeriesPanels(
        adata, key, curves, shown_targets, branches=branches, split=split, ncols=ncols, ax=ax
    )
    for panel in plot.panels:
        target_curves = curves[curves["target"] == panel.gene]
        model_names = list(target_curves["model"].unique())
        for model_name, linestyle in zip(model_names, cycle(_MODEL_LINE_STYLES)):
            rows = target_curves[target_curves["model"] == model_name]
            plot.draw_curves(panel, rows, "fitted", linestyle)
            plot.draw_bands(panel, rows, "95% band")
            if len(model_names) > 1:
                plot.add_legend_entry(make_line_entry(model_name, DARK_GRAY, linestyle=linestyle))
        draw_observations(plot, panel, trend_table, cell_tables.get(panel.gene))
        subtitle = model_names[0] if len(model_names) == 1 else ""
        if not target_curves["converged"].all():
            subtitle = f"{subtitle} (not converged)".lstrip()
        plot.set_panel_title(panel, subtitle)
        if panel.branches == plot.panels[0].branches and not unspliced:
            _annotate_quality(panel.ax, quality[quality["target"] == panel.gene])
    if targets is None and (note := format_truncation_note(len(shown_targets), len(all_targets), "targets")):
        plot.grid.set_title(f"Fits{note}")
    return plot.finalize_plot(show, return_fig)
