"""Effective models (supplement 2.3.3): gates without the inputs that do not affect the fitted curve."""

from collections.abc import Sequence

import numpy as np

from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._model.gate_encoding import REGULATOR_ROW
from scgrn._model.gates import Gate
from scgrn._utils.types import FloatArray

NEGLIGIBLE_EFFECT = 0.1  # at every node, relative to the target's dynamic range
_CLAMP_QUANTILES = (0, 0.25, 0.5, 0.75, 1)  # of the regulator's trajectory
_CLAMPED_HILL = 1e-4


def _clamp_inputs(
    problem: TargetProblem, gates: Sequence[Gate], thetas: FloatArray, input_count: int
) -> FloatArray:
    """Return copies of `thetas` (gates x inputs x quantiles x theta) in which one Hill term is constant.

    A tiny Hill coefficient makes the term constant, and an extreme kappa then sets its value.
    """
    rows, regulator_indices = np.unique(problem.encode_gates(gates)[:, REGULATOR_ROW], return_inverse=True)
    log_levels = np.quantile(problem.trajectories.log_inputs[rows, :, -1], _CLAMP_QUANTILES, axis=1).T
    # A dose is constant once it is given, so its effect is measured against its lowest level.
    is_stimulus = np.isin(
        rows, [problem.regulators.indices.get(name, -1) for name in problem.dataset.stimuli]
    )
    log_levels[is_stimulus] = log_levels[is_stimulus, :1]
    clamped = np.tile(thetas[:, None, None, :], (1, input_count, len(_CLAMP_QUANTILES), 1))
    for position in range(input_count):
        kappa_index, hill_index = (PARAMETER_LAYOUT.get_index(name, position) for name in ("kappa", "hill"))
        log_kappa, log_hill = thetas[:, [kappa_index]], thetas[:, [hill_index]]
        logits = np.exp(log_hill) * (log_levels[regulator_indices[:, position]] - log_kappa)
        clamped[:, position, :, kappa_index] = -logits / _CLAMPED_HILL
        clamped[:, position, :, hill_index] = np.log(_CLAMPED_HILL)
    return clamped


def _solve_detectable_curves(problem: TargetProblem, gates: Sequence[Gate], thetas: FloatArray) -> FloatArray:
    statistics = problem.statistics
    return statistics.clip_to_detectable(
        statistics.measurement.from_abundance(problem.solve_curves(gates, thetas))
    )


def find_effective_gates(problem: TargetProblem, gates: Sequence[Gate], thetas: FloatArray) -> list[Gate]:
    """Drop, weakest first, each input whose Hill term can be clamped with a negligible effect on the curve."""
    effective_gates, thetas = list(gates), thetas.copy()
    if not any(gate.inputs for gate in gates):
        return effective_gates
    fitted_curves = _solve_detectable_curves(problem, gates, thetas[:, None])
    is_active = problem.encode_gates(gates)[:, REGULATOR_ROW] >= 0
    input_count = int(is_active.sum(axis=1).max())
    pending = np.flatnonzero(is_active.any(axis=1))
    while len(pending):
        pending_gates = [gates[index] for index in pending.tolist()]
        clamped = _clamp_inputs(problem, pending_gates, thetas[pending], input_count)
        clamped = clamped.reshape(len(pending), -1, thetas.shape[1])
        curves = _solve_detectable_curves(problem, pending_gates, clamped)
        effects = np.abs(curves - fitted_curves[pending]).max(axis=2)
        effects[~np.repeat(is_active[pending, :input_count], len(_CLAMP_QUANTILES), axis=1)] = np.inf
        reducible_rows = np.flatnonzero(
            effects.min(axis=1) < NEGLIGIBLE_EFFECT * problem.statistics.dynamic_range
        )
        for row in reducible_rows:
            index, weakest = pending[row], effects[row].argmin()
            position = weakest // len(_CLAMP_QUANTILES)
            thetas[index], is_active[index, position] = clamped[row, weakest], False
            effective_gates[index] = effective_gates[index].drop_regulator(gates[index].regulators[position])
        pending = pending[reducible_rows]
    return effective_gates
