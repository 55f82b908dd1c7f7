"""The enumeration, simplification and identity of gates."""

import copy
import pickle

import numpy as np

from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import NONE_GATE, GateInput, enumerate_gates


def test_three_regulators_of_either_sign_give_the_94_models_of_the_paper():
    gates = list(enumerate_gates([GateInput(name, sign) for name in "abc" for sign in (1, -1)], 3))
    assert len(set(gates)) == len(gates)
    assert np.bincount([len(gate.inputs) for gate in gates]).tolist() == [0, 6, 24, 64]
    assert all(parse_gate(str(gate)).terms == gate.terms for gate in gates)


def test_dropping_a_regulator_simplifies_the_gate():
    gate = parse_gate("or(and(a+,b-),c+)")
    assert [str(gate.drop_regulator(name)) for name in "abc"] == ["or(b-,c+)", "or(a+,c+)", "and(a+,b-)"]
    assert parse_gate("a+").drop_regulator("a") == NONE_GATE


def test_equal_gates_are_interned_across_pickling():
    gate = parse_gate("or(and(a+,b-),c+)")
    assert gate is parse_gate("or(c+,and(b-,a+))") is pickle.loads(pickle.dumps(gate)) is copy.deepcopy(gate)
    assert gate != parse_gate("or(and(a+,b+),c+)")
