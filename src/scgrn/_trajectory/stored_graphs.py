"""The neighbor graphs over all cells that are stored with a diffusion map, for scanpy's tools."""

import numpy as np
from scipy import sparse

from scgrn._trajectory.diffusion import MIN_KERNEL_VALUE, evaluate_gaussian_kernel
from scgrn._trajectory.neighbors import find_nearest_others, make_neighbor_graph
from scgrn._utils.types import FloatArray, IntArray

_STORED_NEIGHBOR_COUNT = 14  # as in `sc.pp.neighbors`


def build_distance_graph(squared_distances: FloatArray) -> sparse.csr_matrix:
    """Return the distances from each cell to its nearest neighbors, which tools such as PAGA read."""
    neighbors = find_nearest_others(squared_distances, _STORED_NEIGHBOR_COUNT)
    distances = np.sqrt(np.take_along_axis(squared_distances, neighbors, axis=1), dtype=np.float32)
    return make_neighbor_graph(neighbors, distances)


def extend_graphs(
    kernel: sparse.csr_matrix,
    distances: sparse.csr_matrix,
    to_landmarks: sparse.csr_matrix,
    landmarks: IntArray,
    sigma: float,
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Add the edges `to_landmarks` to the kernel and the distance graph among `landmarks`."""
    cell_count = to_landmarks.shape[0]
    weights = to_landmarks.copy()
    weights.data = np.maximum(evaluate_gaussian_kernel(np.square(weights.data), sigma), MIN_KERNEL_VALUE)
    is_other = np.ones((cell_count, 1), dtype=np.float32)
    is_other[landmarks] = 0
    return (
        weights.maximum(weights.T).maximum(expand_graph(kernel, landmarks, cell_count)),
        expand_graph(distances, landmarks, cell_count) + to_landmarks.multiply(is_other),
    )


def expand_graph(graph: sparse.csr_matrix, cells: IntArray, cell_count: int) -> sparse.csr_matrix:
    """Embed a graph among `cells` in a square matrix of size `cell_count`."""
    entries = graph.tocoo()
    return sparse.csr_matrix(
        (entries.data, (cells[entries.row], cells[entries.col])), shape=(cell_count, cell_count)
    )
