"""Exact nearest neighbors within a small sample of cells, and the noise that they reveal."""

import numpy as np
from scipy.spatial.distance import cdist

from scgrn._utils.types import FloatArray, IntArray

NORMAL_SD_PER_MAD = 1.4826
_NOISE_NEIGHBOR_COUNT = 10
_MIN_VALUES_PER_LEVEL = 15


def standardize_columns(values: FloatArray) -> FloatArray:
    """Return z-scores; 0 for a constant column."""
    sd = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(sd > 0, sd, 1))


def find_sample_neighbors(points: FloatArray, count: int, queries: FloatArray | None = None) -> IntArray:
    """Return the `count` nearest of `points` for each query, or for each point without itself."""
    if queries is None:
        distances = np.square(points).sum(axis=1) - 2 * points @ points.T
        np.fill_diagonal(distances, np.inf)
    else:
        distances = cdist(queries, points, "sqeuclidean")
    return np.argpartition(distances, count - 1, axis=1)[:, :count]


def estimate_noise_by_level(values: FloatArray) -> tuple[float, float]:
    """Return the SD of positive values around their neighbors' median, at low and at high levels of a gene.

    The levels are the lower and the upper third of the gene's range. Each SD is the median over the genes that
    have both; NaN if there are none.
    """
    if len(values) <= 3 * _MIN_VALUES_PER_LEVEL:
        return np.nan, np.nan
    neighbors = find_sample_neighbors(values - values.mean(axis=0), _NOISE_NEIGHBOR_COUNT)
    noise = []
    for column in values.T:
        # Sorting moves the zeros, which may be dropouts, before the positive values.
        nearby = np.sort(column[neighbors], axis=1)
        zero_counts = (nearby <= 0).sum(axis=1)
        is_usable = (column > 0) & (zero_counts <= _NOISE_NEIGHBOR_COUNT - 3)
        if is_usable.sum() < 2 * _MIN_VALUES_PER_LEVEL:
            continue
        expected = nearby[is_usable, (zero_counts[is_usable] + _NOISE_NEIGHBOR_COUNT) // 2]
        residuals = np.abs(column[is_usable] - expected)
        low, high = np.quantile(expected, [0.02, 0.98])
        levels = expected <= (2 * low + high) / 3, expected >= (low + 2 * high) / 3
        if min(map(np.sum, levels)) >= _MIN_VALUES_PER_LEVEL:
            noise.append([np.median(residuals[level]) for level in levels])
    low_sd, high_sd = NORMAL_SD_PER_MAD * np.median(noise, axis=0) if noise else (np.nan, np.nan)
    return float(low_sd), float(high_sd)
