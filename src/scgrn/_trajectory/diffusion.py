"""The Gaussian kernel of the diffusion map, its width, and its extension from landmarks to all cells."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from scgrn._trajectory.canonical_order import sample_systematically
from scgrn._trajectory.neighbors import (
    compute_spanning_tree,
    compute_squared_distances,
    make_neighbor_graph,
    map_cell_blocks,
    pop_nearest,
)
from scgrn._utils.types import FloatArray, IntArray

_LOG10_STEP = 0.05
_WIDTH_SAMPLE_SIZE = 600
MIN_KERNEL_VALUE = 1e-5
_MIN_TREE_EDGE_VALUE = 1e-2
_STORED_LANDMARK_COUNT = 5
_DIFFUSION_STEP_COUNT = 4


class WidthCurve(NamedTuple):
    """The average intrinsic dimensionality of the data as a function of the kernel width."""

    sigma: FloatArray
    dimensionality: FloatArray


def evaluate_gaussian_kernel(squared_distances: FloatArray, sigma: float) -> FloatArray:
    """Return `exp(-d^2 / (2 sigma^2))`, in single precision, where `exp` is several times faster."""
    # Clipping the exponent avoids subnormal numbers, which are slow.
    return np.exp(np.maximum(squared_distances * (-0.5 / sigma**2), -60), dtype=np.float32)


def compute_width_curve(squared_distances: FloatArray) -> WidthCurve:
    """Return `dL / d log sigma`, with `L = sum_i(log Z_i / Z_i) / sum_i(1 / Z_i)` and `Z_i = sum_j K_ij`."""
    nearest_distances = np.where(
        squared_distances > 1e-12 * squared_distances.max(), squared_distances, np.inf
    ).min(axis=1)
    min_log_sigma, max_log_sigma = 0.5 * np.log10(
        [np.median(nearest_distances) / 16, squared_distances.max()]
    )
    log_sigma = np.arange(min_log_sigma, max_log_sigma + _LOG10_STEP, _LOG10_STEP)
    mean_log_density = np.empty(len(log_sigma))
    for index, sigma in enumerate(10**log_sigma):
        density = evaluate_gaussian_kernel(squared_distances, sigma).sum(axis=1, dtype=float)
        mean_log_density[index] = np.average(np.log10(density), weights=1 / density)
    return WidthCurve(10 ** (log_sigma[1:] - _LOG10_STEP / 2), np.diff(mean_log_density) / _LOG10_STEP)


def select_kernel_width(points: FloatArray) -> tuple[float, WidthCurve]:
    """Return the width at the first peak of the dimensionality above half its maximum, and the curve."""
    sample = points[sample_systematically(len(points), _WIDTH_SAMPLE_SIZE)]
    curve = compute_width_curve(compute_squared_distances(sample, sample))
    dimensionality = curve.dimensionality
    peaks = np.flatnonzero(
        (dimensionality >= np.append(dimensionality[1:], 0)) & (dimensionality >= dimensionality.max() / 2)
    )
    return float(curve.sigma[peaks[0]]), curve


def build_connected_kernel(squared_distances: FloatArray, sigma: float) -> tuple[sparse.csr_matrix, int]:
    """Return the kernel, connected by a spanning tree, and the cell count outside its largest component before.

    The leading eigenvectors of a disconnected kernel would only indicate its components.
    """
    kernel = evaluate_gaussian_kernel(squared_distances, sigma)
    kernel = np.maximum(kernel, kernel.T)
    kernel[kernel < MIN_KERNEL_VALUE] = 0
    _, labels = sparse.csgraph.connected_components(sparse.csr_matrix(kernel), directed=False)
    starts, ends = compute_spanning_tree(squared_distances)
    kernel[starts, ends] = kernel[ends, starts] = np.maximum(kernel[starts, ends], _MIN_TREE_EDGE_VALUE)
    return sparse.csr_matrix(kernel), int(len(labels) - np.bincount(labels).max())


def decompose_kernel(kernel: sparse.csr_matrix, component_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the leading eigenvectors and eigenvalues of the symmetric, density-normalized transition matrix.

    They equal those of `scanpy.tl.diffmap`, with each eigenvector's largest entry positive.
    """
    matrix = sparse.csr_array(kernel, dtype=float)
    for exponent in (-1, -0.5):  # the first pass removes the density of cells, and the second normalizes
        scaling = sparse.diags_array(matrix.sum(axis=0) ** exponent)
        matrix = scaling @ matrix @ scaling
    rng, cell_count = np.random.default_rng(0), matrix.shape[0]
    eigenvalues, components = eigsh(
        matrix, min(component_count, cell_count - 1), v0=rng.standard_normal(cell_count), rng=rng
    )
    components, eigenvalues = components[:, ::-1].astype(np.float32), eigenvalues[::-1].astype(np.float32)
    largest_entries = components[np.abs(components).argmax(axis=0), np.arange(components.shape[1])]
    return components * np.sign(largest_entries), eigenvalues


