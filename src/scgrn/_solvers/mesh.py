"""The adaptive mesh on which the target ODE evaluates Hill terms: the nodes, refined where a term is steep.

Between mesh points the steady state is interpolated by a line, or by a parabola through three points. A step
between nodes is bisected until one of these is accurate. Positions are counted in ticks, across all nodes.
"""

from typing import Any

import numpy as np

from scgrn._model.gate_encoding import REGULATOR_ROW
from scgrn._model.gates import MAX_INPUTS
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._simd.compilation import compile_inline, compile_kernel
from scgrn._simd.lanes import LANE_COUNT
from scgrn._utils.types import Float32Array, FloatArray, IntArray

SUBSTEPS_PER_NODE = 32
# Ticks subdivide a substep for an input that changes by orders of magnitude between two nodes.
_TICKS_PER_SUBSTEP = 8
TICKS_PER_NODE = SUBSTEPS_PER_NODE * _TICKS_PER_SUBSTEP

# A mesh point is a bit field. From the lowest bit: two flags, its tick, and the index of its step's duration.
PARABOLA_END_FLAG, BRANCH_START_FLAG = 1, 2
TICK_SHIFT, DURATION_SHIFT = 2, 32
TICK_MASK = (1 << (DURATION_SHIFT - TICK_SHIFT)) - 1

_MAX_LINE_LOGITS = np.float32(0.6)
_MAX_PARABOLA_LOGITS = np.float32(2.4)
_SATURATION_LOGITS = 5.0  # from the threshold; a term has weight 1 up to half this distance, and 0 beyond it
_MIN_EFFECTIVE_HILL = 2.0  # a flatter term is still curved, through the logarithm of its input

_KAPPA_INDEX, _HILL_INDEX = map(KINETIC_LAYOUT.get_index, ("kappa", "hill"))


@compile_inline
def _bound_logit_change(
    before: Any, after: Any, min_kappa: Any, max_kappa: Any, min_hill: Any, max_hill: Any
) -> Any:
    """Bound the change of a Hill term's logit between two log inputs, down-weighted where it is saturated."""
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)  # float64 literals would halve the speed
    distance = max(min(before, after) - max_kappa, min_kappa - max(before, after))
    distance *= np.float32(2 / _SATURATION_LOGITS)
    hill = max(min(one / max(distance, np.float32(1e-9)), max_hill), min_hill)
    weight = min(max(two - distance * hill, zero), one)
    return max(hill, np.float32(_MIN_EFFECTIVE_HILL)) * abs(after - before) * weight


