"""The steps of `tl` on the forms that the same measurements can take."""

import logging
from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import sparse

import scgrn
from tests.helpers.measured_values import (
    NULL_GENES,
    TOGGLE_GENES,
    log_normalize,
    normalize,
    simulate_counts,
    smooth_values,
    subtract_ambient_counts,
)
from tests.helpers.small_fits import (
    FFL_GATES,
    MINIMAL_FIT_OPTIONS,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    simulate_ffl,
)


def compute_pseudotime(adata, **options):
    scgrn.tl.wanderlust(adata, root=adata.obs["true_time"].idxmin(), n_graphs=4, **options)
    return adata.obs["wanderlust_pseudotime"]


def simulate_ffl_counts():
    """The feed-forward loop and 100 constant genes, at a log-normal depth."""
    source, rng = simulate_ffl(), np.random.default_rng(0)
    means = np.hstack([source.X.clip(0) / 10, np.tile(rng.uniform(0.5, 10, 100), (300, 1))])
    adata = AnnData(rng.poisson(means * rng.lognormal(0, 0.5, (300, 1))).astype(float), obs=source.obs)
    adata.var_names = [*source.var_names, *(f"null_{index}" for index in range(100))]
    return adata


def fit_ffl(adata, **options):
    return fit_models(adata, list(FFL_GATES), regulators=["gX", "gY", "gZ"], **options)


@pytest.mark.parametrize(
    "convert", [normalize, log_normalize, lambda adata: log_normalize(adata, 2, is_recorded=False)]
)
def test_normalized_and_logged_counts_give_the_pseudotime_of_raw_counts(convert):
    pd.testing.assert_series_equal(
        compute_pseudotime(convert(simulate_counts())), compute_pseudotime(simulate_counts())
    )


def test_ct_values_give_the_branches_and_order_of_the_same_abundances():
    switch = scgrn.datasets.toggle_switch(noise=0)
    ct = 30 - np.log2(switch.to_df().clip(lower=1)) + np.random.default_rng(1).normal(0, 0.25, switch.shape)
    linear, converted = (
        AnnData(np.exp2(25 - ct).mask(ct > 25, 0), obs=switch.obs),
        AnnData(ct, obs=switch.obs),
    )
    scgrn.pp.ct_to_expression(converted, limit=25)
    for adata in (linear, converted):
        scgrn.tl.diffmap(adata)
        scgrn.tl.branches(adata, adata.obs["true_time"].idxmin())
        scgrn.tl.wanderlust(adata)
        assert adata.obsm["branches"].shape[1] == 4
    # Ct values are compared as log2(1 + abundance / peak), so the two orders are close but not equal.
    actual, expected = (adata.obs["wanderlust_pseudotime"] for adata in (converted, linear))
    assert actual.corr(expected, method="spearman") > 0.97


def test_fractional_counts_give_the_true_gate():
    assert get_best_models(fit_ffl(subtract_ambient_counts(simulate_ffl_counts())), ["gY"]) == {"gY": "gX+"}


def test_unrecorded_logarithms_give_the_fit_of_recorded_ones():
    unrecorded = log_normalize(simulate_ffl_counts(), 2, is_recorded=False)
    assert_same_fit(fit_ffl(unrecorded), fit_ffl(log_normalize(simulate_ffl_counts(), 2)))


def test_normalized_counts_are_fitted_and_reported_as_raw_counts():
    raw, normalized = fit_ffl(simulate_ffl_counts()), fit_ffl(normalize(simulate_ffl_counts()))
    assert_same_fit(raw, normalized)
    pd.testing.assert_frame_equal(scgrn.get.cells(normalized, "gX"), scgrn.get.cells(raw, "gX"))


def test_the_fit_does_not_depend_on_the_unit_of_size_factors():
    adata = simulate_ffl_counts()
    totals = adata.X.sum(axis=1)
    assert_same_fit(fit_ffl(adata.copy(), size_factors=totals), fit_ffl(adata, size_factors=totals / 7e5))


