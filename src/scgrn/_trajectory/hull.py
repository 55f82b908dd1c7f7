"""Detection of tips that touch another fate, as cells far outside the convex hull of the known lineages.

Where neighborhoods are wide, adjacent fates share many edges, and only one of them is a local maximum of the
hitting time. Each still expresses its own genes, so no mixture of states on the other lineages is close to it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from scgrn._trajectory.canonical_order import sample_systematically
from scgrn._trajectory.cell_graph import CellGraph
from scgrn._trajectory.neighbors import compute_squared_distances, find_central_cell
from scgrn._utils.types import FloatArray, IntArray

# Bounds on the offset that a branch needs, in units of the graph's radius; between them it follows the noise.
_MIN_OFFSET_RANGE = (0.68, 0.8)
_MIN_OFFSET_TO_NOISE = 0.85
_MIN_OFFSET_Z_SCORE = 3
# With less noise, fates do not touch, and a vertex that is no maximum of the hitting time is a second route.
MIN_TOUCHING_NOISE = 0.25
_PROJECTION_ITERATIONS = 20
_DENSITY_SAMPLE_SIZE = 500
# A population with a smaller fraction of the cells is avoided by the paths to other tips.
_DENSITY_FRACTION = 1 / 15
_SPARSITY_EXPONENT = 3
_BASE_STEP_LENGTH = 0.05


class HullVertex(NamedTuple):
    """A cell outside the hull, its neighborhood's distance from the hull, and whether that makes it a tip."""

    tip: int
    offset: float
    is_branch: bool


def _compute_ridge_predecessors(graph: CellGraph, points: FloatArray, root: int) -> IntArray:
    """Return each cell's predecessor on a path from `root` that takes short steps through dense regions."""
    reference = points[sample_systematically(len(points), _DENSITY_SAMPLE_SIZE)]
    rank = int(_DENSITY_FRACTION * len(reference))
    sparsity = np.sqrt(np.partition(compute_squared_distances(points, reference), rank, axis=1)[:, rank])
    costs = graph.lengths.copy()
    starts, ends = costs.tocoo().coords
    costs.data *= (_BASE_STEP_LENGTH + costs.data) * (sparsity[starts] + sparsity[ends]) ** _SPARSITY_EXPONENT
    return np.asarray(csgraph.dijkstra(costs, indices=root, return_predecessors=True)[1])


def project_onto_hull(points: FloatArray, vertices: FloatArray) -> FloatArray:
    """Return the nearest convex combination of `vertices` to each point, by Frank-Wolfe iterations."""
    projections = vertices[compute_squared_distances(points, vertices).argmin(axis=1)]
    for _ in range(_PROJECTION_ITERATIONS):
        residuals = points - projections
        directions = vertices[(residuals @ vertices.T).argmax(axis=1)] - projections
        steps = np.vecdot(residuals, directions) / np.maximum(np.vecdot(directions, directions), 1e-12)
        projections = projections + steps.clip(0, 1)[:, None] * directions
    return np.asarray(projections)


def iterate_hull_vertices(graph: CellGraph, root: int, tips: list[int]) -> Iterator[HullVertex]:
    """Yield the cell farthest from the hull of the paths to `tips`, add the path to it, and repeat."""
    points = graph.conductance @ graph.points / graph.conductance.sum(axis=1)[:, None]
    predecessors = _compute_ridge_predecessors(graph, points, root)
    neighborhoods = graph.get_neighborhood(np.arange(len(points)))
    min_offset = np.clip(_MIN_OFFSET_TO_NOISE * graph.noise, *_MIN_OFFSET_RANGE)
    is_on_path = np.zeros(len(points), dtype=bool)
    while True:
        for cell in tips:
            while cell >= 0:
                is_on_path[cell], cell = True, predecessors[cell]
        residuals = points - project_onto_hull(points, points[is_on_path])
        cells = neighborhoods[np.linalg.norm(residuals, axis=1)[neighborhoods].mean(axis=1).argmax()]
        tips = [find_central_cell(points, cells)]
        if is_on_path[tips[0]]:
            return
        direction = residuals[cells].mean(axis=0)
        offset = max(float(np.linalg.norm(direction)), 1e-12)
        # The edge of a broad population is also outside the hull, but by no more than its cells scatter.
        is_between = (
            np.linalg.norm(points - (points[cells].mean(axis=0) - direction / 2), axis=1) < 0.8 * offset
        )
        is_between[cells] = True
        scatter = np.std((graph.points + graph.residuals - points)[is_between] @ direction) / offset
        is_branch = offset >= max(min_offset, _MIN_OFFSET_Z_SCORE * scatter)
        yield HullVertex(tips[0], offset, bool(is_branch))
