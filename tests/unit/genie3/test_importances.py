"""The tree kernels against scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from scgrn._genie3 import code_table
from scgrn._genie3.forest import METHODS, ForestConfig
from scgrn._genie3.importances import compute_importances

REFERENCE_ESTIMATORS = {"extra_trees": ExtraTreesRegressor, "random_forest": RandomForestRegressor}


def make_regression(kind, cell_count, regulator_count, seed=0):
    """Return columns of regulators, then a target that depends on the first three."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(cell_count, regulator_count))
    if kind == "counts":
        x = rng.poisson(np.exp(x - 1)).astype(float)
    elif kind == "dropout":
        x = np.where(rng.random(x.shape) < 0.8, 0, np.exp(x / 2))
    elif kind == "censored":
        x = np.minimum(x, -0.3)
    elif kind == "outliers":
        x[:3] *= 1000
    elif kind == "half constant":
        x[:, 3::2] = 7
    z = stats.zscore(stats.rankdata(x[:, :3], axis=0))
    y = z[:, 0] + 0.8 * z[:, 1] * z[:, 2] + 0.5 * rng.normal(size=cell_count)
    return np.column_stack([x, np.maximum(y, 0) if kind == "dropout" else y])


def compute_last_gene_importances(values, forest, seed=0):
    genes = [f"g{index}" for index in range(values.shape[1])]
    return compute_importances(values, genes, targets=genes[-1:], forest=forest, seed=seed)[:-1, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "cell_count", "regulator_count", "n_trees"),
    [
        ("normal", 12, 4, 400),
        ("normal", 200, 10, 300),
        ("normal", 150, 90, 300),
        ("counts", 300, 10, 300),
        ("dropout", 400, 17, 300),
        ("censored", 200, 5, 300),
        ("outliers", 200, 5, 300),
        ("half constant", 200, 17, 300),
        ("normal", 3000, 5, 40),
    ],
)
def test_importances_are_within_sampling_error_of_scikit_learn(
    method, kind, cell_count, regulator_count, n_trees
):
    values = make_regression(kind, cell_count, regulator_count)
    reference = REFERENCE_ESTIMATORS[method](n_trees, max_features="sqrt", random_state=0).fit(
        values[:, :-1], values[:, -1]
    )
    per_tree = np.array([tree.feature_importances_ for tree in reference.estimators_])
    standard_error = per_tree.std(axis=0) * np.sqrt(1.1 / n_trees)
    difference = (
        compute_last_gene_importances(values, ForestConfig(method, 10 * n_trees))
        - reference.feature_importances_
    )
    has_variance = standard_error > 0
    np.testing.assert_array_equal(difference[~has_variance], 0)
    assert (
        stats.chi2.sf(
            ((difference[has_variance] / standard_error[has_variance]) ** 2).sum(), has_variance.sum()
        )
        > 1e-4
    )


@pytest.mark.parametrize("method", METHODS)
def test_shallow_trees_match_scikit_learn(method):
    values = make_regression("normal", 200, 9)
    reference = REFERENCE_ESTIMATORS[method](400, max_features="sqrt", min_samples_split=50, random_state=0)
    expected = reference.fit(values[:, :-1], values[:, -1]).feature_importances_
    np.testing.assert_allclose(
        compute_last_gene_importances(values, ForestConfig(method, 4000, min_split=50)), expected, atol=0.03
    )


def test_balanced_design_gives_the_variance_fractions():
    design = np.array([[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)] * 5, dtype=float)
    values = np.column_stack([design, design @ [1, 2, 3]])
    np.testing.assert_allclose(
        compute_last_gene_importances(values, ForestConfig(n_trees=5)), np.array([1, 4, 9]) / 14, rtol=1e-6
    )


@pytest.mark.parametrize("method", METHODS)
def test_duplicate_regulators_get_equal_importances(method):
    values = make_regression("counts", 100, 3)[:, [0] * 20 + [-1]]
    np.testing.assert_allclose(
        compute_last_gene_importances(values, ForestConfig(method, 4000)), 1 / 20, atol=0.012
    )


@pytest.mark.parametrize("method", METHODS)
def test_subsampled_trees_draw_from_all_cells(method):
    """Each regulator determines the target in the even or odd rows of one half, so importances are equal."""
    x = np.random.default_rng(0).normal(size=(40_000, 4))
    rows = np.arange(len(x))
    y = x[rows, 2 * (rows >= 20_000) + rows % 2]
    weights = compute_last_gene_importances(
        np.column_stack([x, y]), ForestConfig(method, 1000, max_samples=500)
    )
    np.testing.assert_allclose(weights, 0.25, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_more_distinct_values_than_codes(method):
    values = make_regression("normal", 70_000, 3)
    values[:, -1] = values[:, 0] + 2 * values[:, 1]
    np.testing.assert_allclose(
        compute_last_gene_importances(values, ForestConfig(method, 4)), [0.2, 0.8, 0], atol=0.02
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_importances_are_invariant_to_scale_and_shift(method, scale, shift):
    values, forest = make_regression("normal", 150, 5), ForestConfig(method, 2000)
    np.testing.assert_allclose(
        compute_last_gene_importances(values * scale + shift, forest),
        compute_last_gene_importances(values, forest),
        atol=0.01,
    )


@pytest.mark.parametrize("method", METHODS)
def test_packed_and_dense_tables_give_identical_importances(method, monkeypatch):
    values = np.hstack(
        [make_regression(kind, 333, 5) for kind in ("dropout", "censored", "normal", "counts")]
    )
    forests = [ForestConfig(method, 20), ForestConfig(method, 20, max_samples=10)]
    expected = [compute_last_gene_importances(values, forest) for forest in forests]
    monkeypatch.setattr(code_table, "MAX_DENSE_VALUES", 0)
    monkeypatch.setattr(code_table, "_VALUES_PER_BLOCK", 2000)
    for forest, weights in zip(forests, expected, strict=True):
        np.testing.assert_array_equal(
            compute_last_gene_importances(sparse.csr_array(values), forest), weights
        )
        np.testing.assert_array_equal(compute_last_gene_importances(values, forest), weights)
