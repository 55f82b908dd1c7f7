"""The size of forests."""

import pytest

from scgrn._genie3.forest import resolve_forest

DEFAULTS = {"method": "extra_trees", "max_samples": "auto", "min_samples_split": "auto", "quick": False}


def estimate_seconds(shape, **options):
    forest = resolve_forest(shape, **DEFAULTS | options)
    return forest.estimate_tree_seconds(*shape[:2]) * forest.n_trees * shape[2]


@pytest.mark.parametrize(("shape", "quick"), [((400, 6, 6), False), ((3000, 100, 2000), True)])
def test_auto_leaves_a_small_job_and_the_quick_setting_unchanged(shape, quick):
    options = DEFAULTS | {"quick": quick}
    assert resolve_forest(shape, n_trees="auto", **options) == resolve_forest(shape, n_trees=1000, **options)


@pytest.mark.parametrize("shape", [(2000, 19, 19), (3696, 122, 500), (10**6, 30, 30)])
def test_auto_stays_within_three_seconds(shape):
    assert estimate_seconds(shape, n_trees="auto") <= 3 < estimate_seconds(shape, n_trees=1000)


def test_auto_has_a_minimum_size_and_keeps_explicit_arguments():
    shape = (50_000, 2000, 20_000)
    forest = resolve_forest(shape, n_trees="auto", **DEFAULTS)
    assert (forest.n_trees, forest.max_samples, forest.pool_size) == (100, 1000, 5000)
    assert resolve_forest((50_000, 100, 20_000), n_trees="auto", **DEFAULTS).max_samples == 250
    forest = resolve_forest(shape, n_trees="auto", **DEFAULTS | {"max_samples": None, "min_samples_split": 7})
    assert (forest.n_trees, forest.max_samples, forest.min_split, forest.pool_size) == (100, None, 7, None)
