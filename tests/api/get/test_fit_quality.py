"""`get.fit_quality`."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import r2_score

import scgrn
from scgrn import get, pl, tl
from tests.helpers.small_fits import FFL_GATES, add_genes, fit_models, simulate_ffl


@pytest.fixture(scope="module")
def adata():
    noise = np.random.default_rng(0).normal(100, 10, 300)
    adata = add_genes(simulate_ffl(), noise=noise, constant=np.full(300, 2.5))
    fit_models(adata, ["gY", "gZ", "noise", "constant"])
    tl.sample_posterior(adata, "gY", n_draws=200, min_ess=100, max_r_hat=1.1)
    return adata


@pytest.mark.parametrize(("target", "model"), [("gY", None), ("gZ", None), ("gZ", "none"), ("noise", None)])
def test_r_squared_equals_scikit_learns(adata, target, model):
    row, bins = get.fit_quality(adata, target, model).iloc[0], get.trends(adata, target)
    for column, curve in (
        ("r_squared", get.fit(adata, target, model)["fitted"]),
        ("emulator_r_squared", bins["trend"]),
    ):
        assert row[column] == pytest.approx(r2_score(bins["observed"], curve, sample_weight=bins["n_cells"]))
    assert (
        row["discrepancy"]
        == get.parameters(adata, target, model).set_index("parameter")["estimate"]["discrepancy"]
    )


def test_table_has_each_targets_best_model(adata):
    table, best = get.fit_quality(adata).set_index("target"), get.models(adata).drop_duplicates("target")
    assert table[["model", "weight"]].equals(best.set_index("target")[["model", "weight"]])
    assert table["clear_trend"].to_dict() == {"gY": True, "gZ": True, "noise": False, "constant": False}
    assert table["r_squared"][["gY", "gZ"]].min() > 0.9 and abs(table["r_squared"]["noise"]) < 0.1
    assert table.loc["constant", ["r_squared", "emulator_r_squared", "discrepancy"]].isna().all()


def test_external_follows_the_emulator(adata):
    row = get.fit_quality(adata, "gY", "external").iloc[0]
    assert row["r_squared"] == pytest.approx(row["emulator_r_squared"], abs=1e-3) and np.isnan(
        row["discrepancy"]
    )


def test_plot_marks_genes_without_a_trend(adata):
    noise_panel, constant_panel = pl.fit(adata, ["noise", "constant"], return_fig=True, show=False).axes
    assert "no clear trend" in noise_panel.texts[0].get_text() and not constant_panel.texts
    plt.close("all")


def test_non_detects_count_as_the_detection_limit():
    adata = simulate_ffl()
    adata.X = 30 - np.log2(np.maximum(adata.X, 0) + 1) + np.random.default_rng(0).normal(0, 0.3, adata.shape)
    scgrn.pp.ct_to_expression(adata, limit=23)
    fit_models(adata, models=FFL_GATES)
    assert get.trends(adata, "gY")["observed"].isna().any()
    bins = adata.uns["logic_models"]["bins"].query("gene == 'gY'")
    limit = bins["limit"][bins["undetected"].idxmax()]
    observed = np.average(
        [bins["mean"], np.full(len(bins), limit)],
        0,
        [bins["weight"] - bins["undetected"], bins["undetected"]],
    )
    errors = norm.ppf(np.linspace(0, 1, 10_001)[1:-1])[:, None] * bins["sd"].to_numpy()
    expected = np.maximum(get.fit(adata, "gY", "gX+")["fitted"].to_numpy() + errors, limit).mean(axis=0)
    r_squared = get.fit_quality(adata, "gY", "gX+")["r_squared"].item()
    assert r_squared == pytest.approx(r2_score(observed, expected, sample_weight=bins["weight"]), abs=1e-3)
    assert r_squared > 0.95


def test_an_empty_selection_is_rejected(adata):
    with pytest.raises(ValueError, match="genes is empty"):
        get.fit_quality(adata, [])
