"""`tl.rank_drivers`."""

import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn.tl import rank_drivers
from tests.helpers.fitted_systems import get_fitted_ffl, get_fitted_toggle_switch
from tests.helpers.small_fits import save_and_reload


@pytest.fixture(scope="module")
def ranked():
    return rank_drivers(get_fitted_toggle_switch(), n_draws=32, n_jobs=1, copy=True)


@pytest.mark.parametrize(
    ("fate", "promoters", "antagonist", "unrelated"),
    [("to gC", {"gA", "gC"}, "gD", ["gE", "gF"]), ("to gF", {"gB", "gF"}, "gE", ["gC", "gD"])],
)
def test_switch_genes_of_a_fate_rank_first(ranked, fate, promoters, antagonist, unrelated):
    table = scgrn.get.drivers(ranked).query("fate == @fate").set_index("regulator")
    assert set(table.index[:2]) == promoters and table["score"].is_monotonic_decreasing
    assert (
        (table["sign"][:2] == 1).all()
        and (table["lower"][:2] > 0.5).all()
        and (table["loss"][:2] > 0.8).all()
    )
    assert table["sign"][antagonist] == -1 and table["score"][antagonist] > 0.3
    assert table["score"][unrelated].max() < 0.05


def test_table_has_a_row_for_each_fate_and_regulator(ranked):
    table = scgrn.get.drivers(ranked)
    assert list(table)[:4] == ["fate", "regulator", "score", "sign"] and len(table) == 4 * 6
    assert table["score"].between(table["lower"], table["upper"]).all()


def test_scores_do_not_depend_on_other_regulators_threads_or_storage(ranked, tmp_path):
    adata = rank_drivers(get_fitted_toggle_switch(), ["gD", "gA"], n_draws=32, n_jobs=2, copy=True)
    expected = scgrn.get.drivers(ranked).query("regulator in ['gA', 'gD']").reset_index(drop=True)
    pd.testing.assert_frame_equal(scgrn.get.drivers(save_and_reload(adata, tmp_path)), expected, atol=1e-5)


def test_on_one_branch_the_driver_of_its_progress_is_first_and_a_marker_scores_zero():
    adata = get_fitted_ffl()
    rank_drivers(adata, ["gX", "gZ"], n_draws=16)
    np.testing.assert_allclose(
        scgrn.get.drivers(adata)["score"],
        [scgrn.get.edges(adata).query("target == 'gY'")["score"].item(), 0],
        atol=0.07,
    )
    assert scgrn.get.drivers(adata)["regulator"].tolist() == ["gX", "gZ"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regulators": "GX"}, "Did you mean 'gX'"),
        ({"regulators": []}, "nothing to knock out"),
        ({"n_draws": 0}, "`n_draws`"),
        ({"n_draws": 10**9}, "Too large"),
    ],
)
def test_invalid_arguments_raise_and_store_nothing(options, message):
    adata = get_fitted_ffl()
    with pytest.raises((KeyError, ValueError), match=message):
        rank_drivers(adata, **options)
    assert "drivers" not in adata.uns
