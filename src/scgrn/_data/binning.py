"""The conversion of pseudotime to time, and the assignment of cells to bins."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scgrn._data.time_grid import TimeGrid
from scgrn._trajectory.membership import compute_branch_weights
from scgrn._utils.ranks import compute_weighted_rank
from scgrn._utils.types import FloatArray, IntArray

MAX_NODES = 40
MIN_NODES = 6
_MAX_NODES_WITH_KNOCKOUTS = 20  # every condition has its own branches
_CELLS_PER_NODE = 3
# The weight of the rank in a cell's position; the rest is pseudotime. Bins by rank alone undersample fast
# transitions, and many bins by pseudotime alone are empty.
_RANK_WEIGHT = 0.7


class CellBinning(NamedTuple):
    """The assignment of cells to the nodes of a grid."""

    grid: TimeGrid
    bins: sparse.csr_array  # nodes x cells: the weight of each cell in each bin
    positions: FloatArray  # cells x branches, NaN off the branch
    duration: float  # the grid's unit of time: the mean length of a branch
    rank_time_fraction: float  # the fraction of cells whose time is derived from their rank

    def interpolate_cell_times(self, grid: TimeGrid) -> FloatArray:
        """Return cells x branches of times on `grid`, which may be a time-warped copy of `self.grid`."""
        return np.column_stack(
            [
                np.interp(position, grid.position[nodes], grid.time[nodes])
                for position, nodes in zip(self.positions.T, grid.branch_slices, strict=True)
            ]
        )


def _convert_rank_to_time(rank: FloatArray, weights: FloatArray, collection_times: FloatArray) -> FloatArray:
    """Interpolate between the collection times, each anchored at the midrank of its cells; extrapolate linearly."""
    times, first_cells = np.unique(collection_times, return_index=True)
    anchors = compute_weighted_rank(collection_times, weights)[first_cells]
    slope = (times[-1] - times[0]) / (anchors[-1] - anchors[0])
    extrapolated_rank = np.minimum(rank - anchors[0], 0) + np.maximum(rank - anchors[-1], 0)
    return np.asarray(np.interp(rank, anchors, times) + slope * extrapolated_rank)


def _compute_rank_intervals(pseudotime: FloatArray, weights: FloatArray) -> FloatArray:
    """Return 2 x cells: the ranks from which and up to which a cell and its ties extend."""
    inverse = np.unique(pseudotime, return_inverse=True)[1]
    half_width = np.bincount(inverse, weights)[inverse] / weights.sum() / 2
    return np.asarray(compute_weighted_rank(pseudotime, weights) + np.array([[-1], [1]]) * half_width)


def _compute_positions(pseudotime: FloatArray, ranks: FloatArray) -> FloatArray:
    low, high = np.quantile(pseudotime, [0.002, 0.998])
    scaled_pseudotime = np.clip((pseudotime - low) / (high - low), 0, 1) if high > low else ranks
    return np.asarray(_RANK_WEIGHT * ranks + (1 - _RANK_WEIGHT) * scaled_pseudotime)


def _split_among_bins(
    intervals: FloatArray, weights: FloatArray, max_nodes: int
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """Return the parts of the cells in each bin: cell, node, fraction, and relative midpoint in the interval.

    Tied cells, as at a steady state, are spread evenly over their interval of positions, so that their order in
    the data has no effect. Empty bins get no node, so the time step across them is longer.
    """
    effective_cell_count = weights.sum() ** 2 / (weights @ weights)
    bin_count = int(np.clip(effective_cell_count / _CELLS_PER_NODE, MIN_NODES, max_nodes))
    low, high = intervals * bin_count
    # A margin of a quarter of a bin avoids nodes that hold a small fraction of one cell.
    margin = np.minimum((high - low) / 2, 0.25)
    first, last = (
        np.clip(np.floor(end), 0, bin_count - 1).astype(int) for end in (low + margin, high - margin)
    )
    part_counts = np.maximum(last - first, 0) + 1
    cells = np.repeat(np.arange(len(weights)), part_counts)
    parts = np.arange(len(cells)) - (np.cumsum(part_counts) - part_counts)[cells]
    bins, width = first[cells] + parts, np.maximum(high - low, 1e-12)[cells]
    start = np.where(parts == 0, 0, (bins - low[cells]) / width)
    end = np.where(parts == part_counts[cells] - 1, 1, (bins + 1 - low[cells]) / width)
    return cells, np.unique(bins, return_inverse=True)[1], end - start, (start + end) / 2


def _compute_condition_weights(membership: FloatArray, knockouts: Sequence[str]) -> FloatArray:
    """Split each cell's weight among the branches of its own condition."""
    conditions, weights = np.array(knockouts or [""] * membership.shape[1]), np.zeros(membership.shape)
    for condition in np.unique(conditions):
        block = np.ix_(membership[:, conditions == condition].any(axis=1), conditions == condition)
        weights[block] = compute_branch_weights(membership[block])
    return weights


