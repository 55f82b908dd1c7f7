"""Serialization of gates as Boolean rules in BoolNet's .bnet format."""

import json
from collections.abc import Mapping

from scgrn._model.gates import Gate, GateInput
from scgrn.io._identifiers import IdentifierRegistry

# Words that at least one .bnet parser treats as a constant, an operator or the header.
_RESERVED_WORDS = {
    *("true", "false", "none", "and", "or", "not", "targets", "factors"),
    *("all", "any", "maj", "sumis", "sumgt", "sumlt", "timeis", "timegt", "timelt"),
}


def serialize_bnet(gates: Mapping[str, Gate]) -> bytes:
    """Return one rule per gene. A comment records each name that is not a valid identifier."""
    gene_ids = IdentifierRegistry(gates, lambda word: word.lower() in _RESERVED_WORDS).gene_ids
    lines = ["targets, factors"]
    for gene, gate in gates.items():
        if (gene_id := gene_ids[gene]) != gene:
            lines.append(f"# {gene_id} is {json.dumps(gene)}")
        # A gate without inputs becomes the identity rule.
        lines.append(f"{gene_id}, {_format_gate(gate, gene_ids) or gene_id}")
    return "\n".join([*lines, ""]).encode()


def _format_gate(gate: Gate, gene_ids: Mapping[str, str]) -> str:
    operator = " & " if gate.operator == "and" else " | "
    return operator.join(_format_operand(operand, gene_ids) for operand in gate.parts)


def _format_operand(operand: Gate | GateInput, gene_ids: Mapping[str, str]) -> str:
    if isinstance(operand, Gate):
        return f"({_format_gate(operand, gene_ids)})"
    return ("" if operand.sign > 0 else "!") + gene_ids[operand.regulator]
