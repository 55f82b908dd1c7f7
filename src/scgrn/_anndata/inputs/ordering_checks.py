"""Detection of other tools' fields that have the shape of an ordering but another meaning."""

from itertools import permutations

import numpy as np

from scgrn._anndata.results.trajectory import Ordering
from scgrn._utils.types import FloatArray

# A value is a placeholder if at least this many of a branch's cells, and this fraction, contradict it.
MIN_PLACEHOLDER_CELLS = 5
MIN_PLACEHOLDER_FRACTION = 0.02
EARLY_QUANTILE = 0.1
# A group precedes another if its `END_QUANTILE` of pseudotime is at most the other's `START_QUANTILE`.
START_QUANTILE = 0.05
END_QUANTILE = 0.9
MIN_GROUP_CELLS = 5
ROW_SUM_TOLERANCE = 1e-3


def _find_late_cells(times: FloatArray) -> np.ndarray:
    """Whether each cell is past the start of a branch. Values tied at the branch's minimum are disregarded."""
    later_times = times[times > np.nanmin(times, initial=np.inf)]
    return (
        times > np.quantile(later_times, EARLY_QUANTILE) if len(later_times) else np.zeros(len(times), bool)
    )


def require_pseudotime_values(ordering: Ordering, key: str) -> None:
    """Raise a ValueError for fate probabilities, or for a number such as 0 or -1 that marks "off the branch"."""
    times = ordering.pseudotime
    is_probability = (times >= -ROW_SUM_TOLERANCE).all() and (
        abs(times.sum(axis=1) - 1) < ROW_SUM_TOLERANCE
    ).all()
    if len(ordering.names) > 1 and is_probability:
        raise ValueError(
            f"Each row of {key!r} sums to 1, so it holds fate probabilities. Give it as `fate_probabilities`, and "
            "a pseudotime as `pseudotime`."
        )
    # A cell at the root of one branch cannot be late on another.
    is_late = np.logical_or.reduce([_find_late_cells(column) for column in times.T])
    for name, column in zip(ordering.names, times.T, strict=True):
        minimum = np.nanmin(column, initial=np.inf)
        is_minimum = column == minimum
        is_only_negative_value = minimum < 0 and (column[column > minimum] >= 0).all()
        placeholder_count = np.count_nonzero(is_minimum & (is_late | is_only_negative_value))
        # A table that marks more of the other branches' cells by NaN needs no placeholder.
        missing_count = np.count_nonzero(np.isnan(column) & is_late)
        if placeholder_count >= max(
            MIN_PLACEHOLDER_CELLS, MIN_PLACEHOLDER_FRACTION * np.isfinite(column).sum(), missing_count
        ):
            raise ValueError(
                f"On the branch {name!r}, {is_minimum.sum()} cells have the pseudotime {minimum:g} in {key!r}, "
                "which seems to mark the cells off that lineage. They would be fitted as its earliest cells. "
                "Set them to NaN, or give each lineage's cells as `branches`."
            )


def require_lineages(ordering: Ordering, key: str) -> None:
    """Raise a ValueError if the branches, on one pseudotime, are consecutive segments or cell types."""
    is_member = ordering.membership > 0
    spans = {
        index: np.nanquantile(column, [START_QUANTILE, END_QUANTILE])
        for index, column in enumerate(ordering.pseudotime.T)
        if is_member[:, index].sum() >= MIN_GROUP_CELLS
    }
    for first, second in permutations(spans, 2):
        (first_start, first_end), (second_start, _) = spans[first], spans[second]
        is_consecutive = first_start < second_start and first_end <= second_start
        if is_consecutive and not (is_member[:, first] & is_member[:, second]).any():
            raise ValueError(
                f"In {key!r}, {ordering.names[second]!r} starts where {ordering.names[first]!r} has ended, so these "
                "are segments (as in scFates' `seg`) or cell types, but each branch must be a lineage from the "
                "root to a tip. Label the cells before the fork 'shared', give a boolean table of cells x "
                "lineages in `obsm`, or run `scgrn.tl.branches` with `groupby` and `paths`."
            )
