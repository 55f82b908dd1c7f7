"""Estimates of batch offsets against the simulated ones."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scgrn._data.batch_alignment import align_batches
from scgrn._data.batch_correction import estimate_batch_correction, remove_batch_offsets
from scgrn._data.batches import BatchDesign, Batches
from scgrn._data.measurement import CellMeasurements, Measurement
from tests.helpers.batches import FACTORS, measure_batches, simulate_fork

MEASUREMENTS = {
    "counts": Measurement("linear", "nb"),
    "log1p": Measurement("log1p"),
    "log2": Measurement("log2"),
    "scaled": Measurement(),
    "shifted": Measurement(),
}
COMPOSITIONS = ["mixed", "mostly_late", "one_fate"]


def make_design(adata):
    labels = adata.obs["lineage"].astype(str) + (adata.obs["true_time"] * 30).astype(int).astype(str)
    return BatchDesign(
        Batches.from_labels(adata.obs["batch"]), sparse.csr_array(pd.get_dummies(labels).T.to_numpy(float))
    )


@pytest.mark.parametrize("composition", COMPOSITIONS)
@pytest.mark.parametrize("kind", ["counts", "log1p", "log2", "shifted"])
def test_offsets_are_recovered_whatever_the_composition(kind, composition):
    adata, _ = measure_batches(simulate_fork(composition), kind)
    _, shifts, factors = estimate_batch_correction(
        [CellMeasurements(adata.X)], MEASUREMENTS[kind], make_design(adata)
    )
    expected = np.array([FACTORS[gene] for gene in adata.var_names])
    if kind == "shifted":
        np.testing.assert_allclose(shifts[1] - shifts[0], 20 * (expected - 1), atol=1.5)
    else:
        estimates = 2 ** (shifts[1] - shifts[0]) if kind == "log2" else factors[1] / factors[0]
        np.testing.assert_allclose(estimates, expected, rtol=0.1)


def test_a_factor_is_recognized_in_linear_values():
    adata, _ = measure_batches(simulate_fork("mixed"), "scaled")
    factors = estimate_batch_correction(
        [CellMeasurements(adata.X)], Measurement(), make_design(adata)
    ).factors
    column = adata.var_names.get_loc("mk")
    assert factors[1, column] / factors[0, column] == pytest.approx(FACTORS["mk"], rel=0.03)


def test_size_factors_that_differ_between_batches_are_no_offset():
    adata = simulate_fork("mostly_late")
    sizes = np.where(adata.obs["batch"] == "b", 3.0, 0.5)
    cells = CellMeasurements(np.random.default_rng(0).poisson(adata.X * sizes[:, None]), size_factors=sizes)
    factors = estimate_batch_correction([cells], MEASUREMENTS["counts"], make_design(adata)).factors
    np.testing.assert_allclose(factors, 1, atol=0.04)


def test_non_detects_and_failed_values_do_not_bias_a_shift():
    adata, _ = measure_batches(simulate_fork("mixed"), "log2")
    undetected = np.broadcast_to((adata.obs["true_time"] < 0.7).to_numpy()[:, None], adata.shape)
    usable = np.random.default_rng(0).random(adata.shape) > 0.2
    cells = CellMeasurements(np.where(usable, np.where(undetected, 0, adata.X), 99), usable, undetected)
    shifts = estimate_batch_correction([cells], Measurement("log2", "censored"), make_design(adata)).shifts
    np.testing.assert_allclose(shifts[1, :4] - shifts[0, :4], np.log2([2, 3, 0.5, 1]), atol=0.12)


def test_correction_keeps_zeros_constants_and_sparse_storage():
    adata, _ = measure_batches(simulate_fork("mixed"), "counts")
    is_second_batch = (adata.obs["batch"] == "b").to_numpy()
    low_counts = np.random.default_rng(0).poisson(np.where(is_second_batch, 1.5, 0.5))
    values = np.c_[low_counts, np.zeros(600), np.full(600, 0.1), low_counts * is_second_batch]
    corrected = remove_batch_offsets(sparse.csc_array(values), make_design(adata)).toarray()
    np.testing.assert_array_equal(corrected, remove_batch_offsets(values, make_design(adata)))
    np.testing.assert_array_equal(corrected[:, 0] == 0, low_counts == 0)
    np.testing.assert_array_equal(corrected[:, 1:3], values[:, 1:3])
    assert np.isfinite(corrected).all()
    assert corrected[is_second_batch, 0].mean() == pytest.approx(
        corrected[~is_second_batch, 0].mean(), rel=0.02
    )


def test_the_error_names_the_batch_that_shares_no_stage():
    adata = simulate_fork("mixed")
    adata.obs["batch"] = adata.obs["batch"].mask(adata.obs["lineage"] == "Mk", "c")
    with pytest.raises(ValueError, match="'a', 'b' and 'c' have too few cells at the same stage"):
        make_design(adata).require_overlap()


def simulate_features(composition):
    adata = simulate_fork(composition)
    return adata, adata.X + np.random.default_rng(1).normal(0, 4, adata.shape)


@pytest.mark.parametrize("composition", COMPOSITIONS)
def test_alignment_removes_the_offset_and_not_the_composition(composition):
    adata, points = simulate_features(composition)
    batches, offset = Batches.from_labels(adata.obs["batch"]), np.array([40, -30, 20, 0, 0, 15, -10])
    errors = align_batches(points + np.outer(batches.codes, offset), batches) - points
    assert np.linalg.norm(np.ptp(errors, axis=0)) < 0.1 * np.linalg.norm(offset)


def test_alignment_chains_batches_and_ignores_the_order_of_cells():
    adata, points = simulate_features("mixed")
    rng = np.random.default_rng(2)
    labels = np.digitize(adata.obs["true_time"] + rng.uniform(-0.17, 0.17, 600), [0.4, 0.75])
    shifted = points + np.array([[0] * 7, [30, 0, 0, 9, 0, 0, 0], [0, -40, 20, 0, 0, 0, 0]])[labels]
    aligned, order = align_batches(shifted, Batches.from_labels(labels)), rng.permutation(600)
    assert np.ptp(aligned - points, axis=0).max() < 8
    np.testing.assert_allclose(
        align_batches(shifted[order], Batches.from_labels(labels[order])), aligned[order]
    )


def test_alignment_does_not_merge_distinct_cell_types():
    labels = np.arange(600) % 3
    points = np.random.default_rng(0).normal(size=(600, 5)) + 20 * np.eye(5)[labels] * [1, 1, 1, 0, 0]
    points[labels == 1, 3] += np.linspace(0, 10, 200)
    with pytest.raises(ValueError, match="confounded"):
        align_batches(points, Batches.from_labels(labels == 2))
