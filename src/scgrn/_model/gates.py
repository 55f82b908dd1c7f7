"""The one definition of a gate (supplement equations 1-5), and the enumeration of gates."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, product
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakValueDictionary

NONE_NAME = "none"
EXTERNAL_NAME = "external"
MAX_INPUTS = 4  # of a gate that is fitted; the target ODE's kernel is unrolled for this many


class GateInput(NamedTuple):
    """A regulator and its sign: +1 activates, -1 inhibits."""

    regulator: str
    sign: int

    def __str__(self) -> str:
        name = self.regulator
        if re.search(r'[,()\[\]{}"]|^\s|\s$', name):
            name = '"' + name.replace('"', '""') + '"'
        return name + ("+" if self.sign > 0 else "-")


class GateTerm(NamedTuple):
    """The synthesis rate `alpha[rate_index]` times the Hill terms of the `Gate.inputs` indexed by `factors`."""

    rate_index: int
    factors: tuple[int, ...]


class Gate:
    """A model of one gene's synthesis. Build it with `combine_gates` or `parse_gate`, which sort its parts.

    Gates are interned and must not be mutated: a search hashes and compares them millions of times.
    """

    operator: str
    parts: tuple[Gate | GateInput, ...]
    inputs: tuple[GateInput, ...]  # in the order of the notation
    regulators: tuple[str, ...]
    signs: tuple[int, ...]

    def __new__(cls, operator: str, parts: tuple[Gate | GateInput, ...] = ()) -> Gate:
        with _REGISTRY_LOCK:
            gate = _REGISTRY.get((operator, parts))
            if gate is None:
                gate = super().__new__(cls)
                gate.operator, gate.parts = operator, parts
                gate.inputs = sum([part.inputs if isinstance(part, Gate) else (part,) for part in parts], ())
                gate.regulators = tuple([gate_input.regulator for gate_input in gate.inputs])
                gate.signs = tuple([gate_input.sign for gate_input in gate.inputs])
                # Registered last, so that a KeyboardInterrupt cannot intern a partly initialized gate.
                _REGISTRY[operator, parts] = gate
        return gate

    def __reduce__(self) -> tuple[type[Gate], tuple[object, ...]]:
        return Gate, (self.operator, self.parts)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Gate {self.text}>"

    @cached_property
    def text(self) -> str:
        if len(self.parts) <= 1:
            return str(self.parts[0]) if self.parts else self.operator
        return f"{self.operator}({','.join(map(str, self.parts))})"

    @cached_property
    def terms(self) -> tuple[GateTerm, ...]:
        """Synthesis as a sum of products: AND multiplies (equation 2) and OR adds (equations 3 and 4).

        All terms have the same rate, except that an AND directly under the top OR has its own (equation 5).
        `none` is the empty product, and `external` has no synthesis. Every evaluation of a gate, in NumPy or
        in a kernel, derives from these terms.
        """
        if self.operator == EXTERNAL_NAME:
            return ()
        nested_count = sum(isinstance(part, Gate) for part in self.parts)
        summands = self.parts if self.operator == "or" else (self,)
        return tuple(
            GateTerm(min(position, nested_count), tuple(map(self.inputs.index, factors)))
            for position, summand in enumerate(summands)
            for factors in _expand_products(summand)
        )

    @property
    def rate_count(self) -> int:
        return len({term.rate_index for term in self.terms})

    def drop_regulator(self, regulator: str) -> Gate:
        """Return the gate over the remaining inputs."""
        parts = [part.drop_regulator(regulator) if isinstance(part, Gate) else part for part in self.parts]
        return combine_gates(
            self.operator, [part for part in parts if isinstance(part, Gate) or part.regulator != regulator]
        )


_REGISTRY: WeakValueDictionary[tuple[object, ...], Gate] = WeakValueDictionary()
_REGISTRY_LOCK = threading.RLock()

NONE_GATE = Gate(NONE_NAME)
EXTERNAL_GATE = Gate(EXTERNAL_NAME)


def _expand_products(part: Gate | GateInput) -> list[tuple[GateInput, ...]]:
    """Return the disjunctive normal form of `part`: the factors of each product."""
    if isinstance(part, GateInput):
        return [(part,)]
    expansions = [_expand_products(child) for child in part.parts]
    if part.operator == "or":
        return [factors for expansion in expansions for factors in expansion]
    return [sum(choice, ()) for choice in product(*expansions)]


def combine_gates(operator: str, parts: Iterable[Gate | GateInput]) -> Gate:
    """Join parts by `"and"` or `"or"` in canonical form: nested gates first, then regulators by name."""
    nested_gates: list[Gate] = []
    inputs: list[GateInput] = []
    for part in parts:
        is_flattened = isinstance(part, Gate) and (part.operator == operator or len(part.parts) <= 1)
        for operand in part.parts if isinstance(part, Gate) and is_flattened else (part,):
            if isinstance(operand, Gate):
                nested_gates.append(operand)
            else:
                inputs.append(operand)
    if len(nested_gates) + len(inputs) > 1:
        return Gate(operator, (*sorted(nested_gates, key=attrgetter("inputs")), *sorted(inputs)))
    if inputs:
        return Gate("and", tuple(inputs))
    return nested_gates[0] if nested_gates else NONE_GATE


class GateTopology(NamedTuple):
    """A gate's top operator, and the positions of the inputs that are nested under the other operator."""

    operator: str
    nested_positions: tuple[int, ...]

    def build_gate(self, inputs: Sequence[GateInput]) -> Gate:
        if not self.nested_positions:
            return combine_gates(self.operator, inputs)
        nested_gate = combine_gates(
            "or" if self.operator == "and" else "and",
            [inputs[position] for position in self.nested_positions],
        )
        top_inputs = [gate_input for gate_input in inputs if gate_input not in nested_gate.inputs]
        return combine_gates(self.operator, [nested_gate, *top_inputs])


@cache
def enumerate_topologies(input_count: int) -> tuple[GateTopology, ...]:
    """Return every topology of equations 1-5. Beyond three inputs, one AND or OR may be nested."""
    subsets = [subset for size in range(2, input_count) for subset in combinations(range(input_count), size)]
    operators = ("and",) if input_count == 1 else ("and", "or")
    return tuple(GateTopology(operator, subset) for operator in operators for subset in [(), *subsets])


def enumerate_gates_over(inputs: Iterable[GateInput]) -> Iterator[Gate]:
    """Yield every gate over exactly these inputs."""
    inputs = tuple(inputs)
    return (topology.build_gate(inputs) for topology in enumerate_topologies(len(inputs)))


def enumerate_gates(inputs: Iterable[GateInput], max_inputs: int) -> Iterator[Gate]:
    """Yield every gate over up to `max_inputs` distinct regulators: 94 for three regulators of either sign."""
    inputs = sorted(inputs)
    for size in range(1, max_inputs + 1):
        for subset in combinations(inputs, size):
            if len({gate_input.regulator for gate_input in subset}) == size:
                yield from enumerate_gates_over(subset)
