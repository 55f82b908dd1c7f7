"""`pp.mask_outliers` and `pp.impute_non_detects`."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scgrn._anndata.inputs.measurement import read_censoring_limits, read_failed_mask
from scgrn.pp import ct_to_expression, impute_non_detects, mask_outliers


def simulate_expression(detected, seed=0, **options):
    """Return converted data with cells sorted by time. Gene k has the standard deviation (k + 1) / 2."""
    detected = np.reshape(detected, (len(detected), -1))
    dct = np.random.default_rng(seed).normal(3, np.arange(1, detected.shape[1] + 1) / 2, detected.shape)
    adata = anndata.AnnData(np.where(detected, dct, 15))
    adata.var_names = [f"g{index}" for index in range(adata.n_vars)]
    adata.obs["time"] = np.linspace(0, 1, adata.n_obs)
    ct_to_expression(adata, limit=15, **options)
    return adata


def compute_outlier_mask(adata, *genes, **options):
    return mask_outliers(adata, *genes, copy=True, **{"pseudotime": "time"} | options).layers["outlier"]


def test_injected_outliers_are_found_in_any_cell_order():
    time = np.arange(200)
    is_on = np.c_[time < 90, (time > 50) & (time < 150)]
    injected = np.zeros_like(is_on)
    injected[[0, 30, 31, 120, 199], 0] = injected[[10, 100, 180], 1] = True
    adata, order = simulate_expression(is_on ^ injected), np.random.default_rng(0).permutation(200)
    np.testing.assert_array_equal(compute_outlier_mask(adata), injected)
    np.testing.assert_array_equal(compute_outlier_mask(adata[order]), injected[order])
    np.testing.assert_array_equal(compute_outlier_mask(adata, "g1"), injected & [False, True])


@pytest.mark.parametrize("seed", range(10))
def test_noisy_transition_yields_two_segments(seed):
    detection_probability = np.interp(np.arange(300), [135, 165], [0.95, 0.05])
    detected = np.random.default_rng(seed).random(300) < detection_probability
    inliers = detected[~compute_outlier_mask(simulate_expression(detected))[:, 0]]
    assert np.sum(inliers[1:] != inliers[:-1]) == 1
    assert len(inliers) > 260


def test_branches_are_filtered_separately_and_failures_are_ignored():
    detected = np.arange(100) % 2 == 0
    detected[[40, 41]] = False, True
    adata = simulate_expression(detected)
    time, is_even = adata.obs["time"], np.arange(100) % 2 == 0
    adata.obsm["order"] = pd.DataFrame({"on": time.where(is_even), "off": time.where(~is_even)})
    assert np.flatnonzero(compute_outlier_mask(adata, pseudotime="order")).tolist() == [40, 41]

    adata = simulate_expression(np.arange(60) % 3 == 0)
    adata.layers["failed"] = ~adata.layers["detected"]
    assert not compute_outlier_mask(adata).any()
    adata.layers["failed"][:] = True
    assert not compute_outlier_mask(adata).any()


def test_outliers_are_masked_until_reconversion():
    adata = simulate_expression(np.arange(9) != 4)
    original_values = adata.X.copy()
    mask_outliers(adata, pseudotime="time", window=1000)
    np.testing.assert_array_equal(adata.X, original_values)
    assert np.flatnonzero(read_failed_mask(adata, np.arange(9), np.arange(1))).tolist() == [4]
    impute_non_detects(adata)
    ct_to_expression(adata, limit=15, layer="ct")
    np.testing.assert_array_equal(adata.X, original_values)
    assert not {"outlier", "imputed"} & set(adata.layers)
    assert set(adata.uns) == {"measurement"}


def test_draws_are_gaussian_around_limit_with_gene_sd():
    detected = np.random.default_rng(1).random((4000, 3)) < [0.5, 0.5, 0]
    adata = simulate_expression(detected, zero_at=20)
    result = impute_non_detects(adata, copy=True)
    np.testing.assert_array_equal(result.X[detected], 20 - adata.layers["ct"][detected])
    np.testing.assert_array_equal(result.layers["imputed"], ~detected)
    for gene, sd in enumerate([0.5, 1, 0.75]):
        assert stats.kstest(result.X[~detected[:, gene], gene], stats.norm(5, sd).cdf).pvalue > 0.01
    assert read_censoring_limits(result, np.arange(3), np.arange(3)) is None


def test_draws_depend_only_on_seed():
    adata = simulate_expression(np.random.default_rng(1).random((50, 3)) < 0.5)
    expected = impute_non_detects(adata, copy=True)
    view = adata[:, ::-1]
    impute_non_detects(view)
    np.testing.assert_allclose(view.X[:, ::-1], expected.X, rtol=1e-12)
    assert (adata.X[~adata.layers["detected"]] == 0).all()
    np.testing.assert_array_equal(impute_non_detects(expected, copy=True).X, expected.X)
    assert not np.allclose(impute_non_detects(adata, rng=1, copy=True).X, expected.X)


def test_invalid_calls_raise():
    raw, adata = anndata.AnnData(np.ones((5, 2))), simulate_expression([True, False, False])
    for step in (mask_outliers, impute_non_detects):
        with pytest.raises(KeyError, match="ct_to_expression"):
            step(raw)
    with pytest.raises(KeyError, match=r"tl\.wanderlust"):
        mask_outliers(adata)
    with pytest.raises(KeyError, match="Did you mean 'g0'"):
        mask_outliers(adata, "G0", pseudotime="time")
    with pytest.raises(ValueError, match="`window`"):
        mask_outliers(adata, window=1, pseudotime="time")
    for sd in (None, -1, np.nan):
        with pytest.raises(ValueError, match="`sd`"):
            impute_non_detects(adata, sd=sd)
    assert set(adata.uns) == {"measurement"}
