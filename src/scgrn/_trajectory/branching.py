"""Branch assignment: from a root population and optional tip populations to each cell's branches."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from scgrn._trajectory.canonical_order import choose_landmarks, sample_systematically
from scgrn._trajectory.cell_graph import CellGraph, build_cell_graph
from scgrn._trajectory.cell_types import find_unrelated_types
from scgrn._trajectory.fates import compute_fate_probabilities
from scgrn._trajectory.lineages import Lineages, adjust_root, find_lineages
from scgrn._trajectory.membership import normalize_membership
from scgrn._trajectory.neighbors import find_central_cell, interpolate_from_landmarks
from scgrn._trajectory.topology import find_unreached_tips, is_in_continuum
from scgrn._utils.types import BoolArray, FloatArray, IntArray

# A fate with lower odds, relative to the cell's most likely fate, gets zero membership.
_MIN_RELATIVE_ODDS = 0.3
# A detected tip is represented by a given tip that has at least this probability of reaching it.
_MIN_MATCH_PROBABILITY = 0.25
_LANDMARKS_PER_GROUP = 15
# A disconnected population with a smaller fraction of the cells is left out, and a larger one is bridged.
_MIN_STAGE_FRACTION = 0.25


class LineageTree(NamedTuple):
    """The root cell, the tip cells, and cells x branches of fate probabilities."""

    root: int
    tips: list[int]
    membership: FloatArray


class BranchingOptions(NamedTuple):
    """The arguments of `tl.branches` that control tip detection. A time course may have gaps of any length."""

    n_branches: int | None = None
    n_neighbors: int = 15
    adjust_root: bool = True
    is_time_course: bool = False


class CycleError(ValueError):
    """The cells form a closed loop through the root."""


class DisconnectedError(ValueError):
    """No cells lie between the root and the `tips`, which are cell indices."""

    def __init__(self, tips: list[int]) -> None:
        super().__init__(tips)
        self.tips = tips


def find_branches(
    points: FloatArray,
    diffusion: FloatArray | None,
    root_cells: IntArray,
    groups: list[IntArray],
    options: BranchingOptions,
    *,
    n_jobs: int | None,
) -> LineageTree:
    """Each of `groups` contains one tip; if empty, tips are detected. Cells that reach no tip get no branch.

    The cells are in canonical order.
    """
    center = find_central_cell(points, root_cells)
    if not options.is_time_course and (unrelated_cells := find_unrelated_types(points, center)):
        raise DisconnectedError(unrelated_cells)
    group_cells = [
        cell for group in groups for cell in group[sample_systematically(len(group), _LANDMARKS_PER_GROUP)]
    ]
    landmarks = choose_landmarks(len(points), keep=[center, *group_cells])
    is_reached = np.ones(len(landmarks), dtype=bool)
    while True:
        cells = landmarks[is_reached]
        graph = build_cell_graph(
            points[cells], None if diffusion is None else diffusion[cells], options.n_neighbors
        )
        members = [np.isin(cells, group) for group in groups]
        given_tips = [find_central_cell(graph.points, np.flatnonzero(is_member)) for is_member in members]
        root, is_root_cell = int(np.searchsorted(cells, center)), np.isin(cells, root_cells)
        if options.adjust_root and (origin := adjust_root(graph, root, is_root_cell)) not in given_tips:
            root = origin
        lineages = find_lineages(graph, root, is_root_cell, options.n_branches)
        if options.is_time_course:
            break
        is_excluded = _find_excluded_cells(graph, lineages, given_tips, cells)
        if not is_excluded.any():
            break
        is_reached[is_reached] = ~is_excluded
    if given_tips:
        tips, other_tips = given_tips, _find_unmatched_tips(graph, lineages, given_tips, members)
    else:
        tips, other_tips = _select_tips(_drop_redundant_tips(graph, lineages), options.n_branches)
    # The last column marks unreached cells.
    odds = np.zeros((len(landmarks), len(tips) + len(other_tips) + 1))
    odds[is_reached, :-1] = _compute_odds(graph, lineages, tips + other_tips, members)
    odds[~is_reached, -1] = 1
    odds = interpolate_from_landmarks(odds, landmarks, points, n_jobs=n_jobs)
    odds = np.maximum(odds - _MIN_RELATIVE_ODDS * odds.max(axis=1, keepdims=True), 0)[:, : len(tips)]
    return LineageTree(int(cells[root]), cells[tips].tolist(), normalize_membership(odds))


def _find_excluded_cells(
    graph: CellGraph, lineages: Lineages, given_tips: list[int], cells: IntArray
) -> BoolArray:
    """Flag the populations that lie apart from the root's continuum, or raise if they cannot be left out."""
    unreached_tips = find_unreached_tips(graph, lineages.root, lineages.tips + given_tips)
    is_excluded = np.isin(graph.components, graph.components[unreached_tips])
    if not unreached_tips:
        return is_excluded
    required_tips = [tip for tip in given_tips if is_excluded[tip]]
    has_continuum = is_in_continuum(graph, lineages.root, unreached_tips)
    if len(set(graph.components[unreached_tips])) == 1:
        # Two populations may be two stages of one process, unless the root's has fates of its own.
        has_own_fate = has_continuum and not is_excluded[lineages.tips + given_tips].all()
        if not has_own_fate and (required_tips or is_excluded.mean() >= _MIN_STAGE_FRACTION):
            return np.zeros_like(is_excluded)
        has_continuum = True
    if required_tips or not has_continuum:
        raise DisconnectedError(cells[required_tips or unreached_tips].tolist())
    return is_excluded


