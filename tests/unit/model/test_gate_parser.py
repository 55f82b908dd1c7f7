"""The parser of model notation."""

import numpy as np
import pytest

from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import GateInput, combine_gates


@pytest.mark.parametrize(
    ("notation", "canonical"),
    [
        (" AND( gD- , gA+ ) ", "and(gA+,gD-)"),
        ("or(gB+,and(gD-,gA+))", "or(and(gA+,gD-),gB+)"),
        ("and(a+,and(c-,b+))", "and(a+,b+,c-)"),
        ("or(a+)", "a+"),
        ("External", "external"),
        ("and(Tal1/Scl-,Nkx2-5-,PU.1+)", "and(Nkx2-5-,PU.1+,Tal1/Scl-)"),
        ('or("l(2)gl"+,"a,b"-)', 'or("a,b"-,"l(2)gl"+)'),
    ],
)
def test_notation_is_parsed_into_canonical_form(notation, canonical):
    assert str(parse_gate(notation)) == canonical


def test_arbitrary_names_round_trip():
    rng, tokens = np.random.default_rng(0), [*'ab+-,()[]" /.é', "and", "or(", "none"]
    for _ in range(300):
        names = {"".join(rng.choice(tokens, rng.integers(1, 5))) for _ in range(3)}
        gate = combine_gates("or", [GateInput(name, int(rng.choice([1, -1]))) for name in sorted(names)])
        assert parse_gate(str(gate)).inputs == gate.inputs


@pytest.mark.parametrize("notation", ["", "gA", "and(a+,b-", "xor(a+,b+)", "and(a+,)", "a+,b+", "and(a+,a-)"])
def test_invalid_notation_raises(notation):
    with pytest.raises(ValueError, match=r"Cannot read|twice"):
        parse_gate(notation)
