"""Posterior medians against sampling, and estimated hyperparameters against simulated ones."""

from functools import partial

import numpy as np
import pytest

from scgrn._inference.hyperparameters.estimation import (
    FixedHyperparameters,
    compute_posterior_median,
    estimate_hyperparameters,
)
from scgrn._utils.tasks import run_tasks
from tests.helpers.binned_data import PANEL_SPECS, make_panel_dataset


@pytest.mark.parametrize("seed", range(5))
def test_median_is_that_of_masses_spread_halfway_to_their_neighbors(seed):
    rng = np.random.default_rng(seed)
    values, probabilities = np.array([2.0, 4, 6, 8, 10]), rng.dirichlet(np.ones(5))
    samples = np.clip(rng.choice(values, 200_000, p=probabilities) + rng.uniform(-1, 1, 200_000), 2, 10)
    median = compute_posterior_median(values, np.log(probabilities) - 1000)
    assert median == pytest.approx(np.median(samples), abs=0.1)


def test_median_is_zero_exactly_if_zero_has_half_of_the_mass_and_is_continuous():
    masses = np.linspace(0.0005, 0.9995, 1000)
    medians = np.array(
        [
            compute_posterior_median([0, 1, 2], np.log([mass, (1 - mass) / 2, (1 - mass) / 2]))
            for mass in masses
        ]
    )
    np.testing.assert_array_equal(medians == 0, masses > 0.5)
    assert np.diff(medians).min() > -0.02
    assert np.diff(medians).max() <= 0


@pytest.mark.parametrize("delay", [0, 0.05, 0.13])
def test_simulated_delay_is_recovered(delay):
    fixed = FixedHyperparameters(None, has_real_time=False, delay=None, basal=False, retime=False)
    run_serially = partial(run_tasks, n_jobs=1, client=None)
    dataset = estimate_hyperparameters(make_panel_dataset(delay=delay), PANEL_SPECS, fixed, run_serially)
    assert dataset.hyperparameters.delay == pytest.approx(delay, rel=0.3)
