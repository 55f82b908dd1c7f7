"""`pl.models`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scgrn import get, pl
from scgrn._anndata.results.migrations import DISCOUNT_COLUMN
from tests.helpers.plots import get_row_labels


def test_models_shows_weights_and_evidence(stored_adata):
    table = get.models(stored_adata, "gC")
    weight_panel, evidence_panel = pl.models(stored_adata, "gC", show=False)
    assert [name.split(" ≈ ")[0] for name in get_row_labels(weight_panel)] == list(table["model"])
    assert_allclose([bar.get_width() for bar in weight_panel.patches], table["weight"])
    factor, ((line, _, (whisker,)),) = (
        get.bayes_factors(stored_adata, "gC").iloc[0],
        evidence_panel.containers,
    )
    row = list(table["model"]).index(factor["rival"])
    assert_allclose(line.get_xydata()[0], [-factor["log_bayes_factor"], row])
    width = 4 * factor["log_bayes_factor_se"]
    assert np.ptp(whisker.get_segments()[0][:, 0]) == pytest.approx(width)
    aic = get.models(stored_adata, "gB")["aic"].sort_values()
    assert_allclose(
        [bar.get_width() for bar in pl.models(stored_adata, "gB", by="aic", show=False).patches],
        aic - aic.min(),
    )


@pytest.mark.parametrize("discount", [np.nan, 0.7])
@pytest.mark.parametrize("standard_error", [0.4, np.nan])
def test_threshold_lines_agree_with_bayes_factor_verdicts(adata, discount, standard_error):
    entry, exceeded_counts = adata.uns["logic_models_evidence"], set()
    entry["models"][DISCOUNT_COLUMN] = discount
    for log_factor in np.array([2.5, 3.3, 4.5, 5.0, 5.7, 7.0]) / (1 - np.nan_to_num(discount)):
        entry["models"] = entry["models"].assign(
            log_evidence=[0, -log_factor], log_evidence_se=[0.3, standard_error]
        )
        ax = pl.models(adata, "gC", show=False)[1]
        upper_bound = ax.containers[0][2][0].get_segments()[0][:, 0].max()
        exceeded_count = sum(upper_bound < line.get_xdata()[0] for line in ax.lines[-2:])
        verdict = get.bayes_factors(adata, "gC")["verdict"].item()
        assert exceeded_count == {"strong": 1, "decisive": 2}.get(verdict, 0)
        exceeded_counts.add(exceeded_count)
    assert exceeded_counts == {0, 1, 2}


def test_models_overview_stacks_the_weights_of_each_target(stored_adata):
    best, ax = get.models(stored_adata).drop_duplicates("target"), pl.models(stored_adata, show=False)
    assert get_row_labels(ax) == list(best["target"] + ": " + best["effective_model"])
    widths = np.array([[bar.get_width() for bar in bars] for bars in ax.containers])
    assert_allclose(widths[0], best["effective_weight"])
    assert_allclose(widths.sum(axis=0), 1)
