"""Predicted curves and population means with their credible intervals, and the conditions of their simulation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scgrn._inference.mcmc.intervals import CREDIBLE_QUANTILES
from scgrn._model.interventions import NO_INTERVENTION, Intervention
from scgrn._prediction.best_network import BestNetworkSimulator, get_best_network
from scgrn._prediction.calibrated_network import CalibratedNetwork, make_window_run, to_steps
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.noise import SystemNoise
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._prediction.windows import SimulationWindow
from scgrn._solvers.packed_network import pack_networks
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import Float32Array, FloatArray, IntArray

MAX_CHUNK_VALUE_COUNT = 30_000_000  # draws x branches x times x the genes that are simulated together
# A knocked-out gene has a finite fold change: that to this fraction of the larger mean.
_MIN_MEAN_RATIO = 2.0**-10


class _DrawResult(NamedTuple):
    curves: Float32Array  # windows x times x genes
    unperturbed: Float32Array
    after: FloatArray  # by gene: the mean over the population
    before: FloatArray


class WindowSimulator:
    """Simulates each window with and without an intervention, at its output times and at its branch's nodes."""

    def __init__(
        self, network: CalibratedNetwork, windows: Sequence[SimulationWindow], intervention: Intervention
    ) -> None:
        self.network, self._windows, reference = network, windows, network.reference
        runs = [
            make_window_run(window, entry) for entry in (intervention, NO_INTERVENTION) for window in windows
        ]
        node_times = [reference.get_branch_times(window.branch) for window in windows]
        times = [np.append(window.times, nodes) for window, nodes in zip(windows, node_times, strict=True)]
        self._batches = network.make_batches(runs)
        self._steps = [to_steps(reference, run, values) for run, values in zip(runs, 2 * times, strict=True)]
        self.nodes = np.r_[tuple(reference.grid.branch_slices[window.branch] for window in windows)]
        starts = np.repeat([window.times[0] for window in windows], list(map(len, node_times)))
        self._is_before_start = reference.node_times[self.nodes] < starts
        self._is_after_onset = [values >= window.onset for values, window in zip(times, windows, strict=True)]
        self._held_levels = np.array(
            [intervention.held_levels.get(gene, np.nan) for gene in network.output_genes]
        )

    def simulate_draw(self, draw_index: int) -> tuple[Float32Array, Float32Array]:
        """The curves (2 x windows x times x genes) and states (2 x `nodes` x genes), with the perturbed first."""
        solutions = self.network.simulate_mean_runs(draw_index, self._batches, self._steps)
        # The onset falls between two steps, across which interpolation would smooth the jump of a held gene.
        is_held = ~np.isnan(self._held_levels)
        for index, is_after in enumerate(self._is_after_onset):
            solutions[index][:, is_held] = self._held_levels[is_held]
            solutions[index][~is_after] = solutions[len(self._windows) + index][~is_after]
        time_count, genes = len(self._windows[0].times), self.network.output_genes
        curves = np.reshape(
            [solution[:time_count] for solution in solutions], (2, -1, time_count, len(genes))
        )
        states = np.vstack([solution[time_count:] for solution in solutions]).reshape(2, -1, len(genes))
        earlier_nodes = self.nodes[self._is_before_start]
        states[:, self._is_before_start] = self.network.reference.abundance[np.ix_(earlier_nodes, genes)]
        return curves, states


def _summarize_draw(simulator: WindowSimulator, draw_index: int) -> _DrawResult:
    curves, states = simulator.simulate_draw(draw_index)
    weights = simulator.network.reference.grid.weight[simulator.nodes]
    after, before = ((values * weights[:, None]).sum(axis=0) / weights.sum() for values in states)
    return _DrawResult(curves[0], curves[1], after, before)


