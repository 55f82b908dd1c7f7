"""The low-rank normal density, against scipy's dense one."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from scgrn._inference.conditions.gaussian import GaussianDensity


def test_directions_add_to_the_covariance():
    rng = np.random.default_rng(0)
    covariance, residuals, directions = (
        np.cov(rng.normal(size=(7, 30))),
        rng.normal(size=(3, 7)),
        rng.normal(size=(3, 2, 7)),
    )
    density, constant = GaussianDensity(covariance), 7 / 2 * np.log(2 * np.pi)
    log_densities, coefficients = density.integrate_directions(residuals, directions)
    for index, (residual, direction) in enumerate(zip(residuals, directions, strict=True)):
        total = covariance + direction.T @ direction
        assert_allclose(log_densities[index] - constant, multivariate_normal(cov=total).logpdf(residual))
        assert_allclose(coefficients[index], direction @ np.linalg.solve(total, residual))
        expected = multivariate_normal(cov=covariance).logpdf(residual)
        assert_allclose(density.compute_log_density(residual) - constant, expected)
