"""The scale, noise and size factors that are read from the values."""

import tracemalloc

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
    compute_depth_error,
    get_reading,
    log_normalize,
    normalize,
    simulate_counts,
    smooth_values,
    subtract_ambient_counts,
)


def assert_measurement(reading, scale, noise, base=np.e):
    measurement = reading.measurement
    assert (measurement.scale, measurement.noise, measurement.log1p_base) == (scale, noise, base)
    assert (reading.scale_error, reading.dependence_error) == (None, None)


def recover_counts(adata, reading):
    return reading.recover_counts(adata.X, np.arange(adata.n_obs))


@pytest.mark.parametrize("record", [None, {"base": None}, {"base": 2}])
@pytest.mark.parametrize("base", [np.e, 2, 10])
def test_base_and_counts_are_recovered_whatever_the_record(base, record):
    adata = log_normalize(simulate_counts(), base, is_recorded=False)
    if record:
        adata.uns["log1p"] = record
    reading = get_reading(adata)
    assert_measurement(reading, "log1p", "gaussian", base)
    np.testing.assert_array_equal(recover_counts(adata, reading), simulate_counts().X)


@pytest.mark.parametrize("convert", [np.float16, lambda values: values.round(3), sparse.csc_matrix])
def test_logarithms_are_recognized_after_rounding_and_a_subset_of_genes(convert):
    adata = log_normalize(simulate_counts(), 2, is_recorded=False)[:, 20:].copy()
    adata.X = convert(adata.X)
    assert_measurement(get_reading(adata), "log1p", "gaussian", 2)


@pytest.mark.parametrize("convert", [lambda adata: adata, normalize])
def test_counts_under_a_stale_record_are_counts(convert):
    adata = convert(simulate_counts())
    adata.uns["log1p"] = {"base": None}
    reading = get_reading(adata)
    assert_measurement(reading, "linear", "nb")
    np.testing.assert_array_equal(recover_counts(adata, reading), simulate_counts().X)


def test_a_layer_is_read_by_its_own_values():
    adata = simulate_counts()
    adata.layers["logged"] = log_normalize(simulate_counts()).X
    assert_measurement(get_reading(adata, layer="logged"), "log1p", "gaussian")
    continuous = scgrn.datasets.toggle_switch()
    continuous.layers["linear"] = continuous.X.clip(0) / 100
    continuous.X = continuous.layers["linear"].copy()
    sc.pp.log1p(continuous)
    assert_measurement(get_reading(continuous), "log1p", "gaussian")
    assert_measurement(get_reading(continuous, layer="linear"), "linear", "gaussian")


def split_multimapped_reads(adata):
    rng = np.random.default_rng(0)
    adata.X = adata.X + rng.random(adata.shape) * (rng.random(adata.shape) < 0.3)
    return adata


def multiply_by_noise(adata):
    adata.X = adata.X * np.random.default_rng(0).uniform(0.6, 1, adata.shape)
    return adata


def set_negative_count(adata):
    adata.X[3, 60] = -2
    return adata


@pytest.mark.parametrize(
    "convert", [subtract_ambient_counts, split_multimapped_reads, multiply_by_noise, set_negative_count]
)
def test_fractional_counts_are_counts(convert):
    adata = convert(simulate_counts())
    reading = get_reading(adata)
    assert_measurement(reading, "linear", "nb")
    assert compute_depth_error(adata, reading) < 0.06
    assert recover_counts(adata, reading).min() == 0


def test_logarithms_of_fractional_counts_are_recognized_by_their_totals():
    adata = log_normalize(subtract_ambient_counts(simulate_counts()), 2, is_recorded=False)
    assert_measurement(get_reading(adata), "log1p", "gaussian", 2)


def test_an_assumed_base_gives_a_warning(caplog):
    adata = log_normalize(multiply_by_noise(simulate_counts()), is_recorded=False)[:, :100].copy()
    assert_measurement(get_reading(adata), "log1p", "gaussian")
    assert "No logarithm is recorded" in caplog.text


@pytest.mark.parametrize("noise", [0, 20])
@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("simulate", [scgrn.datasets.ffl, scgrn.datasets.toggle_switch])
def test_simulated_abundances_are_accepted(simulate, unit, noise):
    reading = get_reading(AnnData(simulate(noise=noise).X.clip(0) / unit))
    assert_measurement(reading, "linear", "gaussian")
    assert reading.is_usable.all()


