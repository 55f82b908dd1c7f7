"""The likelihood of a target's bin means (supplement equation 6), with errors in the inputs and in time.

On the link scale, the bin means deviate from the ODE's solution by sampling noise and by three latent states:

- the synthesis error: uncertain regulator trends and an uncertain speed of time, propagated through the gate;
- the drift: the response of the ODE to that error, which decays at the target's own rate;
- the discrepancy: the error of the model itself.

A Kalman filter integrates them out, in time linear in the number of nodes. Its innovations are Student-t, so that
one outlying bin cannot decide between gates. Each lane holds one parameter set.
"""

from math import lgamma

import numpy as np

from scgrn._likelihood.trend_data import TrendData
from scgrn._model.gate_encoding import REGULATOR_ROW, SIGN_ROW
from scgrn._model.gates import MAX_INPUTS
from scgrn._model.parameter_layout import KINETIC_LAYOUT, ParameterDeclaration
from scgrn._simd.compilation import compile_inline, compile_kernel
from scgrn._simd.lane_math import exp, log
from scgrn._simd.lanes import LANE_COUNT, Lanes, broadcast, load, maximum, sqrt, store
from scgrn._solvers.feedback_ode import solve_gate
from scgrn._solvers.hill import compute_relaxation_weights, evaluate_hill_term
from scgrn._solvers.target_ode import (
    RegulatorTrajectories,
    compute_steady_state,
    fill_lanes,
    load_gate_terms,
)
from scgrn._utils.types import Float32Array, FloatArray, IntArray

TREND_PARAMETERS = (
    ParameterDeclaration("noise"),  # a factor on the within-bin SD
    ParameterDeclaration("discrepancy"),  # the amplitude of the model error, relative to the dynamic range
)
TREND_LAYOUT = KINETIC_LAYOUT.extend(TREND_PARAMETERS)
DEGREES_OF_FREEDOM = 4.0

_MIN_OFFSET_FACTOR = 0.2
_PARAMETER_COUNT = TREND_LAYOUT.size
_DECAY_INDEX, _KAPPA_INDEX, _HILL_INDEX, _NOISE_INDEX, _DISCREPANCY_INDEX = map(
    TREND_LAYOUT.get_index, ("decay", "kappa", "hill", "noise", "discrepancy")
)
_LOG_NORMALIZER = (
    lgamma((DEGREES_OF_FREEDOM + 1) / 2)
    - lgamma(DEGREES_OF_FREEDOM / 2)
    - np.log(np.pi * DEGREES_OF_FREEDOM) / 2
)
# The planes of the workspace, each nodes x lanes. The first two hold the filter's output.
INNOVATION, INNOVATION_VARIANCE, _RELAXATION, _ACTIVITY = range(4)
_ACTIVITY_VARIANCE = _ACTIVITY + MAX_INPUTS
_PLANE_COUNT = _ACTIVITY_VARIANCE + MAX_INPUTS


@compile_kernel
def allocate_workspace(node_count: int) -> tuple[Float32Array, Float32Array]:
    """Return arrays of lanes for the entries of `TREND_LAYOUT` and for the filter."""
    return (
        np.empty((_PARAMETER_COUNT, LANE_COUNT), dtype=np.float32),
        np.empty((_PLANE_COUNT, node_count, LANE_COUNT), dtype=np.float32),
    )


@compile_inline
def compute_activity_moments(
    log_input: float, log_variance: float, log_kappa: Lanes, signed_hill: Lanes
) -> tuple[Lanes, Lanes]:
    """Return the mean and variance of a Hill term whose input is log-normal.

    The mean is the probit approximation. The variance is the delta method's for a small input error, and tends
    to that of a Bernoulli variable for a large one.
    """
    logit_variance = signed_hill * signed_hill * log_variance
    mean = evaluate_hill_term(log_input, log_kappa, signed_hill / sqrt(1 + np.pi / 8 * logit_variance))
    bernoulli_variance = mean * (1 - mean)
    ratio = bernoulli_variance * logit_variance
    return mean, bernoulli_variance * ratio / (1 + ratio)


