"""The probability that each cell terminates at each tip."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from scgrn._trajectory.cell_graph import CellGraph, compute_path_detours
from scgrn._utils.types import FloatArray, IntArray

_BACKWARD_RATE_FACTOR = 0.3
_DETOUR_BANDWIDTH = 0.12


def compute_fate_probabilities(
    graph: CellGraph,
    hitting_times: FloatArray,
    root: int,
    tips: list[int],
    terminal_cells: Sequence[IntArray] = (),
) -> FloatArray:
    """Return cells x tips, combining two estimates with different errors: absorption and shortest-path detour.

    A walk ends in the neighborhood of a tip, or in the `terminal_cells` that are given for the first tips.
    """
    detour = compute_path_detours(graph, root, tips)
    proximity = np.exp(-np.square((detour - detour.min(axis=1, keepdims=True)) / _DETOUR_BANDWIDTH))
    fates = np.sqrt(_compute_absorption_probabilities(graph, hitting_times, tips, terminal_cells)) * proximity
    return np.asarray(fates / fates.sum(axis=1, keepdims=True))


def _compute_absorption_probabilities(
    graph: CellGraph, hitting_times: FloatArray, tips: list[int], terminal_cells: Sequence[IntArray]
) -> FloatArray:
    """Return cells x tips of absorption probabilities, for a random walk biased away from the root."""
    edges = graph.conductance.tocoo()
    rates = edges.data * np.where(
        hitting_times[edges.col] > hitting_times[edges.row], 1, _BACKWARD_RATE_FACTOR
    )
    absorbing = np.zeros((len(hitting_times), len(tips)))
    for column, tip in enumerate(tips):
        absorbing[graph.get_neighborhood(tip), column] = 1
    for column, cells in enumerate(terminal_cells):
        absorbing[cells] = np.arange(len(tips)) == column
    absorbing[tips] = np.eye(len(tips))
    rates *= (absorbing.sum(axis=1) == 0)[edges.row] / np.bincount(edges.row, rates)[edges.row]
    transitions = sparse.csc_array((rates, (edges.row, edges.col)), shape=edges.shape)
    factorization = splu(sparse.eye_array(len(hitting_times), format="csc") - transitions)
    fates = np.maximum(factorization.solve(absorbing), 1e-300)
    return np.asarray(fates / fates.sum(axis=1, keepdims=True))
