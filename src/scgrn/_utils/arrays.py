"""Conversion of sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse


def to_dense(values: Any) -> np.ndarray:
    """Convert a sparse matrix or an array-like to a numpy array."""
    return np.asarray(values.toarray() if sparse.issparse(values) else values)