def compute_interval(draws: FloatArray | Float32Array, estimate: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The central 95% interval over the last axis, extended to `estimate` if outlying draws move that outside."""
    ordered, tail_count = np.sort(draws, axis=-1), int(CREDIBLE_QUANTILES[0] * (draws.shape[-1] - 1))
    return np.minimum(ordered[..., tail_count], estimate), np.maximum(ordered[..., -1 - tail_count], estimate)


def _compute_log2_ratio(after: FloatArray, before: FloatArray) -> FloatArray:
    minimum = np.maximum(_MIN_MEAN_RATIO * np.maximum(after, before), np.finfo(float).tiny)
    return np.asarray(np.log2(np.maximum(after, minimum) / np.maximum(before, minimum)))


def _add_emulator_errors(
    ensemble: NetworkEnsemble,
    window: SimulationWindow,
    genes: IntArray,
    is_held: np.ndarray,
    curves: Float32Array,
) -> Float32Array:
    """`curves` (times x genes x draws) plus the error of the trends, which shrinks with a gene that falls."""
    reference = ensemble.reference
    trend, sd = (
        reference.interpolate_branch(window.branch, window.times, values[:, genes]).astype(np.float32)
        for values in (reference.abundance, reference.abundance_sd)
    )
    sd[np.ix_(window.times >= window.onset, is_held)] = 0
    rngs = (make_named_rng(ensemble.seed, "emulators", reference.genes[gene]) for gene in genes)
    errors = np.array([rng.standard_normal(curves.shape[2], np.float32) for rng in rngs])
    fractions = np.minimum(curves / np.maximum(trend, 1e-30)[..., None], 1)
    return np.asarray(np.maximum(curves + fractions * sd[..., None] * errors, 0))


def _predict_genes(
    ensemble: NetworkEnsemble,
    genes: IntArray,
    windows: Sequence[SimulationWindow],
    intervention: Intervention,
    run_tasks: TaskRunner,
) -> tuple[FloatArray, FloatArray]:
    """(Mean, lower, upper, unperturbed) x windows x times x `genes`, and the columns of the effects x `genes`."""
    simulator = WindowSimulator(CalibratedNetwork(ensemble, genes), windows, intervention)
    results = run_tasks(_summarize_draw, simulator, range(ensemble.network_count), description="Simulating")
    curves, unperturbed, after, before = (np.array(values) for values in zip(*results, strict=True))
    del results
    mean, is_held = curves.mean(axis=0, dtype=float), np.isin(genes, list(intervention.held_levels))
    bands = [
        compute_interval(
            _add_emulator_errors(
                ensemble, window, genes, is_held, np.moveaxis(curves[:, index], 0, -1).copy()
            ),
            mean[index],
        )
        for index, window in enumerate(windows)
    ]
    means = before.mean(axis=0), after.mean(axis=0)
    fold_change = _compute_log2_ratio(means[1], means[0])
    interval = compute_interval(_compute_log2_ratio(after, before).T, fold_change)
    return (
        np.array([mean, *np.swapaxes(bands, 0, 1), unperturbed.mean(axis=0, dtype=float)]),
        np.array([*means, fold_change, *interval]),
    )


def compute_prediction_tables(
    ensemble: NetworkEnsemble,
    windows: Sequence[SimulationWindow],
    intervention: Intervention,
    run_tasks: TaskRunner,
) -> dict[str, pd.DataFrame]:
    """The `curves`, with a row for each branch, gene and time, and the `effects`, with one for each gene."""
    reference, time_count = ensemble.reference, len(windows[0].times)
    gene_count = len(reference.genes)
    chunk_size = max(MAX_CHUNK_VALUE_COUNT // (ensemble.network_count * len(windows) * time_count), 1)
    chunks = np.split(np.arange(gene_count), range(chunk_size, gene_count, chunk_size))
    results = [_predict_genes(ensemble, genes, windows, intervention, run_tasks) for genes in chunks]
    (mean, lower, upper, unperturbed), effects = (
        np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True)
    )
    best_network = pack_networks([get_best_network(ensemble.network_fit)])
    best, best_unperturbed = np.swapaxes(
        [
            BestNetworkSimulator(reference, best_network, window).predict_curves(intervention)
            for window in windows
        ],
        0,
        1,
    )
    model_average = mean
    if not ensemble.draw_count:
        mean, unperturbed, effects[-2:] = best, best_unperturbed, np.nan
        lower = upper = model_average = np.full_like(best, np.nan)
    levels = {
        "mean": mean,
        "lower": lower,
        "upper": upper,
        "unperturbed": unperturbed,
        "model_average": model_average,
        "best": best,
        "best_unperturbed": best_unperturbed,
    }
    columns = {
        "branch": pd.Index(reference.branches)[[window.branch for window in windows]].repeat(
            gene_count * time_count
        ),
        "time": np.concatenate([np.tile(window.times, gene_count) for window in windows]),
        "gene": pd.Index(reference.genes * len(windows)).repeat(time_count),
        **{name: values.swapaxes(1, 2).ravel() for name, values in levels.items()},
    }
    effect_table = pd.DataFrame(effects.T, columns=["before", "after", "log2_fold_change", "lower", "upper"])
    effect_table.insert(0, "gene", reference.genes)
    order = np.argsort(-effect_table["log2_fold_change"].abs().to_numpy(), kind="stable")
    return {"curves": pd.DataFrame(columns), "effects": effect_table.iloc[order]}


def make_start_table(reference: ReferenceTrajectories, windows: Sequence[SimulationWindow]) -> pd.DataFrame:
    """The initial level of each gene on each branch."""
    rows = [
        (reference.branches[window.branch], gene, window.times[0], level, window.onset)
        for window in windows
        for gene, level in zip(reference.genes, window.state, strict=True)
    ]
    return pd.DataFrame(rows, columns=["branch", "gene", "time", "level", "onset"])


def _compute_noise_sd(ensemble: NetworkEnsemble, noise: SystemNoise) -> FloatArray:
    """Per square root of time, at each gene's mean level and median decay. NaN where no noise is simulated."""
    reference = ensemble.reference
    genes = ensemble.fate_gene_indices[ensemble.has_equation[ensemble.fate_gene_indices]]
    decay = (
        np.array([np.median(draws.decay) for draws in ensemble.draw_equations(genes.tolist())])
        / reference.time_scale
    )
    constant, relative = noise.compute_stationary_variance(decay, genes)
    sd = np.full(len(reference.genes), np.nan)
    sd[genes] = np.sqrt(2 * decay * (constant + relative * reference.abundance.mean(axis=0)[genes] ** 2))
    return sd


def make_gene_table(
    ensemble: NetworkEnsemble, intervention: Intervention, noise: SystemNoise
) -> pd.DataFrame:
    """The intervention on each gene, its system noise, and its lowest value and range on the measurement's scale."""
    reference = ensemble.reference
    indices = range(len(reference.genes))
    return pd.DataFrame(
        {
            "gene": reference.genes,
            "held_at": [intervention.held_levels.get(index, np.nan) for index in indices],
            "synthesis": [intervention.synthesis_factors.get(index, 1.0) for index in indices],
            "decay": [intervention.decay_factors.get(index, 1.0) for index in indices],
            "system_noise": _compute_noise_sd(ensemble, noise),
            "lowest": reference.min_detectable,
            "range": reference.gene_ranges,
        }
    )
