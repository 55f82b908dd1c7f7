"""A fitted gate's trend likelihood, linearized about its posterior mode."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scgrn._inference.laplace import compute_laplace_precision
from scgrn._inference.optimizer import FINITE_DIFFERENCE_STEP, compute_score_and_information, perturb_lanes
from scgrn._inference.problem import TargetProblem
from scgrn._likelihood.trend_filter import (
    DEGREES_OF_FREEDOM,
    INNOVATION,
    INNOVATION_VARIANCE,
    allocate_workspace,
    compute_innovations,
)
from scgrn._model.gates import Gate
from scgrn._model.priors import SD
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.target_ode import RegulatorTrajectories
from scgrn._utils.types import Float32Array, FloatArray, IntArray


@dataclass(frozen=True)
class LinearizedFit:
    problem: TargetProblem
    gate: Gate
    theta: FloatArray

    @cached_property
    def prior(self) -> FloatArray:
        return np.asarray(self.problem.make_priors([self.gate])[0])

    @cached_property
    def free_indices(self) -> IntArray:
        """The indices in `theta` of the parameters that are not fixed."""
        return np.flatnonzero(self.prior[SD] > 0)

    def _run_filter(self, trajectories: RegulatorTrajectories) -> Float32Array:
        theta_lanes, workspace = allocate_workspace(len(trajectories.time_steps))
        perturb_lanes(np.ascontiguousarray(self.theta), self.free_indices, theta_lanes)
        encoded_gate = self.problem.regulators.encode_gate(self.gate)
        compute_innovations(trajectories, self.problem.trend_term.data, encoded_gate, theta_lanes, workspace)
        return workspace

    @cached_property
    def _workspace(self) -> Float32Array:
        return self._run_filter(self.problem.trajectories)

    @cached_property
    def _whitening(self) -> FloatArray:
        innovations, variances = self._workspace[[INNOVATION, INNOVATION_VARIANCE], :, 0].astype(float)
        precision = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM * variances + innovations**2)
        return np.asarray(np.sqrt(self.problem.trend_term.data.weight * precision))

    def compute_residuals(self, trajectories: RegulatorTrajectories) -> FloatArray:
        """Return the innovations under other `trajectories`, whitened with their variances at the mode."""
        return np.asarray(self._run_filter(trajectories)[INNOVATION, :, 0] * self._whitening)

    @cached_property
    def jacobian(self) -> FloatArray:
        """Nodes x `free_indices`: the derivatives of `compute_residuals`."""
        innovations = self._workspace[INNOVATION, :, : 1 + len(self.free_indices)]
        differences = (innovations[:, 1:] - innovations[:, :1]) * self._whitening[:, None]
        return np.asarray(differences / FINITE_DIFFERENCE_STEP)

    @cached_property
    def precision(self) -> FloatArray:
        """The posterior precision of `free_indices` in Laplace's approximation."""
        derivatives, size = np.empty((LANE_COUNT, LANE_COUNT), dtype=np.float32), len(self.free_indices)
        compute_score_and_information(self.problem.trend_term.data, self._workspace.copy(), size, derivatives)
        return compute_laplace_precision(
            derivatives[1 : size + 1, 1 : size + 1].astype(float), self.prior[SD, self.free_indices]
        )
