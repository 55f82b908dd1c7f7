"""`tl.infer_grn`: the five steps as one."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse

import scgrn
from tests.helpers.small_fits import (
    FFL_GATES,
    MINIMAL_FIT_OPTIONS,
    add_genes,
    assert_raises_unchanged,
    assert_same_fit,
    get_best_models,
    get_contents,
    save_and_reload,
    simulate_ffl,
)

RESULT_KEYS = ["scgrn_diffmap", "branches", "wanderlust", "genie3", "logic_models"]


def simulate_cells():
    return simulate_ffl(150)


def get_root():
    return simulate_cells().uns["truth"]["root"]


def run_infer_grn(adata, **options):
    result = scgrn.tl.infer_grn(
        adata, **{"root": get_root(), "n_trees": 10, "n_graphs": 4} | MINIMAL_FIT_OPTIONS | options
    )
    return adata if result is None else result


def get_params(adata, key):
    return adata.uns[key]["params"]


@pytest.fixture(scope="module")
def reference():
    return run_infer_grn(simulate_cells(), n_jobs=1)


def test_the_toggle_switch_is_recovered_from_cells_and_a_root_alone():
    simulated = scgrn.datasets.toggle_switch()
    adata = anndata.AnnData(simulated.to_df())
    scgrn.tl.infer_grn(adata, simulated.uns["truth"]["root"], n_trees=10)
    truth = {"gC": "and(gA+,gD-)", "gD": "and(gA+,gC-)", "gE": "and(gB+,gF-)", "gF": "and(gB+,gE-)"}
    assert get_best_models(adata, truth) == truth


def test_the_result_equals_that_of_the_five_steps(reference):
    adata = simulate_cells()
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, get_root())
    scgrn.tl.wanderlust(adata, n_graphs=4)
    scgrn.tl.genie3(adata, n_trees=10)
    scgrn.tl.fit_logic_models(adata, **MINIMAL_FIT_OPTIONS)
    assert_same_fit(adata, reference)
    pd.testing.assert_frame_equal(adata.obs, reference.obs)
    for attribute in ("uns", "obsm", "obsp", "varp"):
        assert set(getattr(adata, attribute)) == set(getattr(reference, attribute))
    assert [get_params(adata, key)["result_id"] for key in RESULT_KEYS] == [
        get_params(reference, key)["result_id"] for key in RESULT_KEYS
    ]


def test_storage_gene_order_and_threads_change_nothing(reference):
    adata = simulate_cells()[:, ::-1].copy()
    adata.layers["kept"], adata.X = sparse.csr_matrix(adata.X), None
    assert_same_fit(run_infer_grn(adata, layer="kept", n_jobs=2), reference)


def test_a_view_gets_the_result_and_its_parent_does_not(reference):
    parent = add_genes(simulate_cells(), other=1.0)
    before = get_contents(parent)
    assert_same_fit(run_infer_grn(parent[:, :3]), reference)
    assert get_contents(parent) == before


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_a_backed_file_and_a_view_of_it(reference, storage, tmp_path):
    adata = simulate_cells()
    adata.X = storage(adata.X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_same_fit(run_infer_grn(backed[:150], copy=True), reference)
    assert_same_fit(run_infer_grn(backed), reference)
    backed.file.close()


def test_a_copy_shares_nothing_with_the_original(reference):
    adata = simulate_cells()
    before = get_contents(adata)
    result = run_infer_grn(adata, copy=True)
    assert_same_fit(result, reference)
    assert get_contents(adata) == before
    assert not np.shares_memory(result.X, adata.X)


def test_a_second_run_replaces_the_first(reference, tmp_path):
    adata = save_and_reload(
        run_infer_grn(simulate_cells(), root=simulate_cells().obs["true_time"].idxmax(), adjust_root=False),
        tmp_path,
    )
    assert_same_fit(run_infer_grn(adata), reference)
    np.testing.assert_array_equal(adata.obs["wanderlust_pseudotime"], reference.obs["wanderlust_pseudotime"])


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failure_in_the_last_step_stores_nothing(error, monkeypatch):
    def raise_error(*_):
        raise error

    monkeypatch.setattr("scgrn._inference.pipeline.fit_targets", raise_error)
    adata = simulate_cells()
    with assert_raises_unchanged(adata, error):
        run_infer_grn(adata)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_graph_and_diffusion_map_of_scanpy_are_kept():
    adata = simulate_cells()
    sc.pp.neighbors(adata, method="gauss", knn=False, use_rep="X")
    sc.tl.diffmap(adata)
    components, graph = adata.obsm["X_diffmap"], adata.obsp["connectivities"]
    run_infer_grn(adata)
    assert adata.obsm["X_diffmap"] is components
    assert adata.obsp["connectivities"] is graph
    assert "scgrn_diffmap" not in adata.uns
    with assert_raises_unchanged(adata, ValueError, "'sigma' would have no effect"):
        run_infer_grn(adata, sigma=50)


def test_a_map_under_another_key_is_made_once_and_then_kept(reference):
    adata = run_infer_grn(simulate_cells(), diffmap_key="custom")
    components = adata.obsm["custom"]
    assert_same_fit(run_infer_grn(adata, diffmap_key="custom"), reference)
    assert adata.obsm["custom"] is components
    assert "X_diffmap" not in adata.obsm


def test_an_outdated_diffusion_map_is_rejected(reference):
    subset = reference[reference.obs["true_time"] < 20].copy()
    with assert_raises_unchanged(subset, ValueError, r"outdated.*scgrn\.tl\.diffmap"):
        run_infer_grn(subset)


def test_options_reach_each_step_that_takes_them():
    options = {
        "n_comps": 5,
        "n_branches": 1,
        "n_neighbors": 12,
        "method": "random_forest",
        "duration": 27,
        "rng": 3,
    }
    adata = run_infer_grn(simulate_cells(), **options)
    assert adata.obsm["X_diffmap"].shape[1] == 5
    assert (
        get_params(adata, "branches")["n_neighbors"] == get_params(adata, "wanderlust")["n_neighbors"] == 12
    )
    assert get_params(adata, "genie3")["method"] == "random_forest"
    assert get_params(adata, "logic_models")["duration"] == 27
    assert {get_params(adata, key)["rng"] for key in RESULT_KEYS} == {3}


def test_use_rep_applies_to_the_trajectory_and_layer_to_the_models():
    adata = simulate_cells()
    adata.obsm["X_latent"], adata.layers["kept"], adata.X = adata.X / 100, adata.X, None
    run_infer_grn(adata, use_rep="X_latent", layer="kept")
    assert [get_params(adata, key).get("use_rep") for key in RESULT_KEYS] == ["X_latent"] * 3 + [None] * 2
    assert [get_params(adata, key).get("layer") for key in RESULT_KEYS] == [None] * 3 + ["kept"] * 2


def test_root_and_tips_as_cell_types_and_a_mask():
    adata = simulate_cells()
    adata.obs["type"] = pd.cut(adata.obs["true_time"], [-1, 2, 22, 99], labels=["stem", "between", "Ery/Mk"])
    adata.obs["passes_qc"] = np.arange(150) % 10 > 0
    run_infer_grn(
        adata, root="stem", tips=["Ery/Mk"], groupby="type", mask_obs="passes_qc", branches="Ery/Mk"
    )
    assert set(scgrn.get.trends(adata)["branch"]) == {"Ery/Mk"}
    assert adata.obsm["logic_models_time"].iloc[:, 0].notna().equals(adata.obs["passes_qc"])
    assert get_best_models(adata, ["gY"]) == {"gY": "gX+"}


def test_size_factors_as_an_array_reach_every_step():
    adata, rng = simulate_cells(), np.random.default_rng(0)
    depth = rng.lognormal(0, 0.4, 150)
    adata.X, adata.obs["depth"] = rng.poisson(adata.X.clip(0) * depth[:, None]), depth
    assert_same_fit(
        run_infer_grn(adata, size_factors=depth, copy=True), run_infer_grn(adata, size_factors="depth")
    )


@pytest.mark.parametrize(
    "options",
    [
        {"targets": "gY", "regulators": iter(["gX", "Sox2"])},
        {"regulators": {"gY": ["gX"]}},
        {"models": {"gY": iter([FFL_GATES["gY"]])}},
        {"targets": "gY", "prior_network": {"gY": "gX"}},
        {"targets": "gY", "candidates": "genie3"},
    ],
)
def test_each_restriction_of_the_search_space(options):
    adata = run_infer_grn(simulate_cells(), **options)
    assert set(scgrn.get.models(adata)["target"]) == set(scgrn.get.edges(adata, "genie3")["target"]) == {"gY"}
    assert get_best_models(adata, ["gY"]) == {"gY": "gX+"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_branch": 2}, "Did you mean 'n_branches'"),
        ({"key_added": "custom"}, "not an argument"),
        ({"targets": "GY"}, "Did you mean 'gY'"),
        ({"duration": 0}, "`duration`"),
        ({"collection_time": "day"}, "`collection_time`"),
        ({"decay_prior": 1}, "`decay_prior`"),
        ({"candidates": "best"}, "`candidates`"),
        ({"client": "local"}, "`client`"),
        ({"layer": "scaled"}, "unscaled"),
    ],
)
def test_invalid_fit_arguments_are_rejected_before_the_first_step(options, message, monkeypatch):
    monkeypatch.delattr("scgrn.tl._diffmap.read_representation")
    adata = simulate_cells()
    adata.layers["scaled"] = sc.pp.scale(adata.X.copy())
    with assert_raises_unchanged(adata, (KeyError, ValueError), message):
        run_infer_grn(adata, **options)
