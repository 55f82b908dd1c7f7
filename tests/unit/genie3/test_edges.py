"""Correlations against numpy, and the selection threshold."""

import numpy as np
import pytest
from scipy import sparse

from scgrn._genie3.edges import compute_correlations, find_gap_threshold


def test_correlations_equal_numpy_across_blocks_and_with_a_large_mean():
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(30_000, 20)) * (rng.random((30_000, 20)) < 0.2)
    values[:, 19] += values[:, 0]
    values[:, 1] += 1e7
    values[:, 4] = 0.1
    regulators, targets = np.array([0, 1, 4, 7]), np.array([1, 4, 19])
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(np.corrcoef((values - values[0]).T))[np.ix_(regulators, targets)]
    actual = compute_correlations(values, regulators, targets, n_jobs=1)
    np.testing.assert_allclose(actual, expected, atol=1e-10)
    np.testing.assert_array_equal(
        compute_correlations(sparse.csc_array(values), regulators, targets, n_jobs=3), actual
    )


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([0.5, 0.4, 0.05, 0.05], [0.45, 0.45, 0.06, 0.04], 0.23),
        # The widest gap, below 0.9, would select one edge for two targets.
        ([0.9, 0.05, 0.03, 0.02], [0.26, 0.25, 0.25, 0.24], 0.145),
        # The widest gap, below 0.2, would select 4 edges for each target.
        ([0.3, 0.27, 0.22, 0.21], [0.29, 0.26, 0.25, 0.2], 0.235),
        ([1, 0, 0, 0], [0, 0, 0, 0], 0.5),
        ([0, 0, 0, 0], [0, 0, 0, 0], 0),
    ],
)
def test_gap_threshold_is_the_midpoint_of_the_widest_admissible_gap(first, second, expected):
    assert find_gap_threshold(np.column_stack([first, second]).astype(float)) == pytest.approx(expected)
