"""Detection of the sentinel that encodes a non-detect among Ct values, which otherwise rarely repeat."""

import numpy as np

from scgrn._utils.types import FloatArray

_MIN_VALUE_COUNT = 10
_MIN_SENTINEL_FRACTION = 0.05
# Rounded measurements repeat too, but then the adjacent value has a similar count.
_MIN_ADJACENT_COUNT_RATIO = 5
_MIN_PLAUSIBLE_CT = 5


def find_upper_sentinel(ct: FloatArray) -> float | None:
    """Return the 0.99 quantile of `ct` if it is a point mass, so that outliers above it are ignored."""
    if len(ct) < _MIN_VALUE_COUNT:
        return None
    candidate = np.quantile(ct, 0.99, method="lower")
    count, lower_values = np.sum(ct == candidate), ct[ct < candidate]
    if count < max(_MIN_VALUE_COUNT, _MIN_SENTINEL_FRACTION * len(ct)) or len(lower_values) == 0:
        return None
    adjacent_count = np.sum(lower_values == lower_values.max())
    return float(candidate) if count > _MIN_ADJACENT_COUNT_RATIO * adjacent_count else None


def find_lower_sentinel(ct: FloatArray) -> float | None:
    """Return the minimum of `ct` if it is a non-positive point mass, or an isolated 0 or -1."""
    minimum = float(ct.min(initial=np.inf))
    if minimum > 0:
        return None
    others = ct[ct > minimum]
    is_isolated = minimum in (0, -1) and len(others) >= _MIN_VALUE_COUNT and others.min() > _MIN_PLAUSIBLE_CT
    return minimum if is_isolated or find_upper_sentinel(-ct) == -minimum else None
