"""The neighbor graph of denoised cells, and hitting times and path lengths on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from scgrn._trajectory.neighbors import (
    build_connected_graph,
    compute_path_lengths,
    compute_spanning_tree,
    compute_squared_distances,
    find_nearest,
    find_nearest_others,
    label_neighbor_components,
)
from scgrn._utils.types import FloatArray, IntArray

_REFERENCE_CELL_COUNT = 1000
_NOISE_NEIGHBOR_FACTOR = 3
# Smoothing collapses cells into clusters; this weight of the raw squared distance keeps them connected.
_RAW_DISTANCE_WEIGHT = 0.1
# A short circuit exceeds both: in units of its endpoints' smaller neighborhood radius, and of the graph's.
_MAX_EDGE_RATIO = 1.5
_MIN_SHORT_CIRCUIT_LENGTH = 0.4


@dataclass(frozen=True, kw_only=True, eq=False)
class CellGraph:
    """A graph of at most a few thousand smoothed cells.

    The unit of length is `radius`: the RMS distance of the smoothed `points` from their centroid.
    `residuals` lead from smoothed to raw cells, and `noise` is their RMS length.
    """

    points: FloatArray
    residuals: FloatArray
    neighbors: IntArray
    conductance: sparse.csr_array
    radius: float
    noise: float
    distances: FloatArray  # cells x cells, in the input's unit
    adjacent: IntArray  # `neighbors`, then the cells that each was smoothed over
    tree: tuple[IntArray, IntArray]

    @cached_property
    def _local_neighbors(self) -> IntArray:
        return _drop_short_circuits(self.distances, self.adjacent, self.neighbors.shape[1], self.radius)

    @cached_property
    def lengths(self) -> sparse.csr_array:
        """The edges without short circuits, to which shortest paths are sensitive and random walks are not."""
        lengths = build_connected_graph(self.distances, self._local_neighbors, self.tree)
        starts, ends = lengths.tocoo().coords
        lengths.data = np.linalg.norm(self.points[starts] - self.points[ends], axis=1)
        return lengths

    @cached_property
    def components(self) -> IntArray:
        """The labels of the cells that `lengths` connects without the spanning `tree`."""
        return label_neighbor_components(self._local_neighbors)

    def get_neighborhood(self, cells: int | IntArray) -> IntArray:
        """Return each of `cells` and the nearer half of its neighbors, along the last axis."""
        nearest = self.neighbors[cells, : self.neighbors.shape[1] // 2]
        return np.concatenate([np.expand_dims(cells, -1), nearest], axis=-1)


def _scale_neighbor_count(n_neighbors: int, cell_count: int) -> int:
    """Scale `n_neighbors` with sqrt(`cell_count`): a neighborhood must be local, yet wider than the noise."""
    return int(np.clip(round(n_neighbors * np.sqrt(cell_count / _REFERENCE_CELL_COUNT)), 3, cell_count - 1))


def _normalize_distances(squared_distances: FloatArray, k: int) -> FloatArray:
    """Divide squared distances by the median squared distance to the `k`th neighbor."""
    scale = np.median(np.partition(squared_distances[:: len(squared_distances) // 200 + 1], k, axis=1)[:, k])
    return np.asarray(squared_distances / max(scale, 1e-9 * squared_distances.max(), np.finfo(float).tiny))


def _drop_short_circuits(distances: FloatArray, adjacent: IntArray, k: int, radius: float) -> IntArray:
    """Replace each of the `adjacent` cells that is too distant by the nearest one. The first `k` are sorted.

    A doublet has neighbors in two cell types, but lies far outside the neighborhoods of those cells. One such
    cell would carry every shortest path between the types.
    """
    lengths = np.take_along_axis(distances, adjacent, axis=1)
    neighborhood_radii = lengths[:, k - 1]
    max_lengths = _MAX_EDGE_RATIO * np.minimum(neighborhood_radii[:, None], neighborhood_radii[adjacent])
    is_local = lengths <= np.maximum(max_lengths, _MIN_SHORT_CIRCUIT_LENGTH * radius)
    return np.where(is_local, adjacent, adjacent[:, :1])


def _smooth_points(points: FloatArray, neighbors: IntArray) -> tuple[FloatArray, float, float]:
    """Return the means over `neighbors`, their radius, and their RMS distance from `points`."""
    smoothed = points[neighbors].mean(axis=1)
    radius = max(float(np.sqrt(smoothed.var(axis=0).sum())), np.finfo(float).tiny)
    return smoothed, radius, float(np.sqrt(np.square(points - smoothed).sum(axis=1).mean()))


def build_cell_graph(points: FloatArray, diffusion: FloatArray | None, n_neighbors: int) -> CellGraph:
    """Smooth each cell over its nearest neighbors in expression and, if given, in `diffusion` coordinates.

    Diffusion distances are robust to noise but unbounded at bottlenecks, so edge lengths use expression.
    """
    k = _scale_neighbor_count(n_neighbors, len(points))
    raw_distances = compute_squared_distances(points, points)
    joint_distances = raw_distances
    if diffusion is not None:
        diffusion_distances = compute_squared_distances(diffusion, diffusion)
        joint_distances = _normalize_distances(raw_distances, k) + _normalize_distances(
            diffusion_distances, k
        )
    smoothing_neighbors = find_nearest(joint_distances, k)
    smoothed, radius, noise = _smooth_points(points, smoothing_neighbors)
    # The mean of few noisy cells is itself noisy, and its error resembles a short branch.
    noise_limited_k = min(
        round(_NOISE_NEIGHBOR_FACTOR * n_neighbors * (noise / radius) ** 2), len(points) // 12
    )
    if noise_limited_k > k:
        k = noise_limited_k
        smoothing_neighbors = find_nearest(joint_distances, k)
        smoothed, radius, noise = _smooth_points(points, smoothing_neighbors)
    distances = np.sqrt(compute_squared_distances(smoothed, smoothed) + _RAW_DISTANCE_WEIGHT * raw_distances)
    neighbors = find_nearest_others(distances, k)
    adjacent, tree = np.hstack([neighbors, smoothing_neighbors]), compute_spanning_tree(distances)
    conductance = build_connected_graph(distances, adjacent, tree)
    scale = max(
        np.median(distances[np.arange(len(points)), neighbors[:, k // 2]]),
        1e-3 * conductance.data.max(),
        np.finfo(float).tiny,
    )
    conductance.data = np.maximum((1 + np.square(conductance.data / scale)) ** -2, 1e-6)
    return CellGraph(
        points=smoothed / radius,
        residuals=(points - smoothed) / radius,
        neighbors=neighbors,
        conductance=conductance,
        distances=distances,
        adjacent=adjacent,
        tree=tree,
        radius=radius,
        noise=noise / radius,
    )


def compute_hitting_times(graph: CellGraph, root: int) -> FloatArray:
    """Return the expected time for a random walk from each cell to reach `root`.

    It increases along every branch like a path length, but is robust to short circuits through outliers.
    """
    conductance, k = graph.conductance, graph.neighbors.shape[1]
    laplacian = -conductance.toarray()
    laplacian[np.diag_indices_from(laplacian)] += conductance.sum(axis=1)
    laplacian[root, root] += 1
    # A root among duplicates may be connected through one outlier, so the nearest distinct cells also absorb.
    root_distances = np.linalg.norm(graph.points - graph.points[root], axis=1)
    absorbing = np.argsort(root_distances, kind="stable")[np.count_nonzero(root_distances < 1e-3) :][:k]
    laplacian[absorbing, absorbing] += 1 / k
    factor = linalg.cho_factor(laplacian.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, np.ones(len(laplacian)), check_finite=False))


def compute_path_detours(graph: CellGraph, root: int, tips: list[int]) -> FloatArray:
    """Return cells x tips: half the excess length of the root-to-tip path through a cell."""
    from_root, *from_tips = compute_path_lengths(graph.lengths, [root, *tips])
    return np.asarray((from_root[:, None] + np.column_stack(from_tips) - from_root[tips]) / 2)
