"""The pseudotime, branches and cells that `tl.fit_logic_models` reads."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scgrn
from tests.helpers.small_fits import (
    FFL_GATES,
    add_genes,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    save_and_reload,
    simulate_ffl,
)


def test_only_the_order_of_pseudotime_matters():
    adata = simulate_ffl()
    adata.obs["transformed"] = np.exp(adata.obs["true_time"] / 10) - 50
    assert get_best_models(fit_models(adata, pseudotime="transformed")) == FFL_GATES


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_cells_with_infinite_dpt_are_excluded_and_counted(caplog):
    adata = simulate_ffl()
    scgrn.tl.diffmap(adata)
    adata.uns["iroot"] = int(adata.obs["true_time"].argmin())
    sc.tl.dpt(adata, neighbors_key="scgrn_diffmap")
    adata.obs.loc[adata.obs_names[:9], "dpt_pseudotime"] = np.inf
    fit_models(adata, "gY", pseudotime="dpt_pseudotime")
    assert "9 of 300 cells" in caplog.text
    assert adata.obsm["logic_models_time"]["all"].isna().tolist() == [True] * 9 + [False] * 291
    assert_same_fit(adata, fit_models(adata[9:].copy(), "gY", pseudotime="dpt_pseudotime"))


def simulate_bifurcation():
    """Two copies of the loop, with a marker gene that distinguishes them after a third of the time."""
    adata = anndata.concat(
        [simulate_ffl(), simulate_ffl(seed=1)], label="fate", keys=["Ery", "Mk"], index_unique="-"
    )
    is_late = (adata.obs["true_time"] > 9).to_numpy()
    is_ery = (adata.obs["fate"] == "Ery").to_numpy()
    adata.obs["lineage"] = np.where(is_late, adata.obs["fate"], "shared")
    ery = np.where(is_late, np.where(is_ery, 0.98, 0.02), 0.5)
    fates = pd.DataFrame({"Ery": ery, "Mk": 1 - ery}, index=adata.obs_names)
    return add_genes(adata, marker=100.0 * (is_late & is_ery)), fates


def store_as_labels(adata, fates):
    return {"branches": "lineage"}


def store_as_boolean_table(adata, fates):
    adata.obsm["members"] = fates > 0.1
    return {"branches": "members"}


def store_as_time_table(adata, fates):
    adata.obsm["times"] = (fates > 0.1).mul(adata.obs["true_time"], axis=0).where(fates > 0.1)
    return {"pseudotime": "times"}


def store_as_palantir(adata, fates):
    adata.obs["palantir_pseudotime"] = adata.obs["true_time"] / 30
    adata.obsm["palantir_fate_probabilities"] = fates
    return {"pseudotime": "palantir_pseudotime"}


def store_as_palantir_array(adata, fates):
    adata.uns["palantir_fate_probabilities_columns"] = fates.columns.to_numpy()
    return store_as_palantir(adata, fates.to_numpy())


def store_as_cellrank(adata, fates):
    adata.obsm["lineages_fwd"] = fates.to_numpy()
    adata.obs["term_states_fwd"] = pd.Categorical.from_codes([0, 1] + [-1] * 598, fates.columns)
    return {"fate_probabilities": "lineages_fwd"}


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    "store",
    [
        store_as_labels,
        store_as_boolean_table,
        store_as_time_table,
        store_as_palantir,
        store_as_palantir_array,
        store_as_cellrank,
    ],
)
def test_branches_as_other_tools_store_them(store, saved, tmp_path):
    adata, fates = simulate_bifurcation()
    options = store(adata, fates)
    adata = fit_models(save_and_reload(adata, tmp_path) if saved else adata, "gY", regulators="gX", **options)
    pd.testing.assert_frame_equal(
        adata.obsm["logic_models_time"].notna(), fates > 0.1, check_index_type=False
    )
    assert scgrn.get.trends(adata, "gY")["n_cells"].sum() == pytest.approx(600)
    assert get_best_models(adata, ["gY"]) == {"gY": "gX+"}


def test_a_branch_name_takes_precedence_over_a_score_column():
    adata, fates = simulate_bifurcation()
    options = store_as_palantir(adata, fates)
    adata.obs["Mk"] = np.random.default_rng(0).normal(size=600)
    for names in ("Mk", ["Mk"]):
        trends = scgrn.get.trends(
            fit_models(adata, "marker", regulators="gX", branches=names, **options), "marker"
        )
        assert set(trends["branch"]) == {"Mk"}
        np.testing.assert_allclose(trends["observed"], 0, atol=1e-9)
    with assert_raises_unchanged(adata, KeyError, "Did you mean 'Ery'"):
        fit_models(adata, branches="ery", **options)


def test_a_mask_that_removes_a_branch_leaves_the_other():
    adata, _ = simulate_bifurcation()
    fit_models(adata, "gY", branches="lineage", mask_obs=(adata.obs["lineage"] != "Mk").to_numpy())
    assert list(adata.obsm["logic_models_time"]) == ["Ery"]


def test_a_branch_of_five_cells_is_rejected():
    adata = simulate_ffl()
    adata.obs["lineage"] = ["rare"] * 5 + ["common"] * 295
    with assert_raises_unchanged(adata, ValueError, "'rare' has 5 cells"):
        fit_models(adata, branches="lineage")


def test_a_mask_equals_a_subset():
    adata = simulate_ffl()
    adata.obs["passes_qc"] = np.arange(300) % 3 > 0
    expected = fit_models(adata[adata.obs["passes_qc"]].copy())
    for mask in ("passes_qc", adata.obs["passes_qc"].sort_values(), adata.obs["passes_qc"].to_numpy()):
        assert_same_fit(fit_models(adata, mask_obs=mask), expected)
    assert adata.obsm["logic_models_time"]["all"].notna().equals(adata.obs["passes_qc"])


def test_each_branch_has_its_own_duration():
    adata = fit_models(
        simulate_bifurcation()[0], "gY", regulators="gX", branches="fate", duration={"Ery": 10, "Mk": 30}
    )
    assert adata.obsm["logic_models_time"].max().to_dict() == pytest.approx({"Ery": 10, "Mk": 30}, rel=0.05)
