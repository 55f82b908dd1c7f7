"""The directed graph that a network diagram shows: gene nodes, AND and OR nodes, and their edges."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE, Gate


class GateNode(NamedTuple):
    """One AND or OR operator in the gate of `target`."""

    target: str
    gate: Gate


type Node = str | GateNode


class Edge(NamedTuple):
    """A directed edge. One that leaves a gene has a `sign` (0 if unknown) and a `score`; a gate's output has not."""

    source: Node
    destination: Node
    sign: int = 0
    score: float | None = None
    is_alternative: bool = False  # the target's best model is a gate that lacks this edge

    @property
    def endpoints(self) -> tuple[Node, Node]:
        return self.source, self.destination

    @property
    def is_regulatory(self) -> bool:
        """Whether the source is a gene, so that the edge stands for a regulator-target pair."""
        return not isinstance(self.source, GateNode)

    @property
    def is_self_loop(self) -> bool:
        return self.source == self.destination


@dataclass
class GateGraph:
    """An edge list in pre-order: the output edge of a gate node precedes those of the gates nested in it."""

    edges: list[Edge]
    external_genes: Collection[str]

    @property
    def regulatory_edges(self) -> list[Edge]:
        return [edge for edge in self.edges if edge.is_regulatory]

    @property
    def gate_nodes(self) -> list[GateNode]:
        return [edge.source for edge in self.edges if isinstance(edge.source, GateNode)]


def get_node_gene(node: Node) -> str:
    """Return the gene of a gene node, or the target of a gate node."""
    return node.target if isinstance(node, GateNode) else node


def _make_gate_edges(target: str, gate: Gate, destination: Node, scores: Mapping[str, float]) -> list[Edge]:
    """Traverse `gate` in pre-order. A gate of one input needs no gate node."""
    edges = []
    if len(gate.parts) > 1:
        gate_node = GateNode(target, gate)
        edges.append(Edge(gate_node, destination))
        destination = gate_node
    for part in gate.parts:
        if isinstance(part, Gate):
            edges += _make_gate_edges(target, part, destination, scores)
        else:
            edges.append(Edge(part.regulator, destination, part.sign, scores.get(part.regulator, 0.0)))
    return edges


def build_gate_graph(edge_table: pd.DataFrame, gates: Mapping[str, Gate]) -> GateGraph:
    """Build the graph of a table from `get._edge_selection`. `gates` holds each target's best effective model."""
    edges = []
    for target, rows in edge_table[edge_table["in_gate"]].groupby("target", sort=False):
        scores = dict(zip(rows["regulator"], rows["score"], strict=True))
        edges += _make_gate_edges(str(target), gates[str(target)], str(target), scores)
    direct_edges = edge_table.loc[~edge_table["in_gate"], ["regulator", "target", "sign", "score"]]
    edges += [
        Edge(regulator, target, sign, score, is_alternative=bool(gates.get(target, NONE_GATE).inputs))
        for regulator, target, sign, score in direct_edges.itertuples(index=False)
    ]
    return GateGraph(edges, {target for target, gate in gates.items() if gate == EXTERNAL_GATE})
