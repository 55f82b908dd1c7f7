"""Detection of steady states: dense clusters at the ends of a branch, whose ordering reflects only noise."""

import numpy as np
from scipy import linalg

from scgrn._utils.types import FloatArray

_CANDIDATE_FRACTIONS = np.linspace(0.9, 0.1, 33)
_MAX_INITIAL_FRACTION = 0.36
_MIN_CELL_COUNT = 15
_MIN_DENSITY_RATIO = 4
# Of the variance along the ordering to the largest variance orthogonal to it.
_MAX_ELONGATION = 1.5
# Of the variance along the ordering to its value for independent genes.
_MAX_VARIANCE_RATIO = 1.25
# The sampling error of that ratio, in units of 1 / sqrt(cell count).
_VARIANCE_RATIO_TOLERANCE = 2.5


def find_terminal_state_start(points: FloatArray, position: FloatArray, weights: FloatArray) -> float:
    """Return the position at which a branch's terminal steady state starts, or infinity if there is none."""
    return _find_state_boundary(points, position, weights, _CANDIDATE_FRACTIONS, _MIN_DENSITY_RATIO)


def find_initial_state_end(points: FloatArray, position: FloatArray, weights: FloatArray) -> float:
    """Return the position at which the root's steady state ends, or minus infinity if there is none.

    Cells leave the initial state slowly, so its density contrast is lower than that of a terminal state.
    It is limited to `_MAX_INITIAL_FRACTION` of the weight, so that most of the branch stays ordered.
    """
    fractions = _CANDIDATE_FRACTIONS[_CANDIDATE_FRACTIONS <= _MAX_INITIAL_FRACTION]
    return -_find_state_boundary(points, -position, weights, fractions, _MIN_DENSITY_RATIO / 2)


def _find_state_boundary(
    points: FloatArray,
    position: FloatArray,
    weights: FloatArray,
    fractions: FloatArray,
    min_density_ratio: float,
) -> float:
    """Find the first of `fractions` whose last cells are noise, and denser than the interval before them."""
    order = np.argsort(-position, kind="stable")
    points, position, weights = points[order], position[order], weights[order]
    cumulative_weight = np.cumsum(weights)
    for count in np.searchsorted(cumulative_weight, fractions * cumulative_weight[-1]):
        if count < _MIN_CELL_COUNT:
            break
        boundary = position[count]
        extent = position[count // 20] - boundary
        preceding_weight = weights[count:] @ (position[count:] > boundary - extent)
        is_dense = cumulative_weight[count] >= min_density_ratio * preceding_weight
        if is_dense and _is_noise(points[:count], weights[:count]):
            return float(boundary)
    return np.inf


def _is_noise(points: FloatArray, weights: FloatArray) -> bool:
    """Return whether ordered cells are neither correlated across genes nor elongated along their ordering."""
    points = (points - np.average(points, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    direction = (np.linspace(-1, 1, len(points)) * np.sqrt(weights)) @ points
    direction /= max(np.linalg.norm(direction), np.finfo(float).tiny)
    projection = points @ direction
    max_ratio = min(1 + _VARIANCE_RATIO_TOLERANCE / np.sqrt(len(points)), _MAX_VARIANCE_RATIO)
    if projection @ projection > max_ratio * (np.square(points).sum(axis=0) @ np.square(direction)):
        return False
    residuals = points - np.outer(projection, direction)
    return bool(projection @ projection <= _MAX_ELONGATION * linalg.eigvalsh(residuals.T @ residuals)[-1])
