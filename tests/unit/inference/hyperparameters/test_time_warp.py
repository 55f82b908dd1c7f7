"""The time warp, against the true times of unevenly sampled cells."""

from functools import partial

import numpy as np
import pytest

from scgrn._inference.hyperparameters.panel import make_panel
from scgrn._inference.hyperparameters.time_warp import TimeWarp, fit_time_warp
from scgrn._utils.tasks import run_tasks
from tests.helpers.binned_data import (
    PANEL_SPECS,
    convert_rank_to_time,
    make_oscillator_dataset,
    make_panel_dataset,
)


def fit_warp(curvature):
    """Return the dataset after the warp, and the largest error of its nodes' times before and after."""
    dataset = make_panel_dataset(curvature=curvature)
    panel = make_panel(dataset, PANEL_SPECS, [{"delay": 0.0}], partial(run_tasks, n_jobs=1, client=None))
    warped = fit_time_warp(panel, is_required=False).dataset
    true_times = convert_rank_to_time(dataset.grid.time, curvature)
    return warped, *(np.abs(grid.time - true_times).max() for grid in (dataset.grid, warped.grid))


@pytest.mark.parametrize("curvature", [-0.7, 0.7])
def test_known_warp_is_recovered(curvature):
    dataset, error_before, error_after = fit_warp(curvature)
    assert error_after < error_before / 3
    assert dataset.hyperparameters.warp_amplitude > 0.2


def test_even_sampling_is_not_warped():
    dataset, _, error_after = fit_warp(0)
    assert error_after < 0.01
    assert dataset.hyperparameters.warp_amplitude < 0.1


def test_stretch_changes_the_ratio_of_branch_lengths_but_not_their_mean():
    grid = make_oscillator_dataset(branch_count=2).grid
    warp = TimeWarp(grid)
    times = warp.compute_times(np.log([[1], [3]]) * np.ones(len(warp.knots)))
    np.testing.assert_allclose(times, grid.time * np.array([0.5, 1.5])[grid.branch], rtol=0.005)
