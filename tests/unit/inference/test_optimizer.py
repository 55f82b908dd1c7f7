"""The score, information, mode and Laplace evidence, against finite differences and importance sampling."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp

from scgrn._inference.linearization import LinearizedFit
from scgrn._inference.optimizer import compute_score_and_information, perturb_lanes
from scgrn._inference.problem import make_problem_for_gates
from scgrn._inference.selection.gate_fits import THOROUGH_OPTIONS, fit_gates
from scgrn._likelihood.trend_filter import DEGREES_OF_FREEDOM, allocate_workspace, compute_innovations
from scgrn._model.gate_parser import parse_gate
from scgrn._model.priors import LOWER, MEAN, SD, UPPER
from scgrn._simd.lanes import LANE_COUNT
from tests.helpers.binned_data import TRUE_GATE, draw_thetas, make_oscillator_dataset
from tests.helpers.dense_likelihood import DenseLikelihood

STEP = 0.01
FITTED_MODELS = [("y", TRUE_GATE), ("y", "a+"), ("noise", "none")]


def make_case(target, notation):
    gate = parse_gate(notation)
    return make_problem_for_gates(make_oscillator_dataset(branch_count=2), target, [gate]), gate


def fit_model(target, notation):
    problem, gate = make_case(target, notation)
    (fit,) = fit_gates(problem, [gate], THOROUGH_OPTIONS)
    return fit, LinearizedFit(problem, gate, fit.theta)


def compute_log_likelihood(model, points):
    thetas = np.tile(model.theta, (len(points), 1))
    thetas[:, model.free_indices] = points
    return model.problem.compute_log_likelihood(model.gate, thetas)


@pytest.mark.parametrize("notation", [TRUE_GATE, "or(and(a+,b-),c+)"])
def test_score_and_information_match_central_differences(notation):
    problem, gate = make_case("y", notation)
    data, (theta,) = problem.trend_term.data, draw_thetas(problem, gate, 1)
    free_indices = np.flatnonzero(problem.make_priors([gate])[0, SD])
    theta_lanes, workspace = allocate_workspace(len(data.response))
    derivatives, size = np.empty((LANE_COUNT, LANE_COUNT), dtype=np.float32), len(free_indices)
    perturb_lanes(theta, free_indices, theta_lanes)
    compute_innovations(problem.trajectories, data, problem.encode_gates([gate])[0], theta_lanes, workspace)
    compute_score_and_information(data, workspace, size, derivatives)

    def evaluate_dense(point):
        curve = problem.solve_curves([gate], point[None, None])[0, 0] / problem.statistics.unit
        dense = DenseLikelihood(problem, gate, point)
        innovations, variances = dense.compute_innovations(curve)
        return np.concatenate([[-dense.compute_log_likelihood(curve)], innovations, np.log(variances)])

    steps = STEP * np.eye(len(theta))[free_indices]
    slopes = np.array([evaluate_dense(theta + step) - evaluate_dense(theta - step) for step in steps]) / (
        2 * STEP
    )
    mean_slopes, log_variance_slopes = np.hsplit(slopes[:, 1:], 2)
    innovations, log_variances = np.split(evaluate_dense(theta)[1:], 2)
    # The weights of iteratively reweighted least squares, and the Fisher information of a log variance.
    precisions = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM * np.exp(log_variances) + innovations**2)
    scale_information = DEGREES_OF_FREEDOM / (DEGREES_OF_FREEDOM + 3) / 2
    information = (mean_slopes * data.weight * precisions) @ mean_slopes.T
    information += scale_information * (log_variance_slopes * data.weight) @ log_variance_slopes.T
    scales = np.sqrt(np.diag(information))
    np.testing.assert_allclose(derivatives[0, 1 : size + 1] / scales, slopes[:, 0] / scales, atol=0.1)
    errors = (derivatives[1 : size + 1, 1 : size + 1] - information) / np.outer(scales, scales)
    np.testing.assert_allclose(errors, 0, atol=0.03)


@pytest.mark.parametrize(("target", "notation"), FITTED_MODELS)
def test_scipy_does_not_improve_the_mode(target, notation):
    fit, model = fit_model(target, notation)
    mean, sd, lower, upper = model.prior[[MEAN, SD, LOWER, UPPER]][:, model.free_indices]

    def compute_cost(point):
        return 0.5 * np.sum(((point - mean) / sd) ** 2) - compute_log_likelihood(model, point[None])[0]

    mode = fit.theta[model.free_indices]
    optimum = optimize.minimize(
        compute_cost, mode, method="Nelder-Mead", bounds=optimize.Bounds(lower, upper)
    )
    assert fit.cost == pytest.approx(compute_cost(mode), abs=0.02)
    assert fit.cost < optimum.fun + 0.1


@pytest.mark.parametrize(("target", "notation"), FITTED_MODELS)
def test_laplace_evidence_is_within_a_nat_of_importance_sampling(target, notation):
    fit, model = fit_model(target, notation)
    mean, sd, lower, upper = model.prior[[MEAN, SD, LOWER, UPPER]][:, model.free_indices]
    proposal = stats.multivariate_t(fit.theta[model.free_indices], 1.5 * np.linalg.inv(model.precision), df=5)
    points = proposal.rvs(30_000, random_state=0)
    supported = points[((lower <= points) & (points <= upper)).all(axis=1)]
    log_priors = stats.truncnorm.logpdf(supported, (lower - mean) / sd, (upper - mean) / sd, mean, sd).sum(
        axis=1
    )
    log_weights = compute_log_likelihood(model, supported) + log_priors - proposal.logpdf(supported)
    assert np.exp(2 * logsumexp(log_weights) - logsumexp(2 * log_weights)) > 200
    assert fit.log_evidence == pytest.approx(logsumexp(log_weights) - np.log(len(points)), abs=1)
