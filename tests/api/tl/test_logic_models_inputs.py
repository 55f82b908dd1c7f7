"""`tl.fit_logic_models` with each storage format, execution mode and kind of name."""

import logging
import subprocess
import sys
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import scgrn
from scgrn._inference import target_fit
from scgrn._inference.target_fit import fit_target
from scgrn._utils.tasks import _THIS_THREAD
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


def simulate_integer_ffl():
    adata = simulate_ffl()
    adata.X = adata.X.round().astype(float)
    return adata


@pytest.fixture(scope="module")
def reference():
    return fit_models(simulate_integer_ffl(), n_jobs=1)


def make_read_only(values):
    values.flags.writeable = False
    return values


STORAGE_FORMATS = {
    "csr_matrix": sparse.csr_matrix,
    "csc_matrix": sparse.csc_matrix,
    "csr_array": sparse.csr_array,
    "csc_array": sparse.csc_array,
    "int16": lambda values: values.astype(np.int16),
    "sparse int16": lambda values: sparse.csr_matrix(values.astype(np.int16)),
    "float32": lambda values: values.astype(np.float32),
    "fortran": np.asfortranarray,
    "read-only": make_read_only,
}


@pytest.mark.parametrize("storage", STORAGE_FORMATS)
def test_storage_changes_nothing(reference, storage):
    adata = simulate_integer_ffl()
    adata.X = STORAGE_FORMATS[storage](adata.X)
    assert_same_fit(fit_models(adata), reference)
    np.testing.assert_array_equal(adata.to_df(), simulate_integer_ffl().X)


def test_a_layer_is_used_in_place_of_x(reference):
    adata = simulate_integer_ffl()
    adata.layers["kept"], adata.X = adata.X, None
    assert_same_fit(fit_models(adata, layer="kept"), reference)


def test_a_view_gets_the_result_and_its_parent_does_not(reference):
    parent = add_genes(simulate_integer_ffl(), other=1.0)
    assert_same_fit(fit_models(parent[:, :3]), reference)
    assert "logic_models" not in parent.uns


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_a_backed_file_gives_the_same_fit(reference, storage, tmp_path):
    adata = simulate_integer_ffl()
    adata.X = storage(adata.X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    with pytest.raises(ValueError, match="copy=True"):
        fit_models(backed[:200])
    assert_same_fit(fit_models(backed), reference)
    backed.file.close()


def test_the_order_of_genes_and_the_threads_change_nothing(reference):
    adata = fit_models(simulate_integer_ffl()[:, ["gZ", "gX", "gY"]].copy(), n_jobs=3)
    assert_same_fit(adata, reference)
    np.testing.assert_array_equal(
        adata[:, reference.var_names].varp["logic_models"], reference.varp["logic_models"]
    )


def test_other_targets_change_only_the_weights_and_only_a_little(reference):
    alone, together = (
        scgrn.get.models(adata, "gZ") for adata in (fit_models(simulate_integer_ffl(), "gZ"), reference)
    )
    columns = ["model", "effective_model", "log_likelihood", "n_params", "aic", "bic"]
    pd.testing.assert_frame_equal(alone[columns], together[columns])
    np.testing.assert_allclose(alone["weight"], together["weight"], atol=0.01)


def test_only_the_genes_in_use_are_made_dense():
    small = simulate_ffl(500)
    rng, shape = np.random.default_rng(0), (50_000, 20_000 - 3)
    indices = rng.integers(shape, size=(500_000, 2)).T
    other_genes = sparse.csr_matrix((np.ones(500_000), indices), shape=shape)
    levels = np.tile(small.X, (100, 1)).clip(0)
    adata = AnnData(
        sparse.hstack([sparse.csr_matrix(rng.poisson(levels)), other_genes], "csr", dtype=np.float32)
    )
    adata.var_names = [*small.var_names, *adata.var_names[3:]]
    adata.obs["true_time"] = np.tile(small.obs["true_time"], 100)
    tracemalloc.start()
    fit_models(adata, "gY", regulators=["gX", "gZ", "77"], max_inputs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # dense, it would take 4 GB
    assert sparse.issparse(adata.varp["logic_models"])
    with pytest.raises(ValueError, match=r"past the limit .* Narrow `targets`"):
        fit_models(adata, regulators=adata.var_names)


def test_a_script_needs_no_main_guard(reference, tmp_path):
    simulate_integer_ffl().write_h5ad(tmp_path / "cells.h5ad")
    (tmp_path / "script.py").write_text(
        "import anndata, scgrn\n"
        "adata = anndata.read_h5ad('cells.h5ad')\n"
        "scgrn.tl.fit_logic_models(adata, pseudotime='true_time', max_inputs=1, n_jobs=2)\n"
        "print(scgrn.get.models(adata, 'gY')['effective_model'][0])\n"
    )
    process = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert process.stdout == "gX+\n"


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_fit_and_stores_nothing(monkeypatch, send_sigint, n_jobs):
    adata, started = simulate_ffl(), []
    adata = add_genes(adata, **{f"copy {number}": adata.X[:, 1] for number in range(40)})

    def fit_target_with_interrupt(shared, spec):
        started.append(spec.target)
        if spec.target == "copy 10":
            send_sigint()
        if "copy 10" in started and n_jobs > 1:
            assert _THIS_THREAD.cancel_event.wait(600)  # until the main thread has handled the signal
        return fit_target(shared, spec)

    monkeypatch.setattr(target_fit, "fit_target", fit_target_with_interrupt)
    with assert_raises_unchanged(adata, KeyboardInterrupt):
        fit_models(adata, regulators=["gX", "gZ"], n_jobs=n_jobs)
    assert len(started) < 30


def test_a_cluster_gives_the_local_result_even_if_a_worker_dies(cluster, kill_worker):
    adata, rng = simulate_ffl(), np.random.default_rng(0)
    adata = add_genes(adata, **{f"like {n}": adata.X[:, 2] + rng.normal(0, 20, 300) for n in range(24)})
    local = fit_models(adata.copy(), regulators=["gX", "gY"])
    assert_same_fit(fit_models(adata.copy(), regulators=["gX", "gY"], client=cluster), local)
    with kill_worker():
        fit_models(adata, regulators=["gX", "gY"], client=cluster)
    assert_same_fit(adata, local)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "GY"}, "Did you mean 'gY'"),
        ({"regulators": ["gx", "gZ"]}, "Did you mean 'gX'"),
        ({"regulators": ["Sox2", "Pax6"]}, "not among the genes"),
        ({"targets": "gY", "regulators": {"GY": ["gX"]}}, "Did you mean 'gY'"),
        ({"targets": "gY", "models": "GX+"}, "Did you mean 'gX'"),
        ({"prior_network": {"gYY": ["gXX"]}}, "Did you mean"),
        ({"layer": "counts"}, "not a layer"),
        ({"pseudotime": "true_tim"}, "Did you mean 'true_time'"),
        ({"pseudotime": "wanderlust"}, "Run `scgrn.tl.wanderlust` first"),
        ({"candidates": "genie3"}, "Run `scgrn.tl.genie3` first"),
    ],
)
def test_an_unknown_name_is_rejected_with_a_suggestion(options, message):
    adata = simulate_ffl()
    with assert_raises_unchanged(adata, KeyError, message):
        fit_models(adata, **options)