@pytest.mark.parametrize("name", ["size_factors", "size_factor", "sizeFactor", "Size_Factor", "size.factor"])
def test_size_factors_are_found_by_name_and_have_no_unit(name):
    adata = simulate_counts()
    adata.obs[name] = 3000 * adata.obs["depth"]
    np.testing.assert_allclose(
        get_reading(adata).size_factors, adata.obs["depth"] / adata.obs["depth"].median(), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("genes", "max_error"),
    [(slice(None), 0.05), (TOGGLE_GENES + NULL_GENES[:20], 0.1), (slice(30), 0.2), (slice(6), 0.3)],
)
def test_size_factors_follow_the_depth_with_few_genes(genes, max_error):
    """Equal factors have an error of 0.45."""
    adata = simulate_counts()[:, genes].copy()
    assert compute_depth_error(adata, get_reading(adata)) < max_error


def test_a_column_applies_to_logged_counts_only_if_their_totals_follow_it():
    adata = simulate_counts()
    depth = adata.obs["size_factors"] = adata.obs["depth"].to_numpy()
    counts = adata.X.astype(int)
    adata.X = np.log1p(counts)
    assert compute_depth_error(adata, get_reading(adata)) < 1e-6
    adata.X = np.log1p(np.random.default_rng(0).binomial(counts, depth.min() / depth[:, None]))
    assert np.log(get_reading(adata).size_factors).std() < depth.std() / 4


def test_few_genes_at_equal_depth_get_equal_size_factors():
    switch = scgrn.datasets.toggle_switch()
    assert get_reading(AnnData(np.random.default_rng(0).poisson(switch.X.clip(0) / 30))).size_factors is None


@pytest.mark.parametrize("convert", [lambda adata: adata, log_normalize])
def test_a_gene_that_dominates_one_fate_does_not_bias_size_factors(convert):
    adata = simulate_counts()
    adata.X[:, 6] = np.random.default_rng(0).poisson(200 * adata.X[:, 2])
    assert compute_depth_error(adata, get_reading(convert(adata))) < 0.05


@pytest.mark.parametrize("value", [0, 1e4])
def test_empty_and_extreme_cells_are_not_usable(value, caplog):
    adata = simulate_counts()
    adata.X[[7, 70, 200]] = value
    reading = get_reading(adata)
    assert np.flatnonzero(~reading.is_usable).tolist() == [7, 70, 200]
    assert compute_depth_error(adata, reading) < 0.05
    assert "3 cells are empty or far outside" in caplog.text


@pytest.mark.parametrize("gene_count", [20, 128])
def test_size_factors_do_not_depend_on_order_or_storage(gene_count):
    counts = np.random.default_rng(0).poisson(np.tile(simulate_counts().X[:, :gene_count], (3, 1)))
    adata = AnnData(counts)
    order = np.random.default_rng(0).permutation(adata.n_obs)
    shuffled = adata[order, ::-1].copy()
    shuffled.X = sparse.csc_matrix(shuffled.X)
    np.testing.assert_array_equal(get_reading(shuffled).size_factors, get_reading(adata).size_factors[order])


@pytest.mark.parametrize("step_count", [1, 3])
@pytest.mark.parametrize("convert", [lambda adata: adata, normalize, log_normalize])
def test_smoothed_values_are_not_independent(convert, step_count):
    adata = convert(simulate_counts())
    adata.X = smooth_values(adata.X, step_count)
    assert "not independent" in get_reading(adata).dependence_error
    assert get_reading(adata, noise="gaussian").dependence_error is None


def test_reading_does_not_densify_a_sparse_matrix():
    counts = sparse.random_array((20_000, 20_000), density=1e-3, format="csr", rng=0)
    counts.data = np.log1p(np.ceil(5 * counts.data))
    adata = AnnData(counts, obs=pd.DataFrame(index=np.arange(20_000).astype(str)))
    tracemalloc.start()
    try:
        reading = get_reading(adata)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert reading.description.startswith("log1p in base e of counts")
    assert peak < 20_000 * 20_000 / 8
