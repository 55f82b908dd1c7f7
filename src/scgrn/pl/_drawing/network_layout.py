"""The geometry of a network diagram: node positions and edge curvatures. Lengths are in points."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

from scgrn._utils.types import FloatArray

type IndexPairs = Sequence[Sequence[int]]

ARC_PARAMETERS = np.linspace(0, 1, 61)
_MAX_ANISOTROPY = 2.0
_REPULSION_ITERATION_COUNT = 200
_CURVATURES = np.array([0, 0.1, 0.2, 0.3, 0.42])
_ANGLES = np.radians(np.arange(0, 360, 10))
_UNIT_VECTORS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class BoundingBoxes(NamedTuple):
    """Axis-aligned boxes: `centers` is (n, 2), and `half_sizes` broadcasts to it."""

    centers: FloatArray
    half_sizes: FloatArray

    def compute_overlap(self, points: FloatArray) -> FloatArray:
        """Sum the relative penetration depth of each point (..., 2) over the boxes; 0 outside all of them."""
        half_sizes = np.broadcast_to(self.half_sizes, self.centers.shape)
        # One array for each coordinate: a reduction over a last axis of length 2 is ten times slower.
        x, y = (np.abs(points[..., [axis]] - self.centers[:, axis]) / half_sizes[:, axis] for axis in (0, 1))
        return np.asarray(np.maximum(1 - np.maximum(x, y), 0).sum(axis=-1))


def _compute_kamada_kawai_layout(distances: FloatArray) -> FloatArray:
    """Return the layout of a connected graph, with its principal axis along x and node 0 in the upper left."""
    node_count = len(distances)
    if node_count <= 2:
        return np.array([[0.0, 0.0], [1.0, 0.0]])[:node_count]
    # Initializing by classical MDS gives few edge crossings. The jitter separates nodes with equal neighbors.
    centering = np.eye(node_count) - 1 / node_count
    eigenvalues, eigenvectors = np.linalg.eigh(-0.5 * centering @ distances**2 @ centering)
    jitter = np.random.default_rng(0).normal(0, 0.1, (node_count, 2))
    initial_points = eigenvectors[:, -2:] * np.sqrt(np.abs(eigenvalues[-2:])) + jitter
    distances_by_node = {node: dict(enumerate(row)) for node, row in enumerate(distances)}
    layout = nx.kamada_kawai_layout(
        nx.empty_graph(node_count), distances_by_node, dict(enumerate(initial_points))
    )
    points = np.array(list(layout.values()))
    points -= points.mean(axis=0)
    principal_axes = np.linalg.svd(points, full_matrices=False)[2]
    points = points @ principal_axes.T
    return np.asarray(points * np.where(points[0] * [-1, 1] < 0, -1, 1))


def _pack_components(node_count: int, edges: IndexPairs, aspect_ratio: float) -> FloatArray:
    """Lay out each connected component with a unit area for each node, and pack them in rows, largest first."""
    graph = nx.empty_graph(node_count)
    graph.add_edges_from(edges)
    distances, points = shortest_path(nx.to_numpy_array(graph), directed=False), np.zeros((node_count, 2))
    components = [sorted(nodes) for nodes in nx.connected_components(graph)]
    for nodes in components:
        layout = _compute_kamada_kawai_layout(distances[np.ix_(nodes, nodes)])
        layout -= layout.min(axis=0)
        # The positive root of `(scale * width + 1) * (scale * height + 1) = len(nodes)`.
        (width, height), excess = layout.max(axis=0) + 1e-9, len(nodes) - 1
        points[nodes] = (
            layout
            * 2
            * excess
            / (width + height + np.sqrt((width + height) ** 2 + 4 * width * height * excess))
        )
    components.sort(key=lambda nodes: -points[nodes, 1].max())
    row_width = max(1.1 * np.sqrt(node_count * aspect_ratio), points[:, 0].max() + 1)
    # The free rectangles, as (left, top, height). Each extends to `row_width`.
    slots = [(0.0, 0.0, np.inf)]
    for nodes in components:
        width, height = points[nodes].max(axis=0) + 1
        slot = min(
            (slot for slot in slots if slot[0] + width <= row_width and height <= slot[2] + 0.3),
            key=lambda slot: slot[1],
        )
        slots.remove(slot)
        left, top, slot_height = slot
        points[nodes] += left, 1 - top - height
        slots += [(left + width, top, height), (left, top + height, slot_height - height)]
    return points


def scale_to_box(
    points: FloatArray, box_size: FloatArray, max_anisotropy: float = _MAX_ANISOTROPY
) -> FloatArray:
    """Center and scale `points` to fill [0, `box_size`], with x and y scales within `max_anisotropy`."""
    scales = box_size / np.maximum(np.ptp(points, axis=0), 1e-9)
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray((points - center) * np.minimum(scales, max_anisotropy * scales.min()) + box_size / 2)


def _compute_connected_positions(node_count: int, edges: IndexPairs, box_size: FloatArray) -> FloatArray:
    """Lay out the graph in the box, then repel nodes that are too close for their labels and gates."""
    if node_count < 2:
        return np.tile(box_size / 2, (node_count, 1))
    points = scale_to_box(_pack_components(node_count, edges, box_size[0] / box_size[1]), box_size)
    # The offset of 0.6 accounts for nodes on the boundary, which occupy less of the box's area.
    min_distance = 0.87 * np.sqrt(box_size.prod()) / (np.sqrt(node_count) - 0.6)
    for _ in range(_REPULSION_ITERATION_COUNT):
        stiffness = squareform(np.maximum(min_distance / np.maximum(pdist(points), 1e-9) - 1, 0))
        repulsion = stiffness.sum(axis=1, keepdims=True) * points - stiffness @ points
        points = np.clip(points + 0.2 * repulsion, 0, box_size)
    return points


def compute_gene_positions(
    gene_count: int, edges: IndexPairs, box_size: FloatArray, max_node_width: float
) -> FloatArray:
    """Position the isolated genes in centered rows at the bottom of the box, and all others above them."""
    connected, reindexed_edges = np.unique(np.array(edges, dtype=int), return_inverse=True)
    isolated = np.setdiff1d(np.arange(gene_count), connected)
    (width, height), points = box_size, np.zeros((gene_count, 2))

    column_count = int(width / (1.15 * max_node_width)) + 1
    rows, columns = np.divmod(np.arange(len(isolated)), column_count)
    row_count = rows.max(initial=-1) + 1
    row_height = 0.45 * np.sqrt(box_size.prod() / max(gene_count, 1))
    row_lengths = np.minimum(column_count, len(isolated) - rows * column_count)
    points[isolated, 0] = width / 2 + (columns - (row_lengths - 1) / 2) * 1.15 * max_node_width
    points[isolated, 1] = (row_count - 1 - rows) * row_height

    isolated_height = min((row_count + 0.5) * row_height, 0.7 * height) if row_count else 0
    if not len(connected):
        return points + np.array([0, max(height - isolated_height, 0) / 2])
    origin = np.array([0, isolated_height])
    points[connected] = origin + _compute_connected_positions(
        len(connected), reindexed_edges.reshape(-1, 2).tolist(), box_size - origin
    )
    return points


def select_gate_position(
    output_position: FloatArray, semi_axes: FloatArray, input_positions: FloatArray, obstacles: BoundingBoxes
) -> FloatArray:
    """Select the point on an ellipse around the gate's output that is nearest its inputs and avoids `obstacles`."""
    candidates = output_position + _UNIT_VECTORS * semi_axes
    input_distances = np.linalg.norm(candidates[:, None] - input_positions, axis=2)
    relative_rms_distance = np.sqrt((input_distances**2).mean(axis=1)) / semi_axes.mean()
    return np.asarray(
        candidates[np.argmin(relative_rms_distance + 8 * obstacles.compute_overlap(candidates))]
    )


