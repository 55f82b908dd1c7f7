"""Detection of count data."""

import numpy as np


def is_count_data(values: np.ndarray) -> bool:
    """Whether every value is a non-negative integer, in any dtype. For a sparse matrix, pass its `data`."""
    return bool(values.min(initial=0) >= 0 and (values == np.round(values)).all())
