"""Recognition of counts: whole, fractional, or multiplied by a different unit in each cell."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scgrn._data.reading.summary import densify_detected_genes, expand_to_entries
from scgrn._utils.types import FloatArray

type Transform = Callable[[FloatArray], FloatArray]

_LEVEL_COUNT = 6
# Low counts are recognized even after rounding, as in float16 or a text file. High counts need full precision,
# because many units are tried.
_MAX_LOW_COUNT = 25
_LOW_COUNT_TOLERANCE = 0.1
_HIGH_COUNT_TOLERANCE = 2e-3
_MAX_GAP_IN_COUNTS = 40
_MAX_NEGATIVE_FRACTION = 0.01
_MIN_WHOLE_FRACTION = 0.3
_PERIODIC_COUNTS = np.arange(1, 5)
_MIN_PERIODICITY = 0.2
_MIN_VALUES_PER_COUNT = 30
_MIN_GENES_FOR_DEPTH = 30
_MIN_DEPTH_CORRELATION = 0.1


class CountUnits(NamedTuple):
    """For each cell the abundance of one count and the error of that fit in counts; NaN if none fits."""

    units: FloatArray
    errors: FloatArray


def find_lowest_levels(matrix: sparse.csr_array) -> FloatArray:
    """Return each row's lowest distinct positive values in ascending order, padded with NaN."""
    levels = np.full((matrix.shape[0], _LEVEL_COUNT), np.inf)
    rows = np.flatnonzero(np.diff(matrix.indptr))
    remaining = np.where(matrix.data > 0, matrix.data, np.inf)
    for level in levels.T if len(rows) else ():
        level[rows] = np.minimum.reduceat(remaining, matrix.indptr[rows])
        # The margin merges values that differ only by rounding.
        remaining[remaining <= expand_to_entries(matrix, level * (1 + 1e-6))] = np.inf
    return np.where(np.isfinite(levels), levels, np.nan)


def fit_count_units(levels: FloatArray) -> CountUnits:
    """Find the largest unit of which all of a row's `levels` are whole multiples."""
    units, errors = np.full((2, len(levels)), np.nan)
    gaps = np.fmin.reduce(np.diff(levels, axis=1, prepend=0), axis=1)
    rows = np.flatnonzero(gaps > 0)
    for gap_in_counts in range(1, _MAX_GAP_IN_COUNTS + 1):
        row_levels = levels[rows]
        counts = np.round(row_levels * (gap_in_counts / gaps[rows, None]))
        unit = np.nansum(row_levels, axis=1) / np.nansum(counts, axis=1)
        error = np.fmax.reduce(np.abs(row_levels / unit[:, None] - counts), axis=1)
        is_low = (gap_in_counts == 1) & (np.fmax.reduce(counts, axis=1) <= _MAX_LOW_COUNT)
        is_fitted = error < np.where(is_low, _LOW_COUNT_TOLERANCE, _HIGH_COUNT_TOLERANCE)
        units[rows[is_fitted]], errors[rows[is_fitted]] = unit[is_fitted], error[is_fitted]
        rows = rows[~is_fitted]
        if not len(rows):
            break
    return CountUnits(units, errors)


def round_near_whole(counts: FloatArray) -> FloatArray:
    """Remove the rounding error of recovered counts. A value far from a whole number is kept."""
    rounded = np.round(counts)
    return np.where((np.abs(counts - rounded) < _LOW_COUNT_TOLERANCE) & (rounded > 0), rounded, counts)


def has_count_signs(entries: FloatArray) -> bool:
    """Whether the negative entries are rare, or are all above -1 as after the subtraction of a background."""
    return bool(entries.min(initial=0) > -1 or (entries < 0).mean() <= _MAX_NEGATIVE_FRACTION)


def is_fractional_counts(entries: FloatArray) -> bool:
    """Whether positive values accumulate at or near whole numbers, as after SoupX, alevin or RSEM."""
    positive = entries[entries > 0]
    whole = positive[positive == np.round(positive)]
    if len(whole) > _MIN_WHOLE_FRACTION * len(positive) and len(np.unique(whole)) >= len(_PERIODIC_COUNTS):
        return True
    low = positive[positive < _PERIODIC_COUNTS[-1] + 1]
    # The Fourier coefficient of period 1 around each count. A triangular window cancels a smooth density.
    windows = np.maximum(1 - np.abs(low - _PERIODIC_COUNTS[:, None]), 0)
    sizes = windows.sum(axis=1)
    if sizes.min() < _MIN_VALUES_PER_COUNT:
        return False
    amplitudes = np.hypot(windows @ np.cos(2 * np.pi * low), windows @ np.sin(2 * np.pi * low))
    return bool((amplitudes > np.maximum(_MIN_PERIODICITY * sizes, 2 * np.sqrt(sizes))).all())


def has_common_depth(sample: sparse.csr_array) -> bool:
    """Whether nearly every gene increases with the other genes' total, as in unnormalized sequencing data."""
    values = densify_detected_genes(sample, 200)
    if min(values.shape) < _MIN_GENES_FOR_DEPTH or sample.nnz == np.prod(sample.shape):
        return False
    values = values / values.mean(axis=0)
    others = values.sum(axis=1, keepdims=True) - values
    values, others = values - 1, others - others.mean(axis=0)
    norms = np.linalg.norm(values, axis=0) * np.linalg.norm(others, axis=0)
    return bool(np.mean((values * others).sum(axis=0) > _MIN_DEPTH_CORRELATION * norms) > 0.9)
