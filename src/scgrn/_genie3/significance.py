"""Whether a correlation determines the sign of an edge."""

from typing import NamedTuple

import numpy as np
from scipy import special

from scgrn._utils.types import BoolArray, FloatArray, IntArray


class EdgeSigns(NamedTuple):
    sign: IntArray
    p_value: FloatArray
    is_known: BoolArray


def infer_edge_signs(
    correlation: FloatArray, cell_count: int, *, min_correlation: float, max_p_value: float
) -> EdgeSigns:
    """Test Pearson's r two-sidedly: without correlation, 1 - r^2 follows Beta((n - 2) / 2, 1 / 2)."""
    p_value = special.betainc((cell_count - 2) / 2, 0.5, 1 - correlation**2)
    is_known = (np.abs(correlation) > min_correlation) & (p_value <= max_p_value)
    return EdgeSigns(np.where(correlation < 0, -1, 1), p_value, is_known)
