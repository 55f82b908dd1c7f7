"""The evidence of single cells that a target depends on a regulator directly, and not through other regulators.

The model is a linear regression with a sum of single effects (Wang et al. 2020, J R Stat Soc B 82:1273). It needs
only correlations, so all targets are fitted together by matrix products.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from scgrn._utils.types import BoolArray, Float32Array, FloatArray

EFFECT_COUNT = 4
EFFECT_VARIANCE = 0.025  # the prior variance of a standardized coefficient
_EFFECT_DEGREES_OF_FREEDOM = 100  # of Student's t, which bounds the Bayes factor of an extreme effect
_SWEEP_COUNT = 6
_PAIRS_PER_CHUNK = 500_000
_MEDIAN_OF_CHI_SQUARED = 0.4549
_MAX_PROBABILITY = 1 - 1e-6  # the resolution of single precision


class Dependences(NamedTuple):
    """Regulators x targets. The first axis of `bayes_factors` is a positive and a negative dependence."""

    bayes_factors: Float32Array  # against no dependence
    coefficients: Float32Array  # standardized, given a dependence
    coefficient_sd: float


def estimate_confounding_variance(correlations: Float32Array, cell_count: float) -> float:
    """Return the variance, beyond sampling, of the correlation of a typical pair: most pairs are no edges."""
    if not correlations.size:
        return 0.0
    return max(float(np.median(np.square(correlations))) / _MEDIAN_OF_CHI_SQUARED - 1 / cell_count, 0.0)


def _regress_chunk(
    regulator_correlations: Float32Array, correlations: Float32Array, is_candidate: BoolArray, variance: float
) -> tuple[Float32Array, Float32Array]:
    """Coordinate ascent. Each effect is absent with probability 1/2, and otherwise on one candidate."""
    shrinkage = EFFECT_VARIANCE / (EFFECT_VARIANCE + variance)
    prior = (is_candidate / np.maximum(is_candidate.sum(axis=0), 1)).astype(np.float32)
    probabilities, coefficients, fitted = np.zeros((3, EFFECT_COUNT, *correlations.shape), dtype=np.float32)
    residuals = correlations.copy()
    for _ in range(_SWEEP_COUNT):
        for effect in range(EFFECT_COUNT):
            residuals += fitted[effect]
            coefficients[effect] = shrinkage * residuals
            log_ratios = coefficients[effect] * residuals * is_candidate / (2 * variance)
            largest = log_ratios.max(axis=0, initial=0)
            odds = prior * np.exp(np.maximum(log_ratios - largest, -30))
            probabilities[effect] = odds / (odds.sum(axis=0) + np.exp(-largest) / np.sqrt(1 - shrinkage))
            fitted[effect] = regulator_correlations @ (probabilities[effect] * coefficients[effect])
            residuals -= fitted[effect]

    def compute_inclusion_odds(effect_probabilities: Float32Array) -> Float32Array:
        return np.asarray(
            np.expm1(-np.log1p(-np.minimum(effect_probabilities, _MAX_PROBABILITY)).sum(axis=0))
        )

    prior_odds = compute_inclusion_odds(np.broadcast_to(prior / 2, probabilities.shape))
    inclusion_odds = compute_inclusion_odds(probabilities)
    bayes_factors = np.minimum(inclusion_odds, 1e9) / np.maximum(prior_odds, 1e-9)
    weights = probabilities / np.maximum(probabilities.sum(axis=0), 1e-30)
    is_positive = (weights * ndtr(coefficients / np.float32(np.sqrt(shrinkage * variance)))).sum(axis=0)
    sign_probabilities = np.clip(np.stack([is_positive, 1 - is_positive]), 0, 1)
    # Effects on one regulator add up. Their mean would be diluted by the effects that explain nothing.
    inclusion = np.maximum(inclusion_odds / (1 + inclusion_odds), 1e-30)
    return 2 * bayes_factors * sign_probabilities, (probabilities * coefficients).sum(axis=0) / inclusion


def regress_targets(
    regulator_correlations: Float32Array, correlations: Float32Array, is_candidate: BoolArray, variance: float
) -> Dependences:
    """`variance` is that of a correlation between independent genes: from sampling and from confounding."""
    width = max(1, _PAIRS_PER_CHUNK // max(len(correlations), 1))
    chunks = [
        _regress_chunk(
            regulator_correlations,
            correlations[:, start : start + width],
            is_candidate[:, start : start + width],
            variance,
        )
        for start in range(0, correlations.shape[1], width)
    ]
    bayes_factors, coefficients = (np.concatenate(part, axis=-1) for part in zip(*chunks, strict=True))
    return Dependences(bayes_factors, coefficients, float((1 / variance + 1 / EFFECT_VARIANCE) ** -0.5))


def compare_effect_sizes(
    effects: FloatArray | Float32Array, is_informative: BoolArray, variance_ratio: float
) -> Float32Array:
    """Return the Bayes factors of an activation and an inhibition, for effects that indirect paths also cause.

    The effects of all pairs set the variance of an indirect effect. That of an edge is `variance_ratio` times larger.
    """
    if not effects[is_informative].any():
        return np.ones((2, *effects.shape), dtype=np.float32)
    scores = effects / np.sqrt(np.mean(np.square(effects[is_informative])))
    squares = scores**2 / _EFFECT_DEGREES_OF_FREEDOM
    ratios = ((1 + squares) / (1 + squares / variance_ratio)) ** ((_EFFECT_DEGREES_OF_FREEDOM + 1) / 2)
    ratios /= ratios[is_informative].mean()
    bayes_factors = 2 * ratios * np.stack([ndtr(scores), ndtr(-scores)])
    return np.where(is_informative, bayes_factors, 1).astype(np.float32)
