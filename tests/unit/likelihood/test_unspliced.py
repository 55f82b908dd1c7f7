"""Unspliced transcripts against the mass balance `ds/dt = splicing * u - decay * s`."""

from dataclasses import replace

import numpy as np
import pytest

from scgrn._inference.parameter_transforms import to_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT as LAYOUT
from scgrn._inference.problem import make_problem_for_gates
from scgrn._likelihood.unspliced import compute_unspliced_ratio, has_unspliced_trend
from scgrn._model.gate_parser import parse_gate
from scgrn._solvers.feedback_ode import solve_curves
from tests.helpers.binned_data import bin_single_branch, draw_thetas, make_dataset, make_oscillator_dataset
from tests.helpers.known_systems import evaluate_activation

TIMES = np.linspace(0, 1, 2000)
SPLICING_RATE, DECAY = 20.0, 3.0


def make_spliced_dataset(spliced, unspliced):
    rng, binning = np.random.default_rng(0), bin_single_branch(TIMES)
    dataset = make_dataset(binning, {"y": rng.normal(spliced, 1.0)})
    return replace(
        dataset, unspliced=make_dataset(binning, {"y": rng.normal(unspliced, 0.01 * unspliced)}).genes
    )


@pytest.mark.parametrize("slope", [-40.0, 0.0, 150.0])
def test_ratio_is_decay_over_splicing_rate_far_from_a_steady_state(slope):
    spliced = 70 + slope * TIMES
    dataset = make_spliced_dataset(spliced, (slope + DECAY * spliced) / SPLICING_RATE)
    assert compute_unspliced_ratio(dataset, "y", 1 / DECAY) == pytest.approx(DECAY / SPLICING_RATE, rel=0.01)


def test_gene_without_unspliced_transcripts_has_no_second_observation():
    assert has_unspliced_trend(make_spliced_dataset(70 + TIMES, 1 + TIMES), "y")
    assert not has_unspliced_trend(make_spliced_dataset(70 + TIMES, 0 * TIMES), "y")


@pytest.mark.parametrize("notation", ["a+", "and(a+,y+)"])
def test_appended_branches_hold_synthesis_over_decay(notation):
    dataset, gate = make_oscillator_dataset(2), parse_gate(notation)
    problem = make_problem_for_gates(replace(dataset, unspliced=dataset.genes), "y", [gate])
    thetas, statistics = draw_thetas(problem, gate, 6), dataset.genes["y"]
    thetas[:, LAYOUT.get_index("initial")] = 0.0
    curves = solve_curves(problem.trajectories, statistics.floor, problem.encode_gates([gate]), thetas[None])
    for theta, curve in zip(thetas, curves[0] * statistics.unit, strict=True):
        values, (spliced, steady_states) = to_natural_units(dataset, "y", gate, theta), np.split(curve, 2)
        alphas, kappas, hills = (values[LAYOUT.get_slice(name)] for name in ("alpha", "kappa", "hill"))
        inputs = [spliced if name == "y" else dataset.genes[name].abundance for name in gate.regulators]
        maximum = alphas[0] / values[LAYOUT.get_index("decay")]
        activities = list(map(evaluate_activation, inputs, kappas, hills, strict=False))
        errors = (steady_states - maximum * np.prod(activities, axis=0))[~dataset.grid.is_branch_start]
        assert np.abs(errors).max() < 0.005 * maximum