@compile_kernel
def build_mesh(
    log_inputs: Float32Array, time_steps: FloatArray, encoded_gate: IntArray, theta: Float32Array
) -> tuple[IntArray, Float32Array, Float32Array]:
    """Return the mesh points, the step durations that they index, and the log inputs (inputs x points)."""
    input_count, node_count = 0, len(time_steps)
    while input_count < MAX_INPUTS and encoded_gate[REGULATOR_ROW, input_count] >= 0:
        input_count += 1
    # Flat and unsigned indices avoid numba's wraparound check.
    flat_inputs, row_length = log_inputs.flat, node_count * SUBSTEPS_PER_NODE

    # The total logit change of the Hill terms over the step to each node.
    ranges = np.empty((input_count, 4), dtype=np.float32)
    logit_changes = np.empty(node_count, dtype=np.float32)
    for node in range(node_count):
        logit_changes[node] = 0
    for position in range(input_count):
        # All lanes use one mesh, so it must resolve their whole range of log kappa and of hill.
        min_kappa = max_kappa = theta[_KAPPA_INDEX + position, 0]
        min_hill = max_hill = theta[_HILL_INDEX + position, 0]
        for lane in range(LANE_COUNT):
            kappa, hill = theta[_KAPPA_INDEX + position, lane], theta[_HILL_INDEX + position, lane]
            min_kappa, max_kappa = min(min_kappa, kappa), max(max_kappa, kappa)
            min_hill, max_hill = min(min_hill, hill), max(max_hill, hill)
        min_hill, max_hill = np.exp(min_hill), np.exp(max_hill)
        ranges[position, 0], ranges[position, 1] = min_kappa, max_kappa
        ranges[position, 2], ranges[position, 3] = min_hill, max_hill
        row_offset, before = encoded_gate[REGULATOR_ROW, position] * row_length - 1, min_kappa
        for node in range(node_count):
            after = flat_inputs[row_offset + (node + 1) * SUBSTEPS_PER_NODE]
            logit_changes[node] += _bound_logit_change(
                before, after, min_kappa, max_kappa, min_hill, max_hill
            )
            before = after

    def encode_point(tick: int, duration_index: int, flags: int) -> int:
        return (duration_index << DURATION_SHIFT) + (tick << TICK_SHIFT) + flags

    # Bisect each step whose logit change is too large. Consecutive equal durations are stored once.
    capacity = 0
    for node in range(node_count):
        capacity += TICKS_PER_NODE if logit_changes[node] > _MAX_PARABOLA_LOGITS else 2
    points, durations = np.empty(capacity, dtype=np.int64), np.empty(capacity, dtype=np.float32)
    point_count, duration_index, previous_duration = 0, -1, np.nan
    for node in range(node_count):
        substep, width = node * SUBSTEPS_PER_NODE, SUBSTEPS_PER_NODE
        duration, logit_change = time_steps[node], logit_changes[node]
        if duration < 0 or logit_change <= _MAX_LINE_LOGITS:  # the common case
            duration_index, previous_duration = duration_index + (duration != previous_duration), duration
            durations[np.uint64(duration_index)] = abs(duration)
            points[np.uint64(point_count)] = encode_point(
                (node + 1) * TICKS_PER_NODE, duration_index, BRANCH_START_FLAG * (duration < 0)
            )
            point_count += 1
            continue
        while True:
            needs_bisection = logit_change > _MAX_PARABOLA_LOGITS
            if needs_bisection and width > 1:
                width >>= 1
            else:
                tick, end_tick = substep * _TICKS_PER_SUBSTEP, (substep + width) * _TICKS_PER_SUBSTEP
                stride = 1 if needs_bisection else (end_tick - tick) >> (logit_change > _MAX_LINE_LOGITS)
                duration, flag = time_steps[node] * (stride / TICKS_PER_NODE), 0
                duration_index, previous_duration = duration_index + (duration != previous_duration), duration
                durations[np.uint64(duration_index)] = duration
                while tick < end_tick:
                    tick += stride
                    points[np.uint64(point_count)] = encode_point(tick, duration_index, flag)
                    point_count, flag = point_count + 1, flag ^ PARABOLA_END_FLAG
                substep += width
                width = substep & -substep  # the second half of the innermost unfinished bisection
                if width >= SUBSTEPS_PER_NODE:
                    break
            logit_change = np.float32(0)
            for position in range(input_count):
                offset = encoded_gate[REGULATOR_ROW, position] * row_length - 1 + substep
                before, after = flat_inputs[offset], flat_inputs[offset + width]
                min_kappa, max_kappa = ranges[position, 0], ranges[position, 1]
                min_hill, max_hill = ranges[position, 2], ranges[position, 3]
                logit_change += _bound_logit_change(before, after, min_kappa, max_kappa, min_hill, max_hill)

    # Within a substep, an input's abundance is linear in time.
    log_inputs_at_points = np.empty((input_count, point_count), dtype=np.float32)
    for position in range(input_count):
        row_offset = encoded_gate[REGULATOR_ROW, position] * row_length - 1
        for index in range(point_count):
            tick = points[index] >> TICK_SHIFT & TICK_MASK
            offset, remainder = row_offset + tick // _TICKS_PER_SUBSTEP, tick % _TICKS_PER_SUBSTEP
            value = flat_inputs[offset]
            if remainder:
                fraction = np.float32(remainder / _TICKS_PER_SUBSTEP)
                value = np.log(
                    np.exp(value) * (np.float32(1) - fraction) + np.exp(flat_inputs[offset + 1]) * fraction
                )
            log_inputs_at_points[position, index] = value
    return points, durations, log_inputs_at_points