def _find_unmatched_tips(
    graph: CellGraph, lineages: Lineages, given_tips: list[int], members: list[BoolArray]
) -> list[int]:
    """Return the detected tips that no given tip leads to."""
    fates = compute_fate_probabilities(graph, lineages.hitting_times, lineages.root, lineages.tips)
    is_matched = fates[given_tips].max(axis=0) >= _MIN_MATCH_PROBABILITY
    is_matched |= np.any(members, axis=0)[lineages.tips]
    return [tip for tip, has_match in zip(lineages.tips, is_matched, strict=True) if not has_match]


def _drop_redundant_tips(graph: CellGraph, lineages: Lineages) -> Lineages:
    """Drop, from the weakest, each tip whose branch has fewer exclusive cells than a neighborhood."""
    tips = lineages.tips[:]
    while len(tips) > 1:
        is_member = _compute_odds(graph, lineages, tips, []) > _MIN_RELATIVE_ODDS
        exclusive_counts = is_member[is_member.sum(axis=1) == 1].sum(axis=0)
        redundant = np.flatnonzero(exclusive_counts < len(graph.get_neighborhood(lineages.root)))
        if not len(redundant):
            break
        del tips[redundant[-1]]
    return lineages._replace(tips=tips)


def _select_tips(lineages: Lineages, branch_count: int | None) -> tuple[list[int], list[int]]:
    """Return `branch_count` tips, and the remaining detected ones."""
    if lineages.is_cycle:
        raise CycleError
    if branch_count is None:
        return lineages.tips, []
    tips = [*lineages.tips, *islice(lineages.weak_tips, max(branch_count - len(lineages.tips), 0))]
    if len(tips) < branch_count:
        raise ValueError(
            f"`n_branches` is {branch_count}, but the cells form only {len(tips)} branches from "
            "the root. Name the terminal cells with `tips`, or lower `n_neighbors`."
        )
    return tips[:branch_count], tips[branch_count:]


def _select_terminal_cells(lineages: Lineages, is_member: BoolArray) -> IntArray:
    """Return the later half of a tip's population, unless it lacks a detected tip and so may be a transient stage."""
    if not is_member[lineages.tips].any():
        return np.array([], dtype=int)
    times = lineages.hitting_times
    return np.flatnonzero(is_member & (times >= np.median(times[is_member])))


def _compute_odds(
    graph: CellGraph, lineages: Lineages, tips: list[int], members: list[BoolArray]
) -> FloatArray:
    """Return cells x tips of fate odds, with a maximum of 1 in each row."""
    terminal_cells = [_select_terminal_cells(lineages, is_member) for is_member in members]
    fates = compute_fate_probabilities(graph, lineages.hitting_times, lineages.root, tips, terminal_cells)
    # Relative to the root's probabilities, so that a rare fate keeps the cells before its branch point.
    odds = fates / np.maximum(fates[graph.get_neighborhood(lineages.root)].mean(axis=0), 1e-12)
    odds[lineages.root] = 1
    return np.asarray(odds / odds.max(axis=1, keepdims=True))
