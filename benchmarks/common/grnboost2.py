"""GRNBoost2's regression of one target, in scikit-learn, with the settings of arboreto 0.1.6.

arboreto itself needs an older dask. This omits its cluster and its table of edges, which favors it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import GradientBoostingRegressor

from benchmarks.common.harness import measure_cpu_seconds

_OPTIONS = {"learning_rate": 0.01, "n_estimators": 5000, "max_features": 0.1, "subsample": 0.9}
_EARLY_STOP_WINDOW = 25


class PeerTime(NamedTuple):
    """CPU seconds for all targets, extrapolated from a sample of them."""

    seconds: float  # for the targets that vary
    standard_error: float
    sample_size: int
    zero_target_seconds: float  # for the targets without a count, on which boosting never stops early


def _should_stop(round_index: int, regressor: GradientBoostingRegressor, _: object) -> bool:
    """Stop when the mean out-of-bag improvement of the last rounds is negative."""
    start = round_index + 1 - _EARLY_STOP_WINDOW
    return bool(start >= 0 and regressor.oob_improvement_[start : round_index + 1].mean() < 0)


def compute_grnboost2_weights(values: np.ndarray, regulators: np.ndarray, target: int) -> np.ndarray:
    """Return the importance of each of the columns `regulators`, which arboreto scales by the number of trees."""
    weights, is_input = np.zeros(len(regulators)), regulators != target
    if np.ptp(values[:, target]):
        regressor = GradientBoostingRegressor(**_OPTIONS, random_state=int(target))
        regressor.fit(values[:, regulators[is_input]], values[:, target], monitor=_should_stop)
        weights[is_input] = regressor.feature_importances_ * len(regressor.estimators_)
    return weights


def time_grnboost2(counts: Any, regulators: np.ndarray, targets: np.ndarray, sample_size: int) -> PeerTime:
    """Time a random sample of the columns `targets` on the columns `regulators`, dense or sparse as is faster."""
    counts = sparse.csc_array(counts, dtype=np.float32)
    is_zero = counts[:, targets].count_nonzero(axis=0) == 0
    targets, zero_targets = targets[~is_zero], targets[is_zero]

    def time_target(target: int, is_sparse: bool) -> float:
        inputs, response = counts[:, regulators[regulators != target]], counts[:, [target]].toarray().ravel()
        inputs = inputs if is_sparse else inputs.toarray()
        regressor = GradientBoostingRegressor(**_OPTIONS, random_state=int(target))
        return measure_cpu_seconds(lambda: regressor.fit(inputs, response, monitor=_should_stop))

    first, *others = np.random.default_rng(0).permutation(targets)[:sample_size]
    first_seconds, is_sparse = min((time_target(first, is_sparse), is_sparse) for is_sparse in (False, True))
    seconds = np.array([first_seconds, *(time_target(target, is_sparse) for target in others)])
    error = seconds.std(ddof=1) * np.sqrt(1 / len(seconds) - 1 / len(targets))
    zero_seconds = len(zero_targets) * time_target(zero_targets[0], is_sparse) if is_zero.any() else 0.0
    return PeerTime(seconds.mean() * len(targets), error * len(targets), len(seconds), zero_seconds)
