"""Single cells and bin means in time-series panels, and the y axis that suits their noise model."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from scgrn import get
from scgrn._anndata.results.logic_models import read_fit_source
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._anndata.results.trajectory import SHARED_LABEL
from scgrn._data.noise_models import NOISE_MODELS
from scgrn.pl._drawing.colors import DARK_GRAY, GRAY
from scgrn.pl._drawing.legend_entries import make_marker_entry
from scgrn.pl._drawing.panel_grid import MAX_VECTOR_POINT_COUNT
from scgrn.pl._drawing.time_series_panels import GenePanel, TimeSeriesPanels

MAX_CELL_COUNT = 5000
_COUNT_TICKS = [0, *(digit * 10**power for power in range(7) for digit in (1, 3))]


def read_cell_tables(adata: AnnData, genes: list[str], key: str) -> dict[str, pd.DataFrame]:
    """Return the subsampled rows of `get.cells` for each of `genes` that is still in `adata`."""
    gene_names = read_fit_source(adata, resolve_fit_key(adata, key)).get_gene_names(adata)
    if not (present_genes := [gene for gene in genes if gene in gene_names]):
        return {}
    table = get.cells(adata, present_genes, max_cells=MAX_CELL_COUNT, key=key)
    return {str(gene): rows for gene, rows in table.groupby("gene", sort=False)}


def _draw_cells(plot: TimeSeriesPanels, ax: Axes, cell_table: pd.DataFrame) -> None:
    """Draw each cell once. A cell on several of the panel's branches is drawn as shared, at its mean time."""
    points = cell_table.groupby("cell", sort=False).agg(
        branch=("branch", "first"),
        branch_count=("branch", "size"),
        time=("time", "mean"),
        value=("value", "first"),
        detected=("detected", "first"),
    )
    if cell_table.attrs["n_cells"] > MAX_CELL_COUNT:
        plot.add_legend_entry(make_marker_entry(f"{MAX_CELL_COUNT:,} random cells", GRAY, ms=3))
    is_shared = points["branch_count"] > 1
    points["branch"] = points["branch"].mask(is_shared, SHARED_LABEL)
    size = float(np.clip(1000 * plot.grid.panel_size[0] / max(len(points), 1), 2, 10))
    rasterized = len(points) * len(plot.panels) > MAX_VECTOR_POINT_COUNT
    for is_detected, rows in points.groupby("detected"):
        colors, marker = [plot.colors[branch] for branch in rows["branch"]], "o" if is_detected else "v"
        ax.scatter(
            rows["time"], rows["value"], size, colors, marker=marker, alpha=0.45, lw=0, rasterized=rasterized
        )
        if not is_detected:
            plot.add_legend_entry(make_marker_entry("not detected", GRAY, "v", ms=4))
    if is_shared.any():
        plot.add_legend_entry(make_marker_entry("shared cell", plot.colors[SHARED_LABEL], ms=3))


def _draw_bin_means(plot: TimeSeriesPanels, ax: Axes, bin_table: pd.DataFrame, noise: str) -> None:
    colors = [plot.colors[branch] for branch in bin_table["branch"]]
    ax.scatter(bin_table["time"], bin_table["observed"], 11, "white", edgecolors=colors, lw=0.8, zorder=3)
    label = "mean of detected" if NOISE_MODELS[noise].needs_detection_limits else "mean of a bin"
    plot.add_legend_entry(make_marker_entry(label, DARK_GRAY, mfc="white", ms=4))


def _clip_log2_axis(ax: Axes, observed: pd.Series) -> None:
    """End the y axis just below the data: a log2 curve under the detection limit is unconstrained."""
    if observed.notna().any():
        top = max(ax.dataLim.y1, observed.min() + 1)
        margin = 0.06 * (top - observed.min())
        ax.set_ylim(max(ax.dataLim.y0 - margin, observed.min() - 3 * margin), top + margin)


def draw_observations(
    plot: TimeSeriesPanels, panel: GenePanel, trend_table: pd.DataFrame, cell_table: pd.DataFrame | None
) -> None:
    """Draw the cells or bin means of the panel's gene. This sets the y limits, so draw the curves first."""
    ax, scale, noise = panel.ax, trend_table.attrs["scale"], trend_table.attrs["noise"]
    bins = trend_table[(trend_table["gene"] == panel.gene) & trend_table["branch"].isin(panel.branches)]
    cells = pd.DataFrame() if cell_table is None else cell_table[cell_table["branch"].isin(panel.branches)]
    is_counts = NOISE_MODELS[noise].needs_counts
    if is_counts:
        ax.set_yscale("function", functions=(np.arcsinh, np.sinh))
    if not cells.empty:
        _draw_cells(plot, ax, cells)
    # With dropouts the mean is not apparent from the scatter of cells.
    if cells.empty or is_counts or scale == "log1p":
        _draw_bin_means(plot, ax, bins, noise)
    if is_counts and ax.get_ylim()[1] > 4:
        ax.yaxis.set(major_locator=FixedLocator(_COUNT_TICKS), minor_locator=NullLocator())
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    if scale == "log2":
        _clip_log2_axis(ax, bins["observed"] if cells.empty else cells["value"])
