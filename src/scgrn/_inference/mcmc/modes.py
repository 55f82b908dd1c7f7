"""Laplace approximations at the modes and along the ridges of a gate's posterior, which seed the proposals."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import softmax

from scgrn._inference.laplace import compute_laplace_precision
from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.mixture import Mixture, join_mixtures, make_uniform_mixture
from scgrn._inference.mcmc.priors import ModelPrior
from scgrn._inference.optimizer import OptimizationResult
from scgrn._inference.problem import TargetProblem
from scgrn._model.gates import Gate
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._model.priors import MEAN, SD
from scgrn._utils.types import FloatArray, IntArray

START_COUNT = 128
_OPTIMIZER_STEP_COUNT = 60
_MAX_MODE_COUNT = 4
_MAX_LOG_EVIDENCE_GAP = 12.0  # nats below the best mode
_MAX_RIDGE_POINT_COUNT = 12
_MAX_LOG_POSTERIOR_GAP = 8.0  # nats below the best point on a ridge
_CONSTRAINED_SD_FACTOR, _RIDGE_SD_FACTOR = 0.1, 0.7  # of the default prior's SD
_FINITE_DIFFERENCE_STEP = 0.02  # large enough for single precision


def compute_curvature(
    log_density: Callable[[FloatArray], FloatArray], point: FloatArray, directions: FloatArray
) -> FloatArray:
    """Minus the Hessian along the rows of `directions`, by central differences, with eigenvalues clipped at 0."""
    offsets = _FINITE_DIFFERENCE_STEP * directions
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])[..., None, None, None]
    stencil = point + signs[:, 0] * offsets[:, None] + signs[:, 1] * offsets
    values = log_density(stencil.reshape(-1, len(point))).reshape(stencil.shape[:3])
    curvature = (values[1] + values[2] - values[0] - values[3]) / (2 * _FINITE_DIFFERENCE_STEP) ** 2
    eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(curvature, posinf=0, neginf=0))
    return np.asarray((eigenvectors * np.maximum(eigenvalues, 0)) @ eigenvectors.T)


def _maximize_posteriors(
    problem: TargetProblem, gate: Gate, priors: FloatArray, starts: FloatArray
) -> OptimizationResult:
    """The optimal theta, its cost and its log evidence under each row of `priors`."""
    return problem.optimize_gates([gate] * len(priors), priors, starts, _OPTIMIZER_STEP_COUNT)


def _select_distinct_points(
    problem: TargetProblem,
    gate: Gate,
    free_indices: IntArray,
    thetas: FloatArray,
    prior_sd: FloatArray,
    max_count: int,
) -> tuple[list[int], FloatArray]:
    """The rows of `thetas` that no earlier row's Laplace approximation covers, and their covariances."""
    selected: list[int] = []
    precisions: list[FloatArray] = []
    for index, theta in enumerate(thetas):
        offsets = thetas[selected][:, free_indices] - theta[free_indices]
        pairs = zip(offsets, precisions, strict=True)
        if all(offset @ precision @ offset > len(free_indices) for offset, precision in pairs):
            selected.append(index)
            directions = np.eye(len(theta))[free_indices]
            curvature = compute_curvature(partial(problem.compute_log_likelihood, gate), theta, directions)
            precisions.append(compute_laplace_precision(curvature, prior_sd))
            if len(selected) == max_count:
                break
    return selected, np.asarray(np.linalg.inv(precisions))


def _find_local_maxima(
    problem: TargetProblem,
    gate: Gate,
    best_theta: FloatArray,
    free_indices: IntArray,
    rng: np.random.Generator,
) -> Mixture:
    """Optimize from `best_theta` and from random starts, under the fit's own priors."""
    priors = problem.make_priors([gate] * START_COUNT)
    starts = priors[:, MEAN] + priors[:, SD] * rng.standard_normal(priors[:, SD].shape)
    starts[0] = best_theta
    thetas, costs, log_evidence, _ = _maximize_posteriors(problem, gate, priors, starts[:, None])
    order = np.argsort(costs, kind="stable")
    order = order[log_evidence[order] > log_evidence.max() - _MAX_LOG_EVIDENCE_GAP]
    selected, covariances = _select_distinct_points(
        problem, gate, free_indices, thetas[order], priors[0, SD, free_indices], _MAX_MODE_COUNT
    )
    weights = (softmax(log_evidence[order[selected]]) + 1 / len(selected)) / 2
    return Mixture(weights, thetas[order[selected]][:, free_indices], covariances)


def _find_ridge_points(
    problem: TargetProblem,
    gate: Gate,
    maxima: Mixture,
    prior: ModelPrior,
    density: Density,
    rng: np.random.Generator,
) -> Mixture:
    """Optimize under priors that are centered on random draws, each with one parameter tightly constrained.

    A thin, curved ridge can hold much of the mass, and walkers take thousands of steps to traverse it.
    """
    free_indices, priors = prior.free_indices, problem.make_priors([gate] * START_COUNT)
    ridge_sd = _RIDGE_SD_FACTOR * priors[0, SD, free_indices]
    centers = prior.to_thetas(prior.draw_points(rng, START_COUNT))
    kinetic_indices = free_indices[free_indices < KINETIC_LAYOUT.size]
    priors[:, MEAN, kinetic_indices] = centers[:, kinetic_indices]
    priors[np.arange(START_COUNT), SD, np.resize(kinetic_indices, START_COUNT)] *= _CONSTRAINED_SD_FACTOR
    starts = np.stack([prior.to_thetas(maxima.draw_points(rng, START_COUNT)), centers], axis=1)
    thetas = _maximize_posteriors(problem, gate, priors, starts)[0]
    log_posterior = density.compute_log_posterior(thetas[:, free_indices])
    order = np.argsort(-log_posterior, kind="stable")
    thetas = thetas[order[log_posterior[order] >= log_posterior.max() - _MAX_LOG_POSTERIOR_GAP]]
    selected, covariances = _select_distinct_points(
        problem, gate, free_indices, thetas, ridge_sd, _MAX_RIDGE_POINT_COUNT
    )
    return make_uniform_mixture(thetas[selected][:, free_indices], covariances)


def find_modes(
    problem: TargetProblem,
    gate: Gate,
    best_theta: FloatArray,
    prior: ModelPrior,
    density: Density,
    rng: np.random.Generator,
) -> Mixture:
    """Components at the posterior's local maxima, and along the ridges that extend from them."""
    maxima = _find_local_maxima(problem, gate, best_theta, prior.free_indices, rng)
    return join_mixtures([maxima, _find_ridge_points(problem, gate, maxima, prior, density, rng)], [1, 2])
