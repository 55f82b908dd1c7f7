"""Only groups that are separated at the same pseudotimes are a fork."""

import numpy as np
import pytest

from scgrn._trajectory.features import compute_features
from scgrn._trajectory.forks import count_concurrent_fates
from tests.helpers.small_fits import simulate_ffl


def simulate_groups(compute_offset, cell_count=400):
    """Two groups of cells on a line, at a distance of `compute_offset(time)` from each other."""
    rng, time = np.random.default_rng(0), np.linspace(0, 2, cell_count)
    latent = np.column_stack([time, rng.choice([-0.5, 0.5], cell_count) * compute_offset(time)])
    points = latent + rng.normal(0, 0.04, latent.shape)
    return points, points, time


@pytest.mark.parametrize("fork_time", [0.1, 0.7, 1.2])
def test_diverging_groups_are_a_fork(fork_time):
    assert count_concurrent_fates(*simulate_groups(lambda time: 2 * (time - fork_time).clip(0))) == 2


def test_groups_that_are_separated_from_the_start_are_no_fork():
    assert count_concurrent_fates(*simulate_groups(lambda time: 0.6)) == 1


@pytest.mark.parametrize("genes", [[1], [0, 1]])
def test_dropouts_are_no_fork(genes):
    rng, time = np.random.default_rng(0), np.linspace(0, 2, 400)
    points = time[:, None] + rng.normal(0, 0.04, (400, 2))
    points[:, genes] *= rng.random((400, len(genes))) > 0.4
    assert count_concurrent_fates(points, points, time) == 1


@pytest.mark.parametrize("seed", range(4))
def test_double_dropouts_that_imputation_leaves_are_no_fork(seed):
    adata = simulate_ffl(1000)
    values = adata.X.clip(0) * (np.random.default_rng(seed).random(adata.shape) > 0.4)
    points = compute_features(values, "other", np.ones(1000, dtype=bool))
    assert count_concurrent_fates(points, values, adata.obs["true_time"].to_numpy()) == 1


@pytest.mark.parametrize("cell_count", [120, 300, 1000])
@pytest.mark.parametrize("noise", ["rounding", "overdispersion", "low counts"])
def test_noisy_counts_of_a_linear_process_are_no_fork(noise, cell_count):
    adata, rng = simulate_ffl(cell_count), np.random.default_rng(0)
    means = adata.X.clip(0) / (adata.X.max() / 3 if noise == "low counts" else 10)
    counts = means // 1 if noise == "rounding" else rng.poisson(means * rng.gamma(4, 0.25, means.shape))
    points = compute_features(counts, "counts", np.ones(cell_count, dtype=bool))
    assert count_concurrent_fates(points, counts, adata.obs["true_time"].to_numpy()) == 1