@compile_kernel
def _propagate_input_errors(
    trajectories: RegulatorTrajectories, encoded_gate: IntArray, theta: Float32Array, workspace: Float32Array
) -> None:
    """Fill the plane `INNOVATION_VARIANCE` with the variance of the steady state that the inputs cause."""
    node_count, input_count, zero = workspace.shape[1], 0, broadcast(0.0)
    while input_count < MAX_INPUTS and encoded_gate[REGULATOR_ROW, input_count] >= 0:
        regulator = encoded_gate[REGULATOR_ROW, input_count]
        log_kappa = load(theta, _KAPPA_INDEX + input_count)
        signed_hill = exp(load(theta, _HILL_INDEX + input_count)) * encoded_gate[SIGN_ROW, input_count]
        for node in range(node_count):
            mean, variance = compute_activity_moments(
                trajectories.log_inputs[regulator, node, -1],
                trajectories.log_variances[regulator, node],
                log_kappa,
                signed_hill,
            )
            store(workspace, (_ACTIVITY + input_count) * node_count + node, mean)
            store(workspace, (_ACTIVITY_VARIANCE + input_count) * node_count + node, variance)
        input_count += 1
    for node in range(node_count):
        store(workspace, INNOVATION_VARIANCE * node_count + node, zero)
    alphas, factor_masks = load_gate_terms(encoded_gate, theta)
    for position in range(input_count):
        # A gate is multilinear, so its derivative is the sum of the terms that hold the input, without it.
        bit = 1 << position
        masks = (
            _differentiate_term(factor_masks[0], bit),
            _differentiate_term(factor_masks[1], bit),
            _differentiate_term(factor_masks[2], bit),
            _differentiate_term(factor_masks[3], bit),
        )
        for node in range(node_count):
            row = _ACTIVITY * node_count + node
            activities = (
                load(workspace, row),
                load(workspace, row + node_count),
                load(workspace, row + 2 * node_count),
                load(workspace, row + 3 * node_count),
            )
            derivative = compute_steady_state(zero, alphas, masks, activities)
            variance = load(workspace, (_ACTIVITY_VARIANCE + position) * node_count + node)
            row = INNOVATION_VARIANCE * node_count + node
            store(workspace, row, load(workspace, row) + derivative * derivative * variance)


@compile_inline
def _differentiate_term(factor_mask: int, bit: int) -> int:
    return factor_mask ^ bit if factor_mask >= 0 and factor_mask & bit else -1


