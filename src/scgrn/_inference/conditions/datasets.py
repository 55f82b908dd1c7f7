"""The bins of one condition, on the time axis of the pooled fit."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from scgrn._data.binning import MIN_NODES, CellBinning
from scgrn._data.time_grid import TimeGrid
from scgrn._utils.types import BoolArray, FloatArray

# Where a condition has this many cells in an average bin, a bin with only one holds a stray cell.
_DENSE_BIN_CELL_COUNT = 4


def assign_cells(grid: TimeGrid, cell_times: FloatArray) -> sparse.csr_array:
    """Return nodes x cells: each cell's weight at the node nearest its time on each branch. Weights sum to 1."""
    cells, branches = np.nonzero(np.isfinite(cell_times))
    nodes = np.empty(len(cells), dtype=int)
    for branch, branch_nodes in enumerate(grid.branch_slices):
        times, is_on_branch = grid.time[branch_nodes], branches == branch
        boundaries = (times[1:] + times[:-1]) / 2
        nodes[is_on_branch] = branch_nodes.start + np.searchsorted(
            boundaries, cell_times[cells[is_on_branch], branch]
        )
    weights = (grid.weight / grid.n_effective)[nodes]
    weights /= np.bincount(cells, weights)[cells]
    return sparse.csr_array((weights, (nodes, cells)), shape=(len(grid.time), len(cell_times)))


def find_occupied_nodes(binning: CellBinning, cell_mask: BoolArray) -> BoolArray:
    """Return the nodes that have some of these cells, on the branches that have enough such nodes."""
    cell_counts, branches = (binning.bins > 0) @ cell_mask.astype(int), binning.grid.branch
    is_occupied = cell_counts >= (2 if cell_counts.mean() >= _DENSE_BIN_CELL_COUNT else 1)
    return np.asarray(is_occupied & (np.bincount(branches, is_occupied)[branches] >= MIN_NODES))


def select_binning(binning: CellBinning, node_mask: BoolArray, cell_mask: BoolArray) -> CellBinning:
    """Return the bins of these nodes with only these cells. Branches without a node are dropped."""
    bins = sparse.csr_array(binning.bins[node_mask].multiply(cell_mask))
    bins.eliminate_zeros()
    weight = bins.sum(axis=1)
    grid = replace(
        binning.grid.select_nodes(node_mask), weight=weight, n_effective=weight**2 / bins.power(2).sum(axis=1)
    )
    return binning._replace(grid=grid, bins=bins)
