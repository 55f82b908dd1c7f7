"""The samplers, on posteriors with closed-form moments."""

import numpy as np
import pytest

from benchmarks.common.posterior_cases import (
    CLOSED_FORMS,
    make_bimodal,
    make_correlated_normal,
    make_gamma_poisson,
)
from scgrn._inference.mcmc.sampling import (
    StoppingCriteria,
    sample_density,
)


def sample_closed_form(posterior, sampler="emcee", **criteria):
    rng = np.random.default_rng(0)
    return sample_density(
        posterior.density, posterior.find_modes(rng), sampler, StoppingCriteria(**criteria), rng
    )


@pytest.mark.parametrize(
    ("make_posterior", "sampler"),
    [
        *((make_posterior, "emcee") for make_posterior in CLOSED_FORMS),
        (make_gamma_poisson, "metropolis"),
        (make_correlated_normal, "metropolis"),
    ],
)
def test_draws_match_closed_form_moments(make_posterior, sampler):
    posterior = make_posterior()
    result = sample_closed_form(posterior, sampler)
    assert result.converged
    assert (
        np.abs((result.points.mean(axis=(0, 1)) - posterior.mean) / np.sqrt(posterior.variance)).max() < 0.04
    )
    np.testing.assert_allclose(result.points.var(axis=(0, 1)), posterior.variance, rtol=0.06)


def test_random_walk_reports_nonconvergence_on_separated_modes():
    assert not sample_closed_form(make_bimodal(), "metropolis", max_steps=600).converged
