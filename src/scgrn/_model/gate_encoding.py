"""The encoding of a gate as an integer array, for compiled kernels."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from scgrn._model.gates import MAX_INPUTS, Gate, GateTerm
from scgrn._utils.types import IntArray

# Rows of an encoded gate, each padded with -1 to `MAX_INPUTS` columns.
# The first two have a column for each input, the last two for each of `Gate.terms`.
REGULATOR_ROW, SIGN_ROW, TERM_FACTORS_ROW, TERM_RATE_ROW = range(4)


@cache
def _encode_structure(signs: tuple[int, ...], terms: tuple[GateTerm, ...]) -> IntArray:
    rows: tuple[list[int], ...] = (
        [],
        list(signs),
        [sum(1 << factor for factor in term.factors) for term in terms],
        [term.rate_index for term in terms],
    )
    return np.array([row + [-1] * (MAX_INPUTS - len(row)) for row in rows])


def encode_gate(gate: Gate, regulator_indices: Mapping[str, int]) -> IntArray:
    """Encode `gate` as 4 x `MAX_INPUTS` integers. A term's factors are a bit mask over the inputs."""
    encoded_gate = _encode_structure(gate.signs, gate.terms).copy()
    for position, regulator in enumerate(gate.regulators):
        encoded_gate[REGULATOR_ROW, position] = regulator_indices[regulator]
    return encoded_gate
