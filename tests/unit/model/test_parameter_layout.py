"""Indices derived from declared parameters."""

import pytest

from scgrn._model.parameter_layout import KINETIC_LAYOUT, ParameterDeclaration, ParameterLayout

LAYOUT = ParameterLayout([ParameterDeclaration("a"), ParameterDeclaration("b", 3), ParameterDeclaration("c")])


def test_indices_follow_the_order_of_declaration():
    assert LAYOUT.size == 5
    assert [LAYOUT.get_index("a"), LAYOUT.get_index("b", 2), LAYOUT.get_index("c")] == [0, 3, 4]
    assert LAYOUT.get_slice("b") == slice(1, 4)
    assert LAYOUT.get_indices("c", "b") == [4, 1, 2, 3]


def test_extension_preserves_existing_indices():
    extended = KINETIC_LAYOUT.extend([ParameterDeclaration("splicing_rate")])
    assert extended.get_indices(*KINETIC_LAYOUT.names) == list(range(KINETIC_LAYOUT.size))
    assert extended.get_index("splicing_rate") == KINETIC_LAYOUT.size == extended.size - 1


def test_position_past_the_declared_size_raises():
    with pytest.raises(IndexError):
        LAYOUT.get_index("b", 3)


def test_duplicate_declaration_raises():
    with pytest.raises(ValueError, match="'b' is declared twice"):
        LAYOUT.extend([ParameterDeclaration("b")])
