"""The search over gates: screen many by least squares, fit the best, then add and replace inputs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

import numpy as np

from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._inference.selection.budget import FULL_BUDGET, SearchBudget
from scgrn._inference.selection.gate_fits import (
    QUICK_OPTIONS,
    REFINEMENT_OPTIONS,
    START_DESIGN,
    THOROUGH_OPTIONS,
    GateFit,
    OptimizerOptions,
    fit_gates,
)
from scgrn._inference.selection.gate_neighbors import enumerate_neighbors, list_extensions, list_gates_over
from scgrn._inference.selection.gate_prior import compute_gate_log_prior
from scgrn._likelihood.screening import make_screening_data, screen_gates
from scgrn._model.gate_encoding import REGULATOR_ROW, SIGN_ROW
from scgrn._model.gates import NONE_GATE, Gate, GateInput, combine_gates, enumerate_gates
from scgrn._model.priors import MEAN, SD
from scgrn._utils.types import FloatArray

_MAX_EXHAUSTIVE_REGULATORS = 3
_MAX_FULLY_PAIRED_INPUTS = 40
# The SD of the screen's lanes in prior SDs, for a parameter that is new and for one that a fitted gate has.
_SCREENING_WIDTH, _INHERITED_WIDTH = 0.8, 0.1
_SCREENING_DESIGN = np.ascontiguousarray(START_DESIGN.T, dtype=np.float32)
_KAPPA, _HILL = map(PARAMETER_LAYOUT.get_slice, ("kappa", "hill"))
_DECAY_INDEX = PARAMETER_LAYOUT.get_index("decay")
_GATE_INDEPENDENT_INDICES = PARAMETER_LAYOUT.get_indices("decay", "initial", "noise", "discrepancy")


class GateSearch:
    """The state of one target's search: the best fit so far of each visited gate."""

    def __init__(
        self,
        problem: TargetProblem,
        candidate_count: int,
        input_log_weights: Mapping[GateInput, float] | None = None,
        budget: SearchBudget = FULL_BUDGET,
    ) -> None:
        self.problem, self.candidate_count, self.budget = problem, candidate_count, budget
        self.input_log_weights = input_log_weights or {}
        self.fits: dict[Gate, GateFit] = {}
        self.log_joints: dict[Gate, float] = {}  # log evidence, log prior and the log weights of the inputs
        self._applied_options: dict[Gate, OptimizerOptions] = {}
        self._screening_data = make_screening_data(problem.trend_term.data)

    def compute_log_prior(self, gate: Gate) -> float:
        return compute_gate_log_prior(gate, self.candidate_count)

    def _sum_log_weights(self, gate: Gate) -> float:
        return sum([self.input_log_weights.get(gate_input, 0.0) for gate_input in gate.inputs])

    def rank_gates(self, gates: Iterable[Gate] | None = None) -> list[Gate]:
        """Sort `gates`, by default all fitted ones, by descending `log_joints`."""
        return sorted(self.fits if gates is None else gates, key=self.log_joints.__getitem__, reverse=True)

    def _fit_from(self, gates: Sequence[Gate], starts: FloatArray, options: OptimizerOptions) -> None:
        for gate, fit in zip(gates, fit_gates(self.problem, gates, options, starts), strict=True):
            self.fits[gate], self._applied_options[gate] = fit, options
            self.log_joints[gate] = (
                fit.log_evidence + self.compute_log_prior(gate) + self._sum_log_weights(gate)
            )

    def fit_gates(self, gates: Iterable[Gate], options: OptimizerOptions = THOROUGH_OPTIONS) -> None:
        """Fit `gates` from their last optimum or the screen's, unless they have had at least `options`."""
        gates = list(dict.fromkeys(gates))
        if new_gates := [gate for gate in gates if gate not in self.fits]:
            self._fit_from(new_gates, self._screen_gates(new_gates)[1], options)
        if gates := [gate for gate in gates if self._applied_options[gate] < options]:
            self._fit_from(gates, np.array([self.fits[gate].theta for gate in gates]), options)

    def fit_unregulated_gate(self) -> None:
        self._fit_from([NONE_GATE], self.problem.make_priors([NONE_GATE])[:, MEAN], REFINEMENT_OPTIONS)

    def _screen_gates(
        self, gates: Sequence[Gate], parent: Gate | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the surrogate's cost and optimum of each gate. The inputs of `parent` start at its optimum."""
        problem = self.problem
        encoded_gates = problem.encode_gates(gates)
        priors = problem.make_priors(encoded_gates)
        centers, widths = priors[:, MEAN].copy(), np.zeros(priors[:, SD].shape)
        widths[:, _KAPPA] = _SCREENING_WIDTH * priors[:, SD, _KAPPA]
        widths[:, _HILL] = _SCREENING_WIDTH / 2 * priors[:, SD, _HILL]
        widths[:, _DECAY_INDEX] = _SCREENING_WIDTH / 2 * priors[:, SD, _DECAY_INDEX]
        if parent is not None:
            theta = self.fits[parent].theta
            centers[:, _GATE_INDEPENDENT_INDICES] = theta[_GATE_INDEPENDENT_INDICES]
            widths[:, _DECAY_INDEX] *= _INHERITED_WIDTH
            for position, (regulator, sign) in enumerate(parent.inputs):
                is_inherited = encoded_gates[:, REGULATOR_ROW] == problem.regulators.indices[regulator]
                is_inherited &= encoded_gates[:, SIGN_ROW] == sign
                for entries in (_KAPPA, _HILL):
                    centers[:, entries][is_inherited] = theta[entries][position]
                    widths[:, entries][is_inherited] *= _INHERITED_WIDTH
        return screen_gates(
            problem.trajectories,
            *self._screening_data,
            problem.statistics.floor,
            encoded_gates,
            centers,
            widths,
            _SCREENING_DESIGN,
        )

    def _fit_best_screened(self, batches: Iterable[tuple[Iterable[Gate], Gate | None]], count: int) -> None:
        """Screen each batch of gates around its parent, and fit the `count` best new ones."""
        gates: list[Gate] = []
        results = []
        for batch, parent in batches:
            if new_gates := [gate for gate in dict.fromkeys(batch) if gate not in self.fits]:
                gates += new_gates
                results.append(self._screen_gates(new_gates, parent))
        if not gates:
            return
        costs, starts = map(np.concatenate, zip(*results, strict=True))
        costs -= 2 * np.array([self._sum_log_weights(gate) for gate in gates])
        best_rows: dict[Gate, int] = {}
        for row in np.argsort(costs, kind="stable").tolist():
            best_rows.setdefault(gates[row], row)
            if len(best_rows) == count:
                break
        self._fit_from(list(best_rows), starts[list(best_rows.values())], QUICK_OPTIONS)

    def _fit_single_inputs(self, inputs: Sequence[GateInput], count: int) -> list[Gate]:
        """Fit the `count` best single inputs, and each other regulator with its better sign."""
        gates = list(enumerate_gates(inputs, 1))
        costs, starts = self._screen_gates(gates)
        order = np.argsort(costs, kind="stable").tolist()
        best_signs = {gates[row].regulators[0]: row for row in reversed(order)}
        favored = [row for row, gate in enumerate(gates) if gate.inputs[0] in self.input_log_weights]
        rows = sorted({*order[:count], *best_signs.values(), *favored})
        self._fit_from([gates[row] for row in rows], starts[rows], QUICK_OPTIONS)
        return self.rank_gates(gates[row] for row in rows)

    def explore_gates(self, inputs: Sequence[GateInput], max_inputs: int) -> None:
        """Search the gates over `inputs`. Those with a log weight fill up to half of the regulator pool."""
        if len({gate_input.regulator for gate_input in inputs}) <= _MAX_EXHAUSTIVE_REGULATORS:
            self.fit_gates(enumerate_gates(inputs, max_inputs), REFINEMENT_OPTIONS)
        else:
            singles = self._fit_single_inputs(inputs, _MAX_FULLY_PAIRED_INPUTS)
            ranked_regulators = [gate.regulators[0] for gate in singles]
            preferred_regulators = [regulator for regulator, _ in self.input_log_weights]
            candidates = dict.fromkeys(
                [*preferred_regulators[: self.budget.pool_size // 2], *ranked_regulators]
            )
            pool = set(list(candidates)[: self.budget.pool_size])
            pooled_inputs = [gate_input for gate_input in inputs if gate_input.regulator in pool]
            if max_inputs > 1:
                batches = [(_list_pairs(combinations(pooled_inputs, 2)), None)] + [
                    (_list_pairs(product(single.inputs, inputs)), single)
                    for single in singles[: self.budget.anchor_count]
                ]
                self._fit_best_screened(batches, self.budget.pair_count)
                self._search_neighbors(pooled_inputs, max_inputs)
            self.fit_gates(self.rank_gates()[: self.budget.refined_count], REFINEMENT_OPTIONS)
        self.fit_gates(self.rank_gates()[: self.budget.thorough_count])

    def _search_neighbors(self, inputs: Sequence[GateInput], max_inputs: int) -> None:
        """Beam search from the best gates of several inputs."""
        expanded: set[Gate] = set()
        for _ in range(self.budget.round_count):
            ranking = [gate for gate in self.rank_gates() if len(gate.inputs) > 1]
            beam = [gate for gate in ranking[: self.budget.beam_width] if gate not in expanded]
            expanded.update(beam)
            batches = [(enumerate_neighbors(gate, inputs, max_inputs), gate) for gate in beam]
            self._fit_best_screened(batches, self.budget.neighbor_count)

    def explore_self_activation(self, inputs: Sequence[GateInput], max_inputs: int) -> None:
        """After `explore_gates`: add the target's own protein to the best gates, and then one of `inputs`."""
        self_gate, parent_count = make_activator_gate(self.problem.gene), 2 * self.budget.beam_width
        (self_input,), ranking = self_gate.inputs, [gate for gate in self.rank_gates() if gate.inputs]
        singles = [gate for gate in ranking if len(gate.inputs) == 1]
        parents = [
            gate
            for gate in [*ranking[:parent_count], *singles[:parent_count]]
            if len(gate.inputs) < max_inputs
        ]
        gates = [self_gate, *(gate for parent in parents for gate in list_extensions(parent, self_input))]
        self.fit_gates(gates, QUICK_OPTIONS)
        if max_inputs > 1:
            self._fit_best_screened([(_list_pairs(product([self_input], inputs)), None)], parent_count)

        def rank_self_gates() -> list[Gate]:
            return self.rank_gates(gate for gate in self.fits if self_input in gate.inputs)

        self.fit_gates(rank_self_gates()[:parent_count], REFINEMENT_OPTIONS)
        pool = [gate.inputs[0] for gate in singles[: self.budget.pool_size]]
        pool = list(inputs) if len(inputs) <= _MAX_FULLY_PAIRED_INPUTS else pool
        batches = [
            (enumerate_neighbors(gate, pool, max_inputs), gate)
            for gate in rank_self_gates()[: self.budget.beam_width]
        ]
        self._fit_best_screened(batches, self.budget.neighbor_count)
        self.fit_gates(rank_self_gates()[: self.budget.beam_width])

    def explore_pairs(self, inputs: Sequence[GateInput], fitted_count: int) -> None:
        """A brief search: fit the `fitted_count` best screened single inputs, and as many pairs."""
        self._fit_best_screened([(enumerate_gates(inputs, 1), None)], fitted_count)
        best_regulators = {gate.regulators[0] for gate in self.fits if gate.inputs}
        paired = (
            inputs
            if len(inputs) <= _MAX_FULLY_PAIRED_INPUTS
            else [i for i in inputs if i.regulator in best_regulators]
        )
        self._fit_best_screened([(_list_pairs(combinations(paired, 2)), None)], 2 * fitted_count)


def make_activator_gate(gene: str) -> Gate:
    return combine_gates("and", [GateInput(gene, 1)])


def _list_pairs(pairs: Iterable[tuple[GateInput, GateInput]]) -> list[Gate]:
    return [gate for pair in pairs if pair[0] != pair[1] for gate in list_gates_over(frozenset(pair))]
