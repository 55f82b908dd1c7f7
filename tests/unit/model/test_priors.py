"""Log-normal priors, against `scipy.stats`."""

import numpy as np
import pytest
from scipy import stats

from scgrn._model.priors import make_prior_from_moments


def test_log_normal_prior_has_the_given_moments():
    prior = make_prior_from_moments(0.25, 0.1)
    reference = stats.lognorm(prior.sd, scale=np.exp(prior.mean))
    assert (reference.mean(), reference.std()) == pytest.approx((0.25, 0.1))
