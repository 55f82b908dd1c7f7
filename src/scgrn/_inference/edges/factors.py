"""The prior probability of each edge, and the factors by which the evidence on single edges changes its odds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scgrn._inference.edges.evidence import SIGNS, EdgeEvidence
from scgrn._inference.selection.gate_prior import ACTIVATION_PROBABILITY
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._utils.types import Float32Array

# The number of genes on which a target's cells seem to depend without being regulated by them. Half of that
# falls on the regulators in proportion to their out-degree, since a hub may stand in for an unmeasured one.
FALSE_DEPENDENCE_COUNT, HUB_FRACTION = 0.7, 0.5
SIGN_ERROR = 0.07  # the probability that cells depend on a regulator with the opposite sign
_MAX_FALSE_DEPENDENCE_PROBABILITY = 0.9
# A target has its co-regulators among its candidates and this many unmeasured genes.
UNMEASURED_CANDIDATE_COUNT = 10
COREGULATOR_COUNT = 4.0
FLAT_GENE_COREGULATOR_FRACTION = 0.1  # of the number that a gene with a trend has
PROXIES_PER_COREGULATOR = 0.5

SIGN_PRIOR = np.array([ACTIVATION_PROBABILITY, 1 - ACTIVATION_PROBABILITY], dtype=np.float32)[:, None, None]


class NetworkState(NamedTuple):
    """What the other targets say about each pair, as regulators x targets."""

    out_degree_factors: Float32Array  # the regulator's expected out-degree, relative to the mean
    reverse_probabilities: Float32Array  # of the edge from the target to the regulator


class CovariationFactor(NamedTuple):
    """Signs x regulators x targets, given the edge."""

    bayes_factors: Float32Array
    detection_probabilities: Float32Array  # that the edge itself makes the cells covary; NaN without data


class CoregulatorOdds(NamedTuple):
    """Against an unrelated candidate, for a target with a trend."""

    edges: Float32Array  # signs x regulators x targets
    total: Float32Array  # of a co-regulator or a proxy, with either sign
    # The same before the covariation; the model's own evidence holds the trend.
    total_given_trend: Float32Array


def get_gain_name(kind: str) -> str:
    """The field of `Hyperparameters` with the fraction of edges that this kind of covariation shows."""
    return f"{kind}_gain"


def normalize_weights(weights: Float32Array) -> Float32Array:
    """Scale each target's column to a sum of 1."""
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1e-30))


def _compute_factor(
    evidence: EdgeEvidence, kind: str, false_rate: Float32Array, hyperparameters: Hyperparameters
) -> tuple[CovariationFactor, Float32Array]:
    """Also return the likelihood without the edge, relative to that without any dependence."""
    dependence_factors = evidence.covariation[kind].dependences.bayes_factors
    gain = getattr(hyperparameters, get_gain_name(kind))
    false_rate = np.minimum(false_rate, _MAX_FALSE_DEPENDENCE_PROBABILITY)
    without_edge = 1 - false_rate + false_rate * dependence_factors.mean(axis=0)
    detected = gain * ((1 - SIGN_ERROR) * dependence_factors + SIGN_ERROR * dependence_factors[::-1])
    with_edge = detected + (1 - gain) * without_edge
    return CovariationFactor(
        np.nan_to_num(with_edge / without_edge, nan=1), detected / with_edge
    ), without_edge


def compute_covariation_factors(
    evidence: EdgeEvidence, state: NetworkState, hyperparameters: Hyperparameters
) -> dict[str, CovariationFactor]:
    """An edge makes cells covary with a probability of its gain. So do reverse edges and common causes."""
    uniform = normalize_weights(evidence.is_candidate.astype(np.float32))
    by_out_degree = normalize_weights(state.out_degree_factors * evidence.is_candidate)
    common_causes = FALSE_DEPENDENCE_COUNT * ((1 - HUB_FRACTION) * uniform + HUB_FRACTION * by_out_degree)
    false_rate = common_causes + hyperparameters.covariation_gain * state.reverse_probabilities
    spliced, without_edge = _compute_factor(evidence, "covariation", false_rate, hyperparameters)
    if "unspliced" not in evidence.covariation:
        return {"covariation": spliced}
    # A gene's synthesis does not follow its own targets, but half of the common causes show in both layers.
    dependence_factors = evidence.covariation["covariation"].dependences.bayes_factors.mean(axis=0)
    false_rate = common_causes * (1 + np.nan_to_num(dependence_factors / without_edge, nan=1)) / 2
    return {
        "covariation": spliced,
        "unspliced": _compute_factor(evidence, "unspliced", false_rate, hyperparameters)[0],
    }


def compute_listing_factors(evidence: EdgeEvidence, hyperparameters: Hyperparameters) -> Float32Array:
    """Return the factor by which the prior network multiplies each edge's prior weight."""
    return np.where(evidence.is_listed, np.float32(hyperparameters.prior_enrichment), np.float32(1))


def compute_sign_factors(evidence: EdgeEvidence, hyperparameters: Hyperparameters) -> Float32Array:
    """Return the prior probability of each sign over `SIGN_PRIOR`: a listed sign is right, or else random."""
    reliability = hyperparameters.prior_sign_reliability * (evidence.listed_signs != 0)
    is_listed_sign = evidence.listed_signs == np.array(SIGNS)[:, None, None]
    return np.asarray(1 - reliability + reliability * is_listed_sign / SIGN_PRIOR, dtype=np.float32)


def compute_prior_network_factors(evidence: EdgeEvidence, hyperparameters: Hyperparameters) -> Float32Array:
    """Return the factor by which the prior network multiplies the prior odds of each signed edge."""
    return compute_listing_factors(evidence, hyperparameters) * compute_sign_factors(
        evidence, hyperparameters
    )


def compute_coregulator_prior_odds(evidence: EdgeEvidence, state: NetworkState) -> Float32Array:
    """Return the odds that each candidate acts beside an unmeasured regulator, without the prior network."""
    candidate_counts = evidence.is_candidate.sum(axis=0, dtype=np.float32)
    return COREGULATOR_COUNT * state.out_degree_factors / (candidate_counts + UNMEASURED_CANDIDATE_COUNT)


def compute_coregulator_odds(
    evidence: EdgeEvidence,
    state: NetworkState,
    hyperparameters: Hyperparameters,
    covariation_factors: Float32Array,
) -> CoregulatorOdds:
    """A candidate is unrelated to the target, a co-regulator, or a proxy: another target of the unmeasured regulator.

    Only a knock-out and the prior network tell the last two apart.
    """
    related = SIGN_PRIOR * evidence.is_searched * compute_coregulator_prior_odds(evidence, state)
    related *= evidence.effect_sizes["trend"]
    edges = related * evidence.effect_sizes.get("knockout", np.float32(1))
    if evidence.is_listed.any():
        edges *= compute_prior_network_factors(evidence, hyperparameters)
    totals = edges + PROXIES_PER_COREGULATOR * related
    return CoregulatorOdds(
        edges * covariation_factors, (totals * covariation_factors).sum(axis=0), totals.sum(axis=0)
    )


def multiply_factors(factors: Mapping[str, CovariationFactor]) -> Float32Array:
    return np.asarray(np.prod([factor.bayes_factors for factor in factors.values()], axis=0))
