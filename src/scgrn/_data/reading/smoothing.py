"""Detection of values that were averaged over similar cells, which makes the noise of those cells dependent."""

import numpy as np
from scipy import sparse

from scgrn._utils.neighborhoods import find_sample_neighbors, standardize_columns
from scgrn._utils.types import FloatArray, IntArray

_MIN_CELL_COUNT = 100
_MIN_GENE_COUNT = 4
_MAX_GENE_COUNT = 200
_MIN_DETECTED_FRACTION = 0.05
# The correlation of a gene between nearest neighbors.
_MIN_SMOOTH_CORRELATION = 0.5
_MAX_NOISE_CORRELATION = 0.15
# Coefficients of variation.
_MAX_FLAT_CV = 0.07
_MAX_STABLE_CV = 0.2
_MAX_AVERAGED_NOISE_CV = 0.6
_MIN_DYNAMIC_CV = 0.4
_MIN_SMOOTH_FRACTION = 0.6
_MIN_FLAT_GENES = 2
_MIN_TRANSCRIPTOME_GENES = 100
_MIN_TRANSCRIPTOME_MEAN_RATIO = 20
_MIN_COUNT_GENES = 30
_MAX_SMOOTH_FANO_FACTOR = 0.6


def _select_genes(sample: sparse.csr_array) -> IntArray:
    """Return evenly spaced genes among those that vary and are detected in enough cells."""
    is_detected = (
        np.bincount(sample.indices, minlength=sample.shape[1]) > _MIN_DETECTED_FRACTION * sample.shape[0]
    )
    genes = np.flatnonzero(is_detected)
    genes = genes[:: max(1, -(-len(genes) // _MAX_GENE_COUNT))]
    return np.asarray(genes[np.ptp(sample[:, genes].toarray(), axis=0) > 0])


def _find_nearest_cells(values: FloatArray) -> IntArray:
    """Return cells x genes: the nearest cell in the half of the genes that does not contain that gene."""
    scores = standardize_columns(values).astype(np.float32)
    nearest = np.hstack(
        [find_sample_neighbors(np.ascontiguousarray(scores[:, half::2]), 1) for half in (1, 0)]
    )
    return nearest[:, np.arange(values.shape[1]) % 2]


def _correlate_with_nearest(values: FloatArray, nearest: IntArray) -> FloatArray:
    scores = standardize_columns(values)
    return np.asarray((scores * np.take_along_axis(scores, nearest, axis=0)).mean(axis=0))


def _compute_cvs_at_equal_depth(values: FloatArray) -> FloatArray:
    """Return each gene's coefficient of variation after division by the cells' median ratio to the mean."""
    if values.min() < 0 or values.shape[1] < _MIN_COUNT_GENES:
        return np.full(values.shape[1], np.inf)
    depths = np.median(values / values.mean(axis=0), axis=1, keepdims=True)
    normalized = values / np.maximum(depths, 1e-3)
    return np.asarray(normalized.std(axis=0) / normalized.mean(axis=0))


def has_sub_poisson_noise(counts: sparse.csr_array) -> bool:
    """Whether neighboring cells differ by less than the Poisson noise of independent counts."""
    if counts.shape[0] < _MIN_CELL_COUNT or len(genes := _select_genes(counts)) < _MIN_COUNT_GENES:
        return False
    values = counts[:, genes].toarray()
    nearest = _find_nearest_cells(values)
    neighbor_values = np.take_along_axis(values, nearest, axis=0)
    fano_factors = np.square(values - neighbor_values).sum(axis=0) / (values + neighbor_values).sum(axis=0)
    is_smooth = np.median(_correlate_with_nearest(values, nearest)) > _MIN_SMOOTH_CORRELATION
    return bool(is_smooth and np.median(fano_factors) < _MAX_SMOOTH_FANO_FACTOR)


def has_smooth_noise(
    sample: sparse.csr_array, *, is_named_smooth: bool, other: sparse.csr_array | None
) -> bool:
    """Whether neighboring cells share their noise. `other` holds the same cells in another matrix.

    A simulation without noise is smooth too, so smoothness counts only in genes that should hold mostly noise.
    """
    if sample.shape[0] < _MIN_CELL_COUNT or len(genes := _select_genes(sample)) < _MIN_GENE_COUNT:
        return False
    values = sample[:, genes].toarray()
    nearest = _find_nearest_cells(values)
    correlations = _correlate_with_nearest(values, nearest)
    is_smooth = correlations > _MIN_SMOOTH_CORRELATION
    if is_smooth.mean() < _MIN_SMOOTH_FRACTION:
        return False
    means, sds = values.mean(axis=0), values.std(axis=0)
    cvs = sds / np.maximum(means, 1e-300)
    is_flat = (np.minimum(cvs, _compute_cvs_at_equal_depth(values)) < _MAX_FLAT_CV) & (
        cvs > _MIN_DYNAMIC_CV
    ).any()
    if other is not None:
        other_values = other[:, genes].toarray()
        if (is_stable := cvs < _MAX_STABLE_CV).sum() >= _MIN_FLAT_GENES and other_values.min() >= 0:
            depths = other_values[:, is_stable].sum(axis=1, keepdims=True)
            other_values = other_values / np.where(depths > 0, depths, 1)
        is_noise = _correlate_with_nearest(other_values, nearest) < _MAX_NOISE_CORRELATION
        is_flat |= is_noise & (np.ptp(other_values, axis=0) > 0) & (cvs < _MAX_AVERAGED_NOISE_CV)
    low_mean, high_mean = np.quantile(means, [0.05, 0.95])
    is_transcriptome = (
        len(genes) >= _MIN_TRANSCRIPTOME_GENES and 0 < low_mean < high_mean / _MIN_TRANSCRIPTOME_MEAN_RATIO
    )
    has_smooth_flat_genes = (is_flat & is_smooth).sum() >= max(
        _MIN_FLAT_GENES, is_flat.sum() / 2, len(genes) / 10
    )
    return bool(is_named_smooth or is_transcriptome or has_smooth_flat_genes)
