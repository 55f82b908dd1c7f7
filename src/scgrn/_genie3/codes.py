"""Quantization of a regulator's values to 16-bit codes.

Code 0 is the modal value wherever one value dominates, such as zero counts or non-detects. The last element
of an encoder's `values` represents `repeat_count` cells, so that zeros need not be materialized.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scgrn._utils.types import FloatArray

type CodeArray = NDArray[np.int16]
type Encoder = Callable[[FloatArray, int], CodeArray]

MAX_CODE = 2**15 - 1

# A distance code is a 16-bit float: a sign, 4 bits of exponent and 11 of mantissa.
TRUNCATED_BITS = 12
FLOAT_ONE_BITS = 0x3F800000
_MAX_DISTANCE = 65_000


def encode_distances(values: FloatArray, repeat_count: int) -> CodeArray:
    """Encode the signed distance from the median, for extra trees, to 1 part in 2,048 despite outliers."""
    ordered, middle = np.sort(values), (len(values) + repeat_count - 1) // 2
    median = ordered[max(middle - repeat_count + 1, min(middle, int(ordered.searchsorted(values[-1]))))]
    magnitude = np.abs(values - median) / (max(median - ordered[0], ordered[-1] - median) or 1)
    bits = (1 + _MAX_DISTANCE * magnitude).astype(np.float32).view(np.int32)
    codes = ((bits - FLOAT_ONE_BITS) >> TRUNCATED_BITS).astype(np.int16)
    return np.where(values < median, -codes, codes)


def encode_ranks(values: FloatArray, repeat_count: int) -> CodeArray:
    """Encode the dense rank, for random forests, counted from the more frequent of minimum and maximum."""
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    counts[ranks[-1]] += repeat_count - 1
    max_rank = len(counts) - 1
    if counts[-1] > counts[0]:
        ranks = max_rank - ranks
    # Ceiling division reserves code 0 for rank 0.
    return (ranks if max_rank <= MAX_CODE else -(-ranks * MAX_CODE // max_rank)).astype(np.int16)
