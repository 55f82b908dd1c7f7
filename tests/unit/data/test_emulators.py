"""The emulators, against scikit-learn and least squares."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from scgrn._data.emulators import _SIGNAL_TO_NOISE_RATIOS, LENGTH_SCALES, make_emulator
from tests.helpers.binned_data import bin_single_branch

CELL_SD = 0.3


def average_dense_processes(position, means, errors):
    """Return the posterior mean and the mean posterior variance, over all length scales and amplitudes."""
    log_joints, trends, variances = [], [], []
    for length_scale, ratio in product(LENGTH_SCALES, _SIGNAL_TO_NOISE_RATIOS):
        kernel = ConstantKernel(1e3) + ConstantKernel(max(ratio, 1e-12) * CELL_SD**2) * Matern(
            length_scale, nu=2.5
        )
        process = GaussianProcessRegressor(kernel, alpha=errors**2, optimizer=None).fit(
            position[:, None], means
        )
        prior = 1 / (len(_SIGNAL_TO_NOISE_RATIOS) - 1) if ratio else 1
        log_joints.append(process.log_marginal_likelihood_value_ + np.log(prior))
        trend, sd = process.predict(position[:, None], return_std=True)
        trends.append(trend)
        variances.append(sd**2)
    return softmax(log_joints) @ trends, softmax(log_joints) @ variances


@pytest.mark.parametrize("frequency", [0, 3, 15])
def test_gaussian_process_emulator_matches_an_average_of_scikit_learn_fits(frequency):
    rng = np.random.default_rng(frequency)
    grid = bin_single_branch(rng.beta(2, 1, 200)).grid
    errors = CELL_SD / np.sqrt(grid.n_effective)
    means = 5 + np.sin(frequency * grid.position) + rng.normal(0, errors)
    (trend,), (sd,) = make_emulator(grid, "gp")(means[None], np.array([CELL_SD**2]))
    expected, expected_variance = average_dense_processes(grid.position, means, errors)
    np.testing.assert_allclose(trend, expected, atol=0.002)
    np.testing.assert_allclose(sd, np.sqrt(expected_variance), rtol=0.01)


def test_linear_emulator_matches_least_squares_on_a_line():
    rng = np.random.default_rng(0)
    grid = bin_single_branch(rng.random(200)).grid
    means = 100 * grid.position + rng.normal(0, grid.n_effective**-0.5)
    (trend,), _ = make_emulator(grid, "linear")(means[None], np.ones(1))
    line = np.polyfit(grid.position, means, 1, w=np.sqrt(grid.n_effective))
    np.testing.assert_allclose(trend, np.polyval(line, grid.position), atol=0.05)
