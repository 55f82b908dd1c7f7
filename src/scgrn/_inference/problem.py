"""The estimation problem of one target: its likelihood and priors under any gate."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.optimizer import OptimizationResult, optimize_gates
from scgrn._inference.priors import KineticPriors
from scgrn._inference.regulators import RegulatorTable, make_table_for_gates
from scgrn._likelihood.terms import LikelihoodSum
from scgrn._likelihood.trend_data import TrendData, make_trend_data
from scgrn._likelihood.trend_filter import TREND_PARAMETERS
from scgrn._likelihood.trend_term import TrendTerm
from scgrn._likelihood.unspliced import concatenate_trend_data, has_unspliced_trend, make_unspliced_data
from scgrn._model.gates import Gate
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._solvers.feedback_ode import solve_curves
from scgrn._solvers.target_ode import NO_TARGET_ROW, RegulatorTrajectories
from scgrn._utils.types import FloatArray, IntArray

# The layout of `TargetProblem.likelihood`, for code that has a `theta` but no problem.
PARAMETER_LAYOUT = KINETIC_LAYOUT.extend(TREND_PARAMETERS)


class TargetProblem:
    """One target gene and the regulators that its gates may use. Gates are optimized and solved in batches."""

    def __init__(
        self,
        regulators: RegulatorTable,
        gene: str,
        trend_data: TrendData | None = None,
        *,
        has_feedback: bool = True,
    ) -> None:
        """Without `has_feedback`, the target as its own input is its emulator, as any other regulator is."""
        self.regulators, self.dataset, self.gene = regulators, regulators.dataset, gene
        self.statistics = self.dataset.genes[gene]
        if trend_data is None:
            trend_data = make_trend_data(self.dataset, gene)
            if has_unspliced_trend(self.dataset, gene):
                trend_data = concatenate_trend_data(trend_data, make_unspliced_data(self.dataset, gene))
        self.trend_term = TrendTerm(self.dataset.grid, trend_data)
        # The optimizer's kernels require the trend term to be first.
        self.likelihood = LikelihoodSum([self.trend_term])
        self.has_unspliced = len(trend_data.response) > len(self.dataset.grid.time)
        self._target_row = regulators.indices.get(gene, NO_TARGET_ROW) if has_feedback else NO_TARGET_ROW

    @cached_property
    def trajectories(self) -> RegulatorTrajectories:
        table = self.regulators
        trajectories = table.unspliced_trajectories if self.has_unspliced else table.trajectories
        return trajectories._replace(target_row=self._target_row)

    @cached_property
    def _kinetic_priors(self) -> KineticPriors:
        return KineticPriors(self.dataset, self.gene, is_free_trend=self.trend_term.data.is_free_trend)

    def encode_gates(self, gates: Sequence[Gate]) -> IntArray:
        return np.array([self.regulators.encode_gate(gate) for gate in gates])

    def make_priors(self, gates: Sequence[Gate] | IntArray) -> FloatArray:
        """Return gates x (mean, SD, lower, upper) x entries of `theta`. The gates may be encoded already."""
        encoded_gates = gates if isinstance(gates, np.ndarray) else self.encode_gates(gates)
        kinetic_priors = self._kinetic_priors.make_tables(encoded_gates, self.regulators.kappa_priors)
        return np.ascontiguousarray(
            np.concatenate([kinetic_priors, self.likelihood.make_priors(encoded_gates)], axis=2)
        )

    def compute_log_likelihood(self, gate: Gate, thetas: FloatArray) -> FloatArray:
        return self.likelihood.compute_log_likelihood(
            self.trajectories, self.regulators.encode_gate(gate), thetas
        )

    def optimize_gates(
        self, gates: Sequence[Gate], priors: FloatArray, starts: FloatArray, max_steps: int
    ) -> OptimizationResult:
        """Find each gate's posterior mode under the trend term, from `starts` (gates x starts x theta)."""
        encoded_gates, starts = self.encode_gates(gates), np.ascontiguousarray(starts)
        return OptimizationResult(
            *optimize_gates(self.trajectories, self.trend_term.data, encoded_gates, priors, starts, max_steps)
        )

    def solve_curves(self, gates: Sequence[Gate], thetas: FloatArray) -> FloatArray:
        """Return the abundance at the nodes in the data's unit, for `thetas` (gates x draws x theta)."""
        encoded_gates, thetas = self.encode_gates(gates), np.ascontiguousarray(thetas)
        trajectories = self.regulators.trajectories._replace(target_row=self._target_row)
        return solve_curves(trajectories, self.statistics.floor, encoded_gates, thetas) * self.statistics.unit


def make_problem_for_gates(dataset: BinnedDataset, gene: str, gates: Iterable[Gate]) -> TargetProblem:
    """Return the problem of `gene` whose regulators are those of `gates`."""
    return TargetProblem(make_table_for_gates(dataset, gates), gene)
