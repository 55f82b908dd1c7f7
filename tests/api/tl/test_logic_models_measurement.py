"""`tl.fit_logic_models` on each scale and noise model, and on degenerate values."""

import numpy as np
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import sparse

import scgrn
from tests.helpers.small_fits import (
    FFL_GATES,
    add_genes,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    get_estimate,
    save_and_reload,
    simulate_ffl,
)


def convert_to_counts(adata, depth=1.0):
    adata.X = np.random.default_rng(0).poisson(np.outer(depth, np.ones(adata.n_vars)) * adata.X.clip(0) / 10)
    return adata


def convert_to_log1p(adata):
    adata.X = convert_to_counts(adata).X.astype(float)
    sc.pp.log1p(adata)
    return adata


def convert_to_qpcr(adata, shift=0):
    """Ct values with non-detects; a gene that is zero never amplifies."""
    adata.X = 30 + shift - np.log2(np.maximum(adata.X, 1e-3))
    scgrn.pp.ct_to_expression(adata, limit=26 + shift)
    return adata


CONVERTERS = {
    "gaussian": lambda adata: adata,
    "counts": convert_to_counts,
    "log1p": convert_to_log1p,
    "qpcr": convert_to_qpcr,
}


def assert_finite_results(adata):
    assert scgrn.get.models(adata).notna().all(axis=None)
    assert np.isfinite(scgrn.get.models(adata).select_dtypes("number")).all(axis=None)
    assert np.isfinite(adata.varp["logic_models"]).all()
    for target in scgrn.get.models(adata)["target"].unique():
        assert np.isfinite(scgrn.get.parameters(adata, target)["estimate"].astype(float)).all()


@pytest.mark.parametrize("kind", CONVERTERS)
def test_constant_and_unexpressed_genes_get_none_and_no_edges(kind):
    adata = CONVERTERS[kind](add_genes(simulate_ffl(), constant=500.0, unexpressed=0.0))
    adata.X[:, 3] = adata.X[0, 3]
    fit_models(adata)
    assert get_best_models(adata, ["constant", "unexpressed"]) == {"constant": "none", "unexpressed": "none"}
    assert (
        not scgrn.get.edges(adata)[["regulator", "target"]].isin(["constant", "unexpressed"]).any(axis=None)
    )
    assert_finite_results(adata)


@pytest.mark.parametrize("kind", CONVERTERS)
def test_all_zero_cells_give_finite_results(kind):
    adata = simulate_ffl()
    adata.X[[5, 100]] = 0
    assert_finite_results(fit_models(CONVERTERS[kind](adata)))


def test_an_all_zero_sparse_matrix_gives_none():
    adata = AnnData(sparse.csr_matrix((300, 200)), obs=simulate_ffl().obs)
    assert get_best_models(fit_models(adata, "1", regulators="2"), ["1"]) == {"1": "none"}


def test_counts_of_many_genes_are_scaled_by_library_size():
    depth = np.random.default_rng(1).lognormal(0, 0.5, 300)
    adata = convert_to_counts(
        add_genes(simulate_ffl(), **{f"other {number}": 500.0 for number in range(97)}), depth
    )
    fit_models(adata, "gY", regulators="gX")
    # A total of 5,000 counts at the median depth has a Poisson error of 1.4%.
    errors = adata.obs["logic_models_size_factors"] / (depth / np.median(depth)) - 1
    assert np.sqrt(np.square(errors).mean()) < 0.02


def test_a_unexpressed_gene_named_in_a_model_gives_a_finite_likelihood():
    adata = fit_models(
        add_genes(simulate_ffl(), unexpressed=0.0),
        "gY",
        models=["gX+", "unexpressed+", "and(gX+,unexpressed-)"],
    )
    assert get_best_models(adata, ["gY"]) == {"gY": "gX+"}
    assert "unexpressed" not in set(scgrn.get.edges(adata)["regulator"])
    assert_finite_results(adata)


@pytest.mark.parametrize("file_kind", ["h5ad", "zarr"])
def test_a_single_gene_has_no_edges(file_kind, tmp_path):
    adata = save_and_reload(fit_models(simulate_ffl()[:, "gZ"].copy()), tmp_path, file_kind)
    assert list(scgrn.get.models(adata)["model"]) == ["external", "none"]
    assert scgrn.get.edges(adata).empty
    assert scgrn.get.parameters(adata, "gZ").empty


def test_genes_of_pure_noise_get_none():
    rng = np.random.default_rng(0)
    noise = {f"noise {number}": rng.normal(300, 30, 300) for number in range(10)}
    adata = fit_models(add_genes(simulate_ffl(), **noise))
    assert get_best_models(adata, noise) == dict.fromkeys(noise, "none")
    assert set(scgrn.get.edges(adata).query("score > 0.5")[["regulator", "target"]].stack()).isdisjoint(noise)


@pytest.mark.parametrize("part", ["all", "mask", "subset"])
def test_scaled_values_are_rejected(part):
    adata = simulate_ffl()
    sc.pp.scale(adata)
    is_early = (adata.obs["true_time"] < adata.obs["true_time"].median()).to_numpy()
    adata = adata[is_early].copy() if part == "subset" else adata
    with assert_raises_unchanged(adata, ValueError, "layer of unscaled values"):
        fit_models(adata, mask_obs=is_early if part == "mask" else None)


