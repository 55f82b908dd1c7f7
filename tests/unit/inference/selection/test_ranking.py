"""Rankings, effective gates and averaged edges, on data from a known gate."""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.selection.averaging import average_edges
from scgrn._inference.selection.budget import FULL_BUDGET
from scgrn._inference.selection.external import LATENT_GATES
from scgrn._inference.selection.ranking import ModelFit
from scgrn._inference.selection.search import GateSearch
from scgrn._inference.target_fit import TargetSpec, fit_target, make_regulator_table
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE, GateInput
from tests.helpers.binned_data import OSCILLATIONS, TRUE_GATE, make_oscillator_dataset

GATE = parse_gate(TRUE_GATE)


def rank_target(target, regulators, max_inputs=2, gates=(), **hyperparameters):
    dataset = make_oscillator_dataset().replace_hyperparameters(**hyperparameters)
    inputs = [GateInput(name, sign) for name in regulators for sign in (1, -1)]
    spec = TargetSpec(target, inputs, max_inputs, gates)
    return fit_target(make_regulator_table(dataset, [spec]), spec)


def test_ranking_is_a_sorted_distribution_led_by_the_true_gate():
    ranking = rank_target("y", OSCILLATIONS)
    gates, weights = [model.gate for model in ranking], [model.weight for model in ranking]
    assert gates[0] == ranking[0].effective_gate == GATE
    assert sum(weights) == pytest.approx(1)
    assert weights == sorted(weights, reverse=True)
    assert len(set(gates)) == len(gates)
    assert {NONE_GATE, EXTERNAL_GATE} <= set(gates)
    assert set(LATENT_GATES).isdisjoint(gates)


def test_weights_of_all_models_follow_bayes_rule():
    ranking = rank_target("y", "abc", 3)
    expected = softmax([model.log_laplace + model.log_prior for model in ranking])
    np.testing.assert_allclose([model.weight for model in ranking], expected, rtol=1e-9)


def test_superfluous_input_is_dropped_from_the_effective_gate():
    gate = parse_gate("and(a+,b-,c+)")
    (model,) = [model for model in rank_target("y", "", gates=[gate]) if model.gate == gate]
    assert model.effective_gate == GATE


@pytest.mark.parametrize("candidates", ["", "c", "d"])
def test_external_outranks_none_and_a_single_unrelated_regulator(candidates):
    assert rank_target("y", candidates)[0].gate == EXTERNAL_GATE


def test_external_ranks_first_for_a_gene_that_only_relaxes():
    best = rank_target("relaxing", OSCILLATIONS)[0]
    assert best.gate == EXTERNAL_GATE
    assert best.weight > 0.5


@pytest.mark.parametrize("target", ["y", "relaxing"])
def test_none_is_flat_and_excluded_for_a_gene_with_a_trend(target):
    dataset, ranking = make_oscillator_dataset(), rank_target(target, "")
    (model,) = [model for model in ranking if model.gate == NONE_GATE]
    curve = NetworkFit(dataset, {target: ranking}, ["branch"], "branch length").solve_curve(target, model)
    assert np.ptp(curve) < 0.1 * np.ptp(dataset.genes[target].mean)
    assert model.weight < 1e-6


def test_none_ranks_first_for_pure_noise():
    assert rank_target("noise", "abc")[0].gate == NONE_GATE


def test_constant_gene_has_only_none_at_its_level():
    (model,) = rank_target("constant", "abc")
    assert (model.gate, model.weight) == (NONE_GATE, 1)
    fit = NetworkFit(make_oscillator_dataset(), {"constant": [model]}, ["branch"], "branch length")
    np.testing.assert_allclose(fit.solve_curve("constant", model), 7, rtol=1e-5)


def test_truncated_ranking_retains_required_gates_and_every_regulator(monkeypatch):
    budget = FULL_BUDGET._replace(retained_count=1)
    monkeypatch.setattr("scgrn._inference.target_fit.GateSearch", partial(GateSearch, budget=budget))
    required_gate = parse_gate("or(c-,d-)")
    gates = [model.gate for model in rank_target("y", OSCILLATIONS, gates=[required_gate])]
    assert required_gate in gates
    assert {name for gate in gates for name in gate.regulators} == set(OSCILLATIONS)
    assert len(gates) <= len(OSCILLATIONS) + 3


def test_edge_score_is_the_weight_of_the_gates_that_contain_it_unless_the_regulator_is_flat():
    rows = [("and(a+,b-)", "and(a+,b-)", 0.6), ("and(a+,c+)", "a+", 0.3), ("and(b+,noise+)", "b+", 0.1)]
    models = [
        ModelFit(parse_gate(gate), parse_gate(effective_gate), np.empty(0), 0, 0, 0, 0, weight)
        for gate, effective_gate, weight in rows
    ]
    edges = average_edges(NetworkFit(make_oscillator_dataset(), {"y": models}, ["branch"], "branch length"))
    assert edges[["regulator", "sign"]][:2].to_numpy().tolist() == [["a", 1], ["b", -1]]
    assert edges["score"].tolist() == pytest.approx([0.9, 0.7, 0.3, 0], abs=1e-6)
    assert edges["sign_probability"][1] == pytest.approx(6 / 7, abs=0.03)
