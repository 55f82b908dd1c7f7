"""One ordering of all cells, from Wanderlust on each branch."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from scgrn._trajectory.canonical_order import choose_landmarks, make_low_discrepancy_sequence
from scgrn._trajectory.cell_graph import build_cell_graph, compute_hitting_times
from scgrn._trajectory.neighbors import (
    find_nearest,
    interpolate_from_landmarks,
    interpolate_values,
)
from scgrn._trajectory.steady_states import find_initial_state_end, find_terminal_state_start
from scgrn._trajectory.wanderlust import WanderlustOptions, compute_wanderlust, transform_for_metric
from scgrn._utils.ranks import compute_weighted_rank
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import FloatArray, IntArray

_SMOOTHING_NEIGHBOR_COUNT = 15
_CELLS_PER_GRAPH = 500
_ROOT_NEIGHBOR_COUNT = 15


def order_cells(
    points: FloatArray,
    membership: FloatArray,
    root: int,
    tips: Sequence[int | None],
    options: WanderlustOptions,
    *,
    n_jobs: int | None,
) -> FloatArray:
    """Return each cell's distance from `root`, averaged over its branches so that they agree on shared cells."""
    points = transform_for_metric(points, options.metric)
    position = np.zeros(len(points))
    for weights, tip in zip(membership.T, tips, strict=True):
        endpoints = [root] if tip is None or not weights[tip] else [root, tip]
        cells = np.union1d(np.flatnonzero(weights), endpoints)
        position[cells] += weights[cells] * _order_branch(
            points[cells], weights[cells], np.searchsorted(cells, endpoints), options, n_jobs
        )
    return position


def _order_branch(
    points: FloatArray,
    weights: FloatArray,
    endpoints: IntArray,
    options: WanderlustOptions,
    n_jobs: int | None,
) -> FloatArray:
    """`endpoints` holds the root and, if it is known, the tip."""
    landmarks = choose_landmarks(len(points), keep=endpoints)
    if len(landmarks) == len(points):
        position = _order_directly(points, endpoints, options)
    else:
        position = _order_by_subsampling(points, endpoints, landmarks, options, n_jobs)
    terminal_start = find_terminal_state_start(points[landmarks], position, weights[landmarks])
    initial_end = find_initial_state_end(points[landmarks], position, weights[landmarks])
    position = interpolate_from_landmarks(position[:, None], landmarks, points, n_jobs=n_jobs)[:, 0]
    if (is_terminal := position >= terminal_start).any():
        position[is_terminal] = np.median(position[is_terminal])
    if initial_end < terminal_start:
        position[position <= initial_end] = min(initial_end, 0)
    return position


def _order_directly(
    points: FloatArray, endpoints: IntArray, options: WanderlustOptions, phase: float = 0.5
) -> FloatArray:
    root, tip = int(endpoints[0]), int(endpoints[1]) if len(endpoints) > 1 else None
    if options.metric != "euclidean":
        # These metrics are squared distances, whose shortest paths already follow dense regions.
        return compute_wanderlust(points, root, tip, np.zeros(len(points)), options, phase)
    graph = build_cell_graph(points, None, _SMOOTHING_NEIGHBOR_COUNT)
    coarse_rank = compute_weighted_rank(compute_hitting_times(graph, root), np.ones(len(points)))
    return graph.radius * compute_wanderlust(graph.points, root, tip, coarse_rank, options, phase)


def _order_by_subsampling(
    points: FloatArray,
    endpoints: IntArray,
    landmarks: IntArray,
    options: WanderlustOptions,
    n_jobs: int | None,
) -> FloatArray:
    """Return the landmarks' positions. Each graph has its own subsample, so an outlier affects few graphs."""
    root_distances = cdist(points[endpoints[:1]], points, "sqeuclidean")
    kept_cells = np.append(endpoints, find_nearest(root_distances, _ROOT_NEIGHBOR_COUNT))
    # Evenly spaced windows of this sequence hold each cell equally often.
    sequence = np.argsort(make_low_discrepancy_sequence(len(points)))

    def order_subsample(_: None, index: int) -> FloatArray:
        window = index * len(points) // options.n_graphs + np.arange(_CELLS_PER_GRAPH)
        cells = np.union1d(sequence.take(window, mode="wrap"), kept_cells)
        position = _order_directly(
            points[cells],
            np.searchsorted(cells, endpoints),
            options._replace(n_graphs=1),
            index / options.n_graphs,
        )
        return interpolate_values(position[:, None], points[cells], points[landmarks])[:, 0]

    positions = run_tasks(
        order_subsample, None, range(options.n_graphs), description="Wanderlust", n_jobs=n_jobs
    )
    return np.asarray(np.mean(positions, axis=0))


def scale_to_unit_range(position: FloatArray) -> FloatArray:
    """Scale each column to [0, 1], ignoring NaN."""
    shifted = position - np.nanmin(position, axis=0)
    return np.asarray(shifted / np.maximum(np.nanmax(shifted, axis=0), np.finfo(float).tiny))
