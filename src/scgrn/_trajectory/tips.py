"""Detection of branch tips, as persistent maxima of the hitting time to the root."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scgrn._trajectory.cell_graph import CellGraph
from scgrn._trajectory.neighbors import find_central_cell
from scgrn._utils.types import FloatArray

# Lengths, in units of the graph's radius.
MIN_BRANCH_SCORE = 0.38
_MAX_REQUIRED_SCORE = 0.8

# A candidate with a smaller fraction of the cells has its score discounted.
_FULL_SCORE_FRACTION = 0.05
_MIN_CELL_COUNT = 4
_WEAK_EDGE_RATIO = 0.6


class BranchCandidate(NamedTuple):
    """A local maximum of the hitting time: its tip, the cell where it merges into a higher one, and its score."""

    tip: int
    branch_point: int
    score: float


def get_min_branch_length(graph: CellGraph) -> float:
    """Return the score that a branch needs, which noise raises."""
    return min(max(graph.noise, MIN_BRANCH_SCORE), _MAX_REQUIRED_SCORE)


def is_branch(graph: CellGraph, candidate: BranchCandidate) -> bool:
    """Return whether `candidate` is long enough to be a branch."""
    return bool(candidate.score >= get_min_branch_length(graph))


def find_branch_candidates(
    graph: CellGraph, hitting_times: FloatArray, branch_count: int | None = None
) -> list[BranchCandidate]:
    """Return candidates by descending score. That of the global maximum is always a branch.

    In very noisy data a few weak edges merge two branches. The search is therefore repeated without weak
    edges, with halved scores, because gaps in sparsely sampled regions then resemble tips.
    """
    with_all_edges = _score_candidates(graph, graph.conductance, hitting_times)
    with_strong_edges = [
        candidate._replace(score=candidate.score / 2)
        for candidate in _score_candidates(graph, _prune_weak_edges(graph.conductance), hitting_times)
    ]

    def rate_candidates(candidates: list[BranchCandidate]) -> float:
        if branch_count is None:
            return sum(is_branch(graph, candidate) for candidate in candidates)
        return candidates[branch_count - 1].score if branch_count <= len(candidates) else -1 / len(candidates)

    return max(with_all_edges, with_strong_edges, key=rate_candidates)


def _iterate_merge_tree(
    adjacency: sparse.csr_array, hitting_times: FloatArray
) -> Iterator[tuple[list[int], int]]:
    """Yield each component of the superlevel sets of `hitting_times`, with the cell at which it merges.

    A component starts at a local maximum, and ends where it meets the component of a higher maximum. Its
    cells include those of the components that merged into it.
    """
    order = np.argsort(-hitting_times, kind="stable").tolist()
    labels = np.full(len(hitting_times), -1)
    components: dict[int, list[int]] = {}
    for rank, cell in enumerate(order):
        neighbors = adjacency.indices[adjacency.indptr[cell] : adjacency.indptr[cell + 1]]
        oldest, *merged = sorted(set(labels[neighbors].tolist()) - {-1}) or [rank]
        for label in merged:
            yield components[label], cell
            labels[components[label]] = oldest
            components[oldest] += components.pop(label)
        components.setdefault(oldest, []).append(cell)
        labels[cell] = oldest
    yield components[0], order[-1]


def _prune_weak_edges(conductance: sparse.csr_array) -> sparse.csr_array:
    """Drop edges far below the mean conductance at their endpoints, but keep a spanning tree."""
    edges = conductance.tocoo()
    mean = conductance.sum(axis=1) / np.diff(conductance.indptr)
    is_strong = edges.data > _WEAK_EDGE_RATIO * np.sqrt(mean[edges.row] * mean[edges.col])
    strong_edges = sparse.csr_array(
        (edges.data[is_strong], (edges.row[is_strong], edges.col[is_strong])), shape=edges.shape
    )
    tree = sparse.csgraph.minimum_spanning_tree(
        sparse.csr_array((1 / edges.data, edges.coords), shape=edges.shape)
    )
    return sparse.csr_array(strong_edges + tree + tree.T)


def _score_candidates(
    graph: CellGraph, adjacency: sparse.csr_array, hitting_times: FloatArray
) -> list[BranchCandidate]:
    """The score is a component's length from its branch point, discounted if it has few cells."""
    candidates = []
    for members, branch_point in _iterate_merge_tree(adjacency, hitting_times):
        if len(members) < _MIN_CELL_COUNT:
            continue
        cells = np.array(members)[np.argsort(-hitting_times[members], kind="stable")]
        offset = graph.points[cells[: max(3, len(cells) // 3)]].mean(axis=0) - graph.points[branch_point]
        length = float(np.linalg.norm(offset))
        fraction = len(cells) / len(hitting_times)
        score = np.inf if fraction == 1 else length * min(1, np.sqrt(fraction / _FULL_SCORE_FRACTION))
        terminal_cells = cells[: min(len(cells) // 3, graph.neighbors.shape[1])]
        candidates.append(
            BranchCandidate(find_central_cell(graph.points, terminal_cells), branch_point, score)
        )
    return sorted(candidates, key=lambda candidate: -candidate.score)
