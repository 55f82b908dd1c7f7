"""The posterior modes of many gates under the trend likelihood, and Laplace's approximation of their evidence.

Fisher scoring with Levenberg-Marquardt damping, in which one pass of the filter yields the innovations and their
whole Jacobian: lane 0 holds the current point, and each other lane a finite-difference step in one parameter.
Exponents are floats, because numba is slow to compile integer powers.
"""

from typing import NamedTuple

import numpy as np

from scgrn._inference.laplace import add_prior_precision
from scgrn._likelihood.trend_data import TrendData
from scgrn._likelihood.trend_filter import (
    DEGREES_OF_FREEDOM,
    INNOVATION,
    INNOVATION_VARIANCE,
    TREND_LAYOUT,
    allocate_workspace,
    compute_innovations,
    sum_log_densities,
)
from scgrn._model.priors import LOWER, MEAN, SD, UPPER
from scgrn._simd.compilation import compile_kernel
from scgrn._simd.lanes import LANE_COUNT, broadcast, load, store
from scgrn._solvers.target_ode import RegulatorTrajectories
from scgrn._utils.types import Float32Array, FloatArray, IntArray

FINITE_DIFFERENCE_STEP = 2.0**-9
_RELATIVE_JITTER = 1e-6  # of the Hessian's diagonal; exceeds the rounding error of single precision
_COST_TOLERANCE = 0.01
_PARAMETER_COUNT = TREND_LAYOUT.size


class OptimizationResult(NamedTuple):
    """One row for each gate."""

    thetas: FloatArray
    costs: FloatArray  # the negative log posterior, up to a constant
    log_evidence: FloatArray
    log_likelihood: FloatArray


@compile_kernel
def _factor_cholesky(matrix: FloatArray, size: int) -> float:
    """Factor in place, and return half the log-determinant. At this size LAPACK's call overhead dominates."""
    diagonal_product = 1.0
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            matrix[row, column] = np.sqrt(max(rest, 1e-6)) if row == column else rest / matrix[column, column]
        diagonal_product *= matrix[row, row]
    return float(np.log(diagonal_product))


@compile_kernel
def _solve_cholesky(factor: FloatArray, vector: FloatArray, size: int) -> None:
    for row in range(size):
        for column in range(row):
            vector[row] -= factor[row, column] * vector[column]
        vector[row] /= factor[row, row]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= factor[column, row] * vector[column]
        vector[row] /= factor[row, row]


@compile_kernel
def perturb_lanes(theta: FloatArray, free_indices: IntArray, theta_lanes: Float32Array) -> None:
    """Put `theta` in lane 0, and a finite-difference step in each of `free_indices` in the following lanes."""
    for index in range(_PARAMETER_COUNT):
        store(theta_lanes, index, broadcast(theta[index]))
    for position, index in enumerate(free_indices):
        theta_lanes[index, position + 1] += FINITE_DIFFERENCE_STEP


@compile_kernel
def compute_score_and_information(
    data: TrendData, workspace: Float32Array, free_count: int, derivatives: Float32Array
) -> None:
    """Fill row 0 of `derivatives` with the gradient of the negative log-likelihood, and the following rows with
    the information matrix. Both start at column 1. The planes of the innovations are overwritten.
    """
    innovations, variances = workspace[INNOVATION], workspace[INNOVATION_VARIANCE]
    gradient = broadcast(0.0)
    for node in range(len(innovations)):
        innovation, variance, weight = innovations[node, 0], variances[node, 0], data.weight[node]
        # Student's t is a normal whose precision is multiplied by this factor.
        precision = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM * variance + innovation * innovation)
        mean_slope = (load(innovations, node) - innovation) * (1 / FINITE_DIFFERENCE_STEP)
        log_variance_slope = (load(variances, node) - variance) * (1 / (FINITE_DIFFERENCE_STEP * variance))
        gradient += mean_slope * (weight * precision * innovation)
        gradient += log_variance_slope * (0.5 * weight * (1 - precision * innovation * innovation))
        store(innovations, node, mean_slope * np.sqrt(weight * precision))
        variance_information = 0.5 * weight * DEGREES_OF_FREEDOM / (DEGREES_OF_FREEDOM + 3)
        store(variances, node, log_variance_slope * np.sqrt(variance_information))
    store(derivatives, 0, gradient)
    for row in range(1, free_count + 1):
        # Two sums halve the latency of the additions.
        of_means = of_variances = broadcast(0.0)
        for node in range(len(innovations)):
            of_means += load(innovations, node) * innovations[node, row]
            of_variances += load(variances, node) * variances[node, row]
        store(derivatives, row, of_means + of_variances)


