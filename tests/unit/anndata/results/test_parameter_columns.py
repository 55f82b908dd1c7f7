"""The mapping between declared parameters and stored columns."""

import numpy as np
import pandas as pd

from scgrn._anndata.results.parameter_columns import read_parameters, serialize_parameters
from scgrn._inference.problem import PARAMETER_LAYOUT


def test_every_declared_parameter_round_trips_in_any_column_order():
    values = np.random.default_rng(0).random((3, PARAMETER_LAYOUT.size))
    table = pd.DataFrame(serialize_parameters(values))
    np.testing.assert_array_equal(table["hill_3"], values[:, PARAMETER_LAYOUT.get_index("hill", 2)])
    np.testing.assert_array_equal(read_parameters(table.sort_index(axis=1)), values)
