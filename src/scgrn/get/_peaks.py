"""When each gene's trend peaks, and the lineages to which it is specific."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._data.time_grid import TimeGrid
from scgrn._inference.network_fit import NetworkFit
from scgrn._utils.names import require_known, to_name_list
from scgrn._utils.types import BoolArray, FloatArray
from scgrn.get._stored_fit import get_unit_attrs, read_fit

# Lineages are compared from this position on. A gene that peaks around the forks then belongs to none.
_TERMINAL_POSITION = 0.85
# The minimum difference between two lineages: relative to the range of the trend, and in its standard errors.
_MIN_RELATIVE_CONTRAST, _MIN_CONTRAST_Z_SCORE = 1 / 3, 3.0


def _find_lineages(grid: TimeGrid, heights: FloatArray, height_sds: FloatArray) -> BoolArray:
    """Return genes x branches: whether the gene ends nearer to its highest lineage than to its lowest.

    Only branches of control cells are lineages.
    """
    is_terminal = (grid.position >= _TERMINAL_POSITION) | grid.is_branch_end
    is_specific = np.zeros((len(heights), len(grid.branch_slices)), dtype=bool)
    if not grid.control_branches:
        return is_specific
    weights = (grid.branch[:, None] == grid.control_branches) * is_terminal[:, None]
    levels, sds = (values @ weights / weights.sum(axis=0) for values in (heights, height_sds))
    extremes = np.column_stack([levels.argmin(axis=1), levels.argmax(axis=1)])
    lowest, highest = np.take_along_axis(levels, extremes, axis=1).T[..., None]
    contrast_sd = np.linalg.norm(np.take_along_axis(sds, extremes, axis=1), axis=1, keepdims=True)
    min_contrast = np.maximum(_MIN_RELATIVE_CONTRAST, _MIN_CONTRAST_Z_SCORE * contrast_sd)
    is_specific[:, grid.control_branches] = (highest - lowest >= min_contrast) & (
        levels > (lowest + highest) / 2
    )
    return is_specific


def make_peak_table(network_fit: NetworkFit, genes: list[str]) -> pd.DataFrame:
    """Return the table of :func:`peaks` for `genes` of the fit."""
    dataset, grid = network_fit.dataset, network_fit.dataset.grid
    statistics = [dataset.genes[gene] for gene in genes]
    trends = np.reshape([bins.detectable_trend for bins in statistics], (-1, len(grid.time)))
    is_knocked_out = grid.find_knocked_out_nodes(genes)
    trends = np.where(
        is_knocked_out, np.where(is_knocked_out, np.inf, trends).min(axis=1, keepdims=True), trends
    )
    ranges = np.where([bins.is_flat for bins in statistics], np.nan, np.ptp(trends, axis=1))
    ranges[ranges == 0] = np.nan
    heights = (trends - trends.min(axis=1, keepdims=True)) / ranges[:, None]
    height_sds = np.reshape([bins.trend_sd for bins in statistics], trends.shape) / ranges[:, None]
    peak_nodes = np.column_stack(
        [nodes.start + trends[:, nodes].argmax(axis=1) for nodes in grid.branch_slices]
    )
    peak_heights = np.take_along_axis(np.where(is_knocked_out, np.nan, heights), peak_nodes, axis=1)
    columns = {
        "gene": pd.Index(genes, dtype=str).repeat(len(network_fit.branches)),
        "branch": np.tile(network_fit.branches, len(genes)),
        "time": np.where(np.isnan(peak_heights), np.nan, grid.time[peak_nodes] * dataset.time_scale).ravel(),
        "height": peak_heights.ravel(),
        "specific": _find_lineages(grid, heights, height_sds).ravel(),
    }
    table = pd.DataFrame(columns)
    table.attrs = get_unit_attrs(network_fit)
    return table


def get_peak_times(peak_table: pd.DataFrame) -> pd.Series:
    """Return the time of each gene's highest peak, indexed by gene. Flat genes are omitted."""
    highest_first = peak_table.dropna().sort_values("height", ascending=False, kind="stable")
    return highest_first.drop_duplicates("gene").set_index("gene")["time"]


def peaks(
    adata: AnnData, genes: str | Iterable[str] | None = None, *, key: str = "logic_models"
) -> pd.DataFrame:
    """Return the peak of each gene's trend on each branch, and the lineages to which the gene is specific.

    `genes` are targets or regulators of the fit, by default all. `key` is the key of the fit.

    Returns
    -------
    `gene`, `branch`
        One row for each pair.
    `time`, `height`
        The time of the trend's maximum on the branch, and its level from 0 to 1 within the gene's range over all
        branches. Both are NaN for a gene without a trend, and on the branches where it is knocked out.
    `specific`
        Whether the gene belongs to this lineage. Branches are compared by the trend over their last 15%. If the
        highest and the lowest differ by a third of the gene's range, and by three standard errors, the gene
        belongs to those in the upper half. Branches of knocked-out cells are not compared.

    `attrs` holds the `time_unit`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> list(scgrn.get.peaks(adata, "gY").columns)
    ['gene', 'branch', 'time', 'height', 'specific']
    """
    network_fit = read_fit(adata, key)
    genes = to_name_list(network_fit.dataset.genes if genes is None else genes)
    for gene in genes:
        require_known(gene, network_fit.dataset.genes, "a gene of the fit")
    return make_peak_table(network_fit, genes)
