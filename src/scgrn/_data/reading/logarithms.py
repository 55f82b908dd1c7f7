"""Recognition of logarithms that no `expm1` inverts."""

import numpy as np
from scipy import sparse

from scgrn._data.reading.counts import find_lowest_levels
from scgrn._data.reading.scale import MAX_LOG_VALUE, ValueScale

_PROBED_CELL_COUNT = 200
# The value of one count before the logarithm. Below this range, `log1p` is nearly linear.
_COUNT_UNITS = np.geomspace(1e5, 0.05, 1000)
_LEVEL_TOLERANCE = 1e-3
_MIN_MATCHING_FRACTION = 0.3
_MIN_FLOOR_FRACTION = 0.01
_MIN_FLOOR_COUNT = 10
_MAX_RELATIVE_CELL_TOTAL = 1e-3


def is_renormalized_logarithm(sample: sparse.csr_array, value_scale: ValueScale) -> bool:
    """Whether cells' lowest abundances are proportional to `log1p(unit * count)` for counts 1, 2 and 3."""
    levels = value_scale.to_linear(find_lowest_levels(sample[:_PROBED_CELL_COUNT]))
    second, third = (np.log1p(count * _COUNT_UNITS) / np.log1p(_COUNT_UNITS) for count in (2, 3))
    # The second level determines the unit, and so the third level.
    expected = np.interp(levels[:, 1] / levels[:, 0], second, third, left=np.nan, right=np.nan)
    return bool(
        np.mean(np.abs(levels[:, 2] / levels[:, 0] - expected) < _LEVEL_TOLERANCE) > _MIN_MATCHING_FRACTION
    )


def is_signed_logarithm(sample: sparse.csr_array) -> bool:
    """Whether non-detects share a negative minimum, as in `log(x + 0.1)`, or each cell is centered, as by CLR.

    The negative values of additive noise show neither.
    """
    entries = sample.data
    if entries.min(initial=0) == 0 or np.abs(entries).max() > MAX_LOG_VALUE:
        return False
    has_floor = (entries == entries.min()).sum() > max(_MIN_FLOOR_COUNT, _MIN_FLOOR_FRACTION * len(entries))
    is_centered = np.abs(sample.sum(axis=1)) < _MAX_RELATIVE_CELL_TOTAL * abs(sample).sum(axis=1)
    return bool(has_floor or is_centered.all())
