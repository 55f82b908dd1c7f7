"""The posterior and the evidence of one fitted gate: the tasks that threads and clusters run."""

import math
from typing import NamedTuple

import numpy as np

from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.evidence import EvidenceEstimate, integrate_evidence
from scgrn._inference.mcmc.intervals import find_identified_bounds
from scgrn._inference.mcmc.mixture import Mixture
from scgrn._inference.mcmc.modes import find_modes
from scgrn._inference.mcmc.priors import ModelPrior, PriorSpec
from scgrn._inference.mcmc.sampling import SamplingResult, StoppingCriteria, sample_density
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import RATE_INDICES
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._model.gates import Gate
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.types import BoolArray, FloatArray, IntArray

_PRIOR_DRAW_COUNT = 20_000

type ModelKey = tuple[str, Gate]  # a target and one of its gates


class SamplingContext(NamedTuple):
    network_fit: NetworkFit
    priors: PriorSpec
    seed: int


class ModelPosterior(NamedTuple):
    """The last axis of each array but `steps` follows `PARAMETER_LAYOUT`."""

    draws: FloatArray  # chains x steps x columns, NaN where the model has no such parameter
    steps: IntArray
    ess: FloatArray  # NaN where the parameter is absent or fixed
    r_hat: FloatArray
    bounded_below: BoolArray
    bounded_above: BoolArray
    converged: bool


def build_posterior(
    context: SamplingContext, model: ModelKey, rng: np.random.Generator
) -> tuple[ModelPrior, Density, Mixture]:
    """A gate's prior, its posterior density over the free parameters, and the modes of that density."""
    target, gate = model
    problem = context.network_fit.make_problem(target, [gate])
    prior = ModelPrior(problem, gate, context.priors)
    density = Density(
        prior.compute_log_density,
        lambda points: problem.compute_log_likelihood(gate, prior.to_thetas(points)),
        prior.draw_points,
    )
    best_theta = context.network_fit.get_model(target, str(gate)).theta
    return prior, density, find_modes(problem, gate, best_theta, prior, density, rng)


def _extract_draws(prior: ModelPrior, result: SamplingResult, draw_count: int) -> FloatArray:
    """As many whole chains as hold `draw_count` draws, in natural units."""
    chain_count = math.ceil(draw_count / len(result.points))
    return prior.to_natural_units(result.points[:, :chain_count].swapaxes(0, 1))


def sample_model(
    shared: tuple[SamplingContext, str, StoppingCriteria, int], model: ModelKey
) -> ModelPosterior:
    context, sampler, stopping_criteria, draw_count = shared
    rng = make_named_rng(context.seed, "posterior", *model)
    prior, density, modes = build_posterior(context, model, rng)
    result = sample_density(density, modes, sampler, stopping_criteria, rng)
    draws = _extract_draws(prior, result, draw_count)
    ess, r_hat = np.full((2, PARAMETER_LAYOUT.size), np.nan)
    ess[prior.free_indices], r_hat[prior.free_indices] = result.ess, result.r_hat
    prior_draws = prior.to_natural_units(prior.draw_points(rng, _PRIOR_DRAW_COUNT))
    bounds = find_identified_bounds(draws.reshape(-1, PARAMETER_LAYOUT.size), prior_draws, RATE_INDICES)
    steps = result.thin * np.arange(1, draws.shape[1] + 1)
    return ModelPosterior(draws, steps, ess, r_hat, *bounds, result.converged)


def integrate_model(shared: tuple[SamplingContext, str, float], model: ModelKey) -> EvidenceEstimate:
    context, start, max_error = shared
    rng = make_named_rng(context.seed, "evidence", *model)
    _, density, modes = build_posterior(context, model, rng)
    return integrate_evidence(density, modes, start, max_error, rng)
