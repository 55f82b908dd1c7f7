"""Conversion between `theta` and natural units: rates and levels in the data's units, in the same layout."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._model.gates import EXTERNAL_GATE, Gate
from scgrn._model.network import GeneKinetics
from scgrn._model.parameter_layout import KINETIC_LAYOUT, LOG_ZERO
from scgrn._utils.types import BoolArray, FloatArray

_DECAY_INDEX, _INITIAL_INDEX = map(PARAMETER_LAYOUT.get_index, ("decay", "initial"))
_SYNTHESIS_INDICES = PARAMETER_LAYOUT.get_indices("basal", "alpha")
_OPTIONAL_INDICES = PARAMETER_LAYOUT.get_indices("basal", "delay")
_LIKELIHOOD_PARAMETERS = PARAMETER_LAYOUT.parameters[len(KINETIC_LAYOUT.parameters) :]
RATE_INDICES = [_DECAY_INDEX, *_SYNTHESIS_INDICES]


class Parameter(NamedTuple):
    """One entry of `theta`, with the name that result tables show."""

    name: str
    regulator: str  # empty unless the parameter belongs to one input
    theta_index: int


def _list_entries(name: str, count: int = 1) -> list[Parameter]:
    """Return the first `count` entries of a declared parameter, named as `alpha`, `alpha_2` and so on."""
    return [
        Parameter(
            f"{name}_{position + 1}" if position else name, "", PARAMETER_LAYOUT.get_index(name, position)
        )
        for position in range(count)
    ]


def list_parameters(gate: Gate) -> list[Parameter]:
    """Return the gate's parameters in display order. `basal` and `delay` are listed even if the fit lacks them."""
    if gate == EXTERNAL_GATE:
        return []
    parameters = [*_list_entries("alpha", gate.rate_count), *_list_entries("decay")]
    parameters += [
        Parameter(name, regulator, PARAMETER_LAYOUT.get_index(name, position))
        for position, regulator in enumerate(gate.regulators)
        for name in ("kappa", "hill")
    ]
    for name, size in [("basal", 1), ("delay", 1), ("initial", 1), *_LIKELIHOOD_PARAMETERS]:
        parameters += _list_entries(name, size)
    return parameters


def _compute_units(dataset: BinnedDataset, gene: str, gate: Gate) -> FloatArray:
    """Return the natural value of `exp(theta) == 1` for each entry; NaN for the entries that `gate` lacks."""
    statistics, layout = dataset.genes[gene], PARAMETER_LAYOUT
    units = np.ones(layout.size)
    units[[_INITIAL_INDEX, *_SYNTHESIS_INDICES]] = statistics.unit
    units[_DECAY_INDEX] = 1 / dataset.time_scale
    units[layout.get_index("delay")] = dataset.time_scale
    units[layout.get_index("noise")] = statistics.noise_sd
    for position, regulator in enumerate(gate.regulators):
        units[layout.get_index("kappa", position)] = dataset.genes[regulator].unit
    return np.where(_make_presence_mask(gate), units, np.nan)


@lru_cache(maxsize=4096)
def _make_presence_mask(gate: Gate) -> BoolArray:
    is_present = np.zeros(PARAMETER_LAYOUT.size, dtype=bool)
    is_present[[parameter.theta_index for parameter in list_parameters(gate)]] = True
    return is_present


def to_natural_units(dataset: BinnedDataset, gene: str, gate: Gate, thetas: FloatArray) -> FloatArray:
    """Convert `thetas` (..., parameters). The result is NaN where the model has no such parameter."""
    values = np.where(thetas > LOG_ZERO, np.exp(thetas), np.nan)
    values[..., _INITIAL_INDEX] = np.maximum(values[..., _INITIAL_INDEX] - dataset.genes[gene].floor, 0)
    values *= _compute_units(dataset, gene, gate)
    values[..., _SYNTHESIS_INDICES] *= values[..., [_DECAY_INDEX]]
    return values


def from_natural_units(dataset: BinnedDataset, gene: str, gate: Gate, values: FloatArray) -> FloatArray:
    """The inverse of `to_natural_units`."""
    scaled = values / _compute_units(dataset, gene, gate)
    scaled[..., _SYNTHESIS_INDICES] /= values[..., [_DECAY_INDEX]]
    scaled[..., _INITIAL_INDEX] += dataset.genes[gene].floor
    fill_values = np.zeros(PARAMETER_LAYOUT.size)
    fill_values[_OPTIONAL_INDICES] = LOG_ZERO
    return np.where(np.isnan(scaled), fill_values, np.log(scaled))


def make_kinetics(gate: Gate, values: FloatArray) -> GeneKinetics:
    """Return the equation of `gate` with one row of `values` in natural units."""

    def get_entries(name: str, count: int) -> tuple[float, ...]:
        return tuple(values[PARAMETER_LAYOUT.get_slice(name)].tolist()[:count])

    basal, delay = np.nan_to_num(values[_OPTIONAL_INDICES]).tolist()
    return GeneKinetics(
        gate,
        alpha=get_entries("alpha", gate.rate_count),
        decay=float(values[_DECAY_INDEX]),
        kappa=get_entries("kappa", len(gate.inputs)),
        hill=get_entries("hill", len(gate.inputs)),
        basal=basal,
        delay=delay,
    )
