"""Edge-case inputs to `tl.diffmap`, `tl.branches` and `tl.wanderlust`."""

import tracemalloc
from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import scgrn
from scgrn._anndata.results.trajectory import read_ordering


def run_trajectory_steps(adata, root=None, n_jobs=None, **representation):
    scgrn.tl.diffmap(adata, n_jobs=n_jobs, **representation)
    scgrn.tl.branches(adata, root or adata.obs["true_time"].idxmin(), n_jobs=n_jobs)
    scgrn.tl.wanderlust(adata, n_jobs=n_jobs)
    return adata.obsm["wanderlust"]


def compute_time_correlation(adata):
    return adata.obs["wanderlust_pseudotime"].corr(adata.obs["true_time"], method="spearman")


@cache
def simulate_toggle_switch():
    return scgrn.datasets.toggle_switch(300)


def make_toggle_counts():
    adata = simulate_toggle_switch().copy()
    adata.X = adata.X.round()
    return adata


@pytest.fixture(scope="module")
def expected():
    return run_trajectory_steps(make_toggle_counts())


def make_read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "convert", [sparse.csr_matrix, sparse.csc_array, np.float32, np.int32, np.asfortranarray, make_read_only]
)
def test_result_is_independent_of_storage_format(expected, convert):
    adata = make_toggle_counts()
    adata.X = convert(adata.X)
    pd.testing.assert_frame_equal(run_trajectory_steps(adata), expected)
    np.testing.assert_array_equal(adata.to_df(), make_toggle_counts().X)


def test_result_is_independent_of_gene_order_views_layers_and_backing(expected, tmp_path):
    parent = make_toggle_counts()
    pd.testing.assert_frame_equal(run_trajectory_steps(parent[:, ::-1]), expected)
    assert "branches" not in parent.uns
    parent.write_h5ad(tmp_path / "a.h5ad")
    backed = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    pd.testing.assert_frame_equal(run_trajectory_steps(backed), expected)
    backed.file.close()
    parent.layers["values"], parent.X = parent.X, np.zeros(parent.shape)
    pd.testing.assert_frame_equal(run_trajectory_steps(parent, layer="values"), expected)


@pytest.mark.parametrize("factor", [0.01, 1e6 + 0.1])
def test_result_is_scale_invariant(factor):
    adata, scaled = simulate_toggle_switch().copy(), simulate_toggle_switch().copy()
    scaled.X *= factor
    pd.testing.assert_frame_equal(run_trajectory_steps(scaled), run_trajectory_steps(adata), atol=0.01)


def test_later_steps_inherit_the_diffmap_representation():
    adata = make_toggle_counts()
    adata.obsm["latent"], adata.X = adata.X, np.zeros(adata.shape)
    assert run_trajectory_steps(adata, use_rep="latent").shape[1] == 4
    assert compute_time_correlation(adata) > 0.8
    scgrn.tl.wanderlust(adata, use_rep="X_diffmap")
    assert compute_time_correlation(adata) > 0.7


def test_constant_genes_are_ignored(expected):
    adata = make_toggle_counts()
    wider = AnnData(adata.to_df().assign(off=0.0, flat=5.0), obs=adata.obs)
    pd.testing.assert_frame_equal(run_trajectory_steps(wider), expected)


def test_censored_ct_values_give_four_ordered_branches():
    adata = scgrn.datasets.toggle_switch(noise=0)
    adata.X = 30 - np.log2(np.maximum(adata.X, 1e-3)) + np.random.default_rng(0).normal(0, 0.3, adata.shape)
    scgrn.pp.ct_to_expression(adata, limit=30 - np.log2(100))
    assert run_trajectory_steps(adata).shape[1] == 4
    assert compute_time_correlation(adata) > 0.8
    with pytest.raises(ValueError, match="ct_to_expression"):
        scgrn.tl.diffmap(adata, layer="ct")


@pytest.fixture(scope="module")
def low_counts():
    adata, rng = scgrn.datasets.toggle_switch(2000, noise=0), np.random.default_rng(0)
    adata.obs["size_factors"] = rng.lognormal(sigma=0.3, size=2000)
    mean = np.maximum(adata.X, 0) / 100 * adata.obs[["size_factors"]].to_numpy()
    adata.X = rng.poisson(mean * rng.gamma(10, 0.1, mean.shape))
    run_trajectory_steps(adata)
    return adata


def test_low_counts_give_four_branches(low_counts):
    assert low_counts.obsm["wanderlust"].shape[1] == 4


def test_low_counts_are_ordered_nearly_as_well_as_with_supervision(low_counts):
    adata = low_counts
    scaled, time = np.sqrt(adata.X / adata.obs[["size_factors"]].to_numpy()), adata.obs["true_time"]
    supervised = cross_val_predict(KNeighborsRegressor(30), scaled, time)
    assert compute_time_correlation(adata) > spearmanr(supervised, time).statistic - 0.08