def test_infer_grn_reads_logs_and_stores_one_measurement(caplog):
    adata = log_normalize(simulate_ffl_counts(), 2, is_recorded=False)
    with caplog.at_level(logging.INFO, logger="scgrn"):
        scgrn.tl.infer_grn(
            adata,
            adata.obs["true_time"].idxmin(),
            targets="gY",
            regulators="gX",
            n_trees=10,
            **MINIMAL_FIT_OPTIONS,
        )
    (line,) = [message for message in caplog.messages if message.startswith("The values are read as")]
    assert "log1p in base 2 of normalized counts" in line
    for key in ("scgrn_diffmap", "branches", "wanderlust", "genie3", "logic_models"):
        assert line == f"The values are read as {adata.uns[key]['params']['measurement']}."


def simulate_unrecorded_logarithms():
    adata = simulate_ffl()
    adata.X = np.log1p(adata.X.clip(0))
    return adata


def test_genie3_does_not_need_an_ambiguous_scale():
    adata = simulate_unrecorded_logarithms()
    expected = scgrn.tl.genie3(adata, n_trees=10, scale="log1p", copy=True)
    scgrn.tl.genie3(adata, n_trees=10)
    np.testing.assert_array_equal(adata.varp["genie3"], expected.varp["genie3"])
    assert "scale unknown" in adata.uns["genie3"]["params"]["measurement"]


def test_the_trajectory_does_not_need_an_ambiguous_scale():
    adata = simulate_unrecorded_logarithms()
    scgrn.tl.diffmap(adata)
    expected = compute_pseudotime(simulate_unrecorded_logarithms(), scale="log1p")
    assert compute_pseudotime(adata).corr(expected, method="spearman") > 0.95


@pytest.mark.parametrize(
    "run_step",
    [
        fit_models,
        lambda adata, **options: scgrn.tl.genie3(adata, n_trees=10, size_factors="true_time", **options),
        lambda adata, **options: scgrn.tl.infer_grn(
            adata, adata.obs["true_time"].idxmin(), targets="gY", n_trees=10, **MINIMAL_FIT_OPTIONS, **options
        ),
    ],
)
def test_a_step_that_depends_on_an_ambiguous_scale_asks_for_the_argument(run_step):
    adata = simulate_unrecorded_logarithms()
    with assert_raises_unchanged(adata, ValueError, "ambiguous.*scale='log1p'"):
        run_step(adata)
    run_step(adata, scale="log1p")
    assert any(
        "log1p in base e" in entry.get("params", {}).get("measurement", "") for entry in adata.uns.values()
    )


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (lambda adata: sc.pp.scale(adata, zero_center=False), "SDs are 1"),
        (lambda adata: sc.pp.scale(adata, zero_center=False, max_value=10), "SDs are 1"),
        (sc.pp.scale, "means are near 0"),
        (sc.pp.log1p, "taken twice"),
        (normalize, "normalized again"),
        (log_normalize, "normalized again"),
        (lambda adata: setattr(adata, "X", np.log2(np.expm1(adata.X) + 0.1)), "pseudocount below 1"),
        (
            lambda adata: setattr(adata, "X", adata.X - adata.X.mean(axis=1, keepdims=True)),
            "centered in each cell",
        ),
    ],
)
def test_values_that_are_no_abundances_name_the_cause_and_the_other_matrices(transform, cause):
    adata = simulate_ffl_counts()
    adata.layers["counts"] = adata.X.copy()
    adata.raw = log_normalize(adata).copy()
    transform(adata)
    with assert_raises_unchanged(adata, ValueError, rf"{cause}.*layer='counts'` \(counts\) or `use_raw=True"):
        fit_ffl(adata)


@pytest.mark.parametrize("run_step", [scgrn.tl.genie3, fit_models])
def test_a_smoothed_layer_of_few_genes_is_rejected(run_step):
    adata = simulate_counts()[:, TOGGLE_GENES + NULL_GENES[:3]].copy()
    adata.layers["averaged"] = smooth_values(np.log1p(adata.X), 2)
    with assert_raises_unchanged(adata, ValueError, "not independent.*layer=None"):
        run_step(adata, layer="averaged")


def test_genie3_gives_independent_counts_no_sign():
    adata, genes = simulate_counts(), NULL_GENES[:10]
    scgrn.tl.genie3(adata, regulators=genes, targets=genes, n_trees=30)
    assert scgrn.get.edges(adata, key="genie3")["sign_known"].mean() < 0.1
    scgrn.tl.genie3(adata, regulators=genes, targets=genes, n_trees=30, noise="gaussian")
    assert scgrn.get.edges(adata, key="genie3")["sign_known"].mean() > 0.9


