"""Sampling a posterior: temper from the prior, adapt a proposal, then run the chains until they converge."""

from collections import deque
from typing import NamedTuple

import numpy as np

from scgrn._inference.mcmc.approximation import (
    ARCHIVE_SIZE,
    FAST_ADAPTATION,
    THOROUGH_ADAPTATION,
    AdaptationOptions,
    approximate_posterior,
)
from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.diagnostics import compute_diagnostics
from scgrn._inference.mcmc.metropolis import Chains, run_chains
from scgrn._inference.mcmc.mixture import Mixture
from scgrn._inference.mcmc.proposals import Proposal, make_mixture_de_proposal, make_random_walk_proposal
from scgrn._inference.mcmc.resampling import subsample_points
from scgrn._inference.mcmc.tempering import TemperingSchedule, draw_prior_level, iterate_forward_levels
from scgrn._utils.types import FloatArray

SAMPLERS = ("emcee", "metropolis")
WALKER_COUNT = 256
KEPT_STEP_COUNT = 100  # for each walker; longer runs are thinned

_INITIALIZATION_SCHEDULE = TemperingSchedule(walker_count=512, step_count=4, spacing=1.0)
_WARMUP_RUN_COUNT = 2
_MAX_THIN_FOR_FAST_ADAPTATION = 10  # a longer run costs more than thorough adaptation


class StoppingCriteria(NamedTuple):
    min_ess: float = 1000
    max_r_hat: float = 1.01
    max_steps: int = 30_000


class SamplingResult(NamedTuple):
    points: FloatArray  # steps x walkers x dimensions
    thin: int
    ess: FloatArray
    r_hat: FloatArray
    converged: bool


def _adapt_proposal(
    density: Density,
    sampler: str,
    chains: Chains,
    modes: Mixture,
    options: AdaptationOptions,
    rng: np.random.Generator,
) -> Proposal:
    archive = subsample_points(chains.pooled_points, ARCHIVE_SIZE, rng)
    if sampler == "metropolis":
        return make_random_walk_proposal(archive, rng)
    mixture = approximate_posterior(density, archive, modes, rng, options)
    return make_mixture_de_proposal(archive, mixture, rng)


def _run_warmup(density: Density, modes: Mixture, rng: np.random.Generator) -> Chains:
    prior = draw_prior_level(density, rng)
    levels = iterate_forward_levels(density, prior, modes, _INITIALIZATION_SCHEDULE, rng)
    chains = deque(levels, maxlen=1)[0].chains
    for _ in range(_WARMUP_RUN_COUNT):
        proposal = _adapt_proposal(density, "emcee", chains, modes, FAST_ADAPTATION, rng)
        chains = run_chains(density, chains.points[-1, :WALKER_COUNT], proposal, rng, 24, thin=2)
    return chains


def sample_density(
    density: Density, modes: Mixture, sampler: str, criteria: StoppingCriteria, rng: np.random.Generator
) -> SamplingResult:
    """Each run that fails to converge becomes the warmup of a longer one."""
    chains = _run_warmup(density, modes, rng)
    max_thin = max(criteria.max_steps // KEPT_STEP_COUNT, 1)
    thin = min(3, max_thin)
    while True:
        options = THOROUGH_ADAPTATION if thin > _MAX_THIN_FOR_FAST_ADAPTATION else FAST_ADAPTATION
        proposal = _adapt_proposal(density, sampler, chains, modes, options, rng)
        chains = run_chains(density, chains.points[-1], proposal, rng, KEPT_STEP_COUNT, thin=thin)
        ess, r_hat = compute_diagnostics(chains.points)
        converged = bool(ess.min() >= criteria.min_ess and r_hat.max() <= criteria.max_r_hat)
        if converged or thin == max_thin:
            return SamplingResult(chains.points, thin, ess, r_hat, converged)
        # Both R-hat - 1 and 1 / ESS are inversely proportional to the length of the run.
        length_factor = max(criteria.min_ess / ess.min(), (r_hat.max() - 1) / (criteria.max_r_hat - 1))
        thin = min(int(thin * np.clip(1.5 * length_factor, 2, 6)), max_thin)
