"""Projection onto a convex hull."""

import numpy as np

from scgrn._trajectory.hull import project_onto_hull


def test_distance_from_the_unit_square_is_that_of_clipping():
    points = np.random.default_rng(0).uniform(-1, 2, (200, 2))
    projections = project_onto_hull(points, np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]))
    expected = np.linalg.norm(points - points.clip(0, 1), axis=1)
    np.testing.assert_allclose(np.linalg.norm(points - projections, axis=1), expected, atol=0.1)
