"""Distances, neighbors and spanning trees against scipy."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from scgrn._trajectory.neighbors import (
    compute_spanning_tree,
    compute_squared_distances,
    find_nearest,
    pop_nearest,
)


@pytest.mark.parametrize("seed", range(3))
def test_neighbor_searches_agree_with_scipy(seed):
    points = np.random.default_rng(seed).normal(1000, 1, (80, 5))
    expected = cdist(points, points, "sqeuclidean")
    np.testing.assert_allclose(compute_squared_distances(points, points, np.float32), expected, atol=1e-4)
    np.testing.assert_array_equal(find_nearest(expected, 5), np.argsort(expected)[:, :5])
    np.testing.assert_array_equal(pop_nearest(expected.copy(), 5)[0], np.argsort(expected)[:, :5])
    assert expected[compute_spanning_tree(expected)].sum() == pytest.approx(
        minimum_spanning_tree(expected).sum()
    )
