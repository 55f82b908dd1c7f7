"""One target's ODE (supplement equations 1-5), solved along every branch for one parameter set in each lane.

Given its inputs, the equation is linear in the target, so an exponential integrator is stable at any decay.
Each stage is a short loop over many mesh points, because one fused loop would spill registers.
"""

from typing import NamedTuple

import numpy as np

from scgrn._model.gate_encoding import SIGN_ROW, TERM_FACTORS_ROW, TERM_RATE_ROW
from scgrn._model.gates import MAX_INPUTS
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._simd.compilation import compile_inline, compile_kernel
from scgrn._simd.lane_math import exp
from scgrn._simd.lanes import LANE_COUNT, Lanes, load, maximum, store
from scgrn._solvers.hill import (
    apply_relaxation,
    compute_curvature_weight,
    compute_relaxation_weights,
    evaluate_hill_term,
)
from scgrn._solvers.mesh import (
    BRANCH_START_FLAG,
    DURATION_SHIFT,
    PARABOLA_END_FLAG,
    SUBSTEPS_PER_NODE,
    TICK_MASK,
    TICK_SHIFT,
    TICKS_PER_NODE,
    build_mesh,
)
from scgrn._utils.types import Float32Array, FloatArray, IntArray

_BATCH_SIZE = 64  # mesh points, so that a batch fits the L1 cache
# Rows of the batch buffer: two steady states of the previous batch, those of this batch, then the Hill terms,
# which are later overwritten by the relaxation weights.
_LEVEL_OFFSET = 2
_HILL_TERM_OFFSET = _WEIGHT_OFFSET = _LEVEL_OFFSET + _BATCH_SIZE
_BUFFER_ROW_COUNT = _HILL_TERM_OFFSET + MAX_INPUTS * _BATCH_SIZE

_DECAY_INDEX, _INITIAL_INDEX, _BASAL_INDEX, _ALPHA_INDEX, _KAPPA_INDEX, _HILL_INDEX = map(
    KINETIC_LAYOUT.get_index, ("decay", "initial", "basal", "alpha", "kappa", "hill")
)

NO_TARGET_ROW = -2  # differs from the row of an absent input

type FourLanes = tuple[Lanes, Lanes, Lanes, Lanes]


class RegulatorTrajectories(NamedTuple):
    """The inputs of the target ODE. Branches are concatenated, and a negative time step starts a new one."""

    log_inputs: Float32Array  # regulators x nodes x SUBSTEPS_PER_NODE, over the step that ends at each node
    log_variances: Float32Array  # regulators x nodes: the uncertainty of `log_inputs` at the nodes
    time_steps: FloatArray
    target_row: int = NO_TARGET_ROW  # the regulator that is the target itself, whose solution is fed back
    # Of a copy of the branches, at the end, that is always at its steady state.
    steady_state_node_count: int = 0
    starts_at_rest: bool = False  # whether a regulated gene starts at its steady state, and not at `initial`


@compile_kernel
def _apply_delay(levels: FloatArray, steps_in_lifetimes: FloatArray) -> None:
    for row in range(len(levels)):
        previous = lag = 0.0
        for node in range(len(steps_in_lifetimes)):
            transcript, step = levels[row, node], steps_in_lifetimes[node]
            # The exact `lag = transcript - protein` for a transcript that is linear over the step.
            lag = 0.0 if step < 0 else lag + np.expm1(-step) * (lag - (transcript - previous) / step)
            levels[row, node], previous = transcript - lag, transcript


def compute_protein_levels(abundance: FloatArray, time_steps: FloatArray, delay: float) -> FloatArray:
    """Solve `dp/dt = (x - p) / delay` for `abundance` (regulators x nodes), with `p = x` at a branch's start."""
    if delay == 0:
        return abundance
    levels = np.array(abundance, dtype=float, order="C")
    _apply_delay(levels, time_steps / delay)
    return levels


def interpolate_log_trajectories(abundance: FloatArray, time_steps: FloatArray, delay: float) -> Float32Array:
    """Return the log protein levels at the substeps, with `abundance` (regulators x nodes) linear between nodes."""
    before = np.where(time_steps < 0, abundance, np.roll(abundance, 1, axis=1))
    fraction = np.arange(1, SUBSTEPS_PER_NODE + 1) / SUBSTEPS_PER_NODE
    levels = before[..., None] * (1 - fraction) + abundance[..., None] * fraction
    substeps = np.repeat(time_steps / SUBSTEPS_PER_NODE, SUBSTEPS_PER_NODE)
    proteins = compute_protein_levels(levels.reshape(len(levels), len(substeps)), substeps, delay)
    return np.log(np.maximum(proteins, 1e-30).astype(np.float32, order="C")).reshape(levels.shape)


@compile_inline
def _add_term(level: Lanes, term: Lanes, factor_mask: int, activities: FourLanes) -> Lanes:
    if factor_mask < 0:
        return level
    if factor_mask & 1:
        term *= activities[0]
    if factor_mask & 2:
        term *= activities[1]
    if factor_mask & 4:
        term *= activities[2]
    if factor_mask & 8:
        term *= activities[3]
    return level + term


