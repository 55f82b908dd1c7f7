"""Transforms of log2 values, between the logarithmic and the linear scale, that suit their noise."""

import numpy as np

from scgrn._utils.neighborhoods import NORMAL_SD_PER_MAD, find_sample_neighbors
from scgrn._utils.types import FloatArray, IntArray

_NOISE_NEIGHBOR_COUNT = 10
_PEAK_QUANTILE = 0.9
_MAX_PEAK_DIFFERENCE = 2  # doublings
_LOG_RANGE_PER_VARIANCE = 25  # the range below a gene's peak that stays logarithmic, over the noise variance


def estimate_log2_noise(values: FloatArray) -> float:
    """Return the SD of log2 values between neighboring cells that express a gene near its peak."""
    if len(values) < 2:
        return 0.0
    neighbor_count = min(_NOISE_NEIGHBOR_COUNT, len(values) - 1)
    neighbors = find_sample_neighbors(values - values.mean(axis=0), neighbor_count)
    expected = np.median(values[neighbors], axis=1)
    is_high = (expected >= np.quantile(expected, 0.75, axis=0)) & (values > values.min(axis=0))
    return float(NORMAL_SD_PER_MAD * np.median(np.abs(values - expected)[is_high])) if is_high.any() else 0.0


def convert_to_abundances(values: FloatArray, sample: IntArray) -> FloatArray:
    """Return `log2(1 + abundance / peak)` of log2 `values`, with 0 for non-detects and comparable peaks.

    On the log scale, the fluctuations of a gene that is nearly off outweigh the changes of the genes that are on.
    Above the peak the scale is logarithmic again: multiplicative noise would stretch a steady state into arms.
    """
    peaks = np.quantile(values[sample], _PEAK_QUANTILE, axis=0)
    median_peak = np.median(peaks)
    offsets = peaks - np.clip(peaks - median_peak, -_MAX_PEAK_DIFFERENCE, _MAX_PEAK_DIFFERENCE)
    is_floor = values == values[sample].min(axis=0)
    is_undetected = is_floor & (is_floor.sum(axis=0) > 1)
    return np.where(is_undetected, 0, np.logaddexp2(0, values - offsets))


def flatten_low_abundances(values: FloatArray, sample: IntArray, noise: float) -> FloatArray:
    """Return `log2(1 + abundance / pseudocount)` of log2 `values`. The pseudocount falls as `noise` grows."""
    peaks = np.quantile(values[sample], _PEAK_QUANTILE, axis=0)
    return np.asarray(np.logaddexp2(0, values - peaks + _LOG_RANGE_PER_VARIANCE * noise**2))