def test_negative_values_from_noise_are_accepted():
    adata = simulate_ffl(noise=40)
    assert adata.X.min() < -40
    assert get_best_models(fit_models(adata), ["gY"]) == {"gY": "gX+"}


@pytest.mark.parametrize("convert", [convert_to_log1p, convert_to_qpcr])
def test_a_layer_kept_before_scaling_keeps_its_scale(convert):
    adata = convert(simulate_ffl())
    expected = fit_models(adata.copy())
    adata.layers["kept"] = adata.X.copy()
    sc.pp.scale(adata)
    fit_models(adata, layer="kept")
    assert_same_fit(adata, expected)


def test_layers_of_counts_and_abundances_beside_logarithms_stay_linear():
    adata = convert_to_log1p(simulate_ffl())
    adata.layers["counts"], adata.layers["normalized"] = (
        convert_to_counts(simulate_ffl()).X // 10,
        simulate_ffl().X,
    )
    for layer, noise in (("counts", "nb"), ("normalized", "gaussian")):
        actual = scgrn.get.trends(fit_models(adata, "gY", layer=layer)).attrs
        assert (actual["scale"], actual["noise"]) == ("linear", noise)


def test_abundances_under_a_stale_record_of_log1p_are_rejected():
    adata = simulate_ffl()
    adata.X, adata.uns["log1p"] = adata.X / 25, {"base": None}
    with assert_raises_unchanged(adata, ValueError, "too high for the log1p scale"):
        fit_models(adata, "gY")


def test_raw_ct_values_are_rejected(tmp_path):
    source = simulate_ffl()
    (30 - np.log2(source.to_df().clip(lower=1))).to_csv(tmp_path / "ct.csv")
    adata = scgrn.io.read_qpcr(tmp_path / "ct.csv")
    adata.obs["true_time"] = source.obs["true_time"]
    with assert_raises_unchanged(adata, ValueError, "ct_to_expression"):
        fit_models(adata)


@pytest.mark.parametrize(
    ("kind", "scale", "noise"),
    [
        ("gaussian", "linear", "gaussian"),
        ("counts", "linear", "nb"),
        ("log1p", "log1p", "gaussian"),
        ("qpcr", "log2", "censored"),
    ],
)
def test_scale_and_noise_follow_the_data(kind, scale, noise):
    adata = fit_models(CONVERTERS[kind](simulate_ffl()))
    params = adata.uns["logic_models"]["params"]
    assert (params["scale"], params["noise"]) == (scale, noise)
    assert get_best_models(adata, ["gY"]) == {"gY": "gX+"}


@pytest.mark.xfail(strict=True, reason="the errors of the ordering absorb gZ's transient of 2 Poisson SDs")
def test_counts_and_their_logarithms_give_the_true_gates():
    actual = [
        get_best_models(fit_models(convert(simulate_ffl(seed=seed)))) == FFL_GATES
        for seed in range(4)
        for convert in (convert_to_counts, convert_to_log1p)
    ]
    assert sum(actual[::2]) >= 3
    assert sum(actual[1::2]) >= 3


def test_the_unit_of_expression_changes_only_the_units():
    adata, small = simulate_ffl(), simulate_ffl()
    small.X = small.X * 0.01
    assert get_best_models(fit_models(small), adata.var_names) == get_best_models(
        fit_models(adata), adata.var_names
    )
    for parameter, factor in (("alpha", 0.01), ("kappa", 0.01), ("decay", 1), ("hill", 1)):
        expected = factor * get_estimate(adata, "gY", parameter, "gX+")
        assert get_estimate(small, "gY", parameter, "gX+") == pytest.approx(expected, rel=0.05)


def test_a_shift_of_two_cycles_changes_no_model():
    adata, shifted, offset = (
        convert_to_qpcr(simulate_ffl()),
        convert_to_qpcr(simulate_ffl(), shift=2),
        convert_to_qpcr(simulate_ffl()),
    )
    scgrn.pp.ct_to_expression(offset, limit=26, zero_at=28, layer="ct")
    np.testing.assert_allclose(offset.X, adata.X + 2, atol=1e-5)
    assert (
        get_best_models(fit_models(adata))
        == get_best_models(fit_models(shifted))
        == get_best_models(fit_models(offset))
    )


@pytest.mark.parametrize("given", ["array", "column", "default column"])
def test_size_factors_are_divided_out_and_kept_for_plots(given, tmp_path):
    adata = simulate_ffl()
    depth = np.exp(np.random.default_rng(1).normal(0, 0.3, 300) - adata.obs["true_time"].to_numpy() / 20)
    convert_to_counts(adata, depth)
    if given != "array":
        adata.obs["depth" if given == "column" else "size_factors"] = depth
    fit_models(adata, size_factors={"array": depth, "column": "depth"}.get(given))
    assert get_best_models(adata, ["gY"]) == {"gY": "gX+"}
    assert scgrn.get.trends(adata, "gX")["trend"].mean() == pytest.approx(
        simulate_ffl().X[:, 0].mean() / 10 * np.median(depth), rel=0.1
    )
    scgrn.tl.refine_network(adata)
    kept = save_and_reload(adata, tmp_path)[::-2].copy()
    expected = adata.X[:, 0] / (depth / np.median(depth))
    np.testing.assert_allclose(scgrn.get.cells(kept, "gX")["value"], expected[::-2], rtol=1e-6)
