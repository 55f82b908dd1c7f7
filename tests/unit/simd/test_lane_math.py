"""The solver's approximations against closed forms and quadrature."""

import numba
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit

from scgrn._simd.lanes import LANE_COUNT, load, store
from scgrn._solvers.hill import compute_curvature_weight, compute_relaxation_weights, evaluate_hill_term


@numba.njit
def evaluate_hill_in_place(x):
    for row in range(len(x)):
        store(x, row, evaluate_hill_term(load(x, row), 0.0, 1.0))


@numba.njit
def compute_weights_in_place(u, slope_weights, curvature_weights):
    for row in range(len(u)):
        pair = compute_relaxation_weights(load(u, row))
        store(u, row, pair[0])
        store(slope_weights, row, pair[1])
        store(curvature_weights, row, compute_curvature_weight(pair))


def compute_weights(u):
    actual = np.array([u, u, u], dtype=np.float32)
    compute_weights_in_place(*actual.reshape(3, -1, LANE_COUNT))
    return actual


def test_hill_term_has_single_precision_in_both_tails():
    logits = np.linspace(-39, 39, 1000 * LANE_COUNT, dtype=np.float32)
    actual = logits.copy()
    evaluate_hill_in_place(actual.reshape(-1, LANE_COUNT))
    np.testing.assert_allclose(actual, expit(logits.astype(float)), rtol=5e-6)


def test_relaxation_weights_are_accurate_from_slow_to_stiff_rates():
    u = np.geomspace(1e-7, 1e12, 1000 * LANE_COUNT)
    decay_weights, slope_weights, _ = compute_weights(u)
    np.testing.assert_allclose(decay_weights, -np.expm1(-u), rtol=3e-6)
    np.testing.assert_allclose(slope_weights, 1 + np.expm1(-u) / u, rtol=3e-6)
    assert not compute_weights(np.zeros(LANE_COUNT)).any()


def test_curvature_weight_integrates_the_linear_interpolation_error_of_a_parabola():
    rates = np.geomspace(1e-3, 100, LANE_COUNT)
    for u, actual in zip(rates, compute_weights(rates)[2], strict=True):
        expected = quad(lambda t, u=u: u * np.exp(u * (t - 2)) * (t % 1) * (1 - t % 1) / 2, 0, 2, points=[1])[
            0
        ]
        assert actual == pytest.approx(expected, rel=1e-3)
