"""The joint posterior of all targets' models, by expectation-maximization.

Targets are coupled through the regulators' out-degrees, through reverse edges, and through the hyperparameters
that set how much each kind of evidence counts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import comb

from scgrn._inference.edges.evidence import EdgeEvidence
from scgrn._inference.edges.factors import (
    FLAT_GENE_COREGULATOR_FRACTION,
    CovariationFactor,
    NetworkState,
    compute_coregulator_odds,
    compute_covariation_factors,
    compute_listing_factors,
    compute_sign_factors,
    get_gain_name,
    multiply_factors,
    normalize_weights,
)
from scgrn._inference.hyperparameters.hyperpriors import Hyperprior, compute_posterior_median
from scgrn._inference.selection.gate_prior import EXTERNAL_PRIOR, MEASURED_PRIOR
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gates import EXTERNAL_GATE, MAX_INPUTS
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._utils.types import BoolArray, Float32Array, FloatArray, IntArray

ITERATION_COUNT = 10
# The shape of the gamma prior on a regulator's out-degree: a few regulators have most of the targets.
OUT_DEGREE_SHAPE = 1.5
# The strengths of the beta hyperpriors, in edges or targets. Their means are the defaults of `Hyperparameters`.
GAIN_PSEUDOCOUNT, EXTERNAL_PSEUDOCOUNT = 6, 12
# A prior network is either irrelevant to the cells or raises the odds of its edges about tenfold.
PRIOR_NETWORK_HYPERPRIORS = (
    Hyperprior("prior_enrichment", (1, 4, 10, 25, 100), (0.2, 0.05, 0.35, 0.3, 0.1)),
    Hyperprior("prior_sign_reliability", (0, 0.3, 0.6, 0.9), (0.2, 0.3, 0.3, 0.2)),
)
# The iterations in which these are estimated, each value of which costs as much as an iteration.
_GRID_ITERATIONS = (2, 6)
_DEFAULTS = Hyperparameters()


class ModelArrays(NamedTuple):
    """The models of all targets, concatenated."""

    columns: IntArray  # of each model's target
    log_priors: FloatArray  # with equal weights for all candidates
    log_evidence: FloatArray  # of the trend
    sizes: IntArray
    is_external: BoolArray
    is_active: BoolArray  # whether the gate's inputs affect its curve
    input_models: IntArray  # for each input of each gate
    inputs: tuple[IntArray, IntArray, IntArray]  # its index in an array of signs x regulators x targets

    @classmethod
    def from_rankings(cls, evidence: EdgeEvidence, rankings: Mapping[str, Sequence[ModelFit]]) -> ModelArrays:
        models = [model for target in evidence.targets for model in rankings[target]]
        columns = np.repeat(
            np.arange(len(evidence.targets)), [len(rankings[name]) for name in evidence.targets]
        )
        sizes = np.array([len(model.gate.inputs) for model in models])
        inputs = [gate_input for model in models for gate_input in model.gate.inputs]
        return cls(
            columns,
            np.array([model.log_prior for model in models]),
            np.array([model.log_laplace for model in models]),
            sizes,
            np.array([model.gate == EXTERNAL_GATE for model in models]),
            np.array([bool(model.effective_gate.inputs) for model in models]),
            np.repeat(np.arange(len(models)), sizes),
            (
                np.array([sign < 0 for _, sign in inputs], dtype=int),
                evidence.regulators.get_indexer([regulator for regulator, _ in inputs]),
                np.repeat(columns, sizes),
            ),
        )


class EdgePosterior(NamedTuple):
    """The posterior at fixed hyperparameters. Arrays of edges are signs x regulators x targets."""

    log_marginal_likelihood: float
    log_priors: FloatArray  # of each model, given the evidence on single edges; not normalized
    weights: FloatArray
    coregulator_probabilities: tuple[Float32Array, Float32Array]  # given `external`, and given `none`
    probabilities: Float32Array


def _compute_log_set_normalizers(weights: Float32Array, candidate_counts: IntArray) -> FloatArray:
    """Return sizes x targets: the log of the mean, over sets of regulators, of the product of their `weights`."""
    power_sums = [np.power(weights, power, dtype=float).sum(axis=0) for power in range(1, MAX_INPUTS + 1)]
    sums: list[Any] = [np.ones(weights.shape[1])]
    for size in range(1, MAX_INPUTS + 1):  # Newton's identities
        sums.append(sum((-1) ** index * sums[-1 - index] * power_sums[index] for index in range(size)) / size)
    set_counts = comb(candidate_counts, np.arange(MAX_INPUTS + 1)[:, None])
    return np.log(np.maximum(sums, 1e-300) / np.maximum(set_counts, 1))


@dataclass(frozen=True)
class NetworkEstimate:
    """The quantities that couple the targets."""

    evidence: EdgeEvidence
    hyperparameters: Hyperparameters
    state: NetworkState

    def compute_covariation_factors(self) -> dict[str, CovariationFactor]:
        return compute_covariation_factors(self.evidence, self.state, self.hyperparameters)

    def compute_prior_weights(self) -> Float32Array:
        return self.state.out_degree_factors * compute_listing_factors(self.evidence, self.hyperparameters)

    def compute_posterior(self, models: ModelArrays, covariation_factors: Float32Array) -> EdgePosterior:
        evidence, prior_weights = self.evidence, self.compute_prior_weights()
        input_factors = covariation_factors * compute_sign_factors(evidence, self.hyperparameters)
        gate_weights = normalize_weights(prior_weights * evidence.is_gate_candidate)
        log_normalizers = _compute_log_set_normalizers(gate_weights, evidence.is_gate_candidate.sum(axis=0))
        log_inputs = np.log(input_factors[models.inputs] * gate_weights[models.inputs[1:]], dtype=float)
        log_priors = models.log_priors + np.bincount(models.input_models, log_inputs, len(models.sizes))
        log_priors -= log_normalizers[models.sizes, models.columns]
        # The prior mass of `none` is fixed, and the rest is divided by the hyperparameter.
        fraction, mass = self.hyperparameters.external_fraction, EXTERNAL_PRIOR + MEASURED_PRIOR
        log_priors += np.log(mass * fraction / EXTERNAL_PRIOR) * models.is_external
        log_priors += np.log(mass * (1 - fraction) / MEASURED_PRIOR) * (models.sizes > 0)

        odds = compute_coregulator_odds(evidence, self.state, self.hyperparameters, covariation_factors)
        is_none = (models.sizes == 0) & ~models.is_external
        coregulators: list[Any] = []
        for is_model, fraction in ((models.is_external, 1.0), (is_none, FLAT_GENE_COREGULATOR_FRACTION)):
            totals = 1 + fraction * odds.total
            log_ratios = np.log(totals / (1 + fraction * odds.total_given_trend)).sum(axis=0, dtype=float)
            log_priors[is_model] += log_ratios[models.columns[is_model]]
            coregulators.append(odds.edges * (fraction / totals))

        log_joints = log_priors + models.log_evidence
        starts = np.flatnonzero(np.diff(models.columns, prepend=-1))
        log_totals = np.logaddexp.reduceat(log_joints, starts)
        weights = np.exp(log_joints - log_totals[models.columns])
        probabilities = np.zeros(odds.edges.shape, dtype=np.float32)
        np.add.at(probabilities, models.inputs, (weights * models.is_active)[models.input_models])
        for is_model, conditional in zip((models.is_external, is_none), coregulators, strict=True):
            probabilities += conditional * np.bincount(models.columns, weights * is_model).astype(np.float32)
        return EdgePosterior(
            float(log_totals.sum()), log_priors, weights, (coregulators[0], coregulators[1]), probabilities
        )

    def replace_hyperparameters(self, **changes: Any) -> NetworkEstimate:
        return replace(self, hyperparameters=replace(self.hyperparameters, **changes))


def make_initial_estimate(evidence: EdgeEvidence, hyperparameters: Hyperparameters) -> NetworkEstimate:
    ones = np.ones(evidence.is_candidate.shape, dtype=np.float32)
    initial_values: dict[str, Any] = {
        f"{kind}_confounding": entry.confounding_variance for kind, entry in evidence.covariation.items()
    }
    if evidence.is_listed.any():
        initial_values |= {"prior_enrichment": 4.0, "prior_sign_reliability": 0.3}
    return NetworkEstimate(evidence, replace(hyperparameters, **initial_values), NetworkState(ones, 0 * ones))


def _estimate_state(evidence: EdgeEvidence, probabilities: Float32Array) -> NetworkState:
    """A pair's own target is left out of its regulator's out-degree, so that an edge does not support itself."""
    expected = normalize_weights(evidence.is_candidate.astype(np.float32)) * probabilities.sum(axis=0)
    observed_degrees, expected_degrees = (
        values.sum(axis=1, keepdims=True) - values + OUT_DEGREE_SHAPE for values in (probabilities, expected)
    )
    common = evidence.regulators.intersection(evidence.targets)
    pairs = np.ix_(evidence.regulators.get_indexer(common), evidence.targets.get_indexer(common))
    reverse = np.zeros_like(probabilities)
    reverse[pairs] = probabilities[pairs].T
    return NetworkState(np.asarray(observed_degrees / expected_degrees, dtype=np.float32), reverse)


def _estimate_fractions(
    models: ModelArrays, posterior: EdgePosterior, factors: Mapping[str, CovariationFactor]
) -> dict[str, float]:
    def compute_mean(name: str, successes: float, trials: float, pseudocount: float) -> tuple[str, float]:
        return name, float((successes + pseudocount * getattr(_DEFAULTS, name)) / (trials + pseudocount))

    external = posterior.weights[models.is_external].sum()
    measured = posterior.weights[models.sizes > 0].sum()
    fractions = [compute_mean("external_fraction", external, external + measured, EXTERNAL_PSEUDOCOUNT)]
    for kind, (_, detection_probabilities) in factors.items():
        detected = posterior.probabilities * detection_probabilities
        edge_count = posterior.probabilities[np.isfinite(detected)].sum(dtype=float)
        fractions.append(
            compute_mean(get_gain_name(kind), np.nansum(detected, dtype=float), edge_count, GAIN_PSEUDOCOUNT)
        )
    return dict(fractions)


def _estimate_prior_reliability(
    estimate: NetworkEstimate, models: ModelArrays, covariation_factors: Float32Array
) -> NetworkEstimate:
    for name, values, probabilities in PRIOR_NETWORK_HYPERPRIORS:
        log_likelihoods = [
            estimate.replace_hyperparameters(**{name: value})
            .compute_posterior(models, covariation_factors)
            .log_marginal_likelihood
            for value in values
        ]
        median = compute_posterior_median(values, np.log(probabilities) + log_likelihoods)
        estimate = estimate.replace_hyperparameters(**{name: median})
    return estimate


def estimate_network(
    estimate: NetworkEstimate, models: ModelArrays, iteration_count: int = ITERATION_COUNT
) -> tuple[NetworkEstimate, EdgePosterior]:
    """Return the estimate after `iteration_count` iterations, and the posterior that it gives."""
    evidence = estimate.evidence
    for iteration in range(iteration_count):
        factors = estimate.compute_covariation_factors()
        if iteration in _GRID_ITERATIONS and evidence.is_listed.any():
            estimate = _estimate_prior_reliability(estimate, models, multiply_factors(factors))
        posterior = estimate.compute_posterior(models, multiply_factors(factors))
        estimate = estimate.replace_hyperparameters(**_estimate_fractions(models, posterior, factors))
        estimate = replace(estimate, state=_estimate_state(evidence, posterior.probabilities.sum(axis=0)))
    return estimate, estimate.compute_posterior(
        models, multiply_factors(estimate.compute_covariation_factors())
    )
