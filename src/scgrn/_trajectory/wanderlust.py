"""Wanderlust (Bendall et al. 2014): shortest-path distances, refined by waypoints, over an ensemble of graphs."""

from typing import NamedTuple

import numpy as np

from scgrn._trajectory.canonical_order import make_low_discrepancy_sequence, sample_systematically
from scgrn._trajectory.neighbors import (
    build_connected_graph,
    compute_path_lengths,
    compute_spanning_tree,
    compute_squared_distances,
    find_nearest_others,
)
from scgrn._utils.types import FloatArray, IntArray

METRICS = ("euclidean", "cosine", "correlation")
_CONVERGENCE_CORRELATION = 0.9999
_MAX_ITERATIONS = 25
_ROOT_VARIANT_COUNT = 3
_MIN_TIP_QUANTILE = 0.6
_MAX_RANK_DIFFERENCE = 0.2
_WAYPOINT_BANDWIDTH = 3  # in standard deviations of the path lengths


class WanderlustOptions(NamedTuple):
    """The arguments of `tl.wanderlust` that control the ensemble."""

    metric: str
    n_neighbors: int
    n_graphs: int
    n_waypoints: int


def transform_for_metric(points: FloatArray, metric: str) -> FloatArray:
    """Transform `points` so that their Euclidean neighbors are the neighbors under `metric`."""
    if metric == "euclidean":
        return points
    if metric == "correlation":
        points = points - points.mean(axis=1, keepdims=True)
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny)


def refine_positions(position: FloatArray, lengths: FloatArray, waypoints: IntArray) -> FloatArray:
    """Iterate from `position` to the waypoints' consensus, given waypoints x cells of path lengths.

    A waypoint at `t_w` estimates a cell at path length `D` as `t_w - D` if it is earlier, else as `t_w + D`.
    """
    bandwidth = max(_WAYPOINT_BANDWIDTH * lengths.std(), np.finfo(float).tiny)
    weights = np.exp(-0.5 * np.square(lengths / bandwidth)) + 1e-12
    weights /= weights.sum(axis=0)
    for _ in range(_MAX_ITERATIONS):
        waypoint_positions = position[waypoints, None]
        estimates = waypoint_positions + np.where(position < waypoint_positions, -lengths, lengths)
        previous, position = position, (weights * estimates).sum(axis=0)
        if np.var(position - previous) <= 2 * (1 - _CONVERGENCE_CORRELATION) * np.var(position):
            break
    return position


def _initialize_positions(from_root: FloatArray, from_tip: FloatArray, tip: int) -> FloatArray:
    """Measure early cells back from the tip, so that those beside or behind the root precede it.

    By their distance from the root, cycling progenitors would be mixed with cells that have differentiated.
    """
    if from_root[tip] < np.quantile(from_root, _MIN_TIP_QUANTILE):
        return from_root  # a short circuit leads to the tip
    return np.where(from_root < from_tip, from_root[tip] - from_tip, from_root)


def compute_wanderlust(
    points: FloatArray,
    root: int,
    tip: int | None,
    coarse_rank: FloatArray,
    options: WanderlustOptions,
    phase: float = 0.5,
) -> FloatArray:
    """Return each point's distance along the trajectory from `root`, for a few thousand points at most.

    `coarse_rank` is in [0, 1]. Edges between distant ranks are short circuits, and are penalized.
    The ensemble is a balanced design instead of a random draw: each edge is in a third of the graphs, and
    their waypoints cover the quantiles of the distance from `root`. `phase`, in [0, 1), shifts the design.
    """
    squared_distances = compute_squared_distances(points, points)
    # Between unit vectors, half the squared distance is the cosine distance.
    distances = np.sqrt(squared_distances) if options.metric == "euclidean" else squared_distances / 2
    penalized_distances = distances + distances.max() * (
        np.abs(coarse_rank - coarse_rank[:, None]) > _MAX_RANK_DIFFERENCE
    )
    neighbors = find_nearest_others(penalized_distances, min(options.n_neighbors, max(3, len(points) // 5)))
    tree = compute_spanning_tree(penalized_distances)
    roots = [root, *neighbors[root, : _ROOT_VARIANT_COUNT - 1]]
    by_distance = np.argsort(
        compute_path_lengths(build_connected_graph(distances, neighbors, tree), [root])[0], kind="stable"
    )
    edge_keys = make_low_discrepancy_sequence(neighbors.size).reshape(neighbors.shape)
    total = np.zeros(len(points))
    for index in range(options.n_graphs):
        offset = (index + phase) / options.n_graphs
        kept_columns = np.argsort((edge_keys + offset) % 1, axis=1)[:, : max(2, neighbors.shape[1] // 3)]
        graph = build_connected_graph(distances, np.take_along_axis(neighbors, kept_columns, axis=1), tree)
        sampled_cells = by_distance[sample_systematically(len(points), options.n_waypoints, offset)]
        medians = np.median(points[neighbors[sampled_cells]], axis=1)
        waypoints = np.append(
            roots[index % len(roots)], compute_squared_distances(medians, points).argmin(axis=1)
        )
        lengths = compute_path_lengths(graph, waypoints if tip is None else np.append(waypoints, tip))
        position = lengths[0]
        if tip is not None:
            position = _initialize_positions(position, lengths[-1], tip)
        position = refine_positions(position, lengths[: len(waypoints)], waypoints)
        total += position - position[root]
    return total / options.n_graphs