@compile_kernel
def compute_innovations(
    trajectories: RegulatorTrajectories,
    data: TrendData,
    encoded_gate: IntArray,
    theta: Float32Array,
    workspace: Float32Array,
) -> None:
    """Fill the planes `INNOVATION` and `INNOVATION_VARIANCE` of `workspace` from `theta` (parameters x lanes)."""
    innovations, variances = workspace[INNOVATION], workspace[INNOVATION_VARIANCE]
    relaxations = workspace[_RELAXATION]
    solve_gate(trajectories, encoded_gate, theta, data.floor, innovations)
    _propagate_input_errors(trajectories, encoded_gate, theta, workspace)
    decay, amplitude = exp(load(theta, _DECAY_INDEX)), exp(load(theta, _DISCREPANCY_INDEX))
    drift_decay = maximum(decay, data.min_drift_decay)
    noise_variance = exp(2 * load(theta, _NOISE_INDEX))
    time_steps, zero, one = trajectories.time_steps, broadcast(0.0), broadcast(1.0)

    # A gene without any regulator is constant, so errors of the ordering and of time do not affect it.
    is_changing = np.float32(encoded_gate[REGULATOR_ROW, 0] >= 0 or data.latent_synthesis_scale[0] > 0)

    # This loop has no dependence between nodes, so it is kept apart from the filter's.
    for node in range(len(time_steps)):
        inverse_offset = broadcast(1 / data.offset[node])
        if data.offset_lag[node]:
            inverse_offset /= maximum(
                1 + data.offset_lag[node] * (1 / decay - data.lifetime), _MIN_OFFSET_FACTOR
            )
        fitted = log(maximum(load(innovations, node), 0.0) * inverse_offset + 1)
        relaxation = compute_relaxation_weights(drift_decay * abs(time_steps[node]))[0]
        latent_sd = amplitude * data.latent_synthesis_scale[node]
        synthesis_variance = load(variances, node) * data.link_slope[node] ** 2 + latent_sd * latent_sd
        speed_variance = is_changing * data.speed_variance[node]
        store(innovations, node, data.response[node] - fitted)
        store(variances, node, sqrt(relaxation * relaxation * synthesis_variance + speed_variance))
        store(relaxations, node, relaxation)

    # Means of the drift (d), the synthesis error (s) and the discrepancy (m), then their covariances.
    # The last two states have unit variance.
    d = s = m = dd = ds = dm = ss = sm = mm = zero
    for node in range(len(time_steps)):
        if time_steps[node] < 0:
            d = s = m = ds = dm = sm = zero
            dd, ss, mm = one * data.initial_variance, one, one
        else:
            rho_s, rho_m = data.synthesis_error_correlation[node], data.discrepancy_correlation[node]
            memory, loading = 1 - load(relaxations, node), load(variances, node)
            s, m, ds, dm, sm = s * rho_s, m * rho_m, ds * rho_s, dm * rho_m, sm * (rho_s * rho_m)
            ss, mm = (ss - 1) * (rho_s * rho_s) + 1, (mm - 1) * (rho_m * rho_m) + 1
            d = memory * d + loading * s
            dd = (
                memory * memory * dd
                + loading * (2 * memory * ds + loading * ss)
                + is_changing * data.step_variance[node]
            )
            ds, dm = memory * ds + loading * ss, memory * dm + loading * sm
        scale = amplitude * data.discrepancy_scale[node]
        scale = sqrt(scale * scale + is_changing * data.ordering_variance[node])
        with_d, with_s, with_m = dd + scale * dm, ds + scale * sm, dm + scale * mm
        variance = maximum(with_d + scale * with_m, 0.0) + noise_variance * data.variance[node]
        innovation, precision = load(innovations, node) - d - scale * m, 1 / variance
        gain_d, gain_s, gain_m = with_d * precision, with_s * precision, with_m * precision
        d, s, m = d + gain_d * innovation, s + gain_s * innovation, m + gain_m * innovation
        dd, ds, dm = dd - gain_d * with_d, ds - gain_d * with_s, dm - gain_d * with_m
        ss, sm, mm = ss - gain_s * with_s, sm - gain_s * with_m, mm - gain_m * with_m
        store(innovations, node, innovation)
        store(variances, node, variance)


@compile_kernel
def sum_log_densities(data: TrendData, workspace: Float32Array, log_likelihood: FloatArray) -> None:
    """Fill the first entries of `log_likelihood`, one for each lane, from the innovations in `workspace`."""
    innovations, variances = workspace[INNOVATION], workspace[INNOVATION_VARIANCE]
    deviance, total_weight = broadcast(0.0), 0.0
    for node in range(len(innovations)):
        innovation, variance = load(innovations, node), load(variances, node)
        tail = 1 + innovation * innovation / (DEGREES_OF_FREEDOM * variance)
        # Dividing by the sampling variance keeps the sum small enough for single precision.
        log_variance_ratio = log(variance * (1 / data.variance[node]))
        deviance += (log_variance_ratio + (DEGREES_OF_FREEDOM + 1) * log(tail)) * data.weight[node]
        total_weight += data.weight[node]
    store(workspace, _RELAXATION * len(innovations), deviance)
    for lane in range(min(LANE_COUNT, len(log_likelihood))):
        log_likelihood[lane] = (
            data.log_jacobian + total_weight * _LOG_NORMALIZER - 0.5 * workspace[_RELAXATION, 0, lane]
        )


@compile_kernel
def compute_trend_log_likelihood(
    trajectories: RegulatorTrajectories, data: TrendData, encoded_gate: IntArray, thetas: FloatArray
) -> FloatArray:
    """Return the log-likelihood of each row of `thetas`."""
    theta_lanes, workspace = allocate_workspace(len(trajectories.time_steps))
    log_likelihood = np.empty(len(thetas))
    for start in range(0, len(thetas), LANE_COUNT):
        fill_lanes(thetas, start, theta_lanes)
        compute_innovations(trajectories, data, encoded_gate, theta_lanes, workspace)
        sum_log_densities(data, workspace, log_likelihood[start:])
    return log_likelihood
