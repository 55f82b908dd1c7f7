import numpy as np

from scgrn._likelihood.trend_data import make_free_trends, make_trend_data
from tests.helpers.binned_data import bin_single_branch, make_dataset


def test_tied_cells_have_no_ordering_error_under_gates_or_free_trends():
    """The later half of the cells has one pseudotime, so their noise did not decide their bins."""
    times = np.minimum(np.linspace(0, 2, 600), 1)
    dataset = make_dataset(
        bin_single_branch(times), {"y": np.random.default_rng(0).normal(20 + 80 * times, 2)}
    )
    data = make_trend_data(dataset.replace_hyperparameters(rank_time_fraction=1.0), "y")
    relative_variances = data.ordering_variance / data.link_slope**2
    is_interior = (dataset.grid.position > 0.2) & (dataset.grid.position < 0.8)
    ordered, tied = (is_interior & mask for mask in (dataset.grid.time < 0.45, dataset.grid.time > 0.55))
    assert relative_variances[tied].max() < 0.15 * relative_variances[ordered].mean()
    for free_trend in make_free_trends(data):
        assert not free_trend.data.ordering_variance.any()
