"""Stochastic runs from the root, and the calibration of their noise against the snapshot."""

import math
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scgrn._model.interventions import NO_INTERVENTION, Intervention
from scgrn._prediction.calibrated_network import (
    CalibratedNetwork,
    Run,
    draw_switch_thresholds,
    find_nearest_rows,
)
from scgrn._prediction.landmarks import CLASSIFICATION_STEPS, classify_fates
from scgrn._prediction.noise import SystemNoise
from scgrn._prediction.reference_trajectories import STEPS_PER_BRANCH
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.network_deviation import RunBatch, RunNoise
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import Float32Array, FloatArray, IntArray

_STEP_COUNT = int(CLASSIFICATION_STEPS[-1])
_MIN_RUNS_PER_BRANCH = 2  # in one group, for the variance within it
_SAMPLED_STEPS = slice(5, STEPS_PER_BRANCH + 1, 10)
_PILOT_RUN_COUNT = 256
_MAX_CALIBRATION_ROUNDS = 5
_MAX_VARIANCE_RATIO = 1.1  # of the runs over the cells, at which the calibration ends
_MAX_NOISE_ATTEMPTS = 6
# The estimated system noise is an upper bound. A run that leaves its branch is evidence for less in its network.
_RETRY_SD_FACTOR = 0.7


