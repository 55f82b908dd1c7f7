"""Metropolis-Hastings proposals, each for a whole ensemble of walkers."""

from collections.abc import Callable

import numpy as np

from scgrn._inference.mcmc.mixture import Mixture, fit_single_component
from scgrn._utils.types import FloatArray, IntArray

# Maps the walkers' positions to their proposed positions and the log Hastings ratios.
type Proposal = Callable[[FloatArray], tuple[FloatArray, FloatArray]]

_INDEPENDENCE_FRACTION = 0.7  # of the walkers; the others move by differential evolution


def propose_de_points(
    points: FloatArray, population: FloatArray, pair_indices: IntArray, step_sizes: FloatArray
) -> FloatArray:
    """Differential evolution: move each point along the difference of two rows of `population`.

    `pair_indices` is 2 x points. The proposal is symmetric if they are drawn uniformly.
    """
    first, second = population[pair_indices]
    return np.asarray(points + step_sizes * (first - second))


def _draw_step_sizes(rng: np.random.Generator, walker_count: int, dimension: int) -> FloatArray:
    """From the optimal size for a normal posterior down to a tenth of it, for narrow parts of a curved one."""
    return np.asarray(2.38 / np.sqrt(dimension) * 10 ** -(rng.random((walker_count, 1)) ** 2))


def make_random_walk_proposal(archive: FloatArray, rng: np.random.Generator) -> Proposal:
    """The paper's Gaussian steps (supplement 1.5.2.1), with the covariance of the earlier draws in `archive`."""
    cholesky_factor = np.linalg.cholesky(fit_single_component(archive).covariances[0]).T

    def propose_points(points: FloatArray) -> tuple[FloatArray, FloatArray]:
        steps = rng.standard_normal(points.shape) @ cholesky_factor
        return points + _draw_step_sizes(rng, *points.shape) * steps, np.zeros(len(points))

    return propose_points


def make_mixture_de_proposal(archive: FloatArray, mixture: Mixture, rng: np.random.Generator) -> Proposal:
    """For each walker, an independent draw from `mixture` or a differential evolution step over `archive`."""

    def propose_points(points: FloatArray) -> tuple[FloatArray, FloatArray]:
        order = rng.permutation(len(points))
        draw_count = round(_INDEPENDENCE_FRACTION * len(points))
        mixture_walkers, de_walkers = order[:draw_count], order[draw_count:]
        proposed, log_ratios = np.empty_like(points), np.zeros(len(points))

        proposed[mixture_walkers] = draws = mixture.draw_points(rng, draw_count)
        log_densities = mixture.compute_log_density(np.concatenate([points[mixture_walkers], draws]))
        log_ratios[mixture_walkers] = log_densities[:draw_count] - log_densities[draw_count:]

        pair_indices = rng.integers(len(archive), size=(2, len(de_walkers)))
        step_sizes = _draw_step_sizes(rng, len(de_walkers), points.shape[1]) / np.sqrt(2)
        proposed[de_walkers] = propose_de_points(points[de_walkers], archive, pair_indices, step_sizes)
        return proposed, log_ratios

    return propose_points
