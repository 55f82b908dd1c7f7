"""The curve of any gate, including one by which a gene activates itself.

The input of such a gate is the protein of the solution itself: the gene's emulator would explain it perfectly.
"""

import numpy as np

from scgrn._model.gate_encoding import REGULATOR_ROW, SIGN_ROW
from scgrn._model.gates import MAX_INPUTS
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._simd.compilation import compile_inline, compile_kernel
from scgrn._simd.lane_math import exp, log
from scgrn._simd.lanes import LANE_COUNT, Lanes, broadcast, load, maximum, store
from scgrn._solvers.hill import apply_relaxation, compute_relaxation_weights, evaluate_hill_term
from scgrn._solvers.mesh import SUBSTEPS_PER_NODE
from scgrn._solvers.target_ode import (
    FourLanes,
    RegulatorTrajectories,
    compute_steady_state,
    fill_lanes,
    load_gate_terms,
    solve_target_ode,
)
from scgrn._utils.types import Float32Array, FloatArray, IntArray

_STRIDE = 4  # substeps in a step of the solver
_DECAY_INDEX, _INITIAL_INDEX, _BASAL_INDEX, _DELAY_INDEX, _KAPPA_INDEX, _HILL_INDEX = map(
    KINETIC_LAYOUT.get_index, ("decay", "initial", "basal", "delay", "kappa", "hill")
)


@compile_inline
def _evaluate_inputs(
    trajectories: RegulatorTrajectories,
    encoded_gate: IntArray,
    theta: Float32Array,
    node: int,
    substep: int,
    log_protein: Lanes,
    terms: Float32Array,
) -> FourLanes:
    """Return the Hill terms at the end of `substep`. `terms` is a buffer."""
    for position in range(MAX_INPUTS):
        row = encoded_gate[REGULATOR_ROW, position]
        if row >= 0:
            log_input = broadcast(trajectories.log_inputs[row, node, substep])
            if row == trajectories.target_row:
                log_input = log_protein
            hill = exp(load(theta, _HILL_INDEX + position)) * encoded_gate[SIGN_ROW, position]
            store(terms, position, evaluate_hill_term(log_input, load(theta, _KAPPA_INDEX + position), hill))
    return load(terms, 0), load(terms, 1), load(terms, 2), load(terms, 3)


@compile_kernel
def _solve_feedback_ode(
    trajectories: RegulatorTrajectories,
    encoded_gate: IntArray,
    theta: Float32Array,
    floor: float,
    curve: Float32Array,
) -> None:
    """The exponential midpoint method: each step takes the inputs at its middle."""
    alphas, factor_masks = load_gate_terms(encoded_gate, theta)
    decay, basal = exp(load(theta, _DECAY_INDEX)), exp(load(theta, _BASAL_INDEX))
    turnover = exp(0 - maximum(load(theta, _DELAY_INDEX), -30.0))
    y = protein = level = initial = exp(load(theta, _INITIAL_INDEX)) - floor
    terms = np.zeros((MAX_INPUTS, LANE_COUNT), dtype=np.float32)
    node_count = len(curve) - trajectories.steady_state_node_count
    for node in range(node_count):
        half_step = trajectories.time_steps[node] * (0.5 * _STRIDE / SUBSTEPS_PER_NODE)
        if half_step < 0:
            y = protein = level = initial
        weights = compute_relaxation_weights(decay * max(half_step, 0.0))
        protein_weights = compute_relaxation_weights(turnover * max(half_step, 0.0))
        for substep in range(_STRIDE // 2 - 1, SUBSTEPS_PER_NODE, _STRIDE):
            middle = apply_relaxation(y, level, level, weights)
            log_protein = log(maximum(apply_relaxation(protein, y, middle, protein_weights), 1e-30))
            activities = _evaluate_inputs(
                trajectories, encoded_gate, theta, node, substep, log_protein, terms
            )
            level = compute_steady_state(basal, alphas, factor_masks, activities)
            for _ in range(2):
                before, y = y, apply_relaxation(y, level, level, weights)
                protein = apply_relaxation(protein, before, y, protein_weights)
        store(curve, node, y)
        if trajectories.steady_state_node_count:
            # `level` is that at the middle of the last step, which precedes the node.
            log_protein = log(maximum(protein, 1e-30))
            activities = _evaluate_inputs(trajectories, encoded_gate, theta, node, -1, log_protein, terms)
            store(curve, node_count + node, compute_steady_state(basal, alphas, factor_masks, activities))


@compile_kernel
def solve_gate(
    trajectories: RegulatorTrajectories,
    encoded_gate: IntArray,
    theta: Float32Array,
    floor: float,
    curve: Float32Array,
) -> None:
    """Fill `curve` (nodes x lanes) from `theta` (parameters x lanes), for any gate."""
    has_feedback = False
    for position in range(MAX_INPUTS):
        has_feedback |= encoded_gate[REGULATOR_ROW, position] == trajectories.target_row
    if has_feedback:
        _solve_feedback_ode(trajectories, encoded_gate, theta, floor, curve)
    else:
        solve_target_ode(trajectories, encoded_gate, theta, floor, curve)


@compile_kernel
def solve_curves(
    trajectories: RegulatorTrajectories, floor: float, encoded_gates: IntArray, thetas: FloatArray
) -> FloatArray:
    """Return the ODE's solutions (gates x draws x nodes) for `thetas` (gates x draws x parameters)."""
    gate_count, draw_count, parameter_count = thetas.shape
    theta_lanes = np.empty((parameter_count, LANE_COUNT), dtype=np.float32)
    curve = np.empty((len(trajectories.time_steps), LANE_COUNT), dtype=np.float32)
    curves = np.empty((gate_count, draw_count, len(curve)))
    for gate in range(gate_count):
        for start in range(0, draw_count, LANE_COUNT):
            fill_lanes(thetas[gate], start, theta_lanes)
            solve_gate(trajectories, encoded_gates[gate], theta_lanes, floor, curve)
            for lane in range(min(LANE_COUNT, draw_count - start)):
                for node in range(len(curve)):
                    curves[gate, start + lane, node] = curve[node, lane]
    return curves
