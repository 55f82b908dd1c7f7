"""The outcome of reading a matrix, which every step shares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scgrn._data.measurement import Measurement
from scgrn._data.reading.conversion import convert_to_counts, map_entries, zero_constant_genes
from scgrn._data.reading.scale import ValueScale
from scgrn._utils.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How the values of a matrix were measured. Each array has an entry for every cell of the data set."""

    measurement: Measurement
    value_scale: ValueScale
    is_usable: BoolArray  # False for an empty, extreme or masked cell
    description: str
    count_units: FloatArray | None = None  # the linear value of one count, if the counts were transformed
    size_factors: FloatArray | None = None  # positive, with a median of 1; None means equal
    is_total_normalized: bool = False
    scale_error: str | None = None  # why the values are no abundances, although cells can be compared by them
    negative_genes: frozenset[str] = frozenset()
    dependence_error: str | None = None  # why the cells are not independent

    @property
    def has_counts(self) -> bool:
        return self.value_scale.quantity in ("counts", "normalized counts")

    def get_size_factors(self, cells: IntArray) -> FloatArray:
        return np.ones(len(cells)) if self.size_factors is None else self.size_factors[cells]

    def recover_counts(self, values: Any, cells: IntArray) -> Any:
        """Return the counts behind the stored `values` of `cells`."""
        units = None if self.count_units is None else self.count_units[cells]
        return convert_to_counts(values, self.value_scale, units)

    def normalize_counts(self, values: Any, cells: IntArray) -> Any:
        """Return the counts behind the stored `values` of `cells`, at the median depth."""
        counts = self.recover_counts(values, cells)
        if self.size_factors is None:
            return counts
        return map_entries(zero_constant_genes(counts), np.divide, self.size_factors[cells])
