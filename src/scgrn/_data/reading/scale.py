"""Inference of the scale from a sample of cells. A recorded scale decides only what the values leave open."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from scgrn._data.reading.counts import (
    find_lowest_levels,
    fit_count_units,
    has_common_depth,
    has_count_signs,
    is_fractional_counts,
)
from scgrn._data.reading.summary import replace_entries
from scgrn._utils.counts import is_count_data
from scgrn._utils.types import FloatArray

MAX_LOG1P_VALUE = 20  # log2 of a million counts
MAX_LOG_VALUE = 60
_COMMON_BASES = (float(np.e), 2.0, 10.0)
_MAX_LOG_ABUNDANCE = 25  # natural logarithm
_MIN_CELL_COUNT = 10
_MIN_LATTICE_FRACTION = 0.7
_MAX_TOTAL_DEVIATION = 2e-3

type Quantity = Literal["counts", "normalized counts", "normalized abundances", "abundances"]


class ValueScale(NamedTuple):
    """What the values are once each `log1p`, given by its base, is inverted in turn."""

    quantity: Quantity
    log1p_bases: tuple[float, ...] = ()
    is_base_assumed: bool = False

    def to_linear(self, values: FloatArray) -> FloatArray:
        for base in self.log1p_bases:
            # The bound prevents overflow in an extreme cell.
            values = np.expm1(np.minimum(values * np.log(base), 2 * _MAX_LOG_ABUNDANCE))
        return values


def _is_in_range(bases: tuple[float, ...], maximum: float) -> bool:
    return bool(ValueScale("abundances", bases).to_linear(np.array(maximum)) < np.exp(_MAX_LOG_ABUNDANCE))


def _get_decimal_resolution(entries: FloatArray) -> float:
    """Return the power of 10 to which the values are rounded, or 0."""
    for resolution in (0.1, 0.01, 1e-3, 1e-4):
        if np.allclose(entries, np.round(entries / resolution) * resolution, rtol=2e-7, atol=0):
            return resolution
    return 0.0


def _score_counts(
    sample: sparse.csr_array, levels: FloatArray, bases: tuple[float, ...]
) -> Iterator[tuple[float, ValueScale]]:
    """Yield the error in counts, if the inverse of these logarithms gives whole or normalized counts."""
    candidate = ValueScale("counts", bases)
    levels = candidate.to_linear(levels)
    distinct = np.unique(levels[levels > 0])
    error = np.quantile(
        np.abs(distinct - np.maximum(np.round(distinct), 1)), 0.5 if len(distinct) > 50 else 1
    )
    if bases and len(distinct) >= 2 and error < 0.02:
        yield float(error) - 1, candidate  # precedes the more general hypothesis below
    levels = levels[np.isfinite(levels[:, 2])]  # any two values are nearly commensurate
    if len(levels) < _MIN_CELL_COUNT:
        return
    units, errors = fit_count_units(levels)
    if np.isfinite(units).mean() < _MIN_LATTICE_FRACTION:
        return
    # Rounding to decimals gives multiples of a unit too.
    highest_count = np.nanmedian(np.fmax.reduce(levels, axis=1) / units)
    if bases or np.nanmedian(units) > highest_count * _get_decimal_resolution(sample.data[:10_000]):
        yield float(np.median(np.nan_to_num(errors, nan=1))), ValueScale("normalized counts", bases)


def compute_total_deviation(sample: sparse.csr_array, scale: ValueScale) -> float:
    """Return the relative deviation from the median total abundance that 90% of the cells stay within."""
    totals = replace_entries(sample, scale.to_linear(sample.data)).sum(axis=1)
    return float(np.quantile(np.abs(totals / np.median(totals) - 1), 0.9))


def has_equal_totals(sample: sparse.csr_array, scale: ValueScale) -> bool:
    return (
        sample.shape[0] >= _MIN_CELL_COUNT and compute_total_deviation(sample, scale) < _MAX_TOTAL_DEVIATION
    )


def find_exact_scale(
    sample: sparse.csr_array, scale: str | None, recorded_base: float | None
) -> ValueScale | None:
    """Return the scale on which the cells hold counts or have equal totals, if any agrees with `scale`."""
    entries, may_be_linear = sample.data, scale != "log1p"
    if may_be_linear and has_count_signs(entries) and is_count_data(entries[entries > 0]):
        return ValueScale("counts") if entries.max(initial=0) > 0 or not len(entries) else None
    candidates: list[tuple[float, ...]] = [()] if may_be_linear else []
    if scale != "linear":
        bases = dict.fromkeys([recorded_base or _COMMON_BASES[0], *_COMMON_BASES])
        candidates += [(base,) for base in bases] + [(outer, inner) for outer in bases for inner in bases]
    if len(entries) and entries.min() >= 0:
        candidates = [bases for bases in candidates if not bases or _is_in_range(bases, entries.max())]
        levels = find_lowest_levels(sample[:200])
        if scores := [score for bases in candidates for score in _score_counts(sample, levels, bases)]:
            return min(scores, key=lambda score: score[0])[1]
        scales = [ValueScale("normalized abundances", bases) for bases in candidates]
        if normalized := [candidate for candidate in scales if has_equal_totals(sample[:100], candidate)]:
            return min(normalized, key=lambda candidate: compute_total_deviation(sample[:100], candidate))
    if not may_be_linear or not has_count_signs(entries):
        return None
    has_depth = entries.min() >= 0 and entries.max() > MAX_LOG1P_VALUE and has_common_depth(sample)
    return ValueScale("counts") if has_depth or is_fractional_counts(entries[:500_000]) else None