def _draw_increments(shape: tuple[int, ...], rng: np.random.Generator) -> Float32Array:
    """Uniform with mean 0 and variance 1. Only these moments matter to the scheme, and normals cost five times more."""
    integers = rng.bit_generator.random_raw(math.prod(shape) // 8 + 1).view(np.int8)[: math.prod(shape)]
    increments = integers.astype(np.float32).reshape(shape)
    increments += 0.5
    increments *= math.sqrt(12 / (256**2 - 1))
    return increments


@dataclass(frozen=True)
class CellPopulation:
    """At least `run_count` runs, in groups that each have one network and runs on every branch."""

    network: CalibratedNetwork
    noise: SystemNoise
    run_count: int
    onset: float | None = None
    stream: str = "noise"  # the name of the random stream

    @cached_property
    def run_branches(self) -> IntArray:
        """The branch of each run of a group: about in proportion to the branches' cells."""
        fractions = self.network.reference.branch_fractions
        minimum_count = _MIN_RUNS_PER_BRANCH * len(fractions)
        spare_count = -minimum_count % LANE_COUNT
        spare = np.searchsorted(np.cumsum(fractions), (np.arange(spare_count) + 0.5) / max(spare_count, 1))
        return np.sort(np.append(np.arange(minimum_count) % len(fractions), spare))

    @cached_property
    def run_weights(self) -> FloatArray:
        """The fraction of the population that each run of a group stands for."""
        return (self.network.reference.branch_fractions / np.bincount(self.run_branches))[self.run_branches]

    @property
    def group_count(self) -> int:
        return math.ceil(self.run_count / len(self.run_branches))

    def make_batches(self, intervention: Intervention) -> list[RunBatch]:
        onset = -np.inf if self.onset is None else self.onset
        return self.network.make_batches(
            [Run(branch, intervention, onset=onset) for branch in self.run_branches]
        )

    def get_draw_index(self, group: int) -> int:
        return group % self.network.ensemble.network_count

    def draw_noise(self, group: int, step_count: int = _STEP_COUNT) -> list[RunNoise]:
        """The random variables of each batch of a group."""
        network, reference = self.network, self.network.reference
        rng = make_named_rng(network.ensemble.seed, self.stream, group)
        decay = network.get_draw(self.get_draw_index(group)).decay.astype(float) / reference.time_scale
        variance = self.noise.compute_stationary_variance(decay, network.genes) * np.isfinite(decay)
        variance[0] /= network.units**2
        return [
            RunNoise(
                rng.uniform(-0.5, 0.5, LANE_COUNT).astype(np.float32),
                draw_switch_thresholds(reference.branch_fractions, branches, rng),
                _draw_increments((step_count + 1, len(network.genes), LANE_COUNT), rng),
                variance.astype(np.float32, order="C"),
            )
            for branches in self.run_branches.reshape(-1, LANE_COUNT)
        ]

    def simulate_fates(
        self, group: int, batch: RunBatch, noise: RunNoise, ignored_genes: Sequence[int] = ()
    ) -> IntArray:
        """The fate in each lane. A run that is at its own branch's tip after one branch length stays there."""
        network, draw_index = self.network, self.get_draw_index(group)

        def classify_runs(step_count: int) -> IntArray:
            solution = network.simulate_batch(draw_index, batch, noise, step_count)
            return classify_fates(network.reference, solution, network.output_genes, ignored_genes)

        fates = classify_runs(STEPS_PER_BRANCH)
        is_at_own_tip = fates == batch.start_position // (STEPS_PER_BRANCH + 1)
        return fates if is_at_own_tip.all() else np.where(is_at_own_tip, fates, classify_runs(_STEP_COUNT))

    def condition_noise(
        self, group: int, unperturbed_batches: Sequence[RunBatch]
    ) -> tuple[list[RunNoise], IntArray]:
        """Each batch's noise, given that a run stands for cells that did reach its branch's tip; and the fates.

        This is rejection sampling with few attempts, so runs still fail in a network that cannot keep to a branch.
        """
        noises, group_fates = self.draw_noise(group), []
        rng = make_named_rng(self.network.ensemble.seed, self.stream, group, "rejection")
        for batch, noise, branches in zip(
            unperturbed_batches, noises, self.run_branches.reshape(-1, LANE_COUNT), strict=True
        ):
            fates = self.simulate_fates(group, batch, noise)
            for attempt in range(1, _MAX_NOISE_ATTEMPTS):
                if not len(lanes := np.flatnonzero(fates != branches)):
                    break
                noise.increments[..., lanes] = _RETRY_SD_FACTOR**attempt * _draw_increments(
                    (*noise.increments.shape[:2], len(lanes)), rng
                )
                noise.switch_thresholds[:, lanes] = draw_switch_thresholds(
                    self.network.reference.branch_fractions, branches[lanes], rng
                )
                fates = self.simulate_fates(group, batch, noise)
            group_fates.append(fates)
        return noises, np.concatenate(group_fates)

    def compute_proportions(self, fates: IntArray) -> FloatArray:
        """From fates (..., runs of a group) to proportions (..., branches and no fate)."""
        return self.run_weights @ np.eye(len(self.network.reference.branches) + 1)[fates]


def _to_cell_sds(network: CalibratedNetwork, abundance: FloatArray) -> FloatArray:
    """From abundance (..., output genes) to the measurement's scale, in units of the SD between cells."""
    reference, genes = network.reference, network.output_genes
    noise_sds = np.array([reference.gene_statistics[gene].noise_sd for gene in genes])
    return np.asarray(
        reference.normalize_abundance(abundance, genes) * reference.gene_ranges[genes] / noise_sds
    )


def _compute_run_variances(
    shared: tuple[CellPopulation, list[RunBatch], FloatArray], group: int
) -> FloatArray:
    """Each gene's variance about the trends. Both are in SDs of the cells.

    A state is compared with the nearest point of any trend, as a cell is by its pseudotime.
    """
    population, batches, trends = shared
    network, draw_index = population.network, population.get_draw_index(group)
    solutions = [
        network.simulate_batch(draw_index, batch, noise, STEPS_PER_BRANCH)[_SAMPLED_STEPS]
        for batch, noise in zip(batches, population.draw_noise(group, STEPS_PER_BRANCH), strict=True)
    ]
    states = _to_cell_sds(network, np.concatenate(solutions, axis=2, dtype=float).transpose(2, 0, 1))
    residuals = states - trends[find_nearest_rows(states, trends)]
    return np.asarray(population.run_weights @ (residuals**2).mean(axis=1))


def calibrate_noise(network: CalibratedNetwork, noise: SystemNoise, run_tasks: TaskRunner) -> SystemNoise:
    """Lower the fraction of the cells' variance that is system noise, until runs scatter no more than the cells.

    The network passes system noise on and amplifies it, which it cannot do with measurement noise.
    """
    reference, genes = network.reference, network.output_genes
    is_estimated = network.ensemble.has_equation[genes] & noise.stationary_variance[:, genes].any(axis=0)
    trends = _to_cell_sds(network, reference.tabulate_steps(genes)[0].reshape(-1, len(genes)))
    pilot = CellPopulation(network, noise, _PILOT_RUN_COUNT, stream="calibration")
    batches, groups = pilot.make_batches(NO_INTERVENTION), range(pilot.group_count)
    for _ in range(_MAX_CALIBRATION_ROUNDS if is_estimated.any() else 0):
        variances = run_tasks(
            _compute_run_variances, (pilot, batches, trends), groups, description="Calibrating"
        )
        if (variance_ratio := np.array(variances)[:, is_estimated].mean()) <= _MAX_VARIANCE_RATIO:
            break
        pilot = replace(pilot, noise=pilot.noise.scale_estimate(1 / variance_ratio))
    return pilot.noise
