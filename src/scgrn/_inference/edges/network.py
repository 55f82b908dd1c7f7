"""The two uses of the evidence on single edges: it guides the search, and then weights the models that were found."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from scgrn._inference.edges.evidence import SIGNS
from scgrn._inference.edges.factors import (
    compute_coregulator_prior_odds,
    compute_prior_network_factors,
    multiply_factors,
)
from scgrn._inference.edges.posterior import EdgePosterior, ModelArrays, NetworkEstimate, estimate_network
from scgrn._inference.selection.budget import FULL_BUDGET
from scgrn._inference.selection.ranking import ModelFit, weight_models
from scgrn._inference.target_fit import TargetSpec
from scgrn._model.gates import EXTERNAL_GATE, GateInput
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._utils.types import Float32Array

type Rankings = Mapping[str, Sequence[ModelFit]]

# Each target's most probable regulators are tabulated: this many pairs in all, but at least 50 for a target.
MAX_TABULATED_PAIRS, MIN_TABULATED_REGULATORS = 300_000, 50
_GUIDING_ITERATION_COUNT = 3


def guide_search(estimate: NetworkEstimate, specs: Sequence[TargetSpec]) -> list[TargetSpec]:
    """Give each spec the inputs that are favored if every target is `external`, which needs no fit."""
    evidence = estimate.evidence
    external = ModelFit(EXTERNAL_GATE, EXTERNAL_GATE, np.empty(0), 0.0, 0, 0.0, 0.0, 1.0)
    models = ModelArrays.from_rankings(evidence, dict.fromkeys(evidence.targets, (external,)))
    estimate, _ = estimate_network(estimate, models, _GUIDING_ITERATION_COUNT)
    weights = multiply_factors(estimate.compute_covariation_factors()) * estimate.compute_prior_weights()
    weights *= evidence.is_searched & evidence.is_gate_candidate
    guided = []
    for spec, column in zip(specs, np.moveaxis(weights, 2, 0), strict=True):
        best = np.argsort(-column, axis=None, kind="stable")[: FULL_BUDGET.pool_size]
        input_log_weights = {
            GateInput(evidence.regulators[row], SIGNS[sign]): float(np.log(column[sign, row]))
            for sign, row in zip(*np.unravel_index(best, column.shape), strict=True)
            if column[sign, row] > 1
        }
        guided.append(spec._replace(input_log_weights=input_log_weights))
    return guided


def _tabulate_pairs(estimate: NetworkEstimate, posterior: EdgePosterior) -> pd.DataFrame:
    """Return the table `NetworkFit.pairs`."""
    evidence, hyperparameters = estimate.evidence, estimate.hyperparameters
    scores = posterior.probabilities.sum(axis=0)
    count = max(MAX_TABULATED_PAIRS // len(evidence.targets), MIN_TABULATED_REGULATORS)
    rows = np.argsort(-scores.T, axis=1, kind="stable")[:, :count]
    columns = np.broadcast_to(np.arange(len(rows))[:, None], rows.shape)
    is_kept = evidence.is_candidate[rows, columns]
    rows, columns = rows[is_kept], columns[is_kept]
    signs = posterior.probabilities[:, rows, columns].argmax(axis=0)

    def compute_log_factors(factors: Float32Array) -> Float32Array:
        """Return the evidence for each pair's more probable sign."""
        return np.log(np.maximum(factors[signs, rows, columns], 1e-30))

    prior_odds = compute_coregulator_prior_odds(evidence, estimate.state)[rows, columns]
    factors = {kind: entry.bayes_factors for kind, entry in estimate.compute_covariation_factors().items()}
    factors["prior_network"] = compute_prior_network_factors(evidence, hyperparameters)
    if "knockout" in evidence.effect_sizes:
        factors["knockout"] = evidence.effect_sizes["knockout"]
    dependences = evidence.covariation["covariation"].dependences
    elasticity_factors = evidence.target_sds[columns] / evidence.regulator_sds[rows]
    given_external, given_none = (entry[:, rows, columns] for entry in posterior.coregulator_probabilities)
    return pd.DataFrame(
        {
            "regulator": pd.Categorical.from_codes(rows, evidence.regulators),
            "target": pd.Categorical.from_codes(columns, evidence.targets),
            "activation_given_external": given_external[0],
            "inhibition_given_external": given_external[1],
            "activation_given_none": given_none[0],
            "inhibition_given_none": given_none[1],
            "elasticity": (dependences.coefficients[rows, columns] * elasticity_factors).astype(np.float32),
            "elasticity_sd": (dependences.coefficient_sd * elasticity_factors).astype(np.float32),
            "log_odds_prior": np.log(prior_odds),
            **{f"log_odds_{kind}": compute_log_factors(values) for kind, values in factors.items()},
        }
    )


def weight_network(
    estimate: NetworkEstimate, rankings: Rankings
) -> tuple[Rankings, pd.DataFrame, Hyperparameters]:
    """Return the models with their weights in the joint posterior, `NetworkFit.pairs`, and the hyperparameters."""
    evidence = estimate.evidence
    estimate, posterior = estimate_network(estimate, ModelArrays.from_rankings(evidence, rankings))
    log_priors, weighted = iter(posterior.log_priors.tolist()), {}
    for target in evidence.targets:
        models = zip(rankings[target], islice(log_priors, len(rankings[target])), strict=True)
        weighted[target] = weight_models([model._replace(log_prior=value) for model, value in models])
    return weighted, _tabulate_pairs(estimate, posterior), estimate.hyperparameters
