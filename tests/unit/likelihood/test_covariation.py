"""The regression of cells against enumeration and least squares."""

import numpy as np
import pytest
from scipy import stats

from scgrn._likelihood import covariation
from scgrn._likelihood.covariation import (
    EFFECT_VARIANCE,
    compare_effect_sizes,
    estimate_confounding_variance,
    regress_targets,
)

CELL_COUNT = 2000


def simulate_regulators(rng):
    """Cells x 6. Regulator 1 follows regulator 0, and the others are independent."""
    values = rng.normal(size=(CELL_COUNT, 6))
    values[:, 1] += values[:, 0]
    return stats.zscore(values)


def regress_values(regulators, targets, is_candidate=None):
    correlations = (regulators.T @ stats.zscore(np.hstack([regulators, targets])) / CELL_COUNT).astype("f4")
    among_regulators, with_targets = np.hsplit(correlations, [regulators.shape[1]])
    is_candidate = np.ones(with_targets.shape, dtype=bool) if is_candidate is None else is_candidate
    return regress_targets(among_regulators, with_targets, is_candidate, 1 / CELL_COUNT)


def test_single_effect_equals_enumeration(monkeypatch):
    monkeypatch.setattr(covariation, "EFFECT_COUNT", 1)
    matrix, correlations = np.array([[1, 0.6, 0], [0.6, 1, -0.2], [0, -0.2, 1]]), np.array([0.1, 0.08, -0.06])
    variance, effects = 0.002, np.linspace(-1, 1, 4000)
    # The likelihood of each regulator's effect, times its prior, relative to the likelihood of no effect.
    noise = stats.multivariate_normal(cov=variance * matrix)
    masses = np.array([noise.pdf(correlations - effects[:, None] * column) for column in matrix])
    masses *= stats.norm.pdf(effects, 0, EFFECT_VARIANCE**0.5) * np.diff(effects)[0] / noise.pdf(correlations)
    signed = np.stack([masses[:, effects > 0].sum(axis=1), masses[:, effects < 0].sum(axis=1)]) / 6
    posterior_odds = signed / (0.5 + signed.sum() - signed.sum(axis=0))
    prior_odds = (1 / 12) / (5 / 6)

    result = regress_targets(
        matrix.astype("f4"), correlations[:, None].astype("f4"), np.ones((3, 1), dtype=bool), variance
    )
    np.testing.assert_allclose(result.bayes_factors[..., 0], posterior_odds / prior_odds, rtol=1e-3)
    means = masses @ effects / masses.sum(axis=1)
    np.testing.assert_allclose(result.coefficients[:, 0], means, rtol=1e-3)
    assert result.coefficient_sd**2 == pytest.approx(
        np.average((effects - means[0]) ** 2, weights=masses[0]), rel=1e-3
    )


def test_direct_effects_equal_least_squares_and_indirect_ones_have_no_evidence():
    rng = np.random.default_rng(0)
    regulators = simulate_regulators(rng)
    target = stats.zscore(regulators[:, [1, 3]] @ [0.4, -0.25] + rng.normal(size=CELL_COUNT))
    assert stats.pearsonr(regulators[:, 0], target).pvalue < 1e-20
    result = regress_values(regulators, target[:, None])
    expected = np.linalg.lstsq(regulators[:, [1, 3]], target)[0]
    np.testing.assert_allclose(result.coefficients[[1, 3], 0], expected, rtol=0.02)
    positive, negative = result.bayes_factors[..., 0]
    assert min(positive[1], negative[3]) > 1e4
    assert min(positive[1] / negative[1], negative[3] / positive[3]) > 20
    assert (positive + negative)[[0, 2, 4, 5]].max() / 2 < 1


def test_excluded_regulator_passes_its_evidence_to_its_proxy():
    rng = np.random.default_rng(0)
    regulators = simulate_regulators(rng)
    target = regulators[:, [1]] + rng.normal(size=(CELL_COUNT, 1))
    factors = regress_values(regulators, target, np.arange(6)[:, None] != 1).bayes_factors
    assert factors[0, 0, 0] > 1e4
    assert not factors[:, 1].any()


def test_independent_targets_rarely_have_large_bayes_factors():
    """Markov's inequality, since a Bayes factor has a mean of 1 without a dependence."""
    rng = np.random.default_rng(0)
    factors = regress_values(simulate_regulators(rng), rng.normal(size=(CELL_COUNT, 300))).bayes_factors
    assert np.mean(factors.mean(axis=0) > 10) < 0.01
    assert np.median(factors.mean(axis=0)) < 0.3


def test_chunks_of_targets_do_not_change_the_result(monkeypatch):
    rng = np.random.default_rng(0)
    regulators = simulate_regulators(rng)
    targets = 0.07 * regulators[:, :5] + rng.normal(size=(CELL_COUNT, 5))
    expected = regress_values(regulators, targets)
    monkeypatch.setattr(covariation, "_PAIRS_PER_CHUNK", 12)
    np.testing.assert_allclose(regress_values(regulators, targets).bayes_factors, expected[0], rtol=1e-3)


@pytest.mark.parametrize("variance", [0.0, 0.01])
def test_confounding_variance_ignores_a_few_edges(variance):
    correlations = np.random.default_rng(0).normal(0, np.sqrt(variance + 1 / 500), 20_000)
    correlations[:200] = 0.8
    assert estimate_confounding_variance(correlations, 500) == pytest.approx(variance, rel=0.07, abs=2e-4)


def test_effect_size_factors_are_ratios_of_student_densities():
    effects = np.random.default_rng(0).normal(0, 3, (20, 30))
    is_informative = np.arange(20)[:, None] != np.arange(30)
    scores = effects / np.sqrt(np.mean(effects[is_informative] ** 2))
    ratios = (stats.t.pdf(scores, 100, scale=2) / stats.t.pdf(scores, 100))[is_informative]
    factors = compare_effect_sizes(effects, is_informative, 4.0)
    np.testing.assert_allclose(factors.mean(axis=0)[is_informative], ratios / ratios.mean(), rtol=1e-5)
    assert ((factors[0] > factors[1]) == (effects > 0))[is_informative].all()
    assert (factors[:, ~is_informative] == 1).all()
