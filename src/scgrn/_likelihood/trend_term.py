"""The likelihood term of a target's bin means."""

from dataclasses import dataclass

import numpy as np

from scgrn._data.time_grid import TimeGrid
from scgrn._likelihood.trend_data import TrendData
from scgrn._likelihood.trend_filter import TREND_PARAMETERS, compute_trend_log_likelihood
from scgrn._model.gate_encoding import REGULATOR_ROW
from scgrn._model.parameter_layout import ParameterDeclaration, ParameterLayout
from scgrn._model.priors import (
    DISCREPANCY_PRIOR,
    FREE_TREND_AMPLITUDE_PRIOR,
    UNREGULATED_DISCREPANCY_PRIOR,
    LogNormal,
)
from scgrn._solvers.target_ode import RegulatorTrajectories
from scgrn._utils.types import FloatArray, IntArray

_OWN_LAYOUT = ParameterLayout(TREND_PARAMETERS)


@dataclass(frozen=True)
class TrendTerm:
    """A `LikelihoodTerm`: the deviations of the bin means from the ODE's solution."""

    grid: TimeGrid
    data: TrendData

    @property
    def parameters(self) -> tuple[ParameterDeclaration, ...]:
        return TREND_PARAMETERS

    def make_priors(self, encoded_gates: IntArray) -> FloatArray:
        # The noise factor's prior SD is the standard error of the log of the pooled within-bin SD.
        degrees_of_freedom = max(1.0, np.sum(self.grid.weight * (1 - 1 / self.grid.n_effective)))
        noise_sd = max((2 * degrees_of_freedom) ** -0.5, 0.02)
        is_unregulated = encoded_gates[:, REGULATOR_ROW, 0] < 0
        priors = np.empty((len(encoded_gates), len(LogNormal._fields), _OWN_LAYOUT.size))
        priors[:, :, _OWN_LAYOUT.get_index("noise")] = LogNormal(0.0, noise_sd, -6 * noise_sd, 6 * noise_sd)
        priors[:, :, _OWN_LAYOUT.get_index("discrepancy")] = DISCREPANCY_PRIOR
        priors[is_unregulated, :, _OWN_LAYOUT.get_index("discrepancy")] = (
            FREE_TREND_AMPLITUDE_PRIOR if self.data.is_free_trend else UNREGULATED_DISCREPANCY_PRIOR
        )
        return priors

    def compute_log_likelihood(
        self, trajectories: RegulatorTrajectories, encoded_gate: IntArray, thetas: FloatArray
    ) -> FloatArray:
        return compute_trend_log_likelihood(
            trajectories, self.data, encoded_gate, np.ascontiguousarray(thetas)
        )