@compile_inline
def compute_steady_state(
    basal: Lanes, alphas: FourLanes, factor_masks: tuple[int, ...], activities: FourLanes
) -> Lanes:
    """Sum the encoded `Gate.terms`, unrolled. `basal` and `alphas` are already divided by the decay."""
    level = _add_term(basal, alphas[0], factor_masks[0], activities)
    if max(factor_masks[1], factor_masks[2], factor_masks[3]) >= 0:
        level = _add_term(level, alphas[1], factor_masks[1], activities)
        level = _add_term(level, alphas[2], factor_masks[2], activities)
        level = _add_term(level, alphas[3], factor_masks[3], activities)
    return level


@compile_inline
def load_gate_terms(encoded_gate: IntArray, theta: Float32Array) -> tuple[FourLanes, tuple[int, ...]]:
    """Return each term's `alpha` and factor mask. Tuples stay in registers; arrays would not."""

    def map_terms(function):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return function(0), function(1), function(2), function(3)

    alphas = map_terms(
        lambda term: exp(load(theta, _ALPHA_INDEX + max(encoded_gate[TERM_RATE_ROW, term], 0)))
    )
    return alphas, map_terms(lambda term: encoded_gate[TERM_FACTORS_ROW, term])


@compile_kernel
def solve_target_ode(
    trajectories: RegulatorTrajectories,
    encoded_gate: IntArray,
    theta: Float32Array,
    floor: float,
    curve: Float32Array,
) -> None:
    """Fill `curve` (nodes x lanes) from `theta` (parameters x lanes)."""
    points, durations, log_inputs = build_mesh(
        trajectories.log_inputs, trajectories.time_steps, encoded_gate, theta
    )
    input_count, point_count = log_inputs.shape
    starts_at_rest = trajectories.starts_at_rest and input_count > 0

    alphas, factor_masks = load_gate_terms(encoded_gate, theta)
    decay, basal = exp(load(theta, _DECAY_INDEX)), exp(load(theta, _BASAL_INDEX))
    y = initial = exp(load(theta, _INITIAL_INDEX)) - floor
    buffer = np.empty((_BUFFER_ROW_COUNT, LANE_COUNT), dtype=np.float32)
    for start in range(0, point_count, _BATCH_SIZE):
        size = min(_BATCH_SIZE, point_count - start)
        for position in range(input_count):
            log_kappa = load(theta, _KAPPA_INDEX + position)
            hill = exp(load(theta, _HILL_INDEX + position)) * encoded_gate[SIGN_ROW, position]
            for index in range(size):
                activity = evaluate_hill_term(log_inputs[position, np.uint64(start + index)], log_kappa, hill)
                store(buffer, _HILL_TERM_OFFSET + input_count * index + position, activity)
        for index in range(size):
            row = _HILL_TERM_OFFSET + input_count * index
            activities = (
                load(buffer, row),
                load(buffer, row + 1),
                load(buffer, row + 2),
                load(buffer, row + 3),
            )
            store(
                buffer, _LEVEL_OFFSET + index, compute_steady_state(basal, alphas, factor_masks, activities)
            )
        first_duration = points[start] >> DURATION_SHIFT
        for index in range((points[start + size - 1] >> DURATION_SHIFT) + 1 - first_duration):
            weights = compute_relaxation_weights(decay * durations[np.uint64(first_duration + index)])
            store(buffer, _WEIGHT_OFFSET + 2 * index, weights[0])
            store(buffer, _WEIGHT_OFFSET + 2 * index + 1, weights[1])
        for index in range(size):
            point = points[np.uint64(start + index)]
            if point & BRANCH_START_FLAG:
                y = load(buffer, _LEVEL_OFFSET + index) if starts_at_rest else initial
            else:
                row = _WEIGHT_OFFSET + 2 * ((point >> DURATION_SHIFT) - first_duration)
                weights = load(buffer, row), load(buffer, row + 1)
                before, after = load(buffer, _LEVEL_OFFSET + index - 1), load(buffer, _LEVEL_OFFSET + index)
                y = apply_relaxation(y, before, after, weights)
                if point & PARABOLA_END_FLAG:
                    second_difference = after - before - (before - load(buffer, _LEVEL_OFFSET + index - 2))
                    # The correction is limited, because the parabola can be negative.
                    y = maximum(y - compute_curvature_weight(weights) * second_difference, 0.5 * y)
            store(curve, ((point >> TICK_SHIFT & TICK_MASK) - 1) // TICKS_PER_NODE, y)
        store(buffer, 0, load(buffer, size))
        store(buffer, 1, load(buffer, size + 1))


@compile_kernel
def fill_lanes(thetas: FloatArray, start: int, theta_lanes: Float32Array) -> None:
    """Copy the rows of `thetas` from `start` into the lanes, padding with the last row."""
    for lane in range(LANE_COUNT):
        row = min(start + lane, len(thetas) - 1)
        for index in range(len(theta_lanes)):
            theta_lanes[index, lane] = thetas[row, index]
