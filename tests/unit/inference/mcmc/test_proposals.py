"""The differential evolution proposal."""

import numpy as np

from scgrn._inference.mcmc.proposals import propose_de_points


def test_de_step_is_scaled_difference_of_population_rows():
    points, population = np.array([[0.0, 0], [1, 1]]), np.array([[1.0, 2], [3, 5], [7, 11]])
    pair_indices, step_sizes = np.array([[1, 0], [0, 2]]), np.array([[0.5], [2.0]])
    proposed = propose_de_points(points, population, pair_indices, step_sizes)
    assert proposed.tolist() == [[1, 1.5], [-11, -17]]
    assert propose_de_points(proposed, population, pair_indices[::-1], step_sizes).tolist() == points.tolist()
