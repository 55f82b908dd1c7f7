"""The activity of regulators in single cells, from the expression of their targets."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from scgrn._utils.types import Float32Array, FloatArray


def compute_activities(
    weights: sparse.csr_array, value_chunks: Iterable[FloatArray], cell_count: int
) -> Float32Array:
    """Cells x regulators, from `weights` (targets x regulators) and consecutive chunks of cells x targets.

    An activity is the weighted sum of the targets' z-scores. It is divided by the norm of the weights, which gives
    it a variance of 1 if the targets are independent, but by at least 1: improbable edges give activities near 0.
    """
    activities, offset = np.zeros((cell_count, weights.shape[1]), dtype=np.float32), 0
    for values in value_chunks:
        sd = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        activities += ((values - values.mean(axis=0)) / sd) @ weights[offset : offset + values.shape[1]]
        offset += values.shape[1]
    activities /= np.maximum(np.sqrt(weights.power(2).sum(axis=0)), 1)
    return activities
