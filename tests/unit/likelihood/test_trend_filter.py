"""The Kalman filter against a dense covariance matrix, and its input variance against Monte Carlo."""

import numpy as np
import pytest
from scipy.special import expit

from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem, make_problem_for_gates
from scgrn._likelihood.trend_data import (
    DISCREPANCY_LENGTH_SCALE,
    SYNTHESIS_ERROR_LENGTH_SCALE,
    make_free_trends,
)
from scgrn._likelihood.trend_filter import (
    INNOVATION,
    INNOVATION_VARIANCE,
    _propagate_input_errors,
    allocate_workspace,
    compute_innovations,
)
from scgrn._model.gate_parser import parse_gate
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.target_ode import fill_lanes
from tests.helpers.binned_data import TRUE_GATE, draw_thetas, make_oscillator_dataset
from tests.helpers.dense_likelihood import STEADY_STATES, DenseLikelihood

FREE_TRENDS = ("stationary free trend", "volatile free trend")
SYNTHESIS_LENGTH_SCALES = dict.fromkeys([*STEADY_STATES, *FREE_TRENDS], SYNTHESIS_ERROR_LENGTH_SCALE) | {
    FREE_TRENDS[0]: DISCREPANCY_LENGTH_SCALE
}


def make_case(notation, **hyperparameters):
    """Two branches with a common trunk, and every error term."""
    dataset = make_oscillator_dataset(branch_count=2).replace_hyperparameters(
        rank_time_fraction=1.0, basal_scale=1.0, **hyperparameters
    )
    gate = parse_gate("none" if notation in FREE_TRENDS else notation)
    problem = make_problem_for_gates(dataset, "y", [gate])
    if notation in FREE_TRENDS:
        data = make_free_trends(problem.trend_term.data)[1 + FREE_TRENDS.index(notation)].data
        problem = TargetProblem(problem.regulators, "y", data)
    return problem, gate


def load_lanes(problem, thetas):
    theta_lanes, workspace = allocate_workspace(len(problem.dataset.grid.time))
    fill_lanes(thetas, 0, theta_lanes)
    return theta_lanes, workspace


@pytest.mark.parametrize(("notation", "length_scale"), SYNTHESIS_LENGTH_SCALES.items())
def test_each_lane_holds_the_innovations_of_the_dense_covariance(notation, length_scale):
    problem, gate = make_case(notation)
    thetas = draw_thetas(problem, gate, LANE_COUNT)
    theta_lanes, workspace = load_lanes(problem, thetas)
    encoded_gate = problem.regulators.encode_gate(gate)
    compute_innovations(problem.trajectories, problem.trend_term.data, encoded_gate, theta_lanes, workspace)
    curves = problem.solve_curves([gate], thetas[None])[0] / problem.statistics.unit
    for lane, (theta, curve) in enumerate(zip(thetas, curves, strict=True)):
        innovations, variances = DenseLikelihood(problem, gate, theta, length_scale).compute_innovations(
            curve
        )
        np.testing.assert_allclose(workspace[INNOVATION, :, lane], innovations, atol=1e-4)
        np.testing.assert_allclose(workspace[INNOVATION_VARIANCE, :, lane], variances, rtol=1e-3)


@pytest.mark.parametrize(("notation", "length_scale"), SYNTHESIS_LENGTH_SCALES.items())
def test_log_likelihood_matches_scipy(notation, length_scale):
    """The last row of `thetas` is in a second, partly filled batch of lanes."""
    problem, gate = make_case(notation)
    thetas = draw_thetas(problem, gate, LANE_COUNT + 3)
    log_likelihoods = problem.compute_log_likelihood(gate, thetas)
    for row in (0, -1):
        dense = DenseLikelihood(problem, gate, thetas[row], length_scale)
        assert log_likelihoods[row] == pytest.approx(
            dense.compute_log_likelihood(dense.solve_curve()), abs=0.3
        )


def test_bins_of_a_common_trunk_count_once():
    problem, _ = make_case(TRUE_GATE)
    weights, time = problem.trend_term.data.weight, problem.dataset.grid.time
    np.testing.assert_allclose(weights[time < 0.25], 0.5, rtol=0.01)
    np.testing.assert_allclose(weights[time > 0.35], 1, rtol=0.01)


@pytest.mark.parametrize(("input_error", "tolerance"), [(0.02, 0.05), (0.1, 0.15), (0.4, 0.25)])
@pytest.mark.parametrize("notation", list(STEADY_STATES)[1:])
def test_sd_of_synthesis_matches_monte_carlo(notation, input_error, tolerance):
    """`tolerance` is relative to the largest SD. The approximation is exact only for a small error."""
    problem, gate = make_case(notation, input_error=input_error)
    thetas = draw_thetas(problem, gate, 1)
    thetas[:, PARAMETER_LAYOUT.get_slice("hill")] = np.log(5)
    theta_lanes, workspace = load_lanes(problem, thetas)
    _propagate_input_errors(
        problem.trajectories, problem.regulators.encode_gate(gate), theta_lanes, workspace
    )
    dense = DenseLikelihood(problem, gate, thetas[0])
    errors = np.random.default_rng(0).lognormal(0, np.sqrt(dense.log_variances), (4000, *dense.inputs.shape))
    expected = dense.compute_steady_state(
        expit(dense.compute_logits(dense.inputs * errors)).swapaxes(0, 1)
    ).std(axis=0)
    actual = np.sqrt(workspace[INNOVATION_VARIANCE, :, 0])
    np.testing.assert_allclose(actual, expected, atol=tolerance * expected.max())
