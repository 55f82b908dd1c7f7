"""Metropolis-Hastings on an ensemble of walkers, with emcee.

The proposal is fixed during a run, so each walker is an independent Markov chain and R-hat applies.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import emcee
import numpy as np

from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.proposals import Proposal
from scgrn._utils.tasks import raise_if_cancelled
from scgrn._utils.types import FloatArray


class Chains(NamedTuple):
    points: FloatArray  # steps x walkers x dimensions
    log_likelihood: FloatArray  # steps x walkers

    @property
    def pooled_points(self) -> FloatArray:
        return self.points.reshape(-1, self.points.shape[2])


class _VectorizedSampler(emcee.EnsembleSampler):
    def __init__(
        self,
        shape: tuple[int, ...],
        evaluate_density: Callable[[FloatArray], tuple[FloatArray, FloatArray]],
        proposal: Proposal,
    ) -> None:
        move = emcee.moves.MHMove(lambda points, _: proposal(points))
        super().__init__(*shape, evaluate_density, moves=move)
        self._evaluate_density = evaluate_density

    def compute_log_prob(self, coords: FloatArray) -> tuple[FloatArray, FloatArray]:
        """emcee unpacks even a vectorized result walker by walker, and on Ctrl-C prints all their positions."""
        raise_if_cancelled()
        return self._evaluate_density(coords)


def run_chains(
    density: Density,
    start: FloatArray,
    proposal: Proposal,
    rng: np.random.Generator,
    kept_step_count: int,
    *,
    thin: int = 1,
    temperature: float = 1.0,
) -> Chains:
    """Take `kept_step_count * thin` Metropolis-Hastings steps on the power posterior."""
    evaluate_density = partial(density.evaluate_power_posterior, temperature=temperature)
    sampler = _VectorizedSampler(start.shape, evaluate_density, proposal)
    # emcee ignores a seed given in any other way.
    initial_state = emcee.State(start, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    chains = Chains(np.empty((kept_step_count, *start.shape)), np.empty((kept_step_count, len(start))))
    states = sampler.sample(
        initial_state, iterations=kept_step_count, thin_by=thin, store=False, skip_initial_state_check=True
    )
    for step, state in enumerate(states):
        chains.points[step], chains.log_likelihood[step] = state.coords, state.blobs
    return chains