def bin_cells(
    pseudotime: FloatArray,
    membership: FloatArray,
    branches: Sequence[int],
    *,
    collection_times: FloatArray | None = None,
    branch_durations: FloatArray | None = None,
    knockouts: Sequence[str] = (),
) -> CellBinning:
    """Bin the cells of `branches`. Other branches still take their fraction of the weight of trunk cells.

    Every cell must be on some branch. Real time comes from `collection_times` or from `branch_durations`.
    `knockouts` has the knocked-out gene, or "", for each column of `membership`.
    """
    branch_weights = _compute_condition_weights(membership, knockouts)
    max_nodes = _MAX_NODES_WITH_KNOCKOUTS if knockouts else MAX_NODES
    cell_count = len(branch_weights)
    positions = np.full((cell_count, len(branches)), np.nan)
    rank_fraction, is_ordered_by_time = 1.0, False
    if collection_times is not None:
        is_ordered_by_time = (np.isnan(pseudotime) | (pseudotime == collection_times[:, None])).all()
        distinct_time_fraction = len(np.unique(collection_times)) / cell_count
        rank_fraction = 0.0 if is_ordered_by_time else 1 - distinct_time_fraction
    blocks, grid_columns, durations = [], [], []
    for index, branch in enumerate(branches):
        cells = np.flatnonzero(branch_weights[:, branch] > 0)
        weights = branch_weights[cells, branch]
        ranks = _compute_rank_intervals(pseudotime[cells, branch], weights)
        if is_ordered_by_time:  # the cells of one time are not spread over an interval
            ranks[:] = ranks.mean(axis=0)
        position = _compute_positions(pseudotime[cells, branch], ranks)
        if collection_times is None:
            durations.append(1.0 if branch_durations is None else branch_durations[index])
            time = ranks * durations[-1]
        else:
            time = _convert_rank_to_time(ranks, weights, collection_times[cells])
            durations.append(np.ptp(time))
            # Trends are smooth in known time, whereas ranks include the random spacing of the cells.
            position += distinct_time_fraction * ((time - time.min()) / durations[-1] - position)
        rows, nodes, fractions, midpoints = _split_among_bins(position, weights, max_nodes)
        part_weights = weights[rows] * fractions
        block = sparse.csr_array((part_weights, (nodes, cells[rows])), shape=(nodes.max() + 1, cell_count))
        bin_weight = np.bincount(nodes, part_weights)
        means = [
            np.bincount(nodes, part_weights * (low[rows] + midpoints * (high - low)[rows])) / bin_weight
            for low, high in (position, time)
        ]
        n_effective = np.maximum(bin_weight**2 / np.bincount(nodes, part_weights * weights[rows]), 1)
        fates = block @ branch_weights / bin_weight[:, None]
        tied_fraction = np.bincount(nodes, part_weights * (1 - fractions)) / bin_weight
        grid_columns.append(
            (np.full(len(bin_weight), index), *means, bin_weight, n_effective, fates, tied_fraction)
        )
        blocks.append(block)
        # For display, tied cells are scattered over their interval.
        is_tied = np.unique(ranks[0], return_counts=True)[1][np.unique(ranks[0], return_inverse=True)[1]] > 1
        scatter = np.where(is_tied, np.random.default_rng(0).random(len(cells)), 0.5)
        positions[cells, index] = position[0] + scatter * (position[1] - position[0])
    node_fields: list[Any] = [np.concatenate(column) for column in zip(*grid_columns, strict=True)]
    grid = TimeGrid(*node_fields)
    duration = float(np.mean(durations))
    origin = 0.0 if collection_times is None else grid.time.min()
    fitted_knockouts = tuple(knockouts[branch] for branch in branches) if knockouts else ()
    grid = replace(grid, time=(grid.time - origin) / duration, knockouts=fitted_knockouts)
    return CellBinning(grid, sparse.vstack(blocks, format="csr"), positions, duration, rank_fraction)
