"""What single cells, knock-outs and the user's prior network say about each candidate edge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scgrn._data.binning import CellBinning
from scgrn._data.cell_correlations import make_cell_regressors
from scgrn._data.dataset import BinnedDataset
from scgrn._data.knockouts import compute_knockout_effects
from scgrn._data.noise_models import make_noise_model
from scgrn._data.observations import Observations
from scgrn._inference.target_fit import (
    TargetSpec,
    collect_input_regulators,
    collect_named_regulators,
    group_by_inputs,
    may_activate_itself,
)
from scgrn._likelihood.covariation import (
    Dependences,
    compare_effect_sizes,
    estimate_confounding_variance,
    regress_targets,
)
from scgrn._utils.types import BoolArray, Float32Array, FloatArray

# The variance of an edge's effect over that of any pair's.
TREND_VARIANCE_RATIO, KNOCKOUT_VARIANCE_RATIO = 4.0, 4.0
SIGNS = (1, -1)  # the first axis of an array of signs x regulators x targets


class PriorEdge(NamedTuple):
    regulator: str
    target: str
    sign: int  # 0 if unknown


class CovariationEvidence(NamedTuple):
    dependences: Dependences
    confounding_variance: float


@dataclass(frozen=True, kw_only=True)
class EdgeEvidence:
    """Arrays are regulators x targets, after an axis of `SIGNS` where they have three."""

    regulators: pd.Index
    targets: pd.Index
    is_searched: BoolArray  # the signed inputs that the search may use, which may also be co-regulators
    is_gate_candidate: BoolArray  # the regulators over which the prior of gates is normalized
    covariation: dict[str, CovariationEvidence]  # of "covariation", and of "unspliced" if that is measured
    # Bayes factors of "trend" and of "knockout" for a co-regulator. A gate's own likelihood holds both.
    effect_sizes: dict[str, Float32Array]
    is_listed: BoolArray  # in the prior network
    listed_signs: NDArray[np.int8]
    # The SD of the log abundance between cells, which turns a standardized coefficient into an elasticity.
    regulator_sds: FloatArray
    target_sds: FloatArray

    @cached_property
    def is_candidate(self) -> BoolArray:
        return np.asarray(self.is_searched.any(axis=0) | self.is_gate_candidate)


def _find_candidates(
    dataset: BinnedDataset, specs: Sequence[TargetSpec], regulators: pd.Index
) -> tuple[BoolArray, BoolArray]:
    """Return the fields `is_searched` and `is_gate_candidate`."""
    rows = {name: row for row, name in enumerate(regulators)}
    is_searched = np.zeros((len(SIGNS), len(regulators), len(specs)), dtype=bool)
    is_named = np.zeros(is_searched.shape[1:], dtype=bool)
    for inputs, columns in group_by_inputs(specs):
        signs = np.array([sign < 0 for _, sign in inputs], dtype=int)[:, None]
        is_searched[signs, np.array([rows[name] for name, _ in inputs], dtype=int)[:, None], columns] = True
    for column, spec in enumerate(specs):
        is_constant = dataset.genes[spec.target].is_constant
        if is_constant or spec.target in dataset.stimuli:
            is_searched[..., column] = False
        is_named[[rows[name] for name in collect_named_regulators([spec])], column] = not is_constant
        if spec.target in rows:
            is_searched[:, rows[spec.target], column] = False
            is_named[rows[spec.target], column] |= may_activate_itself(dataset, spec)
    genes = [dataset.genes[name] for name in regulators]
    is_searched[:, np.array([gene.is_constant for gene in genes], dtype=bool)] = False
    has_trend = np.array([not gene.is_flat for gene in genes], dtype=bool)[:, None]
    return is_searched, is_named | (is_searched.any(axis=0) & has_trend)


def _compute_relative_sds(dataset: BinnedDataset, genes: Iterable[str]) -> FloatArray:
    """Return the SD between cells over the abundance, mostly from the bins in which each gene is expressed."""
    ratios = []
    for name in genes:
        gene = dataset.genes[name]
        cell_variance = make_noise_model(gene.measurement).compute_abundance_moments(gene).cell_variance
        weights = gene.weight * gene.abundance
        ratios.append((weights @ cell_variance + 1e-300) / (weights @ gene.abundance**2 + 1e-300))
    return np.sqrt(ratios)


def collect_edge_evidence(
    dataset: BinnedDataset,
    binning: CellBinning,
    specs: Sequence[TargetSpec],
    observations: Observations,
    unspliced: Observations | None,
    prior_edges: Sequence[PriorEdge],
) -> EdgeEvidence:
    """`unspliced` has the genes and cells of `observations`."""
    genes, targets = pd.Index(observations.genes), pd.Index([spec.target for spec in specs])
    regulators = genes[genes.isin(collect_input_regulators(specs) | collect_named_regulators(specs))]
    rows, columns = genes.get_indexer(regulators), genes.get_indexer(targets)
    is_searched, is_gate_candidate = _find_candidates(dataset, specs, regulators)
    is_candidate = is_searched.any(axis=0) | is_gate_candidate

    regressors = make_cell_regressors(observations, binning, list(regulators))
    regulator_correlations = regressors.residuals.T @ regressors.residuals
    cell_count = binning.grid.weight.sum()
    correlations = {"covariation": regressors.correlate_genes(observations)}
    if unspliced is not None:
        correlations["unspliced"] = regressors.correlate_genes(unspliced, are_regressors=False)
    is_pair = rows[:, None] != np.arange(len(genes))
    covariation = {}
    for name, (within_stages, _) in correlations.items():
        variance = estimate_confounding_variance(within_stages[is_pair & (within_stages != 0)], cell_count)
        dependences = regress_targets(
            regulator_correlations,
            within_stages[:, columns],
            is_candidate & is_pair[:, columns],
            variance + 1 / cell_count,
        )
        # A gene without variance between cells, such as a stimulus, can neither show nor lack a dependence.
        dependences.bayes_factors[:, (within_stages * is_pair)[:, columns] == 0] = np.nan
        covariation[name] = CovariationEvidence(dependences, variance)

    overall = np.mean([np.arctanh(0.999 * entry.overall) for entry in correlations.values()], axis=0)
    effect_sizes = {"trend": compare_effect_sizes(overall, is_pair & (overall != 0), TREND_VARIANCE_RATIO)}
    if any(binning.grid.knockouts):
        effects = compute_knockout_effects(observations, binning, list(regulators))
        effect_sizes["knockout"] = compare_effect_sizes(
            np.nan_to_num(effects), is_pair & np.isfinite(effects), KNOCKOUT_VARIANCE_RATIO
        )

    listed = pd.DataFrame(prior_edges, columns=list(PriorEdge._fields))
    listed = listed[listed["regulator"].isin(regulators) & listed["target"].isin(targets)]
    is_listed = np.zeros(is_candidate.shape, dtype=bool)
    listed_signs = np.zeros(is_candidate.shape, dtype=np.int8)
    pairs = regulators.get_indexer(listed["regulator"]), targets.get_indexer(listed["target"])
    is_listed[pairs], listed_signs[pairs] = True, listed["sign"]
    return EdgeEvidence(
        regulators=regulators,
        targets=targets,
        is_searched=is_searched,
        is_gate_candidate=is_gate_candidate,
        covariation=covariation,
        effect_sizes={name: factors[..., columns] for name, factors in effect_sizes.items()},
        is_listed=is_listed & is_candidate,
        listed_signs=listed_signs,
        regulator_sds=_compute_relative_sds(dataset, regulators),
        target_sds=_compute_relative_sds(dataset, targets),
    )