@compile_kernel
def _factor_precision(
    derivatives: Float32Array, prior_precision: FloatArray, damping: FloatArray, factor: FloatArray
) -> float:
    for row in range(len(prior_precision)):
        for column in range(row + 1):
            factor[row, column] = derivatives[row + 1, column + 1]
    add_prior_precision(factor, prior_precision, damping, _RELATIVE_JITTER)
    return _factor_cholesky(factor, len(prior_precision))


@compile_kernel
def _find_mode(
    trajectories: RegulatorTrajectories,
    data: TrendData,
    encoded_gate: IntArray,
    prior: FloatArray,
    free_indices: IntArray,
    theta: FloatArray,
    max_steps: int,
) -> tuple[float, float, float]:
    """Move `theta` to a mode. Return its cost, the log evidence and the log-likelihood."""
    theta_lanes, workspace = allocate_workspace(len(trajectories.time_steps))
    size = len(free_indices)
    derivatives, factor = np.empty((LANE_COUNT, LANE_COUNT), dtype=np.float32), np.empty((size, size))
    trial, step, dampings, prior_precision = theta.copy(), np.empty(size), np.empty(size), np.empty(size)
    for position, index in enumerate(free_indices):
        prior_precision[position] = 1 / prior[SD, index] ** 2.0
    trial_log_likelihood = np.empty(1)
    cost, log_likelihood, damping, small_gain_count = np.inf, -np.inf, 4.0, 0
    for _ in range(max_steps):
        perturb_lanes(trial, free_indices, theta_lanes)
        compute_innovations(trajectories, data, encoded_gate, theta_lanes, workspace)
        sum_log_densities(data, workspace, trial_log_likelihood)
        trial_cost = -trial_log_likelihood[0]
        for position, index in enumerate(free_indices):
            trial_cost += 0.5 * prior_precision[position] * (trial[index] - prior[MEAN, index]) ** 2.0
        small_gain_count = small_gain_count + 1 if abs(cost - trial_cost) < _COST_TOLERANCE else 0
        if trial_cost < cost:
            cost, log_likelihood, damping = trial_cost, trial_log_likelihood[0], damping / 3
            for index in free_indices:
                theta[index] = trial[index]
            compute_score_and_information(data, workspace, size, derivatives)
        else:
            damping = 6 * damping + 1
        if cost == np.inf:
            return cost, -np.inf, -np.inf
        if small_gain_count == 2 or damping > 1e6:
            break
        for position, index in enumerate(free_indices):
            prior_gradient = prior_precision[position] * (theta[index] - prior[MEAN, index])
            step[position] = -derivatives[0, position + 1] - prior_gradient
            bound = prior[UPPER, index] if step[position] > 0 else prior[LOWER, index]
            dampings[position] = 1e12 if theta[index] == bound else damping
        _factor_precision(derivatives, prior_precision, dampings, factor)
        _solve_cholesky(factor, step, size)
        # The quadratic model is unreliable beyond a factor of e in any parameter.
        longest = 1.0
        for length in step:
            longest = max(longest, abs(length))
        for position, index in enumerate(free_indices):
            trial[index] = min(
                max(theta[index] + step[position] / longest, prior[LOWER, index]), prior[UPPER, index]
            )
    log_evidence = -cost
    for position in range(size):
        dampings[position] = 0.0
        log_evidence += 0.5 * np.log(prior_precision[position])
    return (
        cost,
        log_evidence - _factor_precision(derivatives, prior_precision, dampings, factor),
        log_likelihood,
    )


@compile_kernel
def optimize_gates(
    trajectories: RegulatorTrajectories,
    data: TrendData,
    encoded_gates: IntArray,
    priors: FloatArray,
    starts: FloatArray,
    max_steps: int,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Fit each gate from its `starts` (gates x starts x parameters). Return the fields of `OptimizationResult`."""
    gate_count = len(encoded_gates)
    thetas, theta = np.empty((gate_count, _PARAMETER_COUNT)), np.empty(_PARAMETER_COUNT)
    costs, log_evidence, log_likelihood = np.empty(gate_count), np.empty(gate_count), np.empty(gate_count)
    indices = np.empty(_PARAMETER_COUNT, dtype=np.int64)
    for gate in range(gate_count):
        prior, free_count, costs[gate] = priors[gate], 0, np.inf
        for index in range(_PARAMETER_COUNT):
            if prior[SD, index] > 0:
                indices[free_count], free_count = index, free_count + 1
        for start in starts[gate]:
            for index in range(_PARAMETER_COUNT):
                theta[index] = min(max(start[index], prior[LOWER, index]), prior[UPPER, index])
            result = _find_mode(
                trajectories, data, encoded_gates[gate], prior, indices[:free_count], theta, max_steps
            )
            if result[0] <= costs[gate]:
                costs[gate], log_evidence[gate], log_likelihood[gate] = result
                for index in range(_PARAMETER_COUNT):
                    thetas[gate, index] = theta[index]
    return thetas, costs, log_evidence, log_likelihood
