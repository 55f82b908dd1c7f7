"""Thermodynamic integration (supplement 1.6.1)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from scgrn._inference.mcmc.approximation import approximate_posterior
from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.mixture import Mixture
from scgrn._inference.mcmc.sampling import StoppingCriteria, sample_density
from scgrn._inference.mcmc.tempering import (
    TemperatureLevel,
    TemperingSchedule,
    draw_prior_level,
    iterate_forward_levels,
    iterate_reverse_levels,
)
from scgrn._utils.types import FloatArray

# By the distribution at temperature 0.
TEMPERING_SCHEDULES = {
    "reference": TemperingSchedule(walker_count=512, step_count=8, spacing=0.6),
    "prior": TemperingSchedule(walker_count=512, step_count=48, spacing=0.5),
}

_MAX_REFINEMENT_COUNT = 3
# The reference only has to resemble the posterior, so its chains need not converge fully.
_REFERENCE_STOPPING_CRITERIA = StoppingCriteria(max_r_hat=1.05, max_steps=3000)


class EvidenceEstimate(NamedTuple):
    log_evidence: float
    standard_error: float
    discretization_error: float  # the part of the standard error that more draws would not remove
    n_temperatures: int


class _LikelihoodMoments(NamedTuple):
    """Moments of the log-likelihood at each temperature, in ascending order."""

    temperature: FloatArray
    mean: FloatArray
    variance: FloatArray
    variance_of_mean: FloatArray


def _compute_moments(levels: Iterable[TemperatureLevel]) -> _LikelihoodMoments:
    rows = [
        (temperature, values.mean(), values.var(), values.mean(axis=0).var() / values.shape[1])
        for temperature, (_, values) in levels
    ]
    return _LikelihoodMoments(*np.array(sorted(rows)).T)


def _integrate_moments(moments: _LikelihoodMoments, indices: slice | list[int] = slice(None)) -> float:
    """Equation 15 by the trapezoid rule, corrected for curvature: the integrand's slope is the variance."""
    temperature, mean, variance = (column[indices] for column in moments[:3])
    return float(np.trapezoid(mean, temperature) - np.diff(temperature) ** 2 @ np.diff(variance) / 12)


def _estimate_evidence(
    density: Density, modes: Mixture, schedule: TemperingSchedule, rng: np.random.Generator
) -> EvidenceEstimate:
    """The mean of a forward and a reverse pass over the same temperatures."""
    prior = draw_prior_level(density, rng)
    levels = list(iterate_forward_levels(density, prior, modes, schedule, rng))
    forward = _compute_moments(levels)
    reverse = _compute_moments(
        iterate_reverse_levels(density, levels[-1], forward.temperature[::-1], prior, modes, schedule, rng)
    )
    moments = _LikelihoodMoments(*np.mean([forward, reverse], axis=0))
    level_count, integral = len(levels), _integrate_moments(moments)

    # The integrand is too steep near 0 for quadrature, so the first interval uses importance sampling from the prior.
    log_weights = moments.temperature[0] * prior.chains.log_likelihood.ravel()
    first_interval = logsumexp(log_weights) - np.log(len(log_weights))
    first_interval_variance = np.exp(log_weights - first_interval).var() / len(log_weights)

    widths = np.convolve(np.diff(moments.temperature, prepend=moments.temperature[0]), [0.5, 0.5])[1:]
    sampling_variance = widths**2 @ moments.variance_of_mean / 2
    # Incomplete equilibration biases the two passes in opposite directions.
    hysteresis = _integrate_moments(forward) - _integrate_moments(reverse)
    coarse_indices = sorted({*range(0, level_count, 2), level_count - 1})
    discretization_error = abs(integral - _integrate_moments(moments, coarse_indices))
    variance = first_interval_variance + sampling_variance + hysteresis**2 + discretization_error**2
    return EvidenceEstimate(
        float(first_interval + integral), float(np.sqrt(variance)), discretization_error, level_count + 1
    )


def _make_reference_density(density: Density, reference: Mixture) -> Density:
    """The same posterior and evidence, with `reference` as the prior and their ratio as the likelihood.

    The path from the true prior has a phase transition, where incomplete equilibration costs several nats.
    The path from a distribution that resembles the posterior is short and has none.
    """
    return Density(
        reference.compute_log_density,
        lambda points: density.compute_log_posterior(points) - reference.compute_log_density(points),
        reference.draw_points,
    )


def integrate_evidence(
    density: Density, modes: Mixture, start: str, max_error: float, rng: np.random.Generator
) -> EvidenceEstimate:
    """The evidence, with more temperatures and longer chains until its standard error is at most `max_error`."""
    if start == "reference":
        draws = sample_density(density, modes, "emcee", _REFERENCE_STOPPING_CRITERIA, rng).points
        modes = approximate_posterior(density, draws.reshape(-1, draws.shape[2]), modes, rng)
        density = _make_reference_density(density, modes)
    schedule = TEMPERING_SCHEDULES[start]
    for _ in range(_MAX_REFINEMENT_COUNT + 1):
        evidence = _estimate_evidence(density, modes, schedule, rng)
        if evidence.standard_error <= max_error:
            break
        schedule = schedule._replace(step_count=2 * schedule.step_count, spacing=schedule.spacing / 2**0.5)
    return evidence
