"""The least-squares screen against scipy's non-negative least squares."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad_vec
from scipy.optimize import nnls
from scipy.special import expit

from scgrn._inference.problem import PARAMETER_LAYOUT, make_problem_for_gates
from scgrn._likelihood.screening import make_screening_data, screen_gates
from scgrn._model.gate_parser import parse_gate
from scgrn._model.parameter_layout import LOG_ZERO
from scgrn._model.priors import MEAN, SD
from scgrn._simd.lanes import LANE_COUNT
from tests.helpers.binned_data import make_oscillator_dataset
from tests.helpers.dense_likelihood import STEADY_STATES, DenseLikelihood

SCREENED_INDICES = PARAMETER_LAYOUT.get_indices("decay", "kappa", "hill")


def compute_response_matrix(times, decays):
    """Return decays x nodes x nodes: the solution from 0 of `dy/dt = decay * (level - y)`, for linear interpolation."""
    hats, matrices = np.eye(len(times)), [np.zeros((len(decays), len(times)))]
    for index, (start, end) in enumerate(pairwise(times)):

        def compute_integrand(time, index=index, start=start, end=end):
            level = hats[index] + (time - start) / (end - start) * (hats[index + 1] - hats[index])
            return np.outer(decays * np.exp(-decays * (end - time)), level)

        memory = np.exp(-decays * (end - start))[:, None]
        matrices.append(memory * matrices[-1] + quad_vec(compute_integrand, start, end)[0])
    return np.stack(matrices, axis=1)


def test_screening_data_are_the_bin_means():
    problem = make_problem_for_gates(make_oscillator_dataset(), "y", [])
    means, _ = make_screening_data(problem.trend_term.data)
    np.testing.assert_allclose(means * problem.statistics.unit, problem.statistics.mean, atol=1e-3)


@pytest.mark.parametrize("notation", list(STEADY_STATES)[1:])
def test_screen_returns_the_best_lane_and_its_least_squares_solution(notation):
    gate = parse_gate(notation)
    problem = make_problem_for_gates(make_oscillator_dataset(), "y", [gate])
    means, weights = make_screening_data(problem.trend_term.data)
    priors, floor = problem.make_priors([gate]), problem.statistics.floor
    centers, widths = priors[:, MEAN].copy(), np.zeros((1, PARAMETER_LAYOUT.size))
    widths[:, SCREENED_INDICES] = 0.4 * priors[:, SD, SCREENED_INDICES]
    design = np.random.default_rng(0).standard_normal((PARAMETER_LAYOUT.size, LANE_COUNT), dtype=np.float32)
    (score,), (theta,) = screen_gates(
        problem.trajectories, means, weights, floor, problem.encode_gates([gate]), centers, widths, design
    )

    lanes, solutions = centers + widths * design.T, []
    assert (lanes[:, PARAMETER_LAYOUT.get_index("basal")] == LOG_ZERO).all()
    decays = np.exp(lanes[:, PARAMETER_LAYOUT.get_index("decay")])
    for lane, matrix in zip(lanes, compute_response_matrix(problem.dataset.grid.time, decays), strict=True):
        dense = DenseLikelihood(problem, gate, lane)
        gate_response = matrix @ dense.compute_steady_state(expit(dense.compute_logits(dense.inputs)))
        basal_response = matrix.sum(axis=1)
        residuals = means - (dense.values["initial"] - floor) * (1 - basal_response)
        columns = np.column_stack([gate_response, basal_response])
        solutions.append(nnls(columns * np.sqrt(weights)[:, None], residuals * np.sqrt(weights)))
    best = np.argmin([norm for _, norm in solutions])
    (factor, _), norm = solutions[best]
    assert score == pytest.approx(norm**2, rel=0.002)
    np.testing.assert_allclose(theta[SCREENED_INDICES], lanes[best, SCREENED_INDICES], atol=1e-5)
    alpha_index = PARAMETER_LAYOUT.get_index("alpha")
    assert np.exp(theta[alpha_index] - centers[0, alpha_index]) == pytest.approx(max(factor, 0.05), rel=0.01)
