"""The search and ranking of gates for every target."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.problem import TargetProblem
from scgrn._inference.regulators import RegulatorTable
from scgrn._inference.selection.budget import SCREENED_BUDGET
from scgrn._inference.selection.ranking import ModelFit, rank_constant_gene, rank_models
from scgrn._inference.selection.search import GateSearch
from scgrn._model.gates import NONE_GATE, Gate, GateInput
from scgrn._utils.tasks import TaskRunner

# In a screened fit, no gates are searched for a gene whose free trend has less weight than this against `none`.
_MAX_UNSEARCHED_TREND_WEIGHT = 0.005


class TargetSpec(NamedTuple):
    """The search space of one target: all gates over `inputs`, and the `gates` that the user named."""

    target: str
    inputs: Sequence[GateInput]
    max_inputs: int
    gates: Sequence[Gate] = ()
    # The log odds by which other evidence favors some inputs, best first. They guide the search.
    input_log_weights: Mapping[GateInput, float] = {}
    candidate_count: int | None = None  # of regulators, if `inputs` are those that a screen has kept


def group_by_inputs(specs: Iterable[TargetSpec]) -> list[tuple[Sequence[GateInput], list[int]]]:
    """Return each list of inputs once, with the indices of its specs: thousands of targets share one list."""
    groups: dict[int, tuple[Sequence[GateInput], list[int]]] = {}
    for index, spec in enumerate(specs):
        groups.setdefault(id(spec.inputs), (spec.inputs, []))[1].append(index)
    return list(groups.values())


def collect_input_regulators(specs: Iterable[TargetSpec]) -> set[str]:
    return {regulator for inputs, _ in group_by_inputs(specs) for regulator, _ in inputs}


def collect_named_regulators(specs: Iterable[TargetSpec]) -> set[str]:
    return {name for spec in specs for gate in spec.gates for name in gate.regulators}


def make_regulator_table(dataset: BinnedDataset, specs: Sequence[TargetSpec]) -> RegulatorTable:
    """Flat genes are no candidates unless a gate names them: their Hill terms would be constant."""
    names = {name for name in collect_input_regulators(specs) if not dataset.genes[name].is_flat}
    return RegulatorTable(dataset, sorted(names | collect_named_regulators(specs)))


def list_usable_inputs(regulators: RegulatorTable, spec: TargetSpec) -> list[GateInput]:
    genes = regulators.dataset.genes
    if spec.target in regulators.dataset.stimuli:
        return []
    return [
        entry
        for entry in spec.inputs
        if entry.regulator != spec.target and not genes[entry.regulator].is_flat
    ]


def may_activate_itself(dataset: BinnedDataset, spec: TargetSpec) -> bool:
    return (
        dataset.identifies_self_activation
        and GateInput(spec.target, 1) in spec.inputs
        and not dataset.genes[spec.target].is_flat
        and spec.target not in dataset.stimuli
    )


def start_search(regulators: RegulatorTable, spec: TargetSpec) -> GateSearch:
    problem = TargetProblem(regulators, spec.target)
    if spec.candidate_count is not None:
        return GateSearch(problem, spec.candidate_count, spec.input_log_weights, SCREENED_BUDGET)
    candidates = {
        regulator for regulator, _ in list_usable_inputs(regulators, spec)
    } | collect_named_regulators([spec])
    if may_activate_itself(regulators.dataset, spec):
        candidates.add(spec.target)
    return GateSearch(problem, len(candidates), spec.input_log_weights)


def fit_target(regulators: RegulatorTable, spec: TargetSpec) -> list[ModelFit]:
    if regulators.dataset.genes[spec.target].is_constant:
        return rank_constant_gene(TargetProblem(regulators, spec.target))
    search = start_search(regulators, spec)
    if spec.candidate_count is not None and not spec.gates:
        search.fit_unregulated_gate()
        # Before any gate is fitted, `external` is a free trend.
        ranking = rank_models(search)
        if not spec.inputs or (
            ranking[0].gate == NONE_GATE and ranking[1].weight < _MAX_UNSEARCHED_TREND_WEIGHT
        ):
            return ranking
    search.explore_gates(list_usable_inputs(regulators, spec), spec.max_inputs)
    if may_activate_itself(regulators.dataset, spec):
        search.explore_self_activation(list_usable_inputs(regulators, spec), spec.max_inputs)
    search.fit_gates(spec.gates)
    if NONE_GATE not in search.fits:
        search.fit_unregulated_gate()
    return rank_models(search, spec.gates)


def fit_targets(
    dataset: BinnedDataset, specs: Sequence[TargetSpec], run_tasks: TaskRunner
) -> dict[str, list[ModelFit]]:
    """Return each target's models, best first."""
    rankings = run_tasks(
        fit_target, make_regulator_table(dataset, specs), specs, description="Fitting logic models"
    )
    return {spec.target: ranking for spec, ranking in zip(specs, rankings, strict=True)}
