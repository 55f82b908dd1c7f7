"""`pl.screen`, `pl.drivers` and `pl.experiments`."""

import numpy as np
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

from scgrn import get, pl
from scgrn.pl._drawing.colors import SIGN_COLORS
from tests.helpers.plots import ALTERNATIVE_GATE, TRUE_GATE, get_legend_handles, get_row_labels


def test_screen_draws_effects_and_intervals(stored_adata):
    table, ax = get.screen(stored_adata).head(4), pl.screen(stored_adata, n_perturbations=4, show=False)
    points = np.vstack([line.get_xydata() for line in ax.lines[1:]])
    assert_allclose(points[points[:, 1].argsort(), 0], 100 * table["effect"])
    intervals = np.array([segment for lines in ax.collections for segment in lines.get_segments()])
    assert_allclose(intervals[intervals[:, 0, 1].argsort(), :, 0], 100 * table[["lower", "upper"]])
    assert [name.split()[0] for name in get_row_labels(ax)] == list(
        table["gene"]
    ) and "4 of 10" in ax.get_title()


def test_experiments_draws_separations_and_predictions(stored_adata):
    table, (separation_panel, prediction_panel) = (
        get.experiments(stored_adata).head(10),
        pl.experiments(stored_adata, show=False),
    )
    assert_allclose([bar.get_width() for bar in separation_panel.patches], table["separation"])
    assert_allclose(
        [line.get_xdata() for line in prediction_panel.lines], table[["predicted", "predicted_rival"]].T
    )
    assert get_row_labels(separation_panel) == [
        text.replace("k_o", "k-o").replace("r_e", "r-e") for text in table["experiment"]
    ]
    assert list(get_legend_handles(separation_panel)) == [TRUE_GATE, ALTERNATIVE_GATE]


def test_drivers_draws_scores_signs_and_intervals_of_each_fate(stored_adata):
    panels = pl.drivers(stored_adata, n_regulators=4, show=False)
    for ax, (fate, table) in zip(panels, get.drivers(stored_adata).groupby("fate", sort=False), strict=True):
        rows = table.head(4)
        assert ax.get_title() == fate and get_row_labels(ax) == list(rows["regulator"])
        assert_allclose([bar.get_width() for bar in ax.patches], rows["score"])
        assert [to_hex(bar.get_facecolor()) for bar in ax.patches] == list(rows["sign"].map(SIGN_COLORS))
        assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], rows[["lower", "upper"]])
