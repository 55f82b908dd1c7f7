"""Mixtures of Student's t distributions, against scipy."""

import numpy as np
import pytest
from scipy import stats

from scgrn._inference.mcmc.mixture import DEGREES_OF_FREEDOM, Mixture


def test_mixture_density_matches_scipy_and_its_draws():
    means, covariances = np.array([[0.0, 0, 0], [4, 1, 0]]), np.array([np.eye(3), 0.2 + 0.1 * np.eye(3)])
    mixture = Mixture(np.array([0.25, 0.75]), means, covariances)
    points = mixture.draw_points(np.random.default_rng(0), 50_000)
    first, second = (
        stats.multivariate_t(*component, df=DEGREES_OF_FREEDOM).pdf(points)
        for component in zip(means, covariances, strict=True)
    )
    np.testing.assert_allclose(mixture.compute_log_density(points), np.log(0.25 * first + 0.75 * second))
    normal = stats.multivariate_normal(np.zeros(3)).logpdf(points)
    assert np.exp(normal - mixture.compute_log_density(points)).mean() == pytest.approx(1, abs=0.03)