def test_a_transposed_matrix_is_detected():
    with pytest.raises(KeyError, match="transposed"):
        fit_models(simulate_ffl().T, "gY")


def test_unmeasured_regulators_are_dropped(reference, caplog):
    factors = ["gX", "gY", "gZ", *(f"TF{number}" for number in range(1597))]
    with caplog.at_level(logging.INFO, "scgrn"):
        assert_same_fit(fit_models(simulate_integer_ffl(), regulators=factors), reference)
    assert "3 of the 1600" in caplog.text


def test_duplicate_gene_names_are_rejected():
    adata = simulate_ffl()
    adata.var.index = ["gX", "gY", "gY"]
    with assert_raises_unchanged(adata, ValueError, "share the name 'gY'"):
        fit_models(adata)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_located(storage, value):
    adata = simulate_ffl()
    adata.X[7, 1] = value
    adata.X = storage(adata.X)
    with assert_raises_unchanged(adata, ValueError, f"'gY' is {value} in cell '{adata.obs_names[7]}'"):
        fit_models(adata)
    assert get_best_models(fit_models(adata, mask_obs=np.arange(300) != 7)) == FFL_GATES


@pytest.mark.parametrize(
    ("names", "file_kind"),
    [
        (("Tal1/Scl", "Nkx2-5", "PU.1"), "h5ad"),
        (("none", "a,b (c)", "NA"), "h5ad"),
        (("1", "2", "β-cat+"), "h5ad"),
        (("Tal1/Scl (β+),1", "none", "NA"), "zarr"),
    ],
)
def test_special_characters_in_gene_and_branch_names(names, file_kind, tmp_path):
    adata = simulate_ffl()
    adata.var_names = names
    adata.obs["lineage"] = "Ery/Mk"
    fit_models(adata, branches="lineage", regulators={names[1]: [names[0]]}, duration={"Ery/Mk": 27})
    adata = save_and_reload(adata, tmp_path, file_kind)
    assert tuple(scgrn.get.edges(adata).iloc[0, :3]) == (*names[:2], 1)
    assert set(scgrn.get.trends(adata)["branch"]) == {"Ery/Mk"}
    model = get_best_models(adata, names[1:2])[names[1]]
    assert set(scgrn.get.parameters(adata, names[1], model)["regulator"]) == {"", names[0]}
    assert get_best_models(fit_models(adata, names[1], models=model), names[1:2]) == {names[1]: model}


def test_an_outdated_ordering_is_rejected_and_an_outdated_fit_is_still_read():
    adata = simulate_ffl()
    scgrn.tl.wanderlust(adata, root=adata.uns["truth"]["root"])
    subset = fit_models(adata, pseudotime="wanderlust")[:200, :2].copy()
    with assert_raises_unchanged(subset, ValueError, r"outdated.*scgrn.tl.wanderlust"):
        fit_models(subset, pseudotime="wanderlust")
    assert_same_fit(subset, adata)
    pd.testing.assert_frame_equal(scgrn.get.parameters(subset, "gZ"), scgrn.get.parameters(adata, "gZ"))
    scgrn.tl.wanderlust(adata, root=adata.uns["truth"]["root"], n_neighbors=5)
    with assert_raises_unchanged(adata, ValueError, r"outdated.*scgrn.tl.fit_logic_models"):
        scgrn.tl.refine_network(adata)


def test_reading_before_fitting_names_the_call():
    for read_table in (scgrn.get.models, scgrn.get.edges, lambda adata: scgrn.get.parameters(adata, "gY")):
        with pytest.raises(KeyError, match=r"scgrn\.tl\.fit_logic_models"):
            read_table(simulate_ffl())
