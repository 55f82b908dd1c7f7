"""Where an intervention moves each cell: a transition matrix to the observed cells that it comes to resemble."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax

from scgrn._model.interventions import Intervention
from scgrn._prediction.calibrated_network import CalibratedNetwork
from scgrn._prediction.curves import WindowSimulator
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._prediction.windows import SimulationWindow
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray, IntArray

_MAX_DRAW_COUNT = 40
_DESTINATIONS_PER_CELL = 10


def _compute_assignment_change(shared: tuple[WindowSimulator, FloatArray], draw_index: int) -> FloatArray:
    """Simulated nodes x all nodes: the change in the probability that a state is that of a node's cells."""
    simulator, inverse_sd = shared
    reference = simulator.network.reference
    centers = reference.abundance[:, simulator.network.output_genes] * inverse_sd
    log_priors = np.log(reference.grid.weight) - (centers**2).sum(axis=1) / 2
    perturbed, unperturbed = (
        softmax((states * inverse_sd) @ centers.T + log_priors, axis=1)
        for states in simulator.simulate_draw(draw_index)[1]
    )
    return np.asarray(perturbed - unperturbed)


def _assign_nodes(
    reference: ReferenceTrajectories, cell_times: FloatArray, rng: np.random.Generator
) -> IntArray:
    """Each cell's nearest node on one of its branches, drawn by the weight of a cell there; -1 off all branches."""
    grid, nodes = reference.grid, np.empty(cell_times.shape, dtype=np.int64)
    for branch, span in enumerate(grid.branch_slices):
        times = reference.node_times[span]
        nodes[:, branch] = span.start + np.searchsorted((times[1:] + times[:-1]) / 2, cell_times[:, branch])
    scores = np.log(grid.weight / grid.n_effective)[nodes] + rng.gumbel(size=nodes.shape)
    branches = np.where(np.isnan(cell_times), -np.inf, scores).argmax(axis=1)
    return np.where(np.isnan(cell_times).all(axis=1), -1, nodes[np.arange(len(nodes)), branches])


def compute_cell_transitions(
    network: CalibratedNetwork,
    windows: Sequence[SimulationWindow],
    intervention: Intervention,
    cell_times: FloatArray,
    run_tasks: TaskRunner,
) -> sparse.csr_matrix:
    """Cells x cells, with rows that sum to 1. A cell that the intervention does not move has 1 on the diagonal."""
    ensemble, reference, genes = network.ensemble, network.reference, network.output_genes
    simulator = WindowSimulator(network, windows, intervention)
    inverse_sd = ~np.isin(genes, intervention.gene_indices) / reference.cell_sd[genes]
    draws = range(min(ensemble.network_count, _MAX_DRAW_COUNT))
    changes = run_tasks(
        _compute_assignment_change, (simulator, inverse_sd), draws, description="Moving cells"
    )

    rng, cell_count = make_named_rng(ensemble.seed, "transitions"), len(cell_times)
    cell_nodes = _assign_nodes(reference, cell_times[:, reference.fitted_branches], rng)
    cells_by_node = np.argsort(cell_nodes, kind="stable")
    offsets = np.searchsorted(cell_nodes[cells_by_node], np.arange(len(reference.node_times) + 1))
    node_sizes = np.diff(offsets)
    moved_fractions = np.zeros(cell_count)
    destinations = np.repeat(np.arange(cell_count)[:, None], 1 + _DESTINATIONS_PER_CELL, axis=1)
    for node, gains in zip(
        simulator.nodes, np.maximum(sum(changes) / len(changes), 0) * (node_sizes > 0), strict=True
    ):
        if gains.any():
            cells = cells_by_node[offsets[node] : offsets[node + 1]]
            chosen = rng.choice(len(gains), (len(cells), _DESTINATIONS_PER_CELL), p=gains / gains.sum())
            destinations[cells, 1:] = cells_by_node[offsets[chosen] + rng.integers(node_sizes[chosen])]
            moved_fractions[cells] = min(gains.sum(), 1)
    weights = np.column_stack(
        [1 - moved_fractions, *[moved_fractions / _DESTINATIONS_PER_CELL] * _DESTINATIONS_PER_CELL]
    )
    rows = np.repeat(np.arange(cell_count), destinations.shape[1])
    transitions = sparse.csr_matrix(
        (weights.ravel(), (rows, destinations.ravel())), shape=(cell_count, cell_count)
    )
    transitions.eliminate_zeros()
    return transitions
