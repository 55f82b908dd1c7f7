"""`tl.model_evidence` and Bayes factors."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import qmc, truncnorm

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._model.gates import NONE_GATE
from scgrn._model.priors import LOWER, MEAN, SD, UPPER

MODELS = ["gX+", "none", "external"]


def fit_single_input_models(adata, **options):
    scgrn.tl.fit_logic_models(
        adata, "gY", pseudotime="true_time", max_inputs=1, delay=False, basal=False, **options
    )
    return adata


@pytest.fixture(scope="module")
def fitted_adata():
    return fit_single_input_models(scgrn.datasets.ffl(noise=20))


@pytest.fixture(scope="module")
def evidence_adata(fitted_adata):
    return scgrn.tl.model_evidence(fitted_adata, models=MODELS, copy=True)


@pytest.mark.parametrize("start", ["reference", "prior"])
def test_evidence_equals_mean_likelihood_under_prior(start):
    adata = fit_single_input_models(scgrn.datasets.ffl(40, noise=100))
    scgrn.tl.model_evidence(adata, models="none", start=start)
    problem = read_network_fit(adata, current=True).make_problem("gY", [NONE_GATE])
    prior = problem.make_priors([NONE_GATE])[0]
    is_free = prior[SD] > 0
    mean, sd, lower, upper = prior[[MEAN, SD, LOWER, UPPER]][:, is_free]
    thetas = np.tile(prior[MEAN], (2**16, 1))
    quantiles = qmc.Sobol(is_free.sum(), rng=0).random(len(thetas))
    thetas[:, is_free] = truncnorm.ppf(quantiles, (lower - mean) / sd, (upper - mean) / sd, mean, sd)
    expected = logsumexp(problem.compute_log_likelihood(NONE_GATE, thetas)) - np.log(len(thetas))
    assert scgrn.get.models(adata)["log_evidence"].dropna().item() == pytest.approx(expected, abs=0.1)


def test_model_table_gains_evidence_columns_in_same_order(fitted_adata, evidence_adata):
    before, table = scgrn.get.models(fitted_adata), scgrn.get.models(evidence_adata)
    pd.testing.assert_frame_equal(table.drop(columns=["log_evidence", "log_evidence_se"]), before)
    table = table.set_index("model")
    assert set(table.index[table["log_evidence"].notna()]) == set(MODELS)
    assert table.loc[["gX+", "none"], "log_evidence_se"].between(1e-4, 0.15).all()
    external = read_network_fit(fitted_adata, current=True).get_model("gY", "external")
    assert table.loc["external", "log_evidence"] == external.log_laplace
    assert np.isnan(table.loc["external", "log_evidence_se"])


def test_bayes_factor_is_difference_of_log_evidences(evidence_adata):
    factors = scgrn.get.bayes_factors(evidence_adata, "gY").set_index("rival")
    evidence = scgrn.get.models(evidence_adata).set_index("model")["log_evidence"]
    assert set(factors["model"]) == {"gX+"}
    assert factors.loc["none", "log_bayes_factor"] == evidence["gX+"] - evidence["none"]
    assert factors.loc["none", "verdict"] == "decisive"
    assert factors["method"].to_dict() == {"external": "laplace", "none": "thermodynamic"}


def test_collinear_regulators_are_selected_and_indistinguishable():
    adata = scgrn.datasets.ffl(noise=20)
    adata.X[:, 2] = 3 * adata.X[:, 0]
    scgrn.tl.model_evidence(fit_single_input_models(adata))
    closest = scgrn.get.bayes_factors(adata).iloc[0]
    assert {closest["model"], closest["rival"]} == {"gX+", "gZ+"}
    assert closest["verdict"] == "cannot be told apart"
    assert closest["log_bayes_factor"] < 4 * closest["log_bayes_factor_se"]


def test_cluster_evidence_equals_local_evidence(fitted_adata, evidence_adata, cluster):
    adata = scgrn.tl.model_evidence(fitted_adata, models=MODELS, client=cluster, copy=True)
    pd.testing.assert_frame_equal(scgrn.get.models(adata), scgrn.get.models(evidence_adata), check_exact=True)


def test_evidence_under_different_priors_is_not_merged(evidence_adata):
    adata = scgrn.tl.model_evidence(evidence_adata, models="none", priors="flat", copy=True)
    assert scgrn.get.models(adata).dropna()["model"].tolist() == ["none"]
    assert scgrn.get.bayes_factors(adata).empty


def test_evidence_of_outdated_fit_is_excluded(evidence_adata):
    adata = fit_single_input_models(evidence_adata.copy(), decay_prior=(0.25, 0.01))
    assert "log_evidence" not in scgrn.get.models(adata)
    with pytest.warns(UserWarning, match="earlier fit"):
        scgrn.get.bayes_factors(adata)


def test_standard_error_above_max_error_warns(fitted_adata):
    with pytest.warns(UserWarning, match="stayed above"):
        scgrn.tl.model_evidence(fitted_adata, models="none", max_error=1e-6, copy=True)


@pytest.mark.parametrize(
    "options", [{"max_error": 0}, {"start": "posterior"}, {"targets": []}, {"models": []}]
)
def test_invalid_arguments_raise(fitted_adata, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        scgrn.tl.model_evidence(fitted_adata, **options)
    assert "logic_models_evidence" not in fitted_adata.uns
