"""The stored columns of parameter values, which are independent of the order of parameters in `theta`."""

import numpy as np
import pandas as pd

from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._utils.types import FloatArray

# From each stored column, which is part of the format, to a declared parameter and a position within it.
PARAMETER_COLUMNS = {
    "decay": ("decay", 0),
    "initial": ("initial", 0),
    "basal": ("basal", 0),
    "delay": ("delay", 0),
    "alpha": ("alpha", 0),
    "alpha_2": ("alpha", 1),
    **{f"kappa_{position + 1}": ("kappa", position) for position in range(4)},
    **{f"hill_{position + 1}": ("hill", position) for position in range(4)},
    "noise": ("noise", 0),
    "discrepancy": ("discrepancy", 0),
}
COLUMN_BY_THETA_INDEX = {
    PARAMETER_LAYOUT.get_index(*entry): column for column, entry in PARAMETER_COLUMNS.items()
}


def serialize_parameters(values: FloatArray) -> dict[str, FloatArray]:
    """Return the stored columns of `values` (rows x parameters), which are in natural units."""
    return {column: values[:, index] for index, column in COLUMN_BY_THETA_INDEX.items()}


def read_parameters(table: pd.DataFrame) -> FloatArray:
    """The inverse of `serialize_parameters`. A parameter that has no stored column is NaN."""
    values = np.full((len(table), PARAMETER_LAYOUT.size), np.nan)
    values[:, list(COLUMN_BY_THETA_INDEX)] = table[list(PARAMETER_COLUMNS)].to_numpy()
    return values
