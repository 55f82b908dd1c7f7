"""Simulating the draws of an ensemble, each calibrated so that the observed trends solve its equations."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from scgrn._model.interventions import NO_INTERVENTION, Intervention
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.equations import EquationDraws
from scgrn._prediction.reference_trajectories import STEPS_PER_BRANCH, ReferenceTrajectories
from scgrn._prediction.windows import SimulationWindow
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.network_deviation import (
    RunBatch,
    RunNoise,
    TrendTable,
    integrate_deviations,
)
from scgrn._solvers.network_response import DrawnNetwork
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.types import BoolArray, Float32Array, FloatArray, IntArray

# A longer run keeps the state that it has then.
MAX_STEP_COUNT = 20 * STEPS_PER_BRANCH
_NO_INCREMENTS = np.empty((0, 0, LANE_COUNT), dtype=np.float32)
_NO_VARIANCE = np.empty((2, 0), dtype=np.float32)


class Run(NamedTuple):
    """One solution of a network, which starts on the trends of a branch."""

    branch: int
    intervention: Intervention = NO_INTERVENTION
    start: float = -np.inf
    onset: float = -np.inf
    initial_levels: Mapping[int, float] = {}  # by gene index


def make_window_run(window: SimulationWindow, intervention: Intervention) -> Run:
    return Run(window.branch, intervention, window.times[0], window.onset, window.given_levels)


def to_steps(reference: ReferenceTrajectories, run: Run, times: FloatArray) -> FloatArray:
    """The fractional step of `run` at each of `times`."""
    start = max(run.start, reference.get_branch_times(run.branch)[0])
    return np.clip((times - start) / reference.step_sizes[run.branch], 0, MAX_STEP_COUNT)


def interpolate_steps(solution: Float32Array, steps: FloatArray) -> Float32Array:
    """The rows of `solution` at fractional `steps`."""
    left = np.minimum(steps.astype(int), len(solution) - 2)
    fractions = (steps - left).astype(np.float32).reshape(-1, *[1] * (solution.ndim - 1))
    if len(steps) > len(solution) / 2:
        solution = np.ascontiguousarray(solution)  # one lane is strided, and most rows are read twice
    before = solution[left]
    return np.asarray(before + fractions * (solution[left + 1] - before))


def find_nearest_rows(points: FloatArray, table: FloatArray) -> IntArray:
    """For `points` (..., genes), the index of the nearest row of `table`."""
    return np.asarray(((table**2).sum(axis=1) - 2 * points @ table.T).argmin(axis=-1))


def draw_switch_thresholds(
    fractions: FloatArray, branches: IntArray, rng: np.random.Generator
) -> Float32Array:
    """All branches x runs on `branches`: the log likelihood ratio above which a run moves to each other one.

    A cell chooses between two branches with odds of their `fractions` times that ratio. These are the thresholds
    of the cells that chose their own branch at a ratio of 1.
    """
    pair_fractions = fractions[:, None] / (fractions[:, None] + fractions[branches])
    thresholds = np.log1p(np.expm1(rng.exponential(size=pair_fractions.shape)) / pair_fractions)
    thresholds[branches, np.arange(len(branches))] = 0
    return thresholds.astype(np.float32)


class CalibratedNetwork:
    """The regulators of an ensemble and its `output_genes`. No other gene can affect these."""

    def __init__(self, ensemble: NetworkEnsemble, output_genes: IntArray) -> None:
        self.ensemble, self.reference, self.output_genes = ensemble, ensemble.reference, output_genes
        regulators = ensemble.regulator_indices
        self.genes = np.append(regulators, np.setdiff1d(output_genes, regulators))
        # The last entry maps the padding, -1, to itself.
        self._rows = np.full(len(self.reference.genes) + 1, -1)
        self._rows[self.genes] = np.arange(len(self.genes))
        self.units = self.reference.units[self.genes]
        is_state = ensemble.has_equation[self.genes] & (np.arange(len(self.genes)) < len(regulators))
        self._precision = is_state * (self.units / self.reference.cell_sd[self.genes]) ** 2
        self._trends = self._make_trend_table()
        equations = ensemble.draw_equations(self.genes.tolist())
        self._input_start = np.cumsum([0, *(draws.input_regulator.shape[1] for draws in equations)])
        self._equations = [
            *self._stack_equations(equations),
            self._weight_regulators(),
            self._find_gate_inputs(equations),
        ]

    def _make_trend_table(self) -> TrendTable:
        reference, regulator_count = self.reference, len(self.ensemble.regulator_indices)
        abundance, proteins = (values / self.units for values in reference.tabulate_steps(self.genes))
        positions = np.arange(abundance.shape[0] * abundance.shape[1]).reshape(abundance.shape[:2])
        states = (abundance * np.sqrt(self._precision))[..., : max(regulator_count, 1)]
        with limit_blas_threads():
            nearest = [find_nearest_rows(np.vstack(states), other) for other in states]
        counterparts = np.column_stack(nearest) + positions[:, 0]
        counterparts[positions, np.arange(len(positions))[:, None]] = positions
        return TrendTable(
            np.ascontiguousarray(np.vstack(abundance).T, dtype=np.float32),
            np.ascontiguousarray(np.vstack(proteins).T, dtype=np.float32),
            (reference.floor[self.genes] / self.units).astype(np.float32),
            reference.delay / reference.time_scale,
            regulator_count,
            np.minimum(positions + 1, positions[:, -1:]).ravel(),
            counterparts,
            (reference.root_state[self.genes] / self.units).astype(np.float32),
            (np.diff(abundance, axis=1) ** 2).mean(axis=(0, 1), dtype=np.float32),
        )

    def _stack_equations(self, equations: Sequence[EquationDraws]) -> list[np.ndarray]:
        """The fields of `DrawnNetwork` that differ between draws, with a first axis of draws."""
        fields = dict(zip(EquationDraws._fields, zip(*equations, strict=True), strict=True))
        arrays = [
            np.hstack(values) if name.startswith("input_") else np.stack(values, axis=1)
            for name, values in fields.items()
        ]
        arrays[0] = self._rows[arrays[0]]
        return [
            np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None) for array in arrays
        ]

    def _weight_regulators(self) -> Float32Array:
        """Draws x genes of `DrawnNetwork.precision`.

        An unmeasured regulator is a target like any other, so it depends on a measured one by that one's out-degree.
        """
        out_degrees = np.zeros((self.ensemble.network_count, len(self.genes)))
        out_degrees[:, : len(self.ensemble.regulator_indices)] = self.ensemble.out_degrees
        mean_degrees = out_degrees.sum(axis=1) / np.maximum(np.count_nonzero(out_degrees, axis=1), 1)
        return (self._precision * out_degrees / np.maximum(mean_degrees, 1)[:, None]).astype(np.float32)

    def _find_gate_inputs(self, equations: Sequence[EquationDraws]) -> BoolArray:
        """Draws x genes."""
        inputs = np.hstack(
            [np.where(draws.has_gate[:, None], draws.input_regulator, -1) for draws in equations]
        )
        # The last column takes the padding.
        is_input = np.zeros((len(inputs), len(self.genes) + 1), dtype=bool)
        np.put_along_axis(is_input, self._rows[inputs], True, axis=1)
        return is_input

    def get_draw(self, draw_index: int) -> DrawnNetwork:
        follows_state = bool(self.ensemble.follows_state[draw_index])
        arrays = (array[draw_index] for array in self._equations)
        return DrawnNetwork._make([self._input_start, *arrays, follows_state])

    def make_batch(self, runs: Sequence[Run]) -> RunBatch:
        """Up to `LANE_COUNT` runs. Spare lanes repeat the last one."""
        reference, runs = self.reference, [*runs, *[runs[-1]] * (LANE_COUNT - len(runs))]

        def tabulate_values(mappings: Sequence[Mapping[int, float]], default: float) -> FloatArray:
            table = np.full((len(self.genes) + 1, LANE_COUNT), default)  # the last row takes absent genes
            for lane, mapping in enumerate(mappings):
                for gene_index, value in mapping.items():
                    table[self._rows[gene_index], lane] = value
            return table[:-1]

        interventions, branches = [run.intervention for run in runs], np.array([run.branch for run in runs])
        start_steps = [to_steps(reference, Run(run.branch), np.array(run.start)) for run in runs]
        # A perturbed gene's own level counts as far as its targets are likely to include unmeasured regulators.
        own_weight = self.ensemble.external_fraction
        arrays = (
            reference.step_sizes[branches] / reference.time_scale,
            np.round([to_steps(reference, run, np.array(run.onset)) for run in runs]),
            tabulate_values([run.initial_levels for run in runs], -np.inf) / self.units[:, None],
            tabulate_values([entry.held_levels for entry in interventions], -np.inf) / self.units[:, None],
            tabulate_values([entry.synthesis_factors for entry in interventions], 1.0),
            tabulate_values([entry.decay_factors for entry in interventions], 1.0),
            tabulate_values([dict.fromkeys(entry.gene_indices, own_weight) for entry in interventions], 1.0),
        )
        positions = branches * (STEPS_PER_BRANCH + 1) + np.round(start_steps).astype(np.int64)
        is_perturbed = np.isin(self.genes, [gene for entry in interventions for gene in entry.gene_indices])
        return RunBatch(
            positions, is_perturbed, *(np.ascontiguousarray(array, dtype=np.float32) for array in arrays)
        )

    def make_batches(self, runs: Sequence[Run]) -> list[RunBatch]:
        return [self.make_batch(chunk) for chunk in batched(runs, LANE_COUNT, strict=False)]

    def simulate_batch(
        self, draw_index: int, batch: RunBatch, noise: RunNoise, step_count: int
    ) -> Float32Array:
        """Abundance as (`step_count` + 1) x `output_genes` x lanes."""
        rows = self._rows[self.output_genes]
        solution = np.empty((step_count + 1, len(rows), LANE_COUNT), dtype=np.float32)
        integrate_deviations(
            self.get_draw(draw_index),
            self._trends,
            batch,
            noise,
            rows,
            self.units[rows].astype(np.float32),
            solution,
        )
        return solution

    def simulate_mean_runs(
        self, draw_index: int, batches: Sequence[RunBatch], steps: Sequence[FloatArray]
    ) -> list[Float32Array]:
        """Without system noise, each run's abundance as its `steps` x `output_genes`."""
        fractions = self.reference.branch_fractions
        rng = make_named_rng(self.ensemble.seed, "positions", draw_index)
        lead = np.full(LANE_COUNT, rng.uniform(-0.5, 0.5), dtype=np.float32)
        thresholds = draw_switch_thresholds(fractions, np.arange(len(fractions)), rng)
        results = []
        for batch, batch_steps in zip(batches, batched(steps, LANE_COUNT, strict=False), strict=True):
            lane_thresholds = np.take(thresholds, batch.start_position // (STEPS_PER_BRANCH + 1), axis=1)
            noise = RunNoise(lead, lane_thresholds, _NO_INCREMENTS, _NO_VARIANCE)
            solution = self.simulate_batch(draw_index, batch, noise, int(max(map(np.max, batch_steps))) + 1)
            results += [
                np.maximum(interpolate_steps(solution[..., lane], run_steps), 0)
                for lane, run_steps in enumerate(batch_steps)
            ]
        return results
