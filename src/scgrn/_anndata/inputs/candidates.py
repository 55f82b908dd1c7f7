"""The search space of a fit: its targets, and the candidate regulators or gates of each."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import pandas as pd
from anndata import AnnData

from scgrn._anndata.inputs.expression import (
    get_default_genes,
    select_genes,
)
from scgrn._anndata.inputs.measurement import get_housekeepers
from scgrn._anndata.inputs.regulators import find_default_factors, is_transcriptome
from scgrn._anndata.results.genie3 import read_current_genie3_edges, read_genie3_targets
from scgrn._anndata.source import ExpressionSource
from scgrn._inference.target_fit import (
    TargetSpec,
    collect_input_regulators,
    collect_named_regulators,
    group_by_inputs,
)
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import EXTERNAL_GATE, MAX_INPUTS, NONE_GATE, Gate, GateInput
from scgrn._utils.names import format_names, to_name_list

type Names = str | Iterable[str]
type PerTarget = Names | Mapping[str, Names]
type NameLists = list[str] | dict[str, list[str]] | None

CANDIDATE_SOURCES = ("all", "genie3")
MAX_REGULATORS = 2000
MAX_TARGETS = 20_000
PILOT_MAX_INPUTS = 2


class SearchSpace(NamedTuple):
    target_specs: list[TargetSpec]
    pilot_specs: list[TargetSpec]  # one for each gene that the fit reads, sorted by name
    uses_genie3: bool

    @property
    def genes(self) -> list[str]:
        return [spec.target for spec in self.pilot_specs]

    @property
    def regulators(self) -> list[str]:
        """The genes that are an input of the pilot or of any target's search, sorted."""
        return sorted(collect_input_regulators([*self.pilot_specs, *self.target_specs]))

    def exclude_regulators(self, excluded: set[str]) -> SearchSpace:
        """A copy without these inputs. Gates that the user named keep them."""

        def filter_inputs(specs: list[TargetSpec]) -> list[TargetSpec]:
            kept = {
                id(inputs): [gate_input for gate_input in inputs if gate_input.regulator not in excluded]
                for inputs, _ in group_by_inputs(specs)
            }
            return [spec._replace(inputs=kept[id(spec.inputs)]) for spec in specs]

        return self._replace(
            target_specs=filter_inputs(self.target_specs), pilot_specs=filter_inputs(self.pilot_specs)
        )


def to_name_lists(argument: PerTarget | None) -> NameLists:
    """Names in any iterable, including an iterator, as lists."""
    if isinstance(argument, Mapping):
        return {str(target): to_name_list(names) for target, names in argument.items()}
    return None if argument is None else to_name_list(argument)


def get_default_targets(adata: AnnData) -> list[str]:
    """The highly variable genes, or all genes, without housekeeping genes."""
    genes = sorted(set(get_default_genes(adata)).difference(get_housekeepers(adata)))
    if not genes:
        raise ValueError("No gene is left after excluding the housekeepers. Name `targets` and `regulators`.")
    return genes


def select_targets(adata: AnnData, targets: Names | None, *per_target_arguments: NameLists) -> list[str]:
    """`targets`, else the keys of the arguments that are dicts, else the default genes."""
    dict_keys = [key for argument in per_target_arguments if isinstance(argument, dict) for key in argument]
    # Validated even if `targets` is given: a misspelled key would leave its target the default regulators.
    keyed_targets = select_genes(adata, dict_keys, "targets") if dict_keys else None
    if targets is not None:
        return select_genes(adata, targets, "targets")
    return keyed_targets or get_default_targets(adata)


def _parse_gates(adata: AnnData, target: str, models: list[str], allows_self_activation: bool) -> list[Gate]:
    """The gates of `models`, without `none` and `external`, which are always fitted."""
    gates = [parse_gate(model) for model in models]
    for gate in gates:
        if len(gate.inputs) > MAX_INPUTS or gate.rate_count > 2:
            raise ValueError(
                f"{str(gate)!r} is past the limit of {MAX_INPUTS} inputs and one AND under an OR."
            )
        if target in gate.regulators and not (allows_self_activation and GateInput(target, 1) in gate.inputs):
            raise ValueError(
                f"In {str(gate)!r}, {target!r} would regulate itself, which one snapshot cannot distinguish from "
                "slow decay. Self-activation needs `unspliced_layer` or `perturbation_key`. "
                "To give each target its own models, pass a dict as `models`."
            )
    if regulators := {name for gate in gates for name in gate.regulators}:
        select_genes(adata, regulators, "models")
    return [gate for gate in gates if gate not in (NONE_GATE, EXTERNAL_GATE)]


