"""Refinement of positions by waypoints."""

import numpy as np

from scgrn._trajectory.wanderlust import refine_positions


def test_waypoints_correct_a_noisy_distance_from_the_root():
    rng = np.random.default_rng(0)
    true_position, waypoints = np.linspace(0, 1, 300), np.arange(0, 300, 15)
    lengths = np.abs(true_position - true_position[waypoints, None])
    lengths[0, 1:] += rng.normal(0, 0.03, 299)
    assert (
        np.std(refine_positions(lengths[0], lengths, waypoints) - true_position)
        < np.std(lengths[0] - true_position) / 2
    )
