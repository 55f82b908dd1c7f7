"""`unspliced_layer`, on counts from an independent simulator."""

import numpy as np
import pytest

import scgrn
from tests.helpers.small_fits import get_best_models, get_estimate
from tests.helpers.splicing import TARGET_KINETICS, fit_counts, get_edge_table, simulate_counts

# Both genes stay high after a pulse of their activator: one activates itself, and the other decays slowly.
PERSISTENT_GENES = ["bistable", "long_lived"]


def fit_persistent_genes(**options):
    adata = simulate_counts(["pulse", *PERSISTENT_GENES])
    return fit_counts(adata, regulators={gene: ["pulse", gene] for gene in PERSISTENT_GENES}, **options)


@pytest.fixture(scope="module")
def fitted():
    return fit_persistent_genes(unspliced_layer="unspliced")


def test_regulator_that_spliced_trends_leave_open_is_identified(fitted):
    spliced_only = get_edge_table(fit_persistent_genes())
    assert spliced_only["score"].max() < 0.5
    assert set(spliced_only.index) == {("pulse", gene) for gene in PERSISTENT_GENES}
    edges = get_edge_table(fitted).loc["pulse"]
    assert (edges["score"] > 0.95).all()
    assert (edges["sign"] == 1).all()


def test_self_activation_is_found_only_where_it_is_real(fitted):
    expected = {"bistable": "or(bistable+,pulse+)", "long_lived": "pulse+"}
    assert get_best_models(fitted, expected) == expected
    scores = get_edge_table(fitted)["score"]
    assert scores["bistable", "bistable"] > 0.95
    assert scores["long_lived", "long_lived"] < 0.1
    assert fitted[:, ["bistable"]].varp["logic_models"][0, 0] == scores["bistable", "bistable"]


@pytest.mark.parametrize(("gene", "alpha"), [("bistable", 50), ("long_lived", 30)])
def test_rates_are_recovered(fitted, gene, alpha):
    assert get_estimate(fitted, gene, "alpha") == pytest.approx(alpha, rel=0.3)
    assert get_estimate(fitted, gene, "decay") == pytest.approx(TARGET_KINETICS[gene][1], rel=0.4)


def test_fast_and_slow_targets_get_their_own_regulators_and_decay_rates():
    expected = {"slow_target": "early+", "fast_target": "late+"}
    adata = simulate_counts(["early", "late", *expected])
    regulators = {gene: ["early", "late", gene] for gene in expected}
    fit_counts(adata, regulators=regulators, unspliced_layer="unspliced")
    assert get_best_models(adata, expected) == expected
    for gene in expected:
        assert get_estimate(adata, gene, "decay") == pytest.approx(TARGET_KINETICS[gene][1], rel=0.35)
        assert get_edge_table(adata)["score"][gene, gene] < 0.5


def test_named_self_activation_needs_the_layer():
    models = {"bistable": ["or(bistable+,pulse+)", "pulse+"]}
    adata = fit_counts(simulate_counts(["pulse", "bistable"]), models=models, unspliced_layer="unspliced")
    assert get_best_models(adata, models) == {"bistable": models["bistable"][0]}
    with pytest.raises(ValueError, match="Self-activation needs `unspliced_layer`"):
        fit_counts(adata, models=models)
    with pytest.raises(ValueError, match="regulate itself"):
        fit_counts(adata, models={"bistable": "bistable-"}, unspliced_layer="unspliced")


def test_target_without_unspliced_counts_is_fitted_from_its_spliced_trend():
    adata = simulate_counts(["pulse", "early", "activated"])
    adata.layers["unspliced"][:, 2] = 0
    options = {"targets": "activated", "regulators": ["pulse", "early"]}
    expected = scgrn.get.models(fit_counts(adata.copy(), **options))
    actual = scgrn.get.models(fit_counts(adata, unspliced_layer="unspliced", **options))
    assert actual["model"][0] == expected["model"][0] == "early+"
    np.testing.assert_allclose(actual["weight"][0], expected["weight"][0], atol=0.02)
    assert not scgrn.get.edges(adata)["log_odds_unspliced"].any()
