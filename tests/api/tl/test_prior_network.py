"""`prior_network` as a prior. `early` and `falling` explain `derepressed` about equally well, and `pulse` does not."""

import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn._anndata.inputs.prior_network import read_prior_edges
from scgrn._anndata.results.logic_models import read_network_fit
from tests.helpers.small_fits import assert_same_fit, get_best_models
from tests.helpers.splicing import fit_counts, get_edge_table, simulate_counts

REGULATORS, TARGET = ["early", "falling", "pulse"], "derepressed"


def fit_with_prior(network):
    adata = simulate_counts([*REGULATORS, TARGET])
    return fit_counts(adata, TARGET, regulators=REGULATORS, prior_network=network)


def get_scores(adata):
    return scgrn.get.edges(adata).set_index("regulator")["score"]


def make_prior_table(regulators, **columns):
    return pd.DataFrame({"source": regulators, "target": TARGET, **columns})


@pytest.fixture(scope="module")
def scores_without_prior():
    return get_scores(fit_with_prior(None))


@pytest.mark.parametrize(("listed", "other"), [("falling", "early"), ("early", "falling")])
def test_listed_edge_is_raised_and_its_rival_is_lowered(scores_without_prior, listed, other):
    adata = fit_with_prior({TARGET: listed})
    assert get_scores(adata)[listed] > max(scores_without_prior[listed] + 0.05, 0.75)
    assert 0 < get_scores(adata)[other] < scores_without_prior[other]
    contributions = get_edge_table(adata)["log_odds_prior_network"]
    assert contributions[listed, TARGET] > 1
    assert contributions[other, TARGET] == 0


def test_data_overrule_a_false_edge():
    adata = fit_with_prior(make_prior_table(["pulse"], weight=1))
    assert get_best_models(adata, [TARGET])[TARGET] in ("early+", "falling-")
    assert get_scores(adata).idxmin() == "pulse"
    assert get_scores(adata)["pulse"] < 0.5


def test_signs_decide_between_two_listed_edges():
    """Only an activation by `early` and an inhibition by `falling` fit the trend."""
    for sign, expected in ((1, "early+"), (-1, "falling-")):
        adata = fit_with_prior(make_prior_table(["early", "falling"], mor=sign))
        assert get_best_models(adata, [TARGET]) == {TARGET: expected}


def test_data_overrule_a_false_sign():
    edge = get_edge_table(fit_with_prior(make_prior_table(["early"], mor=-1))).loc["early", TARGET]
    assert edge["sign"] == 1
    assert edge["sign_probability"] > 0.9


def test_unsigned_table_equals_a_dict():
    assert_same_fit(
        fit_with_prior(make_prior_table(["FALLING", "Sox2"])), fit_with_prior({TARGET: "falling"})
    )


@pytest.mark.parametrize("source", ["source", "TF", "regulator"])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, [0, 0, 0]),
        ({"weight": [1, -1, 0]}, [1, -1, 0]),
        ({"weight": [0.9, 0.2, 3]}, [0, 0, 0]),
        ({"mor": [0.5, -2, np.nan]}, [1, -1, 0]),
        ({"sign": ["+", "Repression", "unknown"], "weight": 1}, [1, -1, 0]),
    ],
)
def test_signs_are_read_from_each_format(source, columns, expected):
    table = make_prior_table(REGULATORS, **columns).rename(columns={"source": source})
    edges = read_prior_edges(simulate_counts([*REGULATORS, TARGET]), table)
    assert edges == [(name, TARGET, sign) for name, sign in zip(REGULATORS, expected, strict=True)]


def test_pair_with_both_signs_has_an_unknown_one():
    table = make_prior_table(["early", "early", "early", "pulse", "pulse"], mor=[1, 1, -1, -1, -1])
    edges = read_prior_edges(simulate_counts([*REGULATORS, TARGET]), table)
    assert edges == [("early", TARGET, 0), ("pulse", TARGET, -1)]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_shuffled_prior_is_estimated_as_useless(is_shuffled):
    """Twelve replicates of a target of `early` or of `pulse`, whose trends leave no doubt."""
    genes = ["early", "pulse", *["activated", "transient"] * 6]
    adata = simulate_counts(genes, cell_count=200)
    regulators = ["early", "pulse"] * 3 + (["pulse", "early"] if is_shuffled else ["early", "pulse"]) * 3
    network = dict(zip(adata.var_names[2:], regulators, strict=True))
    fit_counts(adata, list(network), regulators=genes[:2], prior_network=network, max_inputs=1)
    enrichment = read_network_fit(adata, current=True).dataset.hyperparameters.prior_enrichment
    assert enrichment < 2 if is_shuffled else enrichment > 10
    assert list(get_best_models(adata, network).values()) == ["early+", "pulse+"] * 6