def _select_regulators(
    adata: AnnData, targets: list[str], regulators: NameLists, added_regulators: Collection[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """The candidate regulators of each of `targets`, and the default candidates."""
    overrides = {
        target: select_genes(adata, names, "regulators", drop_unmeasured=True) if names else []
        for target, names in (regulators.items() if isinstance(regulators, dict) else ())
    }
    if isinstance(regulators, list):
        default = select_genes(adata, regulators, "regulators", drop_unmeasured=True)
    elif is_transcriptome(adata) and overrides.keys() >= set(targets):
        default = []
    else:
        factors = find_default_factors(adata, allows_none=bool(added_regulators))
        default = sorted({*(get_default_targets(adata) if factors is None else factors), *added_regulators})
    return {target: overrides.get(target, default) for target in targets}, default


def _require_feasible(target_count: int, regulator_count: int) -> None:
    if target_count > MAX_TARGETS or regulator_count > MAX_REGULATORS:
        raise ValueError(
            f"{target_count:,} targets with up to {regulator_count:,} regulators each is past the limit of "
            f"{MAX_TARGETS:,} targets and {MAX_REGULATORS:,} regulators. Narrow `targets` or `regulators` "
            "(for example to transcription factors), or run `sc.pp.highly_variable_genes`."
        )


def make_signed_inputs(regulators: Iterable[str]) -> list[GateInput]:
    return [GateInput(name, sign) for name in regulators for sign in (1, -1)]


def _select_genie3_inputs(genie3_edges: pd.DataFrame, regulators: list[str]) -> list[GateInput]:
    edges = genie3_edges[genie3_edges["regulator"].isin(regulators) & genie3_edges["selected"]]
    return sorted(
        gate_input
        for edge in edges.itertuples()
        for gate_input in make_signed_inputs([edge.regulator])
        if gate_input.sign == edge.sign or not edge.sign_known
    )


def _make_pilot_specs(target_specs: list[TargetSpec], default_regulators: list[str]) -> list[TargetSpec]:
    """Each gene with the candidate regulators of any target as inputs; beyond the limit, the most frequent.

    The default regulators are included, so that the hyperparameters of the trends do not depend on the other targets.
    """
    frequencies = Counter(name for spec in target_specs for name in collect_named_regulators([spec]))
    for shared_inputs, indices in group_by_inputs(target_specs):
        frequencies.update(dict.fromkeys([regulator for regulator, _ in shared_inputs], len(indices)))
    if len(default_regulators) <= MAX_REGULATORS:
        frequencies.update(default_regulators)
    regulators = sorted(frequencies, key=lambda gene: (-frequencies[gene], gene))[:MAX_REGULATORS]
    inputs = make_signed_inputs(sorted(regulators))
    genes = {*frequencies, *(spec.target for spec in target_specs)}
    return [TargetSpec(gene, inputs, PILOT_MAX_INPUTS) for gene in sorted(genes)]


def read_search_space(
    adata: AnnData,
    targets: list[str],
    *,
    source: ExpressionSource,
    regulators: NameLists,
    models: NameLists,
    added_regulators: Collection[str],
    candidates: str,
    genie3_key: str,
    max_inputs: int,
    allows_self_activation: bool,
) -> SearchSpace:
    """What to fit for each target: its `models` if it has any, else a search over its candidate regulators.

    `added_regulators` join the default candidates.
    """
    view = source.open_view(adata)
    models_by_target = (
        models if isinstance(models, dict) else dict.fromkeys(targets, models) if models else {}
    )
    searched = [target for target in targets if target not in models_by_target]
    regulators_by_target, default_regulators = _select_regulators(
        view, searched, regulators, added_regulators
    )
    max_regulator_count = max((len(regulators_by_target[target]) for target in searched), default=0)
    _require_feasible(len(targets), max_regulator_count)

    uses_genie3 = candidates == "genie3"
    edges = read_current_genie3_edges(adata, genie3_key) if uses_genie3 else None
    edges_by_target = {} if edges is None else dict(list(edges.groupby("target")))
    if uses_genie3 and (missing := set(searched) - set(read_genie3_targets(adata, genie3_key))):
        raise ValueError(
            f"`scgrn.tl.genie3` has no weights for the regulators of {format_names(sorted(missing))}. "
            "Run it with these `targets`."
        )
    default_inputs = make_signed_inputs(default_regulators)

    def make_spec(target: str) -> TargetSpec:
        if target in models_by_target:
            gates = _parse_gates(view, target, models_by_target[target], allows_self_activation)
            return TargetSpec(target, [], max_inputs, gates)
        names = regulators_by_target[target]
        if edges is not None:
            return TargetSpec(
                target, _select_genie3_inputs(edges_by_target.get(target, edges[:0]), names), max_inputs
            )
        return TargetSpec(
            target, default_inputs if names is default_regulators else make_signed_inputs(names), max_inputs
        )

    specs = list(map(make_spec, targets))
    return SearchSpace(specs, _make_pilot_specs(specs, default_regulators), uses_genie3)
