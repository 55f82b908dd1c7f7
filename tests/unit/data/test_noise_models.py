"""The noise models, against `scipy.stats` and simulated cells."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from scgrn._data.bin_statistics import BIN_COLUMNS, GeneBinStatistics
from scgrn._data.measurement import CellMeasurements, Measurement
from scgrn._data.noise_models import make_noise_model
from tests.helpers.binned_data import bin_single_branch, summarize_cells


def compute_bin_means(binning, values):
    return binning.bins @ values / binning.grid.weight


def make_single_bin(noise, **columns):
    return GeneBinStatistics(
        Measurement("linear", noise), *(np.array([columns.get(name, 0.0)]) for name in BIN_COLUMNS)
    )


def simulate_gene(noise, seed, cell_count=1000):
    """Return the binning, statistics and true levels of cells with a squared CV of 1/3 (counts) or 0.04."""
    rng = np.random.default_rng(seed)
    times, size_factors = rng.random(cell_count), rng.lognormal(0, 0.5, cell_count)
    levels = 2 + 10 * times
    if noise == "nb":
        counts = rng.negative_binomial(3, 3 / (3 + levels * size_factors))
        cells = CellMeasurements(counts[:, None] * 1.0, size_factors=size_factors)
    else:
        cells = CellMeasurements(rng.normal(levels, 0.2 * levels)[:, None])
    binning = bin_single_branch(times)
    return binning, summarize_cells(binning, cells, noise)[0], levels


@pytest.mark.parametrize("trend", [-3.0, 1.5, 6.0])
@pytest.mark.parametrize("undetected_count", [0, 3, 10])
def test_censored_bin_mean_imputes_the_mean_of_a_truncated_normal(undetected_count, trend):
    statistics = make_single_bin(
        "censored", weight=10, mean=3, sd=0.8, undetected=undetected_count, limit=2, trend=trend
    )
    undetected_mean = stats.truncnorm.mean(-np.inf, (2 - trend) / 0.8, trend, 0.8)
    expected = np.average([3, undetected_mean], weights=[10 - undetected_count, undetected_count])
    np.testing.assert_allclose(
        make_noise_model(statistics.measurement).compute_bin_means(statistics), expected
    )


@pytest.mark.parametrize(("base", "peak"), [(0.2, 2), (0.05, 300)])
def test_count_emulator_is_unbiased_and_its_band_covers_the_true_levels(base, peak):
    """Each of 100 genes is a replicate of a switch from `base` to `peak` counts."""
    rng = np.random.default_rng(0)
    times, size_factors = rng.random(1000), rng.lognormal(0, 0.3, 1000)
    levels = base + (peak - base) * expit((times - 0.6) / 0.05)
    counts = rng.negative_binomial(5, 5 / (5 + levels * size_factors)[:, None], (1000, 100))
    binning = bin_single_branch(times)
    genes = summarize_cells(binning, CellMeasurements(counts * 1.0, size_factors=size_factors), "nb")
    trends, sds = (np.array([getattr(gene, name) for gene in genes]) for name in ("trend", "trend_sd"))
    expected = compute_bin_means(binning, levels)
    for is_selected in (binning.grid.time < 0.2, binning.grid.time > 0.8):
        assert trends[:, is_selected].mean() == pytest.approx(expected[is_selected].mean(), rel=0.1)
    assert 0.9 < np.mean(np.abs(trends - expected) < 1.96 * sds) < 0.995


def test_censored_trend_extends_below_the_detection_limit():
    rng = np.random.default_rng(0)
    times = rng.random(3000)
    values = np.maximum(6 * times - 1 + rng.normal(0, 1.5, 3000), 0)[:, None]
    binning, cells = bin_single_branch(times), CellMeasurements(values, None, values == 0, 0 * values)
    (statistics,) = summarize_cells(binning, cells, "censored", "log2")
    np.testing.assert_allclose(statistics.trend, compute_bin_means(binning, 6 * times - 1), atol=0.35)
    assert statistics.noise_sd == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("noise", ["gaussian", "nb"])
def test_residuals_at_the_true_levels_are_standard_normal(noise):
    residuals = []
    for seed in range(10):
        binning, statistics, levels = simulate_gene(noise, seed)
        moments = make_noise_model(statistics.measurement).compute_abundance_moments(statistics)
        errors = np.sqrt(moments.cell_variance / binning.grid.n_effective)
        residuals.extend((moments.mean - compute_bin_means(binning, levels)) / errors)
    assert np.mean(residuals) == pytest.approx(0, abs=0.15)
    assert np.std(residuals) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(("noise", "squared_cv"), [("gaussian", 0.04), ("nb", 1 / 3)])
def test_cell_variance_matches_the_simulated_one(noise, squared_cv):
    _, statistics, _ = simulate_gene(noise, 0, cell_count=20_000)
    constant, quadratic = make_noise_model(statistics.measurement).estimate_cell_variance(statistics)
    # Gaussian noise is local; the negative binomial's `excess` includes the spread of the size factors.
    expected = squared_cv * (np.exp(0.5**2) if noise == "nb" else 1)
    assert constant + quadratic * 7**2 == pytest.approx(expected * 7**2, rel=0.1)


@pytest.mark.parametrize("stray_count", [10, 50])
def test_stray_count_in_a_silent_stage_does_not_raise_the_trend_above_its_bin(stray_count):
    times = np.linspace(0, 1, 300)
    counts = np.random.default_rng(0).negative_binomial(0.1, 0.1 / 300.1, len(times)) * (times > 0.95)
    counts[100] = stray_count
    statistics = summarize_cells(bin_single_branch(times), CellMeasurements(counts[:, None] * 1.0), "nb")[0]
    silent = slice(len(statistics.mean) // 2)
    assert statistics.trend[silent].max() <= statistics.mean[silent].max()
