"""The root and the tips of the lineages in a graph of cells."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from scgrn._trajectory.cell_graph import CellGraph, compute_hitting_times
from scgrn._trajectory.hull import MIN_TOUCHING_NOISE, iterate_hull_vertices
from scgrn._trajectory.neighbors import compute_path_lengths, find_central_cell
from scgrn._trajectory.origin import estimate_origin
from scgrn._trajectory.tips import MIN_BRANCH_SCORE, find_branch_candidates, get_min_branch_length, is_branch
from scgrn._trajectory.topology import find_loop_cells
from scgrn._utils.types import BoolArray, FloatArray

# A tip belongs to the root's population if this fraction of its neighborhood does.
_MIN_ROOT_FRACTION = 0.75
# How far noise can move one cell, in units of the graph's radius.
_MAX_CELL_ERROR = 0.7
# Of the upper quartile to the extent of a population behind its center: 0.54 if uniform, and less for a tail.
_MIN_QUARTILE_RATIO = 0.36


class Lineages(NamedTuple):
    """`tips` are sorted by descending evidence. `is_cycle` means that the only tip is on a loop through `root`."""

    root: int
    hitting_times: FloatArray
    tips: list[int]
    is_cycle: bool
    weak_tips: Iterator[int]  # for a caller that needs more than `tips`


def _is_in_population(graph: CellGraph, is_member: BoolArray, cell: int) -> bool:
    return bool(is_member[graph.get_neighborhood(cell)].mean() >= _MIN_ROOT_FRACTION)


def _find_population_start(
    graph: CellGraph, root: int, is_root_cell: BoolArray, tips: list[int]
) -> int | None:
    """Return the end that is farthest from all `tips`, if the root population is a stretch of the trajectory."""
    lengths = compute_path_lengths(graph.lengths, tips)
    cells = np.flatnonzero(is_root_cell)
    distances_behind = (lengths[:, cells] - lengths[:, [root]]).min(axis=0)
    upper_quartile, extent = np.quantile(distances_behind, [0.75, 0.96])
    if extent < get_min_branch_length(graph) or upper_quartile < _MIN_QUARTILE_RATIO * extent:
        return None
    return find_central_cell(graph.points, cells[distances_behind >= extent])


def adjust_root(graph: CellGraph, root: int, is_root_cell: BoolArray) -> int:
    """Return the cell at which the trajectory starts. `root` is the center of the population `is_root_cell`."""
    hitting_times = compute_hitting_times(graph, root)
    candidates = find_branch_candidates(graph, hitting_times)
    ends = [candidate.tip for candidate in candidates if is_branch(graph, candidate)]
    tips = _drop_progenitors(graph, hitting_times, root, is_root_cell, ends)
    if tips and (start := _find_population_start(graph, root, is_root_cell, tips)) is not None:
        return root if find_loop_cells(graph, hitting_times, root, ends)[start] else start
    others = _drop_progenitors(
        graph, hitting_times, root, is_root_cell, [candidate.tip for candidate in candidates[1:]]
    )
    candidates[1:] = [candidate for candidate in candidates[1:] if candidate.tip in others]
    root_error = _MAX_CELL_ERROR / np.sqrt(is_root_cell.sum())
    return estimate_origin(graph, hitting_times, root, candidates, root_error)


def _drop_progenitors(
    graph: CellGraph, hitting_times: FloatArray, root: int, is_root_cell: BoolArray, tips: list[int]
) -> list[int]:
    """Drop the `tips` that are in the root's population, or on a loop through the root such as the cell cycle."""
    is_loop_cell = find_loop_cells(graph, hitting_times, root, tips)
    return [tip for tip in tips if not (is_loop_cell[tip] or _is_in_population(graph, is_root_cell, tip))]


def find_lineages(graph: CellGraph, root: int, is_root_cell: BoolArray, branch_count: int | None) -> Lineages:
    """Detect tips as maxima of the hitting time, and then as vertices of the convex hull."""
    hitting_times = compute_hitting_times(graph, root)
    candidates = find_branch_candidates(graph, hitting_times, branch_count)
    ends = [candidate.tip for candidate in candidates if is_branch(graph, candidate)]
    vertices = takewhile(
        lambda vertex: vertex.offset >= MIN_BRANCH_SCORE, iterate_hull_vertices(graph, root, ends[:])
    )
    weak_ends = []
    for vertex in vertices if graph.noise >= MIN_TOUCHING_NOISE else ():
        if not vertex.is_branch:
            weak_ends.append(vertex.tip)
            break
        ends.append(vertex.tip)
    tips = _drop_progenitors(graph, hitting_times, root, is_root_cell, ends)

    def iterate_weak_tips() -> Iterator[int]:
        for tip in chain(
            weak_ends, (vertex.tip for vertex in vertices), (candidate.tip for candidate in candidates)
        ):
            is_distinct = (
                np.linalg.norm(graph.points[ends] - graph.points[tip], axis=1).min() > MIN_BRANCH_SCORE / 2
            )
            if is_distinct and not _is_in_population(graph, is_root_cell, tip):
                ends.append(tip)
                yield tip

    if tips:
        return Lineages(root, hitting_times, tips, False, iterate_weak_tips())
    is_cycle = bool(find_loop_cells(graph, hitting_times, root, ends).any())
    return Lineages(root, hitting_times, ends[:1] if is_cycle else ends[:], is_cycle, iterate_weak_tips())
