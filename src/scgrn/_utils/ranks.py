"""Weighted ranks."""

import numpy as np

from scgrn._utils.types import FloatArray


def compute_weighted_rank(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the fraction of the total weight below each value, with ties counted half (the mid-rank).

    For cells sampled uniformly in time, the rank of pseudotime is proportional to time.
    """
    inverse = np.unique(values, return_inverse=True)[1]
    tie_weights = np.bincount(inverse, weights)
    return np.asarray(((np.cumsum(tie_weights) - tie_weights / 2) / tie_weights.sum())[inverse])
