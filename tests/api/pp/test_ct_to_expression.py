"""`pp.ct_to_expression`."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse

from scgrn._anndata.inputs.measurement import get_housekeepers, read_censoring_limits
from scgrn._anndata.results.scale import get_recorded_scale
from scgrn.pp import ct_to_expression

GENES = ["Actb", "Ubc", "Gata1", "Tal1/Scl"]
HOUSEKEEPERS = GENES[:2]


def make_adata(ct):
    adata = anndata.AnnData(ct)
    adata.var_names = GENES[: adata.n_vars]
    return adata


def simulate_ct(seed=0, cell_count=40):
    rng = np.random.default_rng(seed)
    return make_adata(
        rng.normal([12, 16, 23, 23], [0.3, 0.3, 3, 3], (cell_count, 4)) + rng.normal(size=(cell_count, 1))
    )


def get_detection_limits(adata):
    return read_censoring_limits(adata, np.arange(adata.n_obs), np.arange(adata.n_vars)).to_matrix()


def test_ct_at_limit_and_nan_are_non_detects():
    ct = np.array([[18, 24], [np.nan, 23.5], [30, 999]])
    adata = make_adata(ct.copy())
    assert ct_to_expression(adata, limit=24) is None
    assert adata.X.tolist() == [[6, 0], [0, 0.5], [0, 0]]
    assert adata.layers["detected"].tolist() == [[True, False], [False, True], [False, False]]
    np.testing.assert_array_equal(adata.layers["ct"], ct)


def test_float32_ct_at_limit_is_non_detect():
    adata = make_adata(np.array([[20], [24.3]], dtype=np.float32))
    assert float(adata.X[1, 0]) < 24.3
    assert ct_to_expression(adata, limit=24.3, copy=True).layers["detected"].tolist() == [[True], [False]]


def test_per_gene_limits_accept_every_type():
    adata, limits = simulate_ct(), np.array([30, 29, 22, 25.5])
    adata.var["lod"] = limits
    limit_by_gene = adata.var["lod"].iloc[::-1]
    for limit in (limits, list(limits), "lod", limit_by_gene, limit_by_gene.to_dict()):
        np.testing.assert_array_equal(
            ct_to_expression(adata, limit=limit, copy=True).X, (limits - adata.X).clip(0)
        )


@pytest.mark.parametrize("seed", range(10))
def test_normalization_preserves_distance_to_detection_limit(seed):
    adata, is_per_cell = simulate_ct(seed), seed % 2
    adata.obs["lod"] = np.linspace(22, 26, adata.n_obs)
    limit = adata.obs[["lod"]].to_numpy() if is_per_cell else np.array([30, 29, 22, 25.5])
    result = ct_to_expression(
        adata,
        limit="lod" if is_per_cell else limit,
        housekeepers=HOUSEKEEPERS,
        zero_at=20 if seed > 4 else None,
        copy=True,
    )
    detected = result.layers["detected"]
    np.testing.assert_array_equal(detected, limit > adata.X)
    np.testing.assert_allclose(
        (result.X - get_detection_limits(result))[detected], (limit - adata.X)[detected]
    )
    assert (get_detection_limits(result) >= result.X)[~detected].all()
    negative_dct = adata.X[:, :2].mean(axis=1, keepdims=True) - adata.X
    assert np.nanstd(np.where(detected, result.X - negative_dct, np.nan), axis=0).max() < 1e-12
    assert get_housekeepers(result) == HOUSEKEEPERS


def test_result_is_invariant_to_shifting_ct_and_limit():
    results = [
        ct_to_expression(
            make_adata(simulate_ct().X + shift), limit=24 + shift, housekeepers=HOUSEKEEPERS, copy=True
        )
        for shift in (0, 2)
    ]
    np.testing.assert_allclose(results[0].X, results[1].X, atol=1e-12)


def test_undetected_housekeeper_does_not_bias_normalization():
    ct = np.array([10.0, 18, 20]) + np.linspace(0, 2, 8)[:, None]
    ct[2, 0] = ct[5, 1] = np.nan
    result = ct_to_expression(make_adata(ct), limit=24, housekeepers=HOUSEKEEPERS, copy=True)
    np.testing.assert_allclose(result.X[:, 2], 4)
    assert result.obs["n_housekeepers"].tolist() == [2, 2, 1, 2, 2, 1, 2, 2]


def test_single_housekeeper_is_exactly_constant():
    assert np.ptp(ct_to_expression(simulate_ct(), limit=24, housekeepers="Actb", copy=True).X[:, 0]) == 0


def test_cells_without_housekeeper_follow_failed_cells():
    adata = simulate_ct()
    adata.X[3, :2], adata.X[7] = 30, np.nan
    adata.obs["n_counts"], adata.obsm["position"] = np.arange(40), np.arange(40)[:, None]
    options = {"limit": 24, "housekeepers": HOUSEKEEPERS}
    with pytest.raises(ValueError, match=r"2 of 40 cells \('3', '7'\)"):
        ct_to_expression(adata, failed_cells="raise", **options)
    kept = ct_to_expression(adata, failed_cells="keep", copy=True, **options)
    assert np.isfinite(kept.X).all()
    assert np.isfinite(get_detection_limits(kept)).all()
    ct_to_expression(adata, **options)
    kept_indices = np.delete(np.arange(40), [3, 7])
    assert adata.obs["n_counts"].tolist() == adata.obsm["position"][:, 0].tolist() == kept_indices.tolist()
    assert list(adata.uns["measurement"]["dropped_cells"]) == ["3", "7"]
    np.testing.assert_array_equal(adata.X, kept.X[kept_indices])
    np.testing.assert_array_equal(adata.layers["ct"], kept.layers["ct"][kept_indices])


def test_dropping_majority_of_cells_raises():
    with pytest.raises(ValueError, match="too many to remove"):
        ct_to_expression(simulate_ct(), limit=20, housekeepers="Gata1")


def test_failed_measurements_are_not_detected():
    adata = simulate_ct()
    adata.layers["failed"] = np.eye(40, 4, dtype=bool)
    ct_to_expression(adata, limit=40)
    np.testing.assert_array_equal(adata.layers["detected"], ~adata.layers["failed"])


def make_read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_matrix, sparse.csc_array, make_read_only, np.asfortranarray, np.float32, np.uint8],
)
def test_result_is_independent_of_matrix_type(convert):
    ct = simulate_ct().X.round()
    stored = convert(ct)
    adata = make_adata(stored)
    ct_to_expression(adata, limit=24.5)
    np.testing.assert_array_equal(adata.X, (24.5 - ct).clip(0))
    np.testing.assert_array_equal(stored.toarray() if sparse.issparse(stored) else stored, ct)


def test_view_backed_layer_and_gene_order(tmp_path):
    adata, options = simulate_ct(), {"limit": 24, "housekeepers": HOUSEKEEPERS}
    expected = ct_to_expression(adata, copy=True, **options).X
    view = adata[:, ::-1]
    ct_to_expression(view, **options)
    np.testing.assert_array_equal(view.X[:, ::-1], expected)
    np.testing.assert_array_equal(adata.X, simulate_ct().X)
    assert "measurement" not in adata.uns

    adata.write_h5ad(tmp_path / "ct.h5ad")
    backed = anndata.read_h5ad(tmp_path / "ct.h5ad", backed="r")
    with pytest.raises(ValueError, match="copy=True"):
        ct_to_expression(backed, **options)
    np.testing.assert_array_equal(ct_to_expression(backed, copy=True, **options).X, expected)
    backed.file.close()

    adata.layers["raw"], adata.X = adata.X, np.zeros(adata.shape)
    np.testing.assert_array_equal(ct_to_expression(adata, layer="raw", copy=True, **options).X, expected)


def test_double_conversion_raises_and_reconversion_resets_fields():
    adata = ct_to_expression(simulate_ct(), limit=22, housekeepers=HOUSEKEEPERS, copy=True)
    for converted in (adata, anndata.concat([adata[:20], adata[20:]])):
        assert get_recorded_scale(converted, None) == "log2"
        with pytest.raises(ValueError, match="already log2"):
            ct_to_expression(converted, limit=24)
    ct_to_expression(adata, limit=24, layer="ct")
    expected = ct_to_expression(simulate_ct(), limit=24, copy=True)
    np.testing.assert_array_equal(adata.X, expected.X)
    pd.testing.assert_frame_equal(adata.obs, expected.obs, check_like=True)
    pd.testing.assert_frame_equal(adata.var, expected.var, check_like=True)


def test_log1p_before_or_after_conversion_raises():
    raw, converted = simulate_ct(), ct_to_expression(simulate_ct(), limit=24, copy=True)
    sc.pp.log1p(raw)
    sc.pp.log1p(converted)
    with pytest.raises(ValueError, match="log1p"):
        ct_to_expression(raw, limit=24)
    with pytest.raises(ValueError, match="log2 expression already"):
        get_detection_limits(converted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 5}, "Nothing is detected"),
        ({"limit": np.nan}, "finite"),
        ({"limit": [24, 25]}, "each of the 4 genes"),
        ({"limit": "lod"}, "not a column"),
        ({"limit": {gene.upper(): 24 for gene in GENES}}, "Did you mean 'ACTB'"),
        ({"housekeepers": "ACTB"}, "Did you mean 'Actb'"),
        ({"housekeepers": "3"}, "transposed"),
        ({"housekeepers": []}, "empty"),
        ({"housekeepers": GENES, "limit": [24, 24, 24, 1]}, "'Tal1/Scl' is detected in no cell"),
        ({"failed_cells": "ignore"}, "must be one of"),
        ({"zero_at": np.inf}, "finite"),
        ({"layer": "raw"}, "not a layer"),
    ],
)
def test_invalid_arguments_leave_adata_unchanged(options, message):
    adata = simulate_ct()
    with pytest.raises((KeyError, ValueError), match=message):
        ct_to_expression(adata, **{"limit": 24} | options)
    np.testing.assert_array_equal(adata.X, simulate_ct().X)
    assert not (adata.uns or "ct" in adata.layers or len(adata.obs.columns) or len(adata.var.columns))


@pytest.mark.parametrize(
    ("value", "cell_count", "message"),
    [
        (0, 1, "non_detects=0"),
        (-1, 2, "non_detects=-1"),
        (-14, 20, "non_detects=-14"),
        (-np.inf, 1, "'Gata1'.*cell '0'"),
        (np.inf, 1, "'Gata1' is inf in cell '0'"),
    ],
)
def test_low_sentinel_or_infinity_raises(value, cell_count, message):
    adata = simulate_ct()
    adata.X[:cell_count, 2] = value
    with pytest.raises(ValueError, match=message):
        ct_to_expression(adata, limit=24)


def test_constant_dct_reference_gene_is_not_a_sentinel():
    ct = simulate_ct().X
    result = ct_to_expression(make_adata(ct - ct[:, :1]), limit=12, copy=True)
    assert (result.X[:, 0] == 12).all()


def test_limit_above_sentinel_warns(caplog):
    ct = simulate_ct().X.clip(max=24)
    ct_to_expression(make_adata(ct.copy()), limit=24)
    assert not caplog.text
    ct_to_expression(make_adata(ct), limit=30)
    assert "`limit=24`" in caplog.text


def test_duplicate_gene_names_and_oversized_matrix_raise():
    adata = simulate_ct()
    adata.var.index = pd.Index(["a", "b", "c", "a"])
    with pytest.raises(ValueError, match="share the name 'a'"):
        ct_to_expression(adata, limit=24)
    with pytest.raises(ValueError, match="limit of 50,000,000"):
        ct_to_expression(anndata.AnnData(sparse.csr_array((10_000, 5_001))), limit=24)
