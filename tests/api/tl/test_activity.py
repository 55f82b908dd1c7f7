"""`tl.score_regulators`, `get.regulator_activity`, and the size of `get.regulons`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse
from scipy.stats import zscore

import scgrn
from scgrn._anndata.results.tables import make_long_table
from tests.helpers.fitted_systems import FFL, get_fitted_ffl, get_fitted_toggle_switch
from tests.helpers.small_fits import save_and_reload


def test_activity_is_the_signed_sum_of_the_z_scores_of_targets():
    adata = scgrn.tl.score_regulators(get_fitted_toggle_switch(), copy=True)
    scores = adata.to_df().apply(zscore)
    expected = (scores["gC"] + scores["gD"] - scores["gB"]) / np.sqrt(3)
    np.testing.assert_allclose(adata.obsm["regulator_activity"]["gA"], expected, atol=0.05)


def test_sparse_counts_give_the_same_activity_free_of_depth_also_for_masked_cells():
    adata, rng = scgrn.datasets.ffl(), np.random.default_rng(0)
    adata.obs["depth"] = rng.lognormal(0, 0.5, adata.n_obs)
    adata.X = rng.poisson(np.maximum(adata.X, 0) / 4 * adata.obs[["depth"]].to_numpy()).astype(float)
    mask = np.arange(adata.n_obs) % 10 > 0
    scgrn.tl.fit_logic_models(adata, models=FFL, pseudotime="true_time", size_factors="depth", mask_obs=mask)
    dense = scgrn.tl.score_regulators(adata, copy=True).obsm["regulator_activity"]
    adata.X = sparse.csr_matrix(adata.X)
    scgrn.tl.score_regulators(adata)
    pd.testing.assert_frame_equal(adata.obsm["regulator_activity"], dense, atol=1e-5)
    assert dense.notna().all(axis=None) and abs(dense["gY"].corr(np.log(adata.obs["depth"]))) < 0.15


def test_scanpy_draws_the_activity_of_a_regulator_with_a_slash_in_its_name(tmp_path):
    adata = scgrn.datasets.ffl()
    adata.var_names = ["Tal1/Scl", "gY", "gZ"]
    scgrn.tl.fit_logic_models(adata, models={"gY": "Tal1/Scl+"}, pseudotime="true_time")
    scgrn.tl.score_regulators(adata)
    adata.obsm["X_umap"] = adata.X[:, :2].copy()
    activity = scgrn.get.regulator_activity(save_and_reload(adata, tmp_path))
    ax = sc.pl.umap(activity, color="Tal1/Scl", sort_order=False, show=False)
    np.testing.assert_allclose(
        ax.collections[0].get_array(), scgrn.get.edges(adata)["score"][0] * zscore(adata.X[:, 1]), atol=0.01
    )
    plt.close("all")


def test_fit_without_edges_is_rejected():
    adata = scgrn.datasets.ffl()
    scgrn.tl.fit_logic_models(adata, models={"gY": "none"}, pseudotime="true_time")
    with pytest.raises(ValueError, match="has no edge"):
        scgrn.tl.score_regulators(adata)


def test_regulons_are_extended_by_the_next_most_probable_targets():
    adata, names = get_fitted_ffl(), [f"target{index:02}" for index in range(15)]
    weak_edges = pd.DataFrame(
        {
            "regulator": "gX",
            "target": names,
            "sign": -1,
            "score": np.linspace(0.4, 0.1, 15),
            "sign_probability": 1.0,
        }
    )
    adata.uns["logic_models"]["edges"] = make_long_table(pd.concat([scgrn.get.edges(adata), weak_edges]))
    regulon = scgrn.get.regulons(adata).query("source == 'gX'")
    assert set(regulon["target"]) == {"gY", "gZ", *names[:8]} and (regulon["weight"].iloc[2:] < 0).all()
    assert len(scgrn.get.regulons(adata, min_targets=0)) == len(scgrn.get.regulons(adata, min_score=0.5)) == 3
    with pytest.raises(ValueError, match="min_targets"):
        scgrn.get.regulons(adata, min_targets=-1)


def test_best_network_has_the_probable_coregulators_of_a_target_without_a_gate():
    adata = get_fitted_ffl()
    extra_edges = pd.DataFrame(
        {"regulator": ["gY", "gZ", "gZ"], "target": ["gX", "gX", "gY"], "sign": -1, "score": [0.7, 0.4, 0.6]}
    )
    edges = pd.concat([scgrn.get.edges(adata), extra_edges.assign(sign_probability=1.0)])
    adata.uns["logic_models"]["edges"] = make_long_table(edges)
    graph = scgrn.get.graph(adata)
    assert set(graph.edges) == {("gX", "gY"), ("gX", "gZ"), ("gY", "gZ"), ("gY", "gX")}
    assert graph.edges["gY", "gX"]["interaction"] == "inhibits"
