"""Which bounds of a credible interval the data identify."""

import numpy as np

from scgrn._inference.mcmc.intervals import find_identified_bounds


def test_bound_is_identified_only_where_likelihood_is_low():
    rng = np.random.default_rng(0)
    prior = rng.standard_normal(40_000)
    uninformed, above_zero, below_zero = prior[:2000], np.abs(prior[2000:4000]), -np.abs(prior[4000:6000])
    posteriors = np.column_stack([uninformed, above_zero, below_zero, rng.normal(2.5, 0.1, 2000)])
    below, above = find_identified_bounds(posteriors, prior[:, None])
    assert (below.tolist(), above.tolist()) == ([False, True, False, True], [False, False, True, True])


def test_bound_set_by_prior_of_another_rate_is_unidentified():
    """The data imply that `b` is about `a`, and that `a` is above 0. Only its prior bounds `a` at 1."""
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 2000)
    posterior = np.column_stack([a, rng.normal(a, 0.03), rng.normal(0, 0.1, 2000)])
    prior = rng.uniform([-5, -20, -5], [1, 20, 5], (40_000, 3))
    assert find_identified_bounds(posterior, prior, rate_indices=[0, 2])[1].tolist() == [False, True, True]
    below, above = find_identified_bounds(posterior, prior, rate_indices=[0, 1, 2])
    assert (below.tolist(), above.tolist()) == ([True, True, True], [False, False, True])
