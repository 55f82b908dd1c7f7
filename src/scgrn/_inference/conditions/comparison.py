"""The comparison of two conditions, from their cells to the posterior probability of each difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, logsumexp, softmax

from scgrn._data.binning import CellBinning
from scgrn._data.cell_correlations import make_cell_regressors
from scgrn._data.dataset import BinnedDataset
from scgrn._data.observations import Observations
from scgrn._inference.conditions.contrast import (
    ErrorScales,
    NodeSupport,
    estimate_specific_errors,
    make_contrast,
)
from scgrn._inference.conditions.covariation import ConditionCovariation, compute_loss_log_factors
from scgrn._inference.conditions.evidence import ConditionPair, TargetEvidence, compute_target_evidence
from scgrn._inference.edges.evidence import collect_edge_evidence
from scgrn._inference.edges.network import weight_network
from scgrn._inference.edges.posterior import make_initial_estimate
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.pipeline import plan_searches, summarize_bins
from scgrn._inference.target_fit import TargetSpec, fit_targets
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray

# The values of the fraction of targets that differ, with equal prior probability.
_CHANGED_FRACTIONS = np.geomspace(1e-3, 0.5, 28)
_MAX_PANEL_SIZE = 40  # the genes with the clearest trends, from which the specific errors are estimated


@dataclass(frozen=True)
class ComparisonData:
    """What all conditions share. `observations` has the genes of `pooled`."""

    pooled: BinnedDataset
    observations: Observations
    specs: Sequence[TargetSpec]
    emulator_kind: str
    screen: bool | None


class Comparison(NamedTuple):
    differences: pd.DataFrame  # `regulator`, `target`, `parameter`, `difference` and `probability`
    errors: ErrorScales
    changed_fraction: float


def fit_condition(
    data: ComparisonData, binning: CellBinning, run_tasks: TaskRunner
) -> tuple[NetworkFit, ConditionCovariation]:
    """Rank each target's models on the cells of `binning`, with the hyperparameters of the pooled fit."""
    pooled, observations = data.pooled, data.observations
    dataset = summarize_bins(observations, binning, data.emulator_kind, pooled.stimuli)
    dataset = replace(dataset, hyperparameters=pooled.hyperparameters)
    evidence = collect_edge_evidence(dataset, binning, data.specs, observations, None, ())
    estimate = make_initial_estimate(evidence, dataset.hyperparameters)
    rankings = fit_targets(dataset, plan_searches(dataset, estimate, data.specs, data.screen), run_tasks)
    models, pairs, _ = weight_network(estimate, rankings)

    correlations = make_cell_regressors(observations, binning, list(evidence.regulators)).correlate_genes(
        observations
    )
    dependences = evidence.covariation["covariation"].dependences
    covariation = ConditionCovariation(
        evidence.regulators,
        correlations.within_stages[:, pd.Index(observations.genes).get_indexer(evidence.targets)],
        dependences.coefficients,
        dependences.coefficient_sd,
        np.nan_to_num(estimate.compute_covariation_factors()["covariation"].detection_probabilities).max(
            axis=0
        ),
        binning.grid.weight.sum(),
    )
    return NetworkFit(dataset, models, [], "", pairs), covariation


def _compute_change_probabilities(log_bayes_factors: FloatArray) -> tuple[FloatArray, float]:
    """Return the probability that each target differs, and the posterior mean of the fraction of such targets."""
    log_odds = logit(_CHANGED_FRACTIONS)[:, None] + log_bayes_factors
    weights = softmax(np.sum(np.log1p(-_CHANGED_FRACTIONS)[:, None] + np.logaddexp(0, log_odds), axis=1))
    return weights @ expit(log_odds), float(weights @ _CHANGED_FRACTIONS)


def _tabulate_differences(targets: list[str], evidences: list[TargetEvidence]) -> tuple[pd.DataFrame, float]:
    log_evidences = np.array([logsumexp(evidence.changes["log_joint"]) for evidence in evidences])
    probabilities, changed_fraction = _compute_change_probabilities(
        log_evidences - [evidence.unchanged_log_evidence for evidence in evidences]
    )
    tables = [
        changes.assign(target=target, probability=probability * softmax(changes["log_joint"].to_numpy()))
        for target, (_, changes), probability in zip(targets, evidences, probabilities, strict=True)
    ]
    columns = ["regulator", "target", "parameter", "difference", "probability"]
    return pd.concat(tables, ignore_index=True)[columns], changed_fraction


def compare_fits(
    data: ComparisonData,
    fitted: Sequence[tuple[NetworkFit, ConditionCovariation]],
    support: NodeSupport,
    run_tasks: TaskRunner,
) -> Comparison:
    """Compare the second result of `fit_condition` with the first."""
    (first_fit, first_cells), (second_fit, second_cells) = fitted
    pooled, targets = data.pooled, [spec.target for spec in data.specs]
    contrasts = {
        gene: make_contrast(pooled, [first_fit.dataset, second_fit.dataset], support, gene)
        for gene in pooled.genes
    }
    panel = sorted(pooled.genes, key=lambda gene: (-pooled.genes[gene].signal_to_noise, gene))[
        :_MAX_PANEL_SIZE
    ]
    errors = estimate_specific_errors([contrasts[gene] for gene in panel])
    shifts = pd.Series({gene: contrast.trend_difference.mean() for gene, contrast in contrasts.items()})
    regulator_shifts = shifts[first_cells.regulators]
    loss_log_factors = (
        compute_loss_log_factors(first_cells, second_cells, regulator_shifts, shifts[targets]),
        compute_loss_log_factors(second_cells, first_cells, regulator_shifts, shifts[targets]),
    )
    pair = ConditionPair((first_fit, second_fit), contrasts, loss_log_factors, support, errors)
    evidences = run_tasks(compute_target_evidence, pair, targets, description="Comparing conditions")
    differences, changed_fraction = _tabulate_differences(targets, evidences)
    return Comparison(differences, errors, changed_fraction)
