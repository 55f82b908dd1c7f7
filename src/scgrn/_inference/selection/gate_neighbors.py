"""The neighborhood of a gate in the local search. Results are cached, since targets have common candidates."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from scgrn._model.gates import Gate, GateInput, GateTopology, enumerate_gates_over, enumerate_topologies


@lru_cache(maxsize=50_000)
def list_gates_over(inputs: frozenset[GateInput]) -> tuple[Gate, ...]:
    """Return every gate over exactly these inputs; none if a regulator occurs with both signs."""
    has_distinct_regulators = len({gate_input.regulator for gate_input in inputs}) == len(inputs)
    return tuple(enumerate_gates_over(sorted(inputs))) if has_distinct_regulators else ()


@cache
def _list_extended_topologies(
    input_count: int, topology_index: int, position: int
) -> tuple[GateTopology, ...]:
    """Return the topologies that reduce to the indexed one when the input at `position` is dropped."""
    inputs = [GateInput(str(index), 1) for index in range(input_count + 1)]
    base_topology = enumerate_topologies(input_count)[topology_index]
    base_gate = base_topology.build_gate(inputs[:position] + inputs[position + 1 :])
    return tuple(
        topology
        for topology in enumerate_topologies(input_count + 1)
        if topology.build_gate(inputs).drop_regulator(str(position)) == base_gate
    )


@lru_cache(maxsize=50_000)
def list_extensions(gate: Gate, new_input: GateInput) -> tuple[Gate, ...]:
    """Return the gates that reduce to `gate` when `new_input` is dropped."""
    if new_input.regulator in gate.regulators:
        return ()
    inputs = sorted([*gate.inputs, new_input])
    topology_index = list_gates_over(frozenset(gate.inputs)).index(gate)
    topologies = _list_extended_topologies(len(gate.inputs), topology_index, inputs.index(new_input))
    return tuple([topology.build_gate(inputs) for topology in topologies])


def enumerate_neighbors(gate: Gate, inputs: Sequence[GateInput], max_inputs: int) -> Iterator[Gate]:
    """Yield the gates with another topology, with one of `inputs` added, or with one input replaced.

    Replacements in a two-input gate are omitted, because the search screens all pairs.
    """
    yield from list_gates_over(frozenset(gate.inputs))
    base_gates = [gate] if len(gate.inputs) < max_inputs else []
    if len(gate.inputs) > 2:
        base_gates += [gate.drop_regulator(regulator) for regulator in gate.regulators]
    for base_gate in base_gates:
        for new_input in inputs:
            yield from list_extensions(base_gate, new_input)
