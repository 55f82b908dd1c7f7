"""Detection of the few values that lie far outside the range of all others."""

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray

_MIN_CELL_COUNT = 30
_MAX_EXTREME_FRACTION = 0.01
# Bounded, so that a rare cell type in a large data set is part of the range.
_EXTREME_COUNT_RANGE = (1, 10)
_MARGIN_IN_RANGES = 3


def compute_bulk_range(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the minimum and maximum along axis 0, without the few lowest and highest values."""
    count = len(values)
    trimmed = int(np.clip(count * _MAX_EXTREME_FRACTION, *_EXTREME_COUNT_RANGE)) * (count >= _MIN_CELL_COUNT)
    ordered = np.partition(values, [trimmed, count - 1 - trimmed], axis=0)
    return ordered[trimmed], ordered[count - 1 - trimmed]


def find_extreme_values(values: FloatArray, min_range: FloatArray | float = 0.0) -> BoolArray:
    """Flag the values that are several ranges outside the bulk range along axis 0. A range of 0 flags none."""
    low, high = compute_bulk_range(values)
    margin = _MARGIN_IN_RANGES * np.maximum(high - low, min_range)
    return np.asarray(((values > high + margin) | (values < low - margin)) & (margin > 0))
