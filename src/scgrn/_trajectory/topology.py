"""Shapes that are no tree of lineages: loops through the root, and populations with no cells between them."""

import math

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph

from scgrn._trajectory.cell_graph import CellGraph
from scgrn._utils.types import BoolArray, FloatArray, IntArray

# The quantiles of the hitting time, among the cells before a tip, between which a loop has two sides.
_SIDE_QUANTILES = (0.25, 0.75)
# Of the cell count of a loop's smaller side to that of its larger side.
_MIN_SIDE_RATIO = 0.2
# In units of the noise. Broad populations that touch each other in a ring are no loop.
_MIN_LOOP_WIDTH = 2
# From a loop's center, in units of its diameter.
_LOOP_EXTENT = 0.85
# A tip is unreached if one gap on the way to it exceeds this fraction of its distance from the root.
MAX_GAP_FRACTION = 0.65
# The length of a continuum, in units of the gap beyond it.
_MIN_CONTINUUM_LENGTH = 0.35


def _label_components(graph: CellGraph, is_kept: BoolArray) -> IntArray:
    """Label the connected components of the kept cells; the others get -1."""
    labels = np.full(len(is_kept), -1)
    labels[is_kept] = csgraph.connected_components(graph.lengths[is_kept][:, is_kept], directed=False)[1]
    return labels


def is_on_loop(graph: CellGraph, hitting_times: FloatArray, tip: int) -> bool:
    """Return whether two separate populations each connect the region around the root to that around `tip`."""
    lower, upper = np.quantile(hitting_times[hitting_times <= hitting_times[tip]], _SIDE_QUANTILES)
    labels = _label_components(graph, hitting_times >= upper)
    regions = hitting_times <= lower, labels == labels[tip]
    labels = _label_components(graph, ~(regions[0] | regions[1]))
    adjacent_labels = [labels[graph.lengths[region].indices] for region in regions]
    sides = np.setdiff1d(np.intersect1d(*adjacent_labels), [-1])
    if len(sides) < 2:
        return False
    smaller, larger = sorted((graph.points[labels == side] for side in sides), key=len)[-2:]
    width = np.linalg.norm(smaller.mean(axis=0) - larger.mean(axis=0))
    is_populated = len(smaller) >= max(_MIN_SIDE_RATIO * len(larger), 2 * graph.neighbors.shape[1])
    return bool(is_populated and width >= _MIN_LOOP_WIDTH * graph.noise)


def find_loop_cells(graph: CellGraph, hitting_times: FloatArray, root: int, tips: list[int]) -> BoolArray:
    """Flag the cells in the extent of each loop through `root` and one of `tips`."""
    is_loop_cell = np.zeros(len(graph.points), dtype=bool)
    for tip in tips:
        if is_on_loop(graph, hitting_times, tip):
            center, diameter = graph.points[[root, tip]].mean(axis=0), math.dist(*graph.points[[root, tip]])
            is_loop_cell |= np.linalg.norm(graph.points - center, axis=1) <= _LOOP_EXTENT * diameter
    return is_loop_cell


def _compute_gap_lengths(graph: CellGraph, root: int) -> FloatArray:
    """Return, for each cell, the longest step between components that a path from `root` must take."""
    lengths = graph.lengths.tocoo()
    starts, ends = lengths.coords
    is_gap = graph.components[starts] != graph.components[ends]
    gaps = np.zeros(graph.components.max() + 1)
    edges = list(
        zip(
            graph.components[starts[is_gap]],
            graph.components[ends[is_gap]],
            lengths.data[is_gap],
            strict=True,
        )
    )
    visited = {graph.components[root]}
    while frontier := [edge for edge in edges if edge[0] in visited and edge[1] not in visited]:
        start, end, length = min(frontier, key=lambda edge: edge[2])
        gaps[end] = max(gaps[start], length)
        visited.add(end)
    return np.asarray(gaps[graph.components])


def find_unreached_tips(graph: CellGraph, root: int, tips: list[int]) -> list[int]:
    """Return the `tips` for which most of the way from `root` is one gap without cells."""
    distances = np.linalg.norm(graph.points[tips] - graph.points[root], axis=1)
    is_unreached = _compute_gap_lengths(graph, root)[tips] > MAX_GAP_FRACTION * distances
    return np.array(tips, dtype=int)[is_unreached].tolist()


def is_in_continuum(graph: CellGraph, root: int, unreached_tips: list[int]) -> bool:
    """Return whether `root` leads into a component that is long, relative to the gaps before `unreached_tips`.

    Thin sampling splits the fast stages of a process into small components, so the root's own may be short.
    """
    is_reached = ~np.isin(graph.components, graph.components[unreached_tips])
    counts = np.bincount(graph.components[is_reached])
    label = counts.argmax() if 2 * counts.max() > len(is_reached) else graph.components[root]
    points = graph.points[graph.components == label]
    sd = linalg.svdvals(points - points.mean(axis=0))[0] / np.sqrt(len(points))
    length = np.sqrt(12) * sd  # of a uniform distribution
    return bool(length >= _MIN_CONTINUUM_LENGTH * _compute_gap_lengths(graph, root)[unreached_tips].min())
