"""The weights and times of binned cells."""

import numpy as np
import pytest
from scipy import stats

from scgrn._data.binning import bin_cells
from scgrn._trajectory.membership import compute_branch_weights
from scgrn._utils.ranks import compute_weighted_rank
from tests.helpers.binned_data import bin_single_branch


def test_weighted_ranks_are_the_midranks_of_repeated_values():
    rng = np.random.default_rng(0)
    values, weights = rng.integers(20, size=50), rng.integers(1, 5, size=50)
    expected = (stats.rankdata(np.repeat(values, weights)) - 0.5) / weights.sum()
    np.testing.assert_allclose(np.repeat(compute_weighted_rank(values, weights), weights), expected)


@pytest.mark.parametrize("seed", range(5))
def test_each_cell_has_a_total_weight_of_one(seed):
    rng = np.random.default_rng(seed)
    membership = rng.random((200, 3)) * (rng.random((200, 3)) < 0.6)
    membership = membership[membership.any(axis=1)]
    pseudotime = np.where(membership > 0, rng.random((len(membership), 1)).round(seed + 1), np.nan)
    binning = bin_cells(pseudotime, membership, range(3))
    np.testing.assert_allclose(binning.bins.sum(axis=0), 1)
    np.testing.assert_allclose(binning.bins.sum(axis=1), binning.grid.weight)
    assert all((np.diff(binning.grid.time[nodes]) > 0).all() for nodes in binning.grid.branch_slices)
    np.testing.assert_array_equal(np.isnan(binning.interpolate_cell_times(binning.grid)), membership == 0)


def test_trunk_cells_are_weighted_by_the_branch_sizes():
    membership = np.repeat([[1.0, 1], [1, 0], [0, 1]], [100, 150, 50], axis=0)
    np.testing.assert_allclose(compute_branch_weights(membership)[0], [0.75, 0.25], atol=1e-3)


@pytest.mark.parametrize("tied_fraction", [0.3, 0.8])
def test_bins_of_tied_cells_do_not_depend_on_their_order(tied_fraction):
    rng = np.random.default_rng(0)
    membership = np.array([[1.0, 1], [1, 0], [0, 1]])[rng.integers(3, size=400)]
    pseudotime = np.where(membership > 0, np.minimum(rng.random((400, 1)), 1 - tied_fraction), np.nan)
    order = rng.permutation(400)
    binning, shuffled = (
        bin_cells(pseudotime[rows], membership[rows], [0, 1]) for rows in (slice(None), order)
    )
    np.testing.assert_allclose(shuffled.bins.toarray(), binning.bins.toarray()[:, order], atol=1e-9)
    for name in ("time", "position", "n_effective"):
        np.testing.assert_allclose(getattr(shuffled.grid, name), getattr(binning.grid, name), atol=1e-9)


def test_tied_cells_cover_their_interval_of_ranks_and_count_once():
    pseudotime = np.minimum(np.linspace(0, 1, 600), 0.5)
    binning = bin_single_branch(pseudotime)
    is_tied_bin = binning.grid.time > 0.52
    assert np.diff(binning.grid.time).max() < 0.05
    assert binning.grid.time[-1] > 0.97
    np.testing.assert_allclose((binning.bins @ pseudotime / binning.grid.weight)[is_tied_bin], 0.5)
    assert binning.grid.n_effective.sum() == pytest.approx(600)
