"""Approximate parameter draws, in a few milliseconds, for a model whose posterior has not been sampled."""

import numpy as np

from scgrn._inference.linearization import LinearizedFit
from scgrn._inference.mcmc.proposals import propose_de_points
from scgrn._inference.problem import TargetProblem
from scgrn._model.gates import Gate
from scgrn._model.priors import LOWER, MEAN, SD, UPPER
from scgrn._utils.types import FloatArray

# Started at the Laplace covariance itself, such short chains give intervals a third narrower than the posterior's.
_OVERDISPERSION = 2.0
_MIN_DRAWS_FOR_LONG_CHAINS = 16
_STEP_SIZE_RANGE = (0.14, 0.7)


def draw_approximate_thetas(
    problem: TargetProblem, gate: Gate, theta: FloatArray, draw_count: int, rng: np.random.Generator
) -> FloatArray:
    """Draws x parameters: walkers start from the Laplace approximation and take a few steps on the exact posterior.

    The steps, by differential evolution, follow curved ridges and replace the points of low density.
    """
    linearized = LinearizedFit(problem, gate, theta)
    free_indices = linearized.free_indices
    mean, sd, lower, upper = (linearized.prior[row, free_indices] for row in (MEAN, SD, LOWER, UPPER))
    walker_count, step_count = (64, 30) if draw_count >= _MIN_DRAWS_FOR_LONG_CHAINS else (16, 14)
    thetas = np.tile(theta, (walker_count, 1))

    def compute_log_posterior(points: FloatArray) -> FloatArray:
        thetas[:, free_indices] = clipped = np.minimum(np.maximum(points, lower), upper)
        log_prior = -0.5 * (((points - mean) / sd) ** 2).sum(axis=1)
        log_posterior = problem.compute_log_likelihood(gate, thetas) + log_prior
        return np.where((clipped == points).all(axis=1), log_posterior, -np.inf)

    covariance_factor = np.linalg.inv(np.linalg.cholesky(linearized.precision))
    normals = rng.standard_normal((walker_count, len(free_indices)))
    offsets = _OVERDISPERSION * normals @ covariance_factor
    points = np.clip(theta[free_indices] + offsets, lower, upper)
    log_density, history = compute_log_posterior(points), []
    for pair_indices, step_sizes, negative_log_uniforms in zip(
        rng.integers(walker_count, size=(step_count, 2, walker_count)),
        rng.uniform(*_STEP_SIZE_RANGE, (step_count, walker_count, 1)),
        rng.exponential(size=(step_count, walker_count)),
        strict=True,
    ):
        proposed = propose_de_points(points, points, pair_indices, step_sizes)
        proposed_log_density = compute_log_posterior(proposed)
        is_accepted = proposed_log_density + negative_log_uniforms > log_density
        points = np.where(is_accepted[:, None], proposed, points)
        log_density = np.where(is_accepted, proposed_log_density, log_density)
        history.append(points)
    draws = np.tile(theta, (draw_count, 1))
    draws[:, free_indices] = rng.choice(np.concatenate(history[step_count // 2 :]), draw_count)
    return draws
