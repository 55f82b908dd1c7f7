"""Sequential Monte Carlo through the power posteriors, from the prior to the posterior or in reverse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scgrn._inference.mcmc.density import MIN_LOG_LIKELIHOOD, Density
from scgrn._inference.mcmc.metropolis import Chains, run_chains
from scgrn._inference.mcmc.mixture import Mixture, fit_mixture, fit_single_component, join_mixtures
from scgrn._inference.mcmc.proposals import make_mixture_de_proposal
from scgrn._inference.mcmc.resampling import resample_points
from scgrn._utils.types import FloatArray

_COMPONENT_COUNT = 6
_ARCHIVE_SIZE = 2048
_PRIOR_DRAW_COUNT = 8192
_MAX_LEVEL_COUNT = 400
_MAX_FIRST_TEMPERATURE = 0.05
_MAX_TEMPERATURE_STEP = 0.25
_MIN_FINITE_LIKELIHOOD_COUNT = 100
_PRIOR_CONFLICT_MESSAGE = (
    "The prior gives almost no weight to parameters that fit the data. Check the units of `priors`."
)


class TemperingSchedule(NamedTuple):
    walker_count: int
    step_count: int  # at each temperature
    spacing: float  # the temperature step times the SD of the log-likelihood


class TemperatureLevel(NamedTuple):
    temperature: float
    chains: Chains


def draw_prior_level(density: Density, rng: np.random.Generator) -> TemperatureLevel:
    points = density.draw_prior(rng, _PRIOR_DRAW_COUNT)
    _, log_likelihood = density.evaluate_power_posterior(points, 0.0)
    return TemperatureLevel(0.0, Chains(points[None], log_likelihood[None]))


def _choose_first_temperature(prior: TemperatureLevel, spacing: float) -> float:
    """Under the prior the log-likelihood may have no finite SD, so an interquantile range replaces it."""
    log_likelihood = prior.chains.log_likelihood
    finite_values = log_likelihood[log_likelihood > MIN_LOG_LIKELIHOOD]
    if len(finite_values) < _MIN_FINITE_LIKELIHOOD_COUNT:
        raise ValueError(_PRIOR_CONFLICT_MESSAGE)
    lower, upper = np.quantile(finite_values, [0.2, 0.9])
    return float(spacing / max(upper - lower, spacing / _MAX_FIRST_TEMPERATURE))


def _sample_level(
    density: Density,
    temperature: float,
    previous: TemperatureLevel,
    modes: Mixture,
    prior_component: Mixture,
    schedule: TemperingSchedule,
    rng: np.random.Generator,
) -> TemperatureLevel:
    """Resample the `previous` level for `temperature`, and run chains from there."""
    walker_count = schedule.walker_count
    log_weights = (temperature - previous.temperature) * previous.chains.log_likelihood.ravel()
    points = resample_points(previous.chains.pooled_points, log_weights, _ARCHIVE_SIZE + walker_count, rng)
    start, archive = points[:walker_count], points[walker_count:]
    # Without these components, a forward pass can miss a narrow mode and a reverse pass a broad one.
    tempered_modes = modes.interpolate_components(prior_component, 1 - temperature)
    defensive_mixture = join_mixtures([tempered_modes, prior_component], [0.8, 0.2])
    mixture = join_mixtures([fit_mixture(archive, _COMPONENT_COUNT, 4, rng), defensive_mixture], [0.8, 0.2])
    proposal = make_mixture_de_proposal(archive, mixture, rng)
    chains = run_chains(density, start, proposal, rng, schedule.step_count, temperature=temperature)
    burn_in = schedule.step_count // 4
    return TemperatureLevel(temperature, Chains(chains.points[burn_in:], chains.log_likelihood[burn_in:]))


def iterate_forward_levels(
    density: Density,
    prior: TemperatureLevel,
    modes: Mixture,
    schedule: TemperingSchedule,
    rng: np.random.Generator,
) -> Iterator[TemperatureLevel]:
    """Levels up to temperature 1, most closely spaced where the log-likelihood varies most."""
    prior_component = fit_single_component(prior.chains.pooled_points)
    level, temperature = prior, _choose_first_temperature(prior, schedule.spacing)
    for _ in range(_MAX_LEVEL_COUNT):
        level = _sample_level(density, temperature, level, modes, prior_component, schedule, rng)
        yield level
        if temperature == 1:
            return
        step = schedule.spacing / max(level.chains.log_likelihood.std(), schedule.spacing)
        temperature = min(temperature + min(step, 2 * temperature, _MAX_TEMPERATURE_STEP), 1.0)
    raise ValueError(_PRIOR_CONFLICT_MESSAGE)


def iterate_reverse_levels(
    density: Density,
    posterior: TemperatureLevel,
    temperatures: FloatArray,
    prior: TemperatureLevel,
    modes: Mixture,
    schedule: TemperingSchedule,
    rng: np.random.Generator,
) -> Iterator[TemperatureLevel]:
    """Levels at the descending `temperatures`, starting from `posterior`."""
    prior_component, level = fit_single_component(prior.chains.pooled_points), posterior
    for temperature in temperatures:
        level = _sample_level(density, temperature, level, modes, prior_component, schedule, rng)
        yield level