def compute_control_point(start: FloatArray, end: FloatArray, curvature: float) -> FloatArray:
    """Return that of the quadratic Bezier curve of matplotlib's connection style `arc3` with `rad=curvature`."""
    dx, dy = end - start
    return np.asarray((start + end) / 2 + curvature * np.array([dy, -dx]))


def sample_arc(start: FloatArray, end: FloatArray, curvature: float) -> FloatArray:
    """Sample the curve of `compute_control_point` at the parameters `ARC_PARAMETERS`."""
    t, control_point = ARC_PARAMETERS[:, None], compute_control_point(start, end, curvature)
    return np.asarray((1 - t) ** 2 * start + 2 * t * (1 - t) * control_point + t**2 * end)


def select_curvature(
    start: FloatArray, end: FloatArray, obstacles: BoundingBoxes, *, is_reciprocal: bool
) -> float:
    """Select the smallest curvature that avoids `obstacles`. Reciprocal edges both curve right, to stay apart."""
    curvatures = _CURVATURES[2:] if is_reciprocal else np.concatenate([_CURVATURES, -_CURVATURES[1:]])
    paths = np.array([sample_arc(start, end, curvature) for curvature in curvatures])
    return float(curvatures[np.argmin(obstacles.compute_overlap(paths).sum(axis=1) + np.abs(curvatures))])
