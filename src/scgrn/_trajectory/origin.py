"""The cell at which a trajectory starts, given a root that noise has displaced."""

import numpy as np

from scgrn._trajectory.cell_graph import CellGraph
from scgrn._trajectory.diffusion import evaluate_gaussian_kernel
from scgrn._trajectory.neighbors import compute_path_lengths, compute_squared_distances
from scgrn._trajectory.tips import MIN_BRANCH_SCORE, BranchCandidate, is_branch
from scgrn._utils.types import FloatArray

# Lengths, in units of the graph's radius.
_DENSITY_BANDWIDTH = 0.2
_MAX_ROOT_SHIFT = 0.8
_ROOT_NEIGHBORHOOD_COUNT = 3
_MEAN_SHIFT_ITERATIONS = 30


def estimate_origin(
    graph: CellGraph,
    hitting_times: FloatArray,
    root: int,
    candidates: list[BranchCandidate],
    max_error: float,
) -> int:
    """Return the cell at which the trajectory starts, given a `root` that noise has moved by up to `max_error`.

    If branches leave the root in opposite directions, cells accumulate at the bifurcation, so the origin is
    the nearby density mode. Otherwise, a short candidate at the root contains earlier cells.
    """
    points = graph.points

    def compute_distance(cell: int, other: int) -> float:
        return float(np.linalg.norm(points[cell] - points[other]))

    near_count = min(_ROOT_NEIGHBORHOOD_COUNT * graph.neighbors.shape[1], len(hitting_times) // 4)
    max_time = np.sort(hitting_times)[near_count]
    at_root = [candidate for candidate in candidates[1:] if hitting_times[candidate.branch_point] <= max_time]
    mode = _find_density_mode(points, root)
    tips = [candidate.tip for candidate in candidates if is_branch(graph, candidate)]
    if any(is_branch(graph, candidate) for candidate in at_root) or (
        compute_distance(mode, root) < max_error and _are_between_tips(graph, [root, mode], tips)
    ):
        is_terminal = any(compute_distance(tip, mode) < MIN_BRANCH_SCORE for tip in tips)
        return root if is_terminal or compute_distance(mode, root) > _MAX_ROOT_SHIFT else mode
    min_distance = 2 * graph.noise
    earlier_tips = (
        candidate.tip for candidate in at_root if compute_distance(candidate.tip, root) > min_distance
    )
    return next(earlier_tips, root)


def _are_between_tips(graph: CellGraph, cells: list[int], tips: list[int]) -> bool:
    """Return whether each of `cells` is close to the path from one of `tips` to another, unlike a trunk."""
    lengths = compute_path_lengths(graph.lengths, tips)
    first, second = np.triu_indices(len(tips), 1)
    excess_lengths = (
        lengths[first][:, cells] + lengths[second][:, cells] - lengths[:, tips][first, second, None]
    )
    return bool((excess_lengths < MIN_BRANCH_SCORE).any(axis=0).all())


def _find_density_mode(points: FloatArray, start: int) -> int:
    """Run mean shift from the densest point within `_MAX_ROOT_SHIFT` of `start`."""

    def evaluate_kernel(centers: FloatArray) -> FloatArray:
        return evaluate_gaussian_kernel(compute_squared_distances(centers, points), _DENSITY_BANDWIDTH)

    nearby_points = points[np.linalg.norm(points - points[start], axis=1) < _MAX_ROOT_SHIFT]
    center = nearby_points[evaluate_kernel(nearby_points).sum(axis=1).argmax()]
    for _ in range(_MEAN_SHIFT_ITERATIONS):
        weights = evaluate_kernel(center[None])[0]
        center = np.average(points, axis=0, weights=weights)
    return int(weights.argmax())