def test_wide_sparse_counts_are_not_densified_and_n_jobs_has_no_effect():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 2500)
    counts = sparse.csr_array(
        rng.poisson(5 * np.exp(-np.square((time[:, None] - np.linspace(0, 1, 150)) / 0.3)))
    )
    counts.resize((2500, 60_000))
    adata = AnnData(counts, obs=pd.DataFrame({"true_time": time}, index=pd.RangeIndex(2500).astype(str)))
    tracemalloc.start()
    one_thread = run_trajectory_steps(adata, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2500 * 60_000 / 2
    assert compute_time_correlation(adata) > 0.98
    pd.testing.assert_frame_equal(run_trajectory_steps(adata, n_jobs=2), one_thread, check_exact=True)


@pytest.mark.parametrize("anomaly", ["outlier", "zero cell", "two clusters", "identical", "mostly identical"])
def test_anomalous_cells_get_finite_pseudotimes(anomaly):
    adata = scgrn.datasets.ffl(noise=20)
    adata.X = adata.X.copy()
    latest_first = np.argsort(adata.obs["true_time"].to_numpy())[::-1]
    cells, values = {
        "outlier": (latest_first[:1], 1e5),
        "zero cell": (latest_first[:1], 0),
        "two clusters": (latest_first[:150], adata.X[latest_first[:150]] + 1e4),
        "identical": (latest_first[:60], adata.X[latest_first[0]]),
        "mostly identical": (latest_first[:270], adata.X[latest_first[0]]),
    }[anomaly]
    adata.X[cells] = values
    assert run_trajectory_steps(adata).shape[1] == 1
    assert np.isfinite(adata.obs["wanderlust_pseudotime"]).all()
    if (
        anomaly == "mostly identical"
    ):  # the other 30 cells span too short an interval to be ordered accurately
        assert (adata.obs["wanderlust_pseudotime"].rank().iloc[cells] > 30).all()
    else:
        assert compute_time_correlation(adata[latest_first[len(cells) :]]) > 0.9


def test_neighbor_counts_are_clipped_for_twelve_cells():
    adata = scgrn.datasets.ffl(12)
    run_trajectory_steps(adata)
    assert compute_time_correlation(adata) > 0.9
    with pytest.raises(ValueError, match="at least 10 cells"):
        scgrn.tl.diffmap(adata[:5])


def test_masked_cells_get_nan_and_do_not_affect_other_cells():
    adata = make_toggle_counts()
    mask = (adata.obs["true_time"] < 80).to_numpy()
    subset_result = run_trajectory_steps(adata[mask].copy())
    table = run_trajectory_steps(adata, mask_obs=mask)
    assert table[~mask].isna().all(axis=None)
    pd.testing.assert_frame_equal(table[mask], subset_result)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_value_error_names_gene_and_cell(value):
    adata = make_toggle_counts()
    adata.X[7, 2] = value
    with pytest.raises(ValueError, match=r"gC.*cell_7|cell_7.*gC"):
        scgrn.tl.diffmap(adata)


def test_missing_and_outdated_steps_are_named():
    adata = make_toggle_counts()
    with pytest.raises(KeyError, match=r"tl\.diffmap"):
        scgrn.tl.branches(adata, "cell_0")
    with pytest.raises(KeyError, match=r"tl\.branches"):
        scgrn.tl.wanderlust(adata)
    run_trajectory_steps(adata)
    with pytest.raises(ValueError, match=r"subset.*tl\.diffmap"):
        scgrn.tl.wanderlust(adata[:200].copy())
    scgrn.tl.branches(adata, adata.uns["truth"]["root"], n_branches=2)
    with pytest.raises(ValueError, match=r"rerun.*tl\.wanderlust"):
        read_ordering(adata, current=True)


def test_key_added_and_copy_leave_other_fields_unchanged(expected):
    adata = make_toggle_counts()
    result = scgrn.tl.diffmap(adata, key_added="map", copy=True)
    scgrn.tl.branches(result, adata.uns["truth"]["root"], diffmap_key="map", key_added="lineages")
    scgrn.tl.wanderlust(result, branches_key="lineages", key_added="order")
    pd.testing.assert_frame_equal(result.obsm["order"], expected)
    assert not adata.obsm
    assert not {"X_diffmap", "branches", "wanderlust"} & set(result.obsm)


@pytest.mark.filterwarnings("ignore:.*[zZ]arr")
@pytest.mark.parametrize("file_format", ["h5ad", "zarr"])
def test_every_step_continues_from_a_file_with_slashes_in_names(file_format, tmp_path):
    def save_and_reload(adata):
        getattr(adata, f"write_{file_format}")(tmp_path / f"a.{file_format}")
        return getattr(anndata, f"read_{file_format}")(tmp_path / f"a.{file_format}")

    adata = make_toggle_counts()
    adata.obs_names = adata.obs_names.str.replace("_", "/")
    tips = list(adata.to_df()[["gC", "gD", "gE", "gF"]].idxmax())
    scgrn.tl.diffmap(adata)
    adata = save_and_reload(adata)
    scgrn.tl.branches(adata, adata.obs["true_time"].idxmin(), tips=tips)
    adata = save_and_reload(adata)
    scgrn.tl.wanderlust(adata)
    assert read_ordering(save_and_reload(adata), current=True).names == tips
    assert compute_time_correlation(adata) > 0.8


def test_editing_the_branches_outdates_the_ordering():
    adata = scgrn.datasets.ffl(noise=20)
    run_trajectory_steps(adata)
    read_ordering(adata[::-1].copy(), current=True)
    adata.obsm["branches"].iloc[0] = False
    with pytest.raises(ValueError, match="has been edited"):
        read_ordering(adata, current=True)


def test_an_empty_cell_may_have_a_size_factor_of_zero():
    adata = scgrn.datasets.ffl(noise=20)
    adata.X = np.round(np.maximum(adata.X, 0))
    adata.X[5] = 0
    adata.obs["size_factors"] = (adata.X.sum(axis=1) > 0).astype(float)
    run_trajectory_steps(adata)
    assert compute_time_correlation(adata) > 0.9
