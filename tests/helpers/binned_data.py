"""Binned data sets built from arrays, for unit tests of the numerics."""

from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

from scgrn._data.binning import bin_cells
from scgrn._data.dataset import BinnedDataset
from scgrn._data.emulators import make_emulator
from scgrn._data.measurement import CellMeasurements, Measurement
from scgrn._data.summaries import BinSummarizer
from scgrn._inference.target_fit import TargetSpec
from scgrn._model.gates import GateInput
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._model.priors import LOWER, MEAN, SD, UPPER

TRUE_GATE = "and(a+,b-)"
TRUE_PARAMETERS = {"alpha": 1500.0, "decay": 15.0, "kappa": 50.0, "hill": 5.0}
# The frequency and phase of each regulator's sinusoid.
OSCILLATIONS = {"a": (1.3, 0.0), "b": (2.1, 2.0), "c": (0.8, 4.0), "d": (2.9, 1.0), "e": (1.7, 5.0)}
# Each target is named by its activator and its inhibitor.
PANEL_SPECS = [
    TargetSpec(target, [GateInput(target[0], 1), GateInput(target[1], -1)], 2)
    for target in ("ab", "bc", "cd", "de", "ea", "ad")
]


def bin_single_branch(times):
    return bin_cells(times[:, None], np.ones((len(times), 1)), [0])


def summarize_cells(binning, cells, noise="gaussian", scale="linear"):
    emulator = make_emulator(binning.grid, "gp")
    return BinSummarizer(binning.grid, binning.bins, emulator, Measurement(scale, noise))(cells)


def evaluate_regulator(name, time):
    frequency, phase = OSCILLATIONS[name]
    return 55 + 45 * np.sin(2 * np.pi * frequency * time + phase)


def make_dataset(binning, values):
    """`values` has the Gaussian measurements of each gene. Times count as known."""
    statistics = summarize_cells(binning, CellMeasurements(np.column_stack(list(values.values()))))
    genes = dict(zip(values, statistics, strict=True))
    return BinnedDataset(binning.grid, genes, Hyperparameters(rank_time_fraction=0.0))


def solve_gate(activator, inhibitor, times, delay=0.0):
    """The abundance of a target of `and(activator+,inhibitor-)` with `TRUE_PARAMETERS`."""
    alpha, decay, kappa, hill = TRUE_PARAMETERS.values()

    def compute_derivative(time, state):
        transcripts = np.array([evaluate_regulator(name, time) for name in (activator, inhibitor)])
        a, b = ((state[1:] if delay else transcripts) / kappa) ** hill
        return [alpha * a / (1 + a) / (1 + b) - decay * state[0], *(transcripts - state[1:]) / (delay or 1)]

    initial = [10.0, evaluate_regulator(activator, 0), evaluate_regulator(inhibitor, 0)]
    return solve_ivp(compute_derivative, (0, 1), initial, t_eval=times, rtol=1e-8).y[0]


@cache
def make_oscillator_dataset(branch_count=1):
    """Five sinusoidal regulators, a target `y` of `TRUE_GATE`, and the genes `noise`, `relaxing` and `constant`.

    Branches share the cells before time 0.3, and have the same trends.
    """
    times, rng = np.linspace(0, 1, 600), np.random.default_rng(0)
    levels = {name: evaluate_regulator(name, times) for name in OSCILLATIONS}
    levels["y"] = solve_gate("a", "b", times)
    levels["noise"] = np.full(len(times), 50.0)
    levels["relaxing"] = 20 + 80 * np.exp(-4 * times)
    values = {name: rng.normal(level, 2.0) for name, level in levels.items()}
    values["constant"] = np.full(len(times), 7.0)
    membership = np.maximum(np.eye(branch_count)[np.arange(len(times)) % branch_count], times[:, None] < 0.3)
    pseudotime = np.where(membership, times[:, None], np.nan)
    return make_dataset(bin_cells(pseudotime, membership, range(branch_count)), values)


def convert_rank_to_time(rank, curvature):
    """The time step per cell changes linearly from `1 - curvature` to `1 + curvature`."""
    return rank + curvature * rank * (rank - 1)


@cache
def make_panel_dataset(delay=0.0, curvature=0.0):
    """The oscillators and the targets of `PANEL_SPECS`, binned by rank."""
    ranks, rng = np.linspace(0, 1, 600), np.random.default_rng(0)
    times = convert_rank_to_time(ranks, curvature)
    levels = {name: evaluate_regulator(name, times) for name in OSCILLATIONS}
    levels |= {spec.target: solve_gate(*spec.target, times, delay) for spec in PANEL_SPECS}
    return make_dataset(
        bin_single_branch(ranks), {name: rng.normal(level, 2.0) for name, level in levels.items()}
    )


def draw_thetas(problem, gate, count):
    """Draw from the gate's prior with half of its SD."""
    prior = problem.make_priors([gate])[0]
    thetas = np.random.default_rng(0).normal(prior[MEAN], 0.5 * prior[SD], (count, prior.shape[1]))
    return np.clip(thetas, prior[LOWER], prior[UPPER])
