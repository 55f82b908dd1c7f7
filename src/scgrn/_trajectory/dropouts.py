"""Imputation of dropouts, for the trajectory's feature space only."""

import numpy as np
from scipy import linalg

from scgrn._trajectory.neighbors import compute_squared_distances
from scgrn._utils.types import BoolArray, FloatArray, IntArray

_CELLS_PER_BIN = 40
_MAX_BIN_COUNT = 20
_REFERENCE_CELL_COUNT = 1000


def impute_dropouts(values: FloatArray, sample: IntArray) -> FloatArray:
    """Impute each zero that is far below the expression of most cells that are similar in the other genes.

    Without imputation, the cells with a dropout in one gene form a cluster that is detected as a branch.
    """
    if values.min() != 0:
        return values
    is_zero, imputed = values == 0, values
    bin_count = int(np.clip(len(sample) // _CELLS_PER_BIN, 1, _MAX_BIN_COUNT))
    for _ in range(2):  # the second iteration predicts from the values that the first imputed
        covariance = np.atleast_2d(np.cov(imputed[sample].T))
        precision = linalg.pinvh(covariance + 1e-3 * np.diag(np.diag(covariance)))
        np.fill_diagonal(precision, 0)
        predicted, imputed = -imputed @ precision, values.copy()
        for gene in np.flatnonzero(is_zero.any(axis=0)):
            bin_edges = np.quantile(predicted[sample, gene], np.arange(1, bin_count) / bin_count)
            bins = np.searchsorted(bin_edges, predicted[sample, gene])
            bin_values = np.array(
                [_estimate_dropout_value(values[sample[bins == b], gene]) for b in range(bin_count)]
            )
            cells = is_zero[:, gene]
            imputed[cells, gene] = bin_values[np.searchsorted(bin_edges, predicted[cells, gene])]
    outliers = _find_imputed_outliers(imputed, np.asarray((imputed != values).any(axis=1)), sample)
    imputed[outliers] = values[outliers]
    return imputed


def _find_imputed_outliers(imputed: FloatArray, is_imputed: BoolArray, sample: IntArray) -> IntArray:
    """Return the imputed cells that are far from every unmodified cell: their zeros are a rare state."""
    cells = np.flatnonzero(is_imputed)
    reference = imputed[sample[~is_imputed[sample]]][:_REFERENCE_CELL_COUNT]
    if not len(cells) or len(reference) < _CELLS_PER_BIN:
        return cells[:0]
    nearest_distances = np.partition(compute_squared_distances(reference, reference), 1, axis=1)[:, 1]
    threshold = np.quantile(nearest_distances, 0.99)
    blocks = np.array_split(cells, len(cells) // _REFERENCE_CELL_COUNT + 1)
    return np.concatenate(
        [
            block[compute_squared_distances(imputed[block], reference).min(axis=1) > threshold]
            for block in blocks
        ]
    )


def _estimate_dropout_value(values: FloatArray) -> float:
    """Return the median positive value if most values are positive and well separated from 0; else 0."""
    expressed = values[values > 0]
    if 2 * len(expressed) <= len(values):
        return 0.0
    lower_decile, median = np.quantile(expressed, [0.1, 0.5])
    return float(median) if lower_decile > median / 2 else 0.0
