"""The prior over a target's models."""

from functools import cache
from math import comb, log

from scgrn._model.gates import Gate, enumerate_topologies

# The prior masses of constant synthesis, of an unmeasured regulator, and of a gate over measured regulators.
NONE_PRIOR, EXTERNAL_PRIOR, MEASURED_PRIOR = 0.15, 0.25, 0.6
# Of the last, the fractions with 1, 2, 3 and 4 inputs.
SIZE_PRIOR = (0.375, 0.375, 0.1875, 0.0625)
# A silent gene more often lacks an activator than has a repressor.
ACTIVATION_PROBABILITY = 0.6


@cache
def _compute_signed_log_prior(signs: tuple[int, ...], candidate_count: int) -> float:
    """Divide the mass of a size equally among regulator sets and topologies."""
    size = len(signs)
    gate_count = max(comb(candidate_count, size), 1) * len(enumerate_topologies(size))
    log_sign_prior = sum(
        log(ACTIVATION_PROBABILITY if sign > 0 else 1 - ACTIVATION_PROBABILITY) for sign in signs
    )
    return log(MEASURED_PRIOR * SIZE_PRIOR[size - 1] / gate_count) + log_sign_prior


def compute_gate_log_prior(gate: Gate, candidate_count: int) -> float:
    """Return the log prior of `none` or a measured gate, for a target with `candidate_count` candidates."""
    return _compute_signed_log_prior(gate.signs, candidate_count) if gate.inputs else log(NONE_PRIOR)
