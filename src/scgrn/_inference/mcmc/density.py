"""The samplers' view of a model: a prior and a likelihood, each vectorized over rows of points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scgrn._utils.types import FloatArray

# Finite, so that a temperature of 0 still gives the prior where the likelihood overflows.
MIN_LOG_LIKELIHOOD = -1e100


class Density(NamedTuple):
    log_prior: Callable[[FloatArray], FloatArray]  # normalized
    log_likelihood: Callable[[FloatArray], FloatArray]
    draw_prior: Callable[[np.random.Generator, int], FloatArray]

    def evaluate_power_posterior(
        self, points: FloatArray, temperature: float
    ) -> tuple[FloatArray, FloatArray]:
        """The unnormalized log power posterior (supplement equation 12), and the log-likelihood."""
        log_prior = self.log_prior(points)
        in_support = np.isfinite(log_prior)
        log_likelihood = np.full(len(points), MIN_LOG_LIKELIHOOD)
        if in_support.any():
            log_likelihood[in_support] = np.fmax(self.log_likelihood(points[in_support]), MIN_LOG_LIKELIHOOD)
        return np.where(in_support, log_prior + temperature * log_likelihood, -np.inf), log_likelihood

    def compute_log_posterior(self, points: FloatArray) -> FloatArray:
        """The unnormalized log posterior."""
        return self.evaluate_power_posterior(points, 1.0)[0]
