"""The trajectories and threshold priors of candidate regulators, computed once for all targets."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.priors import STIMULUS_KAPPA_PRIOR, make_kappa_prior
from scgrn._likelihood.trend_data import SYNTHESIS_ERROR_LENGTH_SCALE
from scgrn._likelihood.unspliced import append_steady_state_branches
from scgrn._model.gate_encoding import encode_gate
from scgrn._model.gates import Gate
from scgrn._model.priors import LATENT_GROWTH_RATE, LATENT_KAPPA_PRIOR
from scgrn._solvers.target_ode import (
    RegulatorTrajectories,
    compute_protein_levels,
    interpolate_log_trajectories,
)
from scgrn._utils.types import FloatArray, IntArray

# Unmeasured regulators that increase with time. The NUL prefix cannot collide with a gene name.
LATENT_REGULATORS = ("\0latent 1", "\0latent 2", "\0latent 3")
_MAX_CACHED_GATES = 100_000


class RegulatorTable:
    """One row for each measured regulator, and a last one for the latent regulators."""

    def __init__(self, dataset: BinnedDataset, names: Iterable[str]) -> None:
        self.dataset, self.names = dataset, list(names)
        self.indices = {name: index for index, name in enumerate(self.names)}
        self.indices |= dict.fromkeys(LATENT_REGULATORS, len(self.names))
        self._encoded_gates: dict[Gate, IntArray] = {}
        genes = [dataset.genes[name] for name in self.names]
        shape = len(genes), len(dataset.grid.time)
        self._units = np.array([gene.unit for gene in genes])[:, None]
        self._floors = np.array([gene.floor for gene in genes])[:, None]
        self._abundance = np.reshape([gene.abundance for gene in genes], shape) / self._units
        self._trend_variances = (np.reshape([gene.abundance_sd for gene in genes], shape) / self._units) ** 2

    def make_trajectories(self, times: FloatArray) -> RegulatorTrajectories:
        """Return the trajectories if the nodes were at `times`."""
        time_steps = self.dataset.grid.compute_time_steps(times)
        delay, input_error = self.dataset.hyperparameters.delay, self.dataset.hyperparameters.input_error
        levels = compute_protein_levels(self._abundance, time_steps, delay)
        # A protein averages the emulator's error over its lifetime.
        variances = np.maximum(compute_protein_levels(self._trend_variances, time_steps, delay), 0)
        variances /= 1 + delay / SYNTHESIS_ERROR_LENGTH_SCALE
        log_variances = np.log1p(variances / (levels + self._floors / 2) ** 2)
        latent_level = np.exp(LATENT_GROWTH_RATE * times)[None]
        return RegulatorTrajectories(
            np.concatenate(
                [
                    interpolate_log_trajectories(self._abundance, time_steps, delay),
                    interpolate_log_trajectories(latent_level, time_steps, 0.0),
                ]
            ),
            (np.vstack([log_variances, np.zeros(len(times))]) + input_error**2).astype(np.float32),
            time_steps,
            starts_at_rest=self.dataset.starts_at_rest,
        )

    @cached_property
    def trajectories(self) -> RegulatorTrajectories:
        return self.make_trajectories(self.dataset.grid.time)

    @cached_property
    def unspliced_trajectories(self) -> RegulatorTrajectories:
        """The trajectories for a target's spliced and then its unspliced transcripts."""
        return append_steady_state_branches(self.trajectories)

    @cached_property
    def kappa_priors(self) -> FloatArray:
        """Rows x (mean, SD, lower, upper)."""
        regulators = [self.dataset.genes[name] for name in self.names]
        delay, time_steps = self.dataset.hyperparameters.delay, self.dataset.grid.time_steps
        levels = compute_protein_levels(self._abundance, time_steps, delay) * self._units
        priors = [
            STIMULUS_KAPPA_PRIOR if name in self.dataset.stimuli else make_kappa_prior(regulator, level)
            for name, regulator, level in zip(self.names, regulators, levels, strict=True)
        ]
        return np.array([*priors, LATENT_KAPPA_PRIOR])

    def encode_gate(self, gate: Gate) -> IntArray:
        """Return the cached encoding of `gate`, which must not be modified."""
        if (encoded_gate := self._encoded_gates.get(gate)) is None:
            if len(self._encoded_gates) > _MAX_CACHED_GATES:
                self._encoded_gates = {}
            encoded_gate = self._encoded_gates[gate] = encode_gate(gate, self.indices)
        return encoded_gate


def make_table_for_gates(dataset: BinnedDataset, gates: Iterable[Gate]) -> RegulatorTable:
    """Return the table of the measured regulators of `gates`."""
    names = {name for gate in gates for name in gate.regulators}
    return RegulatorTable(dataset, sorted(names.difference(LATENT_REGULATORS)))