@pytest.mark.parametrize("convert", [lambda adata: adata, log_normalize])
def test_a_gene_with_one_constant_count_has_no_edges(convert):
    adata = simulate_ffl_counts()
    adata.X[:, 3] = 5
    adata, genes = convert(adata), ["gX", "gY", "null_0"]
    scgrn.tl.genie3(adata, regulators=genes, targets=genes, n_trees=10)
    fit_models(adata, genes, regulators=genes)
    assert get_best_models(adata, ["null_0"]) == {"null_0": "none"}
    for key in ("genie3", "logic_models"):
        assert not scgrn.get.edges(adata, key=key)[["regulator", "target"]].eq("null_0").any(axis=None)


@pytest.mark.parametrize(
    ("simulate", "value"), [(simulate_ffl, 1e5), (simulate_ffl_counts, 1e5), (simulate_ffl_counts, 0)]
)
def test_an_extreme_or_empty_cell_gives_the_fit_without_it(simulate, value):
    adata = simulate()
    adata.X[7] = value
    assert_same_fit(fit_ffl(adata.copy()), fit_ffl(adata, mask_obs=np.arange(300) != 7))


def test_one_extreme_value_changes_no_gate():
    adata = simulate_ffl()
    adata.X[:, 1] /= 100
    expected = get_best_models(fit_ffl(adata.copy()))
    adata.X[7, 1] = 1000
    assert get_best_models(fit_ffl(adata)) == expected == FFL_GATES


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_count_noise_accepts_a_stray_negative_value_but_not_additive_noise(unit):
    adata = simulate_ffl()
    adata.X *= unit
    with assert_raises_unchanged(adata, ValueError, "needs counts"):
        scgrn.tl.genie3(adata, n_trees=10, noise="nb")
    adata.X = np.abs(adata.X)
    adata.X[7, 1] = -3 * unit
    scgrn.tl.genie3(adata, n_trees=10, noise="nb")
    assert "noise 'nb'" in adata.uns["genie3"]["params"]["measurement"]


def test_an_extreme_cell_does_not_reorder_the_others():
    adata = simulate_ffl()
    expected = compute_pseudotime(adata.copy())
    adata.X[7] = 1e5
    assert compute_pseudotime(adata).drop("cell_7").corr(expected, method="spearman") > 0.995


@pytest.mark.parametrize("storage", ["float16", "dask", "sparse dask", "backed without X"])
def test_storage_gives_the_result_of_an_array(storage, tmp_path):
    def infer_edges(adata, **options):
        root = adata.obs["true_time"].idxmin()
        scgrn.tl.infer_grn(
            adata, root, targets="gY", regulators="gX", n_trees=10, **MINIMAL_FIT_OPTIONS, **options
        )
        return scgrn.get.edges(adata)

    adata, options = simulate_ffl_counts(), {}
    if storage == "float16":
        adata.X = adata.X.astype(np.float16)
    elif storage == "backed without X":
        AnnData(obs=adata.obs, var=adata.var, layers={"counts": adata.X}).write_h5ad(tmp_path / "data.h5ad")
        adata, options = anndata.read_h5ad(tmp_path / "data.h5ad", backed="r"), {"layer": "counts"}
        with pytest.raises(ValueError, match="`layer`"):
            infer_edges(adata)
    else:
        lazy = pytest.importorskip("dask.array").from_array(adata.X, chunks=(100, -1))
        adata.X = lazy if storage == "dask" else lazy.map_blocks(sparse.csr_matrix)
    pd.testing.assert_frame_equal(infer_edges(adata, **options), infer_edges(simulate_ffl_counts()))


@pytest.mark.parametrize(
    "run_step",
    [
        scgrn.tl.diffmap,
        scgrn.tl.genie3,
        fit_models,
        lambda data: scgrn.tl.infer_grn(data, "cell_0"),
        lambda data: scgrn.pp.ct_to_expression(data, limit=24),
    ],
)
def test_a_mudata_names_its_modalities(run_step):
    with pytest.raises(TypeError, match=r"MuData.*mdata\['rna'\]"):
        run_step(SimpleNamespace(mod={"rna": simulate_ffl()}))
