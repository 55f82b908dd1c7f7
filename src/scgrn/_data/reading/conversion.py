"""Conversion of stored values to counts, in their dense or sparse format."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from scgrn._data.reading.counts import round_near_whole
from scgrn._data.reading.scale import ValueScale
from scgrn._utils.arrays import to_dense
from scgrn._utils.types import FloatArray

_ENTRIES_PER_BLOCK = 100_000


def map_entries(values: Any, function: Callable[..., FloatArray], row_values: FloatArray) -> Any:
    """Return `function(entry, value of its row)`, which must map 0 to 0, in the dense, CSR or CSC format given."""
    if not sparse.issparse(values):
        return function(values.astype(float), row_values[:, None])
    rows = values.indices if values.format == "csc" else values.tocoo(copy=False).row
    entries = np.empty(len(values.data))
    # In blocks, because each temporary array of `function` would be as large as the matrix.
    for start in range(0, len(entries), _ENTRIES_PER_BLOCK):
        block = slice(start, start + _ENTRIES_PER_BLOCK)
        entries[block] = function(values.data[block].astype(float), row_values[rows[block]])
    return type(values)((entries, values.indices, values.indptr), shape=values.shape)


def convert_to_counts(values: Any, value_scale: ValueScale, count_units: FloatArray | None) -> Any:
    """Return the non-negative counts behind `values`. `count_units` is None if they are stored as they are."""
    if count_units is None:
        return map_entries(values, lambda entries, _: np.maximum(entries, 0), np.ones(values.shape[0]))
    return map_entries(
        values, lambda entries, units: round_near_whole(value_scale.to_linear(entries) / units), count_units
    )


def zero_constant_genes(values: Any, counts: Any = None) -> Any:
    """Zero the genes with the same count in every cell, which would mirror the size factors once divided.

    `counts` are those behind `values`, unless `values` are counts themselves.
    """
    counts = values if counts is None else counts
    maxima, minima = to_dense(counts.max(axis=0)), to_dense(counts.min(axis=0))
    is_kept = (maxima > minima) | (maxima == 0)
    if is_kept.all():
        return values
    return sparse.csc_array(values.multiply(is_kept)) if sparse.issparse(values) else values * is_kept
