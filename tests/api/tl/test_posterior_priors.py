"""The `priors` of `tl.sample_posterior` and `tl.model_evidence`."""

import numpy as np
import pytest
from scipy import stats

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._inference.mcmc.priors import ModelPrior, PriorSpec
from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._model.gate_parser import parse_gate
from tests.helpers.fitted_systems import FFL, fit_ffl_gates, get_noisy_ffl_fit

GZ_GATE = FFL["gZ"]
PRIOR_OVERRIDES = {
    ("alpha", ""): stats.lognorm(0.5, scale=80),
    ("decay", ""): stats.norm(0.1, 0.2),
    ("initial", ""): stats.expon(scale=30),
    ("kappa", "gX"): stats.uniform(100, 600),
}


@pytest.fixture(scope="module")
def fitted_adata():
    return get_noisy_ffl_fit()


def remove_likelihood(monkeypatch):
    monkeypatch.setattr(TargetProblem, "compute_log_likelihood", lambda _, __, thetas: np.zeros(len(thetas)))


def test_draws_follow_prior_overrides_under_constant_likelihood(fitted_adata, monkeypatch):
    """The Jacobians, also for a rate whose entry holds rate / decay and for a level whose entry holds a floor."""
    remove_likelihood(monkeypatch)
    priors = {
        name if regulator == "" else (name, regulator): prior
        for (name, regulator), prior in PRIOR_OVERRIDES.items()
    }
    adata = scgrn.tl.sample_posterior(
        fitted_adata, "gY", models="gX+", priors=priors, n_draws=10_000, copy=True
    )
    draws = scgrn.get.draws(adata, "gY")
    for (name, regulator), prior in PRIOR_OVERRIDES.items():
        quantiles = (
            prior.cdf(draws[f"{name}[{regulator}]" if regulator else name]) - prior.cdf(0)
        ) / prior.sf(0)
        assert stats.kstest(quantiles, "uniform").statistic < 0.025
    assert not scgrn.get.parameters(adata, "gY", "gX+")[["bounded_below", "bounded_above"]].any(axis=None)
    scgrn.tl.model_evidence(adata, "gY", models="gX+", priors=priors)
    assert scgrn.get.models(adata, "gY")["log_evidence"].dropna().item() == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("keeps_decay", [False, True])
def test_paper_priors_are_uniform(fitted_adata, keeps_decay):
    gate = parse_gate("gX+")
    problem = read_network_fit(fitted_adata, current=True).make_problem("gY", [gate])
    prior = ModelPrior(problem, gate, PriorSpec("paper", {}, keeps_decay))
    values = prior.to_natural_units(prior.draw_points(np.random.default_rng(0), 5000))
    for name, limit in {"alpha": 2000, "kappa": 2000, "hill": 30, "decay": 50}.items():
        is_uniform = (
            stats.kstest(values[:, PARAMETER_LAYOUT.get_index(name)] / limit, "uniform").statistic < 0.03
        )
        assert is_uniform != (keeps_decay and name == "decay")


def test_flat_priors_are_normalized_and_log_uniform(monkeypatch):
    adata = fit_ffl_gates(scgrn.datasets.ffl(60, noise=20))
    remove_likelihood(monkeypatch)
    scgrn.tl.sample_posterior(adata, "gY", models="gX+", priors="flat", n_draws=10_000)
    draws = scgrn.get.draws(adata, "gY")
    decay_per_branch = draws["decay"] * adata.uns["truth"]["duration"]
    assert stats.kstest(decay_per_branch, stats.loguniform(0.2, 200).cdf).statistic < 0.025
    assert stats.kstest(draws["hill[gX]"], stats.loguniform(0.3, 30).cdf).statistic < 0.025
    scgrn.tl.model_evidence(adata, "gY", models="gX+", priors="flat")
    assert scgrn.get.models(adata, "gY")["log_evidence"].dropna().item() == pytest.approx(0, abs=0.05)


def test_flat_priors_converge_on_curved_ridge_with_rates_unbounded_on_one_side():
    adata = scgrn.datasets.ffl(noise=20)  # without noise, the data bound the rates on both sides
    truth = adata.uns["truth"]
    scgrn.tl.infer_grn(adata, truth["root"], duration=truth["duration"], n_trees=1)
    scgrn.tl.sample_posterior(adata, "gZ", models=GZ_GATE, priors="flat", max_steps=10_000)
    rates = scgrn.get.parameters(adata, "gZ", GZ_GATE).set_index("parameter").loc[["alpha", "decay"]]
    assert rates["converged"].all()
    assert not rates["bounded_below"].any()
    assert (rates["lower"] < [50, 0.125]).all()
    assert (rates["upper"] > [200, 0.5]).all()