def extend_components(
    points: FloatArray,
    landmarks: IntArray,
    kernel: sparse.csr_matrix,
    sigma: float,
    components: FloatArray,
    eigenvalues: FloatArray,
    *,
    n_jobs: int | None,
) -> tuple[FloatArray, sparse.csr_matrix]:
    """Extend the components to all cells by one diffusion step (Nystrom).

    Also return the graph of distances from each cell to its nearest landmarks.
    """
    landmark_points = points[landmarks]
    density = np.asarray(kernel.sum(axis=1), dtype=float)
    # Column 0 is the square root of the stationary distribution, which scanpy's columns carry as a factor.
    projection = components / components[:, :1] / np.maximum(eigenvalues, 1e-3)
    projection[:, 0] = components[:, 0]
    projection = (np.column_stack([projection, np.ones(len(landmark_points))]) / density).astype(np.float32)

    def extend_block(block: slice) -> FloatArray:
        squared_distances = compute_squared_distances(points[block], landmark_points, np.float32)
        sums = (
            evaluate_gaussian_kernel(squared_distances - squared_distances.min(axis=1, keepdims=True), sigma)
            @ projection
        )
        columns, nearest_distances = pop_nearest(squared_distances, _STORED_LANDMARK_COUNT)
        rows = sums[:, :-1] / sums[:, -1:]
        rows[:, 1:] *= rows[:, :1]
        return np.hstack([rows, np.sqrt(nearest_distances), columns], dtype="f4")

    rows = map_cell_blocks(extend_block, len(points), description="Diffusion map", n_jobs=n_jobs)
    extended, distances, columns = np.split(
        rows, [-2 * _STORED_LANDMARK_COUNT, -_STORED_LANDMARK_COUNT], axis=1
    )
    extended[landmarks] = components
    to_landmarks = make_neighbor_graph(landmarks[columns.astype(int)], distances)
    return extended / np.linalg.norm(extended.astype(float), axis=0), to_landmarks


def _compute_right_eigenvectors(components: FloatArray, eigenvalues: FloatArray) -> FloatArray:
    """Divide scanpy's columns by the stationary factor, which spans several columns for a disconnected graph."""
    stationary = np.linalg.norm(components[:, eigenvalues >= min(eigenvalues.max(), 1 - 1e-6)], axis=1)
    return np.asarray(components / np.maximum(stationary, 1e-12)[:, None])


def compute_diffusion_coordinates(components: FloatArray, eigenvalues: FloatArray) -> FloatArray:
    """Return the right eigenvectors scaled by `lambda / (1 - lambda)`, as in diffusion pseudotime."""
    weights = np.maximum(eigenvalues, 0) / np.maximum(1 - eigenvalues, 1e-3)
    return (_compute_right_eigenvectors(components, eigenvalues) * weights)[:, 1:]


def compute_slow_modes(components: FloatArray, eigenvalues: FloatArray) -> FloatArray:
    """Return the right eigenvectors after a few diffusion steps, so that no bottleneck's mode dominates."""
    return (
        _compute_right_eigenvectors(components, eigenvalues)
        * np.maximum(eigenvalues, 0) ** _DIFFUSION_STEP_COUNT
    )
