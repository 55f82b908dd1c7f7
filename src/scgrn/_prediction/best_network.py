"""The best network as it was fitted and as it is exported, without calibration."""

from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import make_kinetics
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._model.interventions import NO_INTERVENTION, Intervention
from scgrn._model.network import GeneKinetics
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._prediction.windows import SimulationWindow
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.network_ode import integrate_network
from scgrn._solvers.packed_network import PackedNetwork, apply_intervention
from scgrn._utils.types import Float32Array, FloatArray

# Bounds on the first-order error of a step. The global error of a curve is several times smaller.
_DETERMINISTIC_TOLERANCE = 1.5e-5
_STOCHASTIC_TOLERANCE = 3e-2
_NO_NOISE = np.empty((0, 0, LANE_COUNT), dtype=np.float32)


def get_best_network(network_fit: NetworkFit) -> dict[str, GeneKinetics | None]:
    """Each target's best model at its best parameters. The other genes (None) follow their emulators."""
    network: dict[str, GeneKinetics | None] = dict.fromkeys(network_fit.dataset.genes)
    for target, (best, *_) in network_fit.models.items():
        if best.gate != EXTERNAL_GATE and not network_fit.dataset.genes[target].is_constant:
            network[target] = make_kinetics(best.gate, network_fit.compute_natural_parameters(target, best))
    return network


def _broadcast_to_lanes(values: FloatArray) -> Float32Array:
    return np.repeat(values[..., None].astype(np.float32), LANE_COUNT, axis=-1)


@dataclass(frozen=True)
class BestNetworkSimulator:
    """Caches what all interventions in one window have in common. With `rng`, each lane is a noisy run."""

    reference: ReferenceTrajectories
    network: PackedNetwork
    window: SimulationWindow
    noise_variance: Float32Array | None = None  # per unit of time, as `integrate_network` takes it
    rng: np.random.Generator | None = None

    @cached_property
    def _solver_times(self) -> FloatArray:
        """The output times, the onset, and the breakpoints of the emulators if any gene follows one."""
        times, node_times = self.window.times, self.reference.get_branch_times(self.window.branch)
        breakpoints = np.append(node_times if self.network.driven.any() else [], self.window.onset)
        return np.union1d(times, np.clip(breakpoints, times[0], times[-1]))

    @cached_property
    def _onset_row(self) -> int:
        return min(int(np.searchsorted(self._solver_times, self.window.onset)), len(self._solver_times) - 1)

    @cached_property
    def _emulator_trajectories(self) -> Float32Array:
        return _broadcast_to_lanes(self.reference.interpolate_branch(self.window.branch, self._solver_times))

    @cached_property
    def _noise_increments(self) -> Float32Array:
        if self.rng is None:
            return _NO_NOISE
        return self.rng.standard_normal(self._emulator_trajectories.shape, np.float32)

    def _integrate_rows(
        self, intervention: Intervention, rows: slice, proteins: Float32Array, states: Float32Array
    ) -> None:
        network, trajectories = apply_intervention(
            intervention, self.network, self._emulator_trajectories[rows]
        )
        np.copyto(states[rows.start], trajectories[0], where=network.driven > 0)
        integrate_network(
            network,
            self._solver_times[rows],
            trajectories,
            _broadcast_to_lanes(self.reference.floor),
            _DETERMINISTIC_TOLERANCE if self.rng is None else _STOCHASTIC_TOLERANCE,
            self._noise_increments[rows],
            _NO_NOISE if self.noise_variance is None else self.noise_variance,
            proteins,
            states[rows],
        )

    @cached_property
    def _solution_until_onset(self) -> tuple[Float32Array, Float32Array]:
        states = np.empty_like(self._emulator_trajectories)
        proteins = self.window.proteins[self.network.edge_regulator].astype(np.float32)
        states[0] = self.window.state[:, None]
        self._integrate_rows(NO_INTERVENTION, slice(0, self._onset_row + 1), proteins, states)
        return states, proteins

    def simulate_intervention(self, intervention: Intervention) -> Float32Array:
        """Abundance as times x genes x lanes."""
        states, proteins = (array.copy() for array in self._solution_until_onset)
        self._integrate_rows(intervention, slice(self._onset_row, None), proteins, states)
        return states[np.searchsorted(self._solver_times, self.window.times)]

    def predict_curves(self, intervention: Intervention) -> tuple[FloatArray, FloatArray]:
        """Times x genes, with and without `intervention`. They are equal for genes that are not downstream."""
        unperturbed = self.simulate_intervention(NO_INTERVENTION)[..., 0].astype(float)
        graph = nx.DiGraph(
            zip(self.network.edge_regulator[:, 0].tolist(), self.network.edge_gene.tolist(), strict=True)
        )
        graph.add_nodes_from(intervention.gene_indices)
        downstream = [gene for layer in nx.bfs_layers(graph, intervention.gene_indices) for gene in layer]
        perturbed = unperturbed.copy()
        if downstream:
            perturbed[:, downstream] = self.simulate_intervention(intervention)[:, downstream, 0]
        return perturbed, unperturbed
