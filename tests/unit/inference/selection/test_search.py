"""The gate search, its prior and its neighborhoods, against enumeration and a known gate."""

import numpy as np
import pytest

from scgrn._inference.parameter_transforms import make_kinetics, to_natural_units
from scgrn._inference.problem import TargetProblem
from scgrn._inference.regulators import RegulatorTable
from scgrn._inference.selection.gate_fits import QUICK_OPTIONS
from scgrn._inference.selection.gate_neighbors import enumerate_neighbors, list_extensions
from scgrn._inference.selection.gate_prior import (
    EXTERNAL_PRIOR,
    MEASURED_PRIOR,
    SIZE_PRIOR,
    compute_gate_log_prior,
)
from scgrn._inference.selection.search import GateSearch
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import NONE_GATE, GateInput, enumerate_gates
from tests.helpers.binned_data import OSCILLATIONS, TRUE_GATE, TRUE_PARAMETERS, make_oscillator_dataset

GATE = parse_gate(TRUE_GATE)


def make_signed_inputs(regulators):
    return [GateInput(name, sign) for name in regulators for sign in (1, -1)]


def make_search(regulators, **hyperparameters):
    dataset = make_oscillator_dataset().replace_hyperparameters(**hyperparameters)
    return GateSearch(TargetProblem(RegulatorTable(dataset, regulators), "y"), len(regulators))


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_gate_priors_of_one_size_sum_to_the_size_prior(size):
    gates = [gate for gate in enumerate_gates(make_signed_inputs("abcde"), size) if len(gate.inputs) == size]
    assert sum(np.exp(compute_gate_log_prior(gate, 5)) for gate in gates) == pytest.approx(
        MEASURED_PRIOR * SIZE_PRIOR[size - 1]
    )


def test_prior_over_all_models_sums_to_one():
    gates = [NONE_GATE, *enumerate_gates(make_signed_inputs("abcd"), 4)]
    assert sum(np.exp(compute_gate_log_prior(gate, 4)) for gate in gates) + EXTERNAL_PRIOR == pytest.approx(1)


def test_extensions_are_all_gates_that_reduce_to_the_gate():
    inputs = [GateInput(name, sign) for name, sign in zip("abcd", (1, -1, -1, 1), strict=True)]
    all_gates = list(enumerate_gates(inputs, 4))
    for gate in enumerate_gates(inputs, 3):
        for new_input in inputs:
            expected = [
                other
                for other in all_gates
                if new_input in other.inputs and other.drop_regulator(new_input.regulator) == gate
            ]
            assert list(list_extensions(gate, new_input)) == expected


def test_neighbors_at_max_inputs_change_the_topology_or_one_input():
    gate = parse_gate("and(a+,b-,c+)")
    neighbors = set(enumerate_neighbors(gate, make_signed_inputs("abcd"), 3))
    assert {
        parse_gate("or(and(a+,b-),c+)"),
        parse_gate("and(a+,b-,d-)"),
        parse_gate("and(a+,b+,c+)"),
    } < neighbors
    assert all(
        len(other.inputs) == 3 and len(set(other.inputs) - set(gate.inputs)) <= 1 for other in neighbors
    )


def test_three_regulators_are_searched_exhaustively():
    search = make_search("abc")
    search.explore_gates(make_signed_inputs("abc"), 3)
    assert len(search.fits) == 94
    assert search.rank_gates()[0] == GATE


def test_local_search_finds_the_optimum_of_exhaustive_search():
    inputs = make_signed_inputs(OSCILLATIONS)
    local, exhaustive = make_search(OSCILLATIONS), make_search(OSCILLATIONS)
    local.explore_gates(inputs, 3)
    exhaustive.fit_gates(enumerate_gates(inputs, 3))
    assert len(local.fits) < len(exhaustive.fits) / 2
    assert local.rank_gates()[0] == exhaustive.rank_gates()[0] == GATE
    assert local.log_joints[GATE] == pytest.approx(exhaustive.log_joints[GATE], abs=0.2)


def test_fit_recovers_the_simulated_parameters():
    search = make_search("ab")
    search.fit_gates([GATE])
    kinetics = make_kinetics(
        GATE, to_natural_units(search.problem.dataset, "y", GATE, search.fits[GATE].theta)
    )
    for name, expected in TRUE_PARAMETERS.items():
        np.testing.assert_allclose(getattr(kinetics, name), expected, rtol=0.2, err_msg=name)


@pytest.mark.parametrize("max_inputs", [1, 2])
def test_search_respects_max_inputs_and_allowed_signs(max_inputs):
    search = make_search(OSCILLATIONS)
    search.explore_gates([GateInput(name, 1) for name in OSCILLATIONS], max_inputs)
    assert max(len(gate.inputs) for gate in search.fits) == max_inputs
    assert {sign for gate in search.fits for sign in gate.signs} == {1}


def test_pool_contains_the_preferred_regulators():
    for preferred in "cde":
        search = make_search(OSCILLATIONS)
        # The best single inputs are otherwise paired with every regulator.
        search.budget = search.budget._replace(pool_size=2, anchor_count=0)
        search.input_log_weights = {GateInput(preferred, 1): 0.1}
        search.explore_gates(make_signed_inputs(OSCILLATIONS), 2)
        pool = {name for gate in search.fits if len(gate.inputs) == 2 for name in gate.regulators}
        assert len(pool) == 2
        assert preferred in pool


def test_gate_is_refitted_only_with_costlier_options():
    search = make_search("ab")
    search.fit_gates([GATE], QUICK_OPTIONS)
    screened = search.fits[GATE]
    search.fit_gates([GATE])
    thorough = search.fits[GATE]
    assert thorough is not screened
    assert thorough.cost <= screened.cost + 1e-3
    search.fit_gates([GATE], QUICK_OPTIONS)
    assert search.fits[GATE] is thorough
