"""Correlations within stages recover those of the noise that was simulated."""

import numpy as np
from scipy import stats

from scgrn._data import observations as observations_module
from scgrn._data.binning import bin_cells
from scgrn._data.cell_correlations import make_cell_regressors
from scgrn._data.knockouts import compute_knockout_effects
from scgrn._data.measurement import Measurement
from scgrn._data.observations import Observations
from tests.helpers.binned_data import bin_single_branch

CELL_COUNT = 2000
TIMES = np.linspace(0, 1, CELL_COUNT)
SAMPLING_SD = CELL_COUNT**-0.5


def make_observations(values):
    genes = [f"g{index:02}" for index in range(values.shape[1])]
    return Observations(genes=genes, values=values, measurement=Measurement("linear", "gaussian"))


def correlate_values(values, binning=None):
    observations = make_observations(values)
    regressors = make_cell_regressors(observations, binning or bin_single_branch(TIMES), observations.genes)
    return regressors.correlate_genes(observations)


def draw_noise(gene_count):
    """Cells x genes. Only the first two genes are correlated, at 0.6."""
    noise = np.random.default_rng(0).normal(size=(CELL_COUNT, gene_count))
    noise[:, 1] = 0.6 * noise[:, 0] + 0.8 * noise[:, 1]
    return noise


def compute_null_rms(correlations):
    return np.sqrt(np.mean(correlations[np.triu_indices(len(correlations), 1)][1:] ** 2))


def test_trends_count_only_toward_the_overall_correlation():
    noise = draw_noise(5)
    values = 100 + noise + np.outer(TIMES, [6, -6, 6, 3, 0])
    within_stages, overall = correlate_values(values, bin_single_branch(TIMES)._replace(rank_time_fraction=0))
    np.testing.assert_allclose(within_stages, np.corrcoef(noise.T), atol=0.015)
    np.testing.assert_allclose(overall, np.corrcoef(values.T), atol=0.005)


def test_factor_that_is_common_to_all_genes_is_removed():
    rng = np.random.default_rng(1)
    values = 100 + draw_noise(60) + np.outer(rng.normal(size=CELL_COUNT), rng.uniform(0.7, 1.3, 60))
    assert compute_null_rms(np.corrcoef(values.T)) > 0.4
    binning = bin_single_branch(TIMES)._replace(rank_time_fraction=0)
    correlations = correlate_values(values, binning).within_stages
    assert compute_null_rms(correlations) < 1.5 * SAMPLING_SD
    depth = np.column_stack([np.ones(CELL_COUNT), stats.zscore(values).sum(axis=1)])
    partial_correlations = np.corrcoef((values - depth @ np.linalg.lstsq(depth, values)[0]).T)
    np.testing.assert_allclose(correlations, partial_correlations, atol=0.02)
    assert correlations[0, 1] > 0.5


def test_error_of_the_ordering_is_removed():
    rng = np.random.default_rng(1)
    phases = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    true_times = TIMES + rng.normal(0, 0.03, CELL_COUNT)
    values = 100 + draw_noise(24) + 8 * np.sin(2 * np.pi * true_times[:, None] + phases)
    uncorrected = correlate_values(values, bin_single_branch(TIMES)._replace(rank_time_fraction=0))
    assert compute_null_rms(uncorrected.within_stages) > 0.3
    corrected = correlate_values(values).within_stages
    assert compute_null_rms(corrected) < 2 * SAMPLING_SD
    assert corrected[0, 1] > 0.3


def test_constant_gene_is_uncorrelated_with_all():
    values = 100 + draw_noise(4)
    values[:, 2] = 7.3
    for correlations in correlate_values(values):
        assert np.abs(correlations[2]).max() == np.abs(correlations[:, 2]).max() == 0


def test_chunks_of_genes_do_not_change_the_result(monkeypatch):
    values = 100 + draw_noise(35) + np.outer(TIMES, np.arange(35))
    expected = correlate_values(values)
    monkeypatch.setattr(observations_module, "VALUES_PER_CHUNK", 4 * CELL_COUNT)
    np.testing.assert_allclose(correlate_values(values), expected, atol=1e-5)


def test_knockout_effects_are_two_sample_t_statistics():
    is_knocked_out = np.arange(CELL_COUNT) % 4 == 0
    values = 100 + draw_noise(4) + np.outer(is_knocked_out, [-100, -1, 0.5, 0])
    membership = np.column_stack([~is_knocked_out, is_knocked_out]).astype(float)
    pseudotime = np.where(membership > 0, TIMES[:, None], np.nan)
    binning = bin_cells(pseudotime, membership, [0, 1], knockouts=["", "g00"])
    effects = compute_knockout_effects(make_observations(values), binning, ["g00", "g01"])
    expected = stats.ttest_ind(values[~is_knocked_out], values[is_knocked_out]).statistic
    np.testing.assert_allclose(effects[0, 1:], expected[1:], rtol=0.03)
    assert np.isnan(effects[1]).all()
