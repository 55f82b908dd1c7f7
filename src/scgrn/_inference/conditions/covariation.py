"""The evidence of single cells that a target depends on a regulator in one condition only."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from scgrn._likelihood.covariation import estimate_confounding_variance
from scgrn._utils.types import Float32Array, FloatArray

# Sparse counts give the difference of two correlations heavy tails.
_DEGREES_OF_FREEDOM = 8
# The SD of a correlation's relative change, for a unit change in the log level of either gene: its noise changes too.
_LEVEL_SENSITIVITY = 0.5


class ConditionCovariation(NamedTuple):
    """One condition's cells. Arrays are regulators x targets."""

    regulators: pd.Index
    correlations: Float32Array  # within stages; 0 if either gene has no variance
    coefficients: Float32Array  # the part of the correlation that an edge causes, if it shows at all
    coefficient_sd: float
    detection_probabilities: Float32Array  # that it shows, given the edge
    cell_count: float


def _compute_log_t_density(residuals: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the log density of Student's t with this squared scale, up to a constant."""
    tails = 1 + residuals**2 / (_DEGREES_OF_FREEDOM * variances)
    return np.asarray(-(np.log(variances) + xlogy(_DEGREES_OF_FREEDOM + 1, tails)) / 2)


def compute_loss_log_factors(
    baseline: ConditionCovariation,
    other: ConditionCovariation,
    regulator_shifts: pd.Series,
    target_shifts: pd.Series,
) -> pd.DataFrame:
    """Return regulators x targets: the log Bayes factor that `other` lacks an edge of `baseline`, against having it.

    Confounding that both conditions have cancels in the difference of their correlations. The rest of it is estimated
    from all pairs. The shifts are those of each gene's mean log level between the conditions.
    """
    is_informative = (baseline.correlations != 0) & (other.correlations != 0)
    differences = (baseline.correlations - other.correlations).astype(float)
    pair_count = 1 / (1 / baseline.cell_count + 1 / other.cell_count)
    variance = 1 / pair_count + estimate_confounding_variance(differences[is_informative], pair_count)
    squared_shifts = np.add.outer(regulator_shifts.to_numpy() ** 2, target_shifts.to_numpy() ** 2)
    variances = variance + (_LEVEL_SENSITIVITY * baseline.correlations) ** 2 * squared_shifts
    log_ratios = _compute_log_t_density(
        differences - baseline.coefficients, variances + baseline.coefficient_sd**2
    ) - _compute_log_t_density(differences, variances)
    detected = np.clip(baseline.detection_probabilities, 0, 1 - 1e-6) * is_informative
    log_factors = np.log1p(detected * np.expm1(log_ratios))
    return pd.DataFrame(log_factors, index=regulator_shifts.index, columns=target_shifts.index)
