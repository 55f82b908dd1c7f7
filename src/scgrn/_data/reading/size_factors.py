"""Size factors from counts, without bias from the genes that change between cell states."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scgrn._data.reading.summary import drop_summation_error, expand_to_entries, replace_entries
from scgrn._utils.neighborhoods import NORMAL_SD_PER_MAD, find_sample_neighbors
from scgrn._utils.types import FloatArray

# With fewer genes, a cell's total can depend more on its state than on its depth.
MIN_GENES_FOR_LIBRARY_SIZES = 100
_MIN_GENES_FOR_DEPTH = 5
_MIN_CELLS_FOR_DEPTH = 60
_ITERATION_COUNT = 6
# The squared coefficient of variation that every gene is assumed to have, which bounds the weight of one gene.
_MIN_DISPERSION = 0.02
_MAX_STABLE_DISPERSION = 0.1
_MIN_STABLE_GENES = 10
_NEIGHBOR_COUNT = 20
_TESTED_GENE_COUNT = 8
_TESTED_CELL_COUNT = 500
_MIN_DEPTH_SLOPE = 0.7
_MIN_DEPTH_VARIANCE = 0.15**2
_CELLS_PER_BLOCK = 2000


class GeneWeights(NamedTuple):
    """Each gene's weight in a cell's depth, and the number of genes that vary little beyond that depth."""

    weights: FloatArray
    stable_count: int


def fit_gene_weights(sample: sparse.csr_array) -> GeneWeights:
    """Weight each gene by its mean over its variance at equal depth: the quasi-likelihood estimator of depth."""
    cell_count, sums = sample.shape[0], sample.sum(axis=0)
    means = np.maximum(sums, 1e-9) / cell_count
    # A gene with the same count in every cell, such as a placeholder, has no information on depth.
    is_informative = sample.power(2).sum(axis=0) > sums * means * (1 + 1e-9)
    weights = np.where(is_informative, 1 / (1 + means), 1e-6)
    for _ in range(_ITERATION_COUNT):
        depths = sample @ weights
        scaled_squares = np.square(sample.data) / expand_to_entries(sample, depths / depths.mean())
        fano_factors = replace_entries(sample, scaled_squares).sum(axis=0) / cell_count / means - means
        weights = np.where(is_informative, 1 / (np.maximum(fano_factors, 1) + _MIN_DISPERSION * means), 1e-6)
    is_stable = is_informative & (means > 1) & (fano_factors - 1 < _MAX_STABLE_DISPERSION * means)
    return GeneWeights(weights, int(is_stable.sum()))


def _compute_composition(counts: FloatArray) -> FloatArray:
    """Return coordinates of the cell's state that do not depend on its depth, with nearly constant noise."""
    return np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9))


def _estimate_depth_variance(counts: FloatArray, weights: FloatArray) -> float:
    """Return the variance of relative depth among cells of one state; 0 unless the genes vary in proportion.

    Each tested gene is left out of the state and the depth, so that its own bursts do not count as depth.
    """
    slopes, variances = [], []
    for gene in np.argsort(-counts.sum(axis=0) * weights, kind="stable")[:_TESTED_GENE_COUNT]:
        others, other_weights = np.delete(counts, gene, axis=1), np.delete(weights, gene)
        neighbors = find_sample_neighbors(_compute_composition(others), _NEIGHBOR_COUNT)
        depths = others @ other_weights
        expected_depths = np.maximum(depths[neighbors].mean(axis=1), 1e-9)
        expected_counts = counts[neighbors, gene].mean(axis=1)
        deviations = np.minimum(depths / expected_depths - 1, 3)
        poisson_variances = (others @ other_weights**2)[neighbors].mean(axis=1) / expected_depths**2
        predicted_covariance = expected_counts @ np.maximum(deviations**2 - poisson_variances, -1)
        covariance = (counts[:, gene] - expected_counts) @ deviations
        slopes.append(covariance / predicted_covariance if predicted_covariance > 0 else 0)
        # Medians, since a state whose genes all rise together resembles depth in a minority of the cells.
        variances.append(
            (NORMAL_SD_PER_MAD * np.median(np.abs(deviations))) ** 2 - np.median(poisson_variances)
        )
    return float(np.median(variances)) if np.quantile(slopes, 0.25) > _MIN_DEPTH_SLOPE else 0.0


def _estimate_panel_factors(
    blocks: Iterable[sparse.csr_array], sample: sparse.csr_array
) -> FloatArray | None:
    """Return each cell's depth relative to the cells in the same state; None if depth does not vary."""
    weights, stable_count = fit_gene_weights(sample)
    counts = sample.toarray()
    depth_variance = _estimate_depth_variance(counts[:_TESTED_CELL_COUNT], weights)
    if depth_variance < _MIN_DEPTH_VARIANCE:
        return None
    if stable_count >= max(_MIN_STABLE_GENES, sample.shape[1] / 3):
        return np.concatenate([block @ weights for block in blocks])
    states, depths = _compute_composition(counts), counts @ weights
    state_depths = depths[find_sample_neighbors(states, _NEIGHBOR_COUNT)].mean(axis=1)
    # The part of the variation between neighborhoods that exceeds their sampling error is due to the state.
    sampling_variance = np.var(depths - state_depths) / (_NEIGHBOR_COUNT + 1)
    state_fraction = max(1 - sampling_variance / max(np.var(state_depths), 1e-300), 0)
    state_depths = depths.mean() + state_fraction * (state_depths - depths.mean())
    factors = []
    for block in blocks:
        for start in range(0, block.shape[0], _CELLS_PER_BLOCK):
            cells = block[start : start + _CELLS_PER_BLOCK].toarray()
            neighbors = find_sample_neighbors(states, _NEIGHBOR_COUNT, _compute_composition(cells))
            # The posterior mean under a gamma prior, which keeps a cell with few counts near 1.
            prior_depth = weights.mean() / depth_variance
            factors.append(
                (cells @ weights + prior_depth) / (state_depths[neighbors].mean(axis=1) + prior_depth)
            )
    return np.concatenate(factors)


def estimate_size_factors(blocks: Iterable[sparse.csr_array], sample: sparse.csr_array) -> FloatArray | None:
    """Return a factor in an arbitrary unit for each row of `blocks`, or None for equal factors.

    `sample` holds non-empty cells. Both hold non-negative counts, with the genes in the same order.
    """
    if not sample.nnz:
        return None
    if sample.shape[1] >= MIN_GENES_FOR_LIBRARY_SIZES:
        weights = fit_gene_weights(sample).weights
        return drop_summation_error(np.concatenate([block @ weights for block in blocks]))
    if sample.shape[1] < _MIN_GENES_FOR_DEPTH or sample.shape[0] < _MIN_CELLS_FOR_DEPTH:
        return None
    return _estimate_panel_factors(blocks, sample)
