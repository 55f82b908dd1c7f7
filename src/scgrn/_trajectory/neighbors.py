"""Distances, neighbor graphs, and interpolation from landmarks."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from scgrn._simd.compilation import compile_kernel
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import BoolArray, FloatArray, IntArray

_CELLS_PER_TASK = 512
_INTERPOLATION_NEIGHBOR_COUNT = 6


def compute_squared_distances(points: FloatArray, others: FloatArray, dtype: type = np.float64) -> FloatArray:
    """Return points x others by one matrix product, centered on `others` to limit cancellation."""
    # scikit-learn's `euclidean_distances` takes twice as long.
    center = others.mean(axis=0)
    points, others = points - center, others - center
    left = np.column_stack([points, np.square(points).sum(axis=1), np.ones(len(points))])
    right = np.column_stack([-2 * others, np.ones(len(others)), np.square(others).sum(axis=1)])
    squared_distances: FloatArray = left.astype(dtype) @ right.astype(dtype).T
    return np.abs(squared_distances, out=squared_distances)  # rounding can give small negative values


def pop_nearest(squared_distances: FloatArray, k: int) -> tuple[IntArray, FloatArray]:
    """Return each row's `k` nearest columns and their values, which are overwritten with infinity."""
    # For the small `k` of landmark queries, scikit-learn's `NearestNeighbors` takes twice as long.
    rows = np.arange(len(squared_distances))
    columns, smallest = np.empty((len(rows), k), dtype=np.int64), np.empty((len(rows), k))
    for rank in range(k):
        columns[:, rank] = nearest = squared_distances.argmin(axis=1)
        smallest[:, rank], squared_distances[rows, nearest] = squared_distances[rows, nearest], np.inf
    return columns, smallest


def map_cell_blocks(
    function: Callable[[slice], FloatArray], cell_count: int, *, description: str, n_jobs: int | None
) -> FloatArray:
    """Concatenate the results of `function` over blocks of cells. The blocks do not depend on `n_jobs`."""
    blocks = [slice(start, start + _CELLS_PER_TASK) for start in range(0, cell_count, _CELLS_PER_TASK)]
    return np.concatenate(
        run_tasks(lambda _, block: function(block), None, blocks, description=description, n_jobs=n_jobs)
    )


def find_nearest(squared_distances: FloatArray, k: int) -> IntArray:
    """Return the columns of each row's `k` smallest values, in ascending order of value."""
    # scikit-learn's `NearestNeighbors(metric="precomputed")` takes twice as long.
    k = min(k, squared_distances.shape[1])
    columns = np.argpartition(squared_distances, k - 1, axis=1)[:, :k]
    order = np.argsort(np.take_along_axis(squared_distances, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def find_nearest_others(distances: FloatArray, k: int) -> IntArray:
    """Apply :func:`find_nearest` to a square matrix, excluding the diagonal."""
    distances = distances.copy()
    np.fill_diagonal(distances, np.inf)
    return find_nearest(distances, min(k, len(distances) - 1))


@compile_kernel
def _run_prim(
    distances: FloatArray, tree_distances: FloatArray, is_visited: BoolArray, parents: IntArray
) -> None:
    """Grow the tree from vertex 0. Ties go to the lowest vertex, and to the parent that was visited first."""
    vertex = 0
    while vertex >= 0:
        is_visited[vertex], nearest = True, -1
        for other in range(len(parents)):
            if not is_visited[other]:
                if distances[vertex, other] < tree_distances[other]:
                    tree_distances[other], parents[other] = distances[vertex, other], vertex
                if nearest < 0 or tree_distances[other] < tree_distances[nearest]:
                    nearest = other
        vertex = nearest


def compute_spanning_tree(distances: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the endpoints of each edge of the minimum spanning tree.

    This is Prim's algorithm: scipy's sorts all pairs, and treats a zero distance as a missing edge.
    """
    count = len(distances)
    parents, is_visited = np.zeros(count, dtype=np.int64), np.zeros(count, dtype=bool)
    _run_prim(np.ascontiguousarray(distances, dtype=float), np.full(count, np.inf), is_visited, parents)
    return np.arange(1, count), parents[1:]


def build_connected_graph(
    distances: FloatArray, neighbors: IntArray, tree: tuple[IntArray, IntArray]
) -> sparse.csr_array:
    """Return the symmetric graph of `neighbors`, made connected by the edges of the spanning `tree`."""
    starts = np.concatenate([np.repeat(np.arange(len(neighbors)), neighbors.shape[1]), tree[0]])
    ends = np.concatenate([neighbors.ravel(), tree[1]])
    pairs = np.concatenate([starts, ends]).astype(np.int32), np.concatenate([ends, starts]).astype(np.int32)
    graph = sparse.csr_array((np.ones(2 * len(starts)), pairs), shape=distances.shape)
    # csgraph treats explicit zeros as edges, so identical cells remain connected.
    graph.data = distances[np.repeat(np.arange(len(distances)), np.diff(graph.indptr)), graph.indices]
    return graph


def make_neighbor_graph(neighbors: IntArray, values: FloatArray) -> sparse.csr_matrix:
    """Return the square matrix that has each row of `values` in the columns of that row's `neighbors`."""
    cell_count, k = neighbors.shape
    row_starts = np.arange(cell_count + 1) * k
    return sparse.csr_matrix((values.ravel(), neighbors.ravel(), row_starts), shape=(cell_count, cell_count))


def label_neighbor_components(neighbors: IntArray) -> IntArray:
    """Label the connected components of the graph in which each row lists a cell's `neighbors`."""
    graph = make_neighbor_graph(neighbors, np.ones(neighbors.shape))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def compute_path_lengths(graph: sparse.csr_array, sources: IntArray | list[int]) -> FloatArray:
    """Return sources x points of shortest-path lengths."""
    return np.asarray(csgraph.dijkstra(graph, indices=sources))


def interpolate_values(values: FloatArray, reference_points: FloatArray, points: FloatArray) -> FloatArray:
    """Interpolate `values`, given at `reference_points`, by a weighted mean over the nearest ones."""
    columns, squared_distances = pop_nearest(
        compute_squared_distances(points, reference_points, np.float32), _INTERPOLATION_NEIGHBOR_COUNT
    )
    weights = np.exp(-2 * squared_distances / np.maximum(squared_distances[:, -1:], np.finfo(float).tiny))
    return np.asarray(np.einsum("ck,ckv->cv", weights / weights.sum(axis=1, keepdims=True), values[columns]))


def interpolate_from_landmarks(
    values: FloatArray, landmarks: IntArray, points: FloatArray, *, n_jobs: int | None
) -> FloatArray:
    """Interpolate `values`, one row for each landmark, at all `points`."""
    if len(landmarks) == len(points):
        return values
    reference_points = points[landmarks]
    result = map_cell_blocks(
        lambda block: interpolate_values(values, reference_points, points[block]),
        len(points),
        description="Interpolating from landmarks",
        n_jobs=n_jobs,
    )
    result[landmarks] = values
    return result


def find_central_cell(points: FloatArray, cells: IntArray) -> int:
    """Return the one of `cells` that is nearest to their coordinate-wise median."""
    return int(cells[np.square(points[cells] - np.median(points[cells], axis=0)).sum(axis=1).argmin()])
