"""The random variables of a network draw."""

import numpy as np
from numpy.testing import assert_allclose

from scgrn._prediction.calibrated_network import draw_switch_thresholds
from scgrn._prediction.coregulators import Coregulators, draw_coregulators


def test_coregulators_have_their_probabilities_signs_and_a_stable_total_elasticity():
    probabilities, activation = np.array([0.9, 0.5, 0.5, 0.05]), np.array([1, 0.8, 0, 0.5])
    candidates = Coregulators(list("abcd"), probabilities, activation, np.zeros(4))
    indices, elasticities = draw_coregulators(candidates, 4000, np.random.default_rng(0))
    assert_allclose([(indices == index).sum() / 4000 for index in range(4)], probabilities, atol=0.001)
    assert_allclose(
        [(elasticities[indices == index] > 0).mean() for index in range(3)], activation[:3], atol=0.03
    )
    assert np.sum(np.abs(elasticities), axis=1, where=indices >= 0).max() < 1


def test_measured_elasticity_is_a_lower_bound():
    candidates = Coregulators(["a"], np.ones(1), np.zeros(1), np.array([-0.7]))
    _, elasticities = draw_coregulators(candidates, 100, np.random.default_rng(0))
    assert elasticities.max() == -0.7 and elasticities.min() < -0.9


def test_switch_thresholds_give_the_logistic_choice_of_a_branch():
    fractions, log_ratio = np.array([0.8, 0.2]), 1.5
    thresholds = draw_switch_thresholds(fractions, np.zeros(50_000, dtype=int), np.random.default_rng(0))
    odds = 0.2 / 0.8 * np.exp(log_ratio)
    assert_allclose(0.2 + 0.8 * np.mean(thresholds[1] < log_ratio), odds / (1 + odds), atol=0.005)
    assert not thresholds[0].any()
