"""Detection of a fork among cells that share one pseudotime."""

from itertools import combinations, pairwise

import numpy as np

from scgrn._trajectory.branching import BranchingOptions, find_branches
from scgrn._utils.ranks import compute_weighted_rank
from scgrn._utils.types import BoolArray, FloatArray

# Fractions of the cells.
_ROOT_FRACTION = 0.03
_EARLY_FRACTION = 0.05
_MIN_FATE_FRACTION = 0.08
_WINDOW_FRACTION = 0.1
_MIN_EARLY_CELL_COUNT = 10
_MIN_WINDOW_CELL_COUNT = 30
_MIN_GROUP_CELL_COUNT = 6
# The density midway between two groups over that at the smaller one. Equal Gaussians 4.2 SDs apart give 0.3.
_MAX_DENSITY_RATIO = 0.3
# The range of the earliest cells along the line between two groups, over the groups' distance.
_MAX_EARLY_RANGE = 0.75
# Between the gene that differs most and the other genes, over all cells of a window.
_MIN_CORRELATION = 0.5


def _has_gap(points: FloatArray, start: FloatArray, difference: FloatArray) -> bool:
    """Whether few `points` project midway between `start` and `start + difference`."""
    if not difference.any():
        return False
    positions = (points - start) @ difference / (difference @ difference)
    first, middle, second = (np.count_nonzero(np.abs(positions - center) < 1 / 6) for center in (0, 0.5, 1))
    return bool(middle < _MAX_DENSITY_RATIO * min(first, second))


def _are_separated(
    points: FloatArray, groups: BoolArray, is_member: BoolArray, early_points: FloatArray
) -> bool:
    """Whether the cells of `is_member` leave a gap between two `groups` that `early_points` do not span."""
    start, end = (np.median(points[cells], axis=0) for cells in groups)
    difference = end - start
    early_range = np.ptp(np.quantile(early_points @ difference, [0.05, 0.95]))
    is_new = bool(early_range < _MAX_EARLY_RANGE * (difference @ difference))
    return is_new and _has_gap(points[is_member], start, difference)


def _may_be_count_noise(values: FloatArray, groups: BoolArray) -> bool:
    """Whether two `groups` differ as by dropouts or low counts: at tied values, and independently in each gene."""
    start, end = (np.median(values[cells], axis=0) for cells in groups)
    difference = end - start
    gene = np.abs(difference).argmax()
    if np.isin(values[:, gene], [start[gene], end[gene]]).sum() < _MIN_GROUP_CELL_COUNT:
        return False
    gene_scores = values[:, gene] * difference[gene]
    difference[gene] = 0
    covariance = np.cov(gene_scores, values @ difference)
    return bool(covariance[0, 1] <= _MIN_CORRELATION * np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _are_concurrent(points: FloatArray, values: FloatArray, ranks: FloatArray, is_member: BoolArray) -> bool:
    """Whether the two branches of `is_member` are separated in two consecutive windows of pseudotime."""
    window_count = int(min(1 / _WINDOW_FRACTION, len(ranks) / _MIN_WINDOW_CELL_COUNT))
    windows = np.minimum((ranks * window_count).astype(int), window_count - 1)
    early_rank = np.quantile(ranks, max(_EARLY_FRACTION, _MIN_EARLY_CELL_COUNT / len(ranks)))
    is_exclusive = is_member & ~is_member[:, ::-1]

    def is_split(cells: BoolArray) -> bool:
        groups = is_exclusive[cells].T
        return bool(
            groups.sum(axis=1).min() >= _MIN_GROUP_CELL_COUNT
            and _are_separated(
                points[cells], groups, is_member[cells].any(axis=1), points[ranks <= early_rank]
            )
            and not _may_be_count_noise(values[cells], groups)
        )

    # Cells with the same pseudotime share a window, so some windows can be empty.
    return any(map(all, pairwise(is_split(windows == window) for window in np.unique(windows))))


def count_concurrent_fates(points: FloatArray, values: FloatArray, pseudotime: FloatArray) -> int:
    """Return the number of branches if two of them are separated at the same pseudotimes, else 1.

    The two halves of a cycle, or of a path that folds back, follow each other in pseudotime. A group that is
    already present among the earliest cells, such as a batch, is no fate. `points` are in canonical order,
    and `values` are the same cells' genes, without imputation.
    """
    ranks = compute_weighted_rank(pseudotime, np.ones(len(pseudotime)))
    root_cells = np.flatnonzero(ranks <= np.quantile(ranks, _ROOT_FRACTION))
    options = BranchingOptions(is_time_course=True)
    is_member = find_branches(points, None, root_cells, [], options, n_jobs=1).membership > 0
    is_exclusive = is_member & (is_member.sum(axis=1, keepdims=True) == 1)
    fates = np.flatnonzero(is_exclusive.mean(axis=0) >= _MIN_FATE_FRACTION)
    is_fork = any(
        _are_concurrent(points, values, ranks, is_member[:, pair]) for pair in combinations(fates, 2)
    )
    return is_member.shape[1] if is_fork else 1
