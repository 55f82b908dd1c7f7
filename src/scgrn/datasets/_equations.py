"""Building the equations of a network from the arguments of `simulate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._model.network import GeneKinetics, LogisticGrowth
from scgrn._utils.names import require_known
from scgrn._utils.types import FloatArray

type PerGene = float | Mapping[str, float]
type PerInput = float | Mapping[str | tuple[str, str], float]

DEFAULT_PARAMETERS = {"alpha": 1.0, "decay": 1.0, "kappa": 0.5, "hill": 4.0, "basal": 0.0, "delay": 0.0}
_DEFAULT_SPLICING_RATE = 5.0


def expand_per_gene(argument: str, values: PerGene, genes: list[str], default: float) -> FloatArray:
    """One value for each of `genes`, from a number or a partial mapping."""
    values_by_gene = values if isinstance(values, Mapping) else dict.fromkeys(genes, values)
    for gene, value in values_by_gene.items():
        require_known(gene, genes, f"a gene of the network, yet is in `{argument}`")
        if not 0 <= value < np.inf:
            raise ValueError(f"`{argument}` of {gene!r} must be finite and at least 0, not {value}.")
    return np.array([values_by_gene.get(gene, default) for gene in genes], dtype=float)


def make_splicing_rates(splicing: PerGene | None, genes: list[str]) -> dict[str, float]:
    """The rate of each of `genes`; empty if `splicing` is None."""
    if splicing is None:
        return {}
    rates = expand_per_gene("splicing", splicing, genes, _DEFAULT_SPLICING_RATE)
    if not rates.all():
        raise ValueError(f"`splicing` of {genes[rates.argmin()]!r} must be positive, not 0.")
    return dict(zip(genes, rates.tolist(), strict=True))


def _make_logistic_growth(
    gene: str, logistic: Mapping[str, tuple[float, float]], step: float
) -> LogisticGrowth:
    if gene not in logistic:
        raise ValueError(
            f"{gene!r} is `external`, so give its growth as `logistic={{{gene!r}: (rate, capacity)}}`."
        )
    rate, capacity = logistic[gene]
    if not (0 <= rate * step < 1 and 0 < capacity < np.inf):
        raise ValueError(
            f"`logistic` of {gene!r} needs a rate from 0 to 1 / `step`, and a positive capacity."
        )
    return LogisticGrowth(rate, capacity)


def make_equation(
    gene: str,
    network: Mapping[str, str],
    parameters: Mapping[str, Any],
    logistic: Mapping[str, tuple[float, float]],
    step: float,
) -> GeneKinetics | LogisticGrowth:
    """The equation of `gene`. `parameters` holds the argument for each name in `DEFAULT_PARAMETERS`."""
    gate = parse_gate(network[gene])
    if gate == EXTERNAL_GATE:
        return _make_logistic_growth(gene, logistic, step)
    for regulator in gate.regulators:
        require_known(regulator, network, f"a gene of the network, yet regulates {gene!r}")

    def get_parameter(name: str, *lookup_keys: object) -> float:
        value = parameters[name]
        if isinstance(value, Mapping):
            for key in value:
                for part in key if isinstance(key, tuple) else [key]:
                    require_known(part, [*network, "+", "-"], f"a gene of the network, yet is in `{name}`")
            value = next((value[key] for key in lookup_keys if key in value), DEFAULT_PARAMETERS[name])
        if not 0 <= value < np.inf or (value == 0 and name == "kappa"):
            raise ValueError(f"`{name}` of {gene!r} must be positive, not {value}.")
        return float(value)

    decay = get_parameter("decay", gene)
    if decay * step >= 1:
        raise ValueError(f"`step` is too long for the decay of {gene!r}: use at most {0.1 / decay:.2g}.")
    input_keys = [
        ((gate_input.regulator, gene), gate_input.regulator, "+" if gate_input.sign > 0 else "-")
        for gate_input in gate.inputs
    ]
    return GeneKinetics(
        gate,
        alpha=(get_parameter("alpha", gene),) * gate.rate_count,
        decay=decay,
        kappa=tuple(get_parameter("kappa", *keys) for keys in input_keys),
        hill=tuple(get_parameter("hill", *keys) for keys in input_keys),
        basal=get_parameter("basal", gene),
        delay=get_parameter("delay", gene),
    )
