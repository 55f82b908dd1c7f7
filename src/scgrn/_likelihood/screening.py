"""A least-squares surrogate of the trend likelihood that is a hundred times cheaper than a fit.

Given thresholds, Hill coefficients and decay, the ODE's solution is linear in the synthesis and basal rates.
Each lane tries one set of the former and solves for the latter, with the gate evaluated at the nodes only.
"""

import numpy as np

from scgrn._likelihood.trend_data import TrendData
from scgrn._model.gate_encoding import REGULATOR_ROW, SIGN_ROW
from scgrn._model.gates import MAX_INPUTS
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._simd.compilation import compile_kernel
from scgrn._simd.lane_math import exp
from scgrn._simd.lanes import LANE_COUNT, broadcast, load, maximum, store
from scgrn._solvers.hill import apply_relaxation, compute_relaxation_weights, evaluate_hill_term
from scgrn._solvers.target_ode import RegulatorTrajectories, compute_steady_state, load_gate_terms
from scgrn._utils.types import Float32Array, FloatArray, IntArray

_KINETIC_COUNT = KINETIC_LAYOUT.size
_DECAY_INDEX, _INITIAL_INDEX, _BASAL_INDEX, _ALPHA_INDEX, _KAPPA_INDEX, _HILL_INDEX = map(
    KINETIC_LAYOUT.get_index, ("decay", "initial", "basal", "alpha", "kappa", "hill")
)
# The surrogate treats the discrepancy as independent noise of this amplitude.
_DISCREPANCY = 0.05


def make_screening_data(data: TrendData) -> tuple[Float32Array, Float32Array]:
    """Return the bin means as abundance, and their weights."""
    level = 1 / data.link_slope - data.offset
    mean = level + (data.response - np.log1p(np.maximum(level, 0) / data.offset)) / data.link_slope
    variance = data.variance + (_DISCREPANCY * data.discrepancy_scale) ** 2
    return mean.astype(np.float32), (data.weight * data.link_slope**2 / variance).astype(np.float32)


@compile_kernel
def screen_gates(
    trajectories: RegulatorTrajectories,
    means: Float32Array,
    weights: Float32Array,
    floor: float,
    encoded_gates: IntArray,
    centers: FloatArray,
    widths: FloatArray,
    design: Float32Array,
) -> tuple[FloatArray, FloatArray]:
    """Return each gate's smallest weighted sum of squares, and the `theta` that attains it.

    The lanes are `centers + widths * design` (parameters x lanes). Decay and initial value are those of the first
    gate for all gates.
    """
    node_count, time_steps = len(means), trajectories.time_steps
    theta = np.empty((_KINETIC_COUNT, LANE_COUNT), dtype=np.float32)
    planes = np.empty((4 + MAX_INPUTS, node_count, LANE_COUNT), dtype=np.float32)
    level_weights, slope_weights, basal_responses, residuals = planes[0], planes[1], planes[2], planes[3]
    activities, solution = planes[4:], np.empty((3, LANE_COUNT), dtype=np.float32)
    zero, one = broadcast(0.0), broadcast(1.0)

    # Sums of products of the response to basal synthesis (b), to the gate (g) and the data (y).
    decay = exp(centers[0, _DECAY_INDEX] + widths[0, _DECAY_INDEX] * load(design, _DECAY_INDEX))
    initial, response, bb, by, yy = np.exp(centers[0, _INITIAL_INDEX]) - floor, zero, zero, zero, zero
    for node in range(node_count):
        relaxation = compute_relaxation_weights(decay * abs(time_steps[node]))
        response = zero if time_steps[node] < 0 else apply_relaxation(response, one, one, relaxation)
        residual = means[node] - initial * (1 - response)
        store(level_weights, node, relaxation[0])
        store(slope_weights, node, relaxation[1])
        store(basal_responses, node, response * weights[node])
        store(residuals, node, residual * weights[node])
        bb += response * response * weights[node]
        by += response * residual * weights[node]
        yy += residual * residual * weights[node]

    scores, thetas = np.empty(len(encoded_gates)), centers.copy()
    for gate, encoded_gate in enumerate(encoded_gates):
        for index in range(_KINETIC_COUNT):
            store(theta, index, centers[gate, index] + widths[gate, index] * load(design, index))
        for position in range(MAX_INPUTS):
            regulator = encoded_gate[REGULATOR_ROW, position]
            if regulator >= 0:
                log_kappa = load(theta, _KAPPA_INDEX + position)
                hill = exp(load(theta, _HILL_INDEX + position)) * encoded_gate[SIGN_ROW, position]
                for node in range(node_count):
                    activity = evaluate_hill_term(
                        trajectories.log_inputs[regulator, node, -1], log_kappa, hill
                    )
                    store(activities, position * node_count + node, activity)
        alphas, factor_masks = load_gate_terms(encoded_gate, theta)
        response = previous = gg = gb = gy = zero
        for node in range(node_count):
            inputs = (
                load(activities, node),
                load(activities, node_count + node),
                load(activities, 2 * node_count + node),
                load(activities, 3 * node_count + node),
            )
            level = compute_steady_state(zero, alphas, factor_masks, inputs)
            relaxation = load(level_weights, node), load(slope_weights, node)
            response = (
                zero if time_steps[node] < 0 else apply_relaxation(response, previous, level, relaxation)
            )
            previous = level
            gg += response * response * weights[node]
            gb += response * load(basal_responses, node)
            gy += response * load(residuals, node)
        # Non-negative least squares in two unknowns.
        basal = maximum((by * gg - gy * gb) / (bb * gg - gb * gb + 1e-4 * bb * gg + 1e-20), 0.0)
        factor = maximum((gy - basal * gb) / (gg + 1e-20), 0.0)
        basal = maximum((by - factor * gb) / (bb + 1e-20), 0.0)
        store(
            solution, 0, yy + factor * (factor * gg + 2 * (basal * gb - gy)) + basal * (basal * bb - 2 * by)
        )
        store(solution, 1, factor)
        store(solution, 2, basal)
        best = 0
        for lane in range(LANE_COUNT):
            if solution[0, lane] < solution[0, best]:
                best = lane
        scores[gate] = solution[0, best]
        for index in range(_KINETIC_COUNT):
            thetas[gate, index] = theta[index, best]
        log_factor = np.log(max(solution[1, best], 0.05))
        thetas[gate, _ALPHA_INDEX] += log_factor
        thetas[gate, _ALPHA_INDEX + 1] += log_factor
        if solution[2, best] > floor:
            thetas[gate, _BASAL_INDEX] = np.log(solution[2, best])
    return scores, thetas
