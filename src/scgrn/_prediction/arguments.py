"""Validating the numbers and gene names in the arguments of a prediction."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._utils.names import require_known

type Level = float | Literal["high"]

_MAX_VALUE = 1e15  # squares must fit in single precision


def parse_number(value: Any, label: str, *, positive: bool = False) -> float:
    if not isinstance(value, Real) or not positive / _MAX_VALUE <= float(value) <= _MAX_VALUE:
        lower_bound = "above 0" if positive else "of at least 0"
        raise ValueError(f"{label} must be a number {lower_bound} and at most {_MAX_VALUE:g}, not {value!r}.")
    return float(value)


def get_gene_index(reference: ReferenceTrajectories, gene: str) -> int:
    if not isinstance(gene, str) or gene not in reference.gene_indices:
        require_known(gene, reference.genes, "a gene of the fitted network")
    return reference.gene_indices[gene]


def parse_gene_values(
    reference: ReferenceTrajectories,
    argument: str,
    values: Any,
    *,
    positive: bool = False,
    allow_high: bool = False,
) -> dict[int, float]:
    """A mapping by gene name as numbers by gene index. `"high"` is the maximum of the gene's trend."""
    if not isinstance(values, Mapping | None):
        example = {reference.genes[0]: 0.5}
        raise TypeError(f"`{argument}` must be a dict such as `{example}`, not {values!r}.")
    parsed = {}
    for gene, value in (values or {}).items():
        gene_index = get_gene_index(reference, gene)
        if allow_high and isinstance(value, str) and value == "high":
            value = reference.max_abundance[gene_index]
        parsed[gene_index] = parse_number(value, f"`{argument}` of {gene!r}", positive=positive)
    return parsed
