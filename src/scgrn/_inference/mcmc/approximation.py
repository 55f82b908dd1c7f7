"""Fitting a mixture to a posterior, by adaptive importance sampling."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.mixture import Mixture, fit_mixture, fit_single_component, join_mixtures
from scgrn._inference.mcmc.resampling import resample_points, subsample_points
from scgrn._utils.types import FloatArray

ARCHIVE_SIZE = 4096

_COMPONENT_COUNT = 20
_COVARIANCE_FACTORS = (1.2, 2.5)  # of the importance distribution, in alternate iterations
_IMPORTANCE_DRAW_COUNT = 8192
_MAX_IMPORTANCE_WEIGHT = 0.002  # of the total
_NEW_COMPONENTS_PER_ITERATION = 2
_MAX_LOG_HOLDING_TIME = 8.0


class AdaptationOptions(NamedTuple):
    max_iteration_count: int
    target_holding_time: float  # adaptation stops once the mean relative holding time is below it


FAST_ADAPTATION = AdaptationOptions(6, 2.5)
THOROUGH_ADAPTATION = AdaptationOptions(16, 0.0)


def _draw_importance_sample(
    density: Density, mixture: Mixture, modes: Mixture, rng: np.random.Generator
) -> FloatArray:
    """Approximate posterior draws, also from regions that no walker has visited."""
    proposal = join_mixtures([mixture.temper_weights(0.3), modes], [0.9, 0.1])
    points = proposal.draw_points(rng, _IMPORTANCE_DRAW_COUNT)
    log_weights = density.compute_log_posterior(points) - proposal.compute_log_density(points)
    log_weights = np.minimum(log_softmax(log_weights), np.log(_MAX_IMPORTANCE_WEIGHT))
    return resample_points(points, log_weights, ARCHIVE_SIZE // 2, rng)


def approximate_posterior(
    density: Density,
    points: FloatArray,
    modes: Mixture,
    rng: np.random.Generator,
    options: AdaptationOptions = FAST_ADAPTATION,
) -> Mixture:
    """A mixture that covers the posterior, from the posterior draws in `points`.

    A walker rejects most independence proposals where the posterior far exceeds the mixture, as on a thin ridge.
    Importance sampling finds such regions, which get components of their own and extra weight in the fit.
    """
    archive = subsample_points(points, ARCHIVE_SIZE, rng)
    mixture = fit_mixture(archive, _COMPONENT_COUNT, 6, rng)
    defensive_component = fit_single_component(archive).scale_covariances(2)
    for factor in np.resize(_COVARIANCE_FACTORS, options.max_iteration_count):
        new_points = _draw_importance_sample(density, mixture.scale_covariances(factor), modes, rng)
        archive = np.concatenate([subsample_points(archive, ARCHIVE_SIZE, rng), new_points])
        log_ratios = density.compute_log_posterior(archive) - mixture.compute_log_density(archive)
        # The number of steps until a walker accepts a proposal is about proportional to the density ratio.
        log_holding_times = np.clip(log_ratios - np.median(log_ratios), 0, _MAX_LOG_HOLDING_TIME)
        new_means = resample_points(archive, log_holding_times, _NEW_COMPONENTS_PER_ITERATION, rng)
        reweighted = resample_points(archive, log_holding_times / 2, len(archive), rng)
        mixture = join_mixtures([mixture, mixture.recenter_components(new_means)], [0.96, 0.04])
        mixture = mixture.refit_components(reweighted, 2)
        if np.exp(log_holding_times).mean() < options.target_holding_time:
            break
    return join_mixtures([mixture.temper_weights(0.7), defensive_component, modes], [0.92, 0.03, 0.05])
