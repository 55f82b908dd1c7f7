"""Priors pooled across genes, against refitting and simulated parameters."""

import numpy as np
import pytest

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._inference.hyperparameters.pooling import _compute_log_evidence_change, _pool_parameter
from scgrn._inference.linearization import LinearizedFit
from scgrn._inference.problem import PARAMETER_LAYOUT, make_problem_for_gates
from scgrn._inference.selection.gate_fits import THOROUGH_OPTIONS, fit_gates
from scgrn._model.gate_parser import parse_gate
from scgrn._model.priors import DECAY_PRIOR, HILL_PRIOR
from tests.helpers.binned_data import TRUE_GATE, make_oscillator_dataset
from tests.helpers.small_fits import fit_models


@pytest.mark.parametrize("decay", [0.1, 0.4])
def test_pooled_prior_recovers_a_common_decay_rate(decay):
    targets = {f"g{index}": "gX+" for index in range(6)}
    adata = scgrn.datasets.simulate(
        {"gX": "external"} | targets,
        logistic={"gX": (1 / 7, 1000)},
        start={"gX": 100},
        alpha=1000 * decay,
        decay=decay,
        kappa={("gX", gene): 200 + 70 * index for index, gene in enumerate(targets)},
        hill=10,
        duration=40,
        system_noise=1,
        noise=10,
    )
    fit_models(adata, models=targets, collection_time="true_time")
    dataset = read_network_fit(adata, current=True).dataset
    assert np.exp(dataset.hyperparameters.decay.mean) / dataset.time_scale == pytest.approx(decay, rel=0.4)
    assert dataset.hyperparameters.decay.sd < DECAY_PRIOR.sd


def fit_true_gate(**priors):
    gate = parse_gate(TRUE_GATE)
    problem = make_problem_for_gates(make_oscillator_dataset().replace_hyperparameters(**priors), "y", [gate])
    (fit,) = fit_gates(problem, [gate], THOROUGH_OPTIONS)
    return fit.log_evidence, LinearizedFit(problem, gate, fit.theta)


@pytest.mark.parametrize(("name", "prior"), [("decay", DECAY_PRIOR), ("hill", HILL_PRIOR)])
@pytest.mark.parametrize(("shift", "sd"), [(0, 0.4), (-1, 0.6), (0.5, 0.6)])
def test_predicted_change_of_evidence_matches_a_refit_under_the_other_prior(name, prior, shift, sd):
    log_evidence, fit = fit_true_gate()
    other_prior = prior._replace(mean=prior.mean + shift, sd=sd)
    (change,) = _compute_log_evidence_change(fit, name, np.array([other_prior.mean]), np.array([sd]))
    assert change == pytest.approx(fit_true_gate(**{name: other_prior})[0] - log_evidence, abs=0.25)


def test_genes_are_pooled_by_their_weights():
    """Without information the predictive distribution is centered on the hyperprior, and wider."""
    _, fit = fit_true_gate()
    ignored, once, many = (_pool_parameter([(weight, [(0.0, fit)])], "decay") for weight in (0, 1, 50))
    assert ignored.mean == pytest.approx(DECAY_PRIOR.mean, abs=0.05)
    assert ignored.sd > DECAY_PRIOR.sd > once.sd > many.sd
    assert many.mean == pytest.approx(fit.theta[PARAMETER_LAYOUT.get_index("decay")], abs=0.05)
