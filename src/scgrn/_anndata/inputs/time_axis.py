"""The cells and branches of a fit, with their pseudotime and any information on real time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.expression import MaskLike, read_numeric_column, select_cells
from scgrn._anndata.inputs.pseudotime import is_membership_key, read_pseudotime
from scgrn._data.ordered_cells import MIN_CELLS_PER_BRANCH, OrderedCells
from scgrn._inference.config import TimeSource
from scgrn._utils.names import format_names, require_known, to_name_list
from scgrn._utils.ranks import compute_weighted_rank
from scgrn._utils.types import BoolArray, FloatArray, IntArray
from scgrn._utils.validation import is_positive

MAX_BRANCHES = 20
MIN_DISTINCT_PSEUDOTIMES = 3
INTERVAL_COUNT = 6
MAX_RANK_DECREASE = 0.3

type Duration = float | Mapping[str, float] | None


class TimeAxisInput(NamedTuple):
    cells: OrderedCells
    cell_indices: IntArray  # the row of `adata` for each of `cells`
    built_on: list[str]


def resolve_time_source(adata: AnnData, duration: Duration, collection_time: str | None) -> TimeSource:
    """Validate `duration` and `collection_time` as far as is possible before the branches are known."""
    if collection_time is not None:
        if duration is not None:
            raise ValueError("`collection_time` already gives the branches' length. Leave `duration` out.")
        read_numeric_column(adata, collection_time, "collection_time")
        return "collection_time"
    if duration is None:
        return "pseudotime"
    if isinstance(duration, Mapping):
        return "branch_durations"
    if not is_positive(duration):
        raise ValueError(f"`duration` must be a positive number, or a dict of them, not {duration!r}.")
    return "mean_duration"


def _get_branch_durations(duration: Duration, branch_names: list[str]) -> FloatArray | None:
    if duration is None:
        return None
    if isinstance(duration, Mapping):
        by_name = {str(name): value for name, value in duration.items()}
    else:
        by_name = dict.fromkeys(branch_names, duration)
    durations = [by_name.get(name) for name in branch_names]
    if not all(map(is_positive, durations)):
        raise ValueError(
            f"`duration` must be a positive number, or a dict with one for each of {format_names(branch_names)}."
        )
    return np.array(durations, dtype=float)


def _starts_backwards(pseudotime_ranks: FloatArray, collection_ranks: FloatArray) -> bool:
    """Whether the first interval of pseudotime was collected much later than another, beyond sampling error."""
    intervals = np.unique((pseudotime_ranks * INTERVAL_COUNT).astype(int), return_inverse=True)[1]
    counts = np.bincount(intervals)
    means = np.bincount(intervals, collection_ranks) / counts
    standard_errors = collection_ranks.std() * np.sqrt(1 / counts[0] + 1 / counts)
    return bool((means[0] - means > np.maximum(MAX_RANK_DECREASE, 4 * standard_errors)).any())


def _validate_branch(name: str, pseudotime: FloatArray, collection_times: FloatArray | None) -> None:
    is_member = np.isfinite(pseudotime)
    pseudotime = pseudotime[is_member]
    if len(pseudotime) < MIN_CELLS_PER_BRANCH:
        raise ValueError(
            f"The branch {name!r} has {len(pseudotime)} cells, and a fit needs {MIN_CELLS_PER_BRANCH}. "
            "Exclude it with `branches`, or widen `mask_obs`."
        )
    if len(np.unique(pseudotime)) < MIN_DISTINCT_PSEUDOTIMES:
        raise ValueError(
            f"The pseudotime takes fewer than {MIN_DISTINCT_PSEUDOTIMES} values on the branch {name!r}, so it "
            "does not order the cells. Give sampling times as `collection_time`, in addition to a pseudotime."
        )
    if collection_times is None:
        return
    collection_times = collection_times[is_member]
    if not np.isfinite(collection_times).all() or np.ptp(collection_times) == 0:
        raise ValueError(
            f"`collection_time` must be known for every cell, and take two values or more on the branch {name!r}."
        )
    weights = np.ones(len(pseudotime))
    pseudotime_ranks = compute_weighted_rank(pseudotime, weights)
    collection_ranks = compute_weighted_rank(collection_times, weights)
    if np.corrcoef(pseudotime_ranks, collection_ranks)[0, 1] < 0:
        raise ValueError(
            f"On the branch {name!r}, `collection_time` is negatively correlated with pseudotime. Check the root, "
            "or omit `collection_time`."
        )
    if _starts_backwards(pseudotime_ranks, collection_ranks):
        raise ValueError(
            f"On the branch {name!r}, `collection_time` falls before it rises, as when the root is at the tip of "
            "another branch. Check the root, or omit `collection_time`."
        )


def _find_available_branches(is_member: BoolArray, cells: IntArray) -> BoolArray:
    """The branches that have `cells`. One that keeps only cells before its fork duplicates another's trunk."""
    is_exclusive = is_member & (is_member.sum(axis=1, keepdims=True) == 1)
    keeps_exclusive_cells = is_exclusive[cells].any(axis=0)
    is_distinct = keeps_exclusive_cells | ~is_exclusive.any(axis=0) | ~keeps_exclusive_cells.any()
    return np.asarray(is_member[cells].any(axis=0) & is_distinct)


def _select_branches(branches: str | Sequence[str] | None, available_names: list[str]) -> list[str]:
    names = available_names if branches is None else to_name_list(branches)
    for name in names:
        require_known(
            name, available_names, "a branch with cells, a key of `obsm` or a column of labels in `obs`"
        )
    if not 1 <= len(names) <= MAX_BRANCHES:
        raise ValueError(
            f"From 1 to {MAX_BRANCHES} branches can be fitted, not {len(names)}. Set `branches`."
        )
    return names


def read_time_axis(
    adata: AnnData,
    *,
    pseudotime: str,
    branches: str | Sequence[str] | None,
    fate_probabilities: str | None,
    duration: Duration,
    collection_time: str | None,
    mask_obs: MaskLike,
) -> TimeAxisInput:
    """Read and validate the ordering, and select its branches and cells."""
    if is_membership_key(adata, branches):
        if fate_probabilities is not None:
            raise ValueError(f"Give `branches={branches!r}` or `fate_probabilities`, not both.")
        fate_probabilities, branches = str(branches), None
    ordering, built_on = read_pseudotime(adata, pseudotime, fate_probabilities)
    is_member = ordering.membership > 0
    cells = select_cells(adata, mask_obs)
    cells = cells[is_member[cells].any(axis=1)]
    if not len(cells):
        raise ValueError(f"No cell to be fitted has a value of {pseudotime!r} on any branch.")
    available = np.flatnonzero(_find_available_branches(is_member, cells))
    available_names = [ordering.names[index] for index in available]
    names = _select_branches(branches, available_names)
    indices = [available_names.index(name) for name in names]
    cells = cells[is_member[np.ix_(cells, available)].any(axis=1)]
    times = ordering.pseudotime[np.ix_(cells, available)]
    collection_times = None
    if collection_time is not None:
        collection_times = read_numeric_column(adata, collection_time, "collection_time")[cells]
    for name, index in zip(names, indices, strict=True):
        _validate_branch(name, times[:, index], collection_times)
    ordered_cells = OrderedCells(
        pseudotime=times,
        membership=ordering.membership[np.ix_(cells, available)],
        branch_indices=indices,
        branch_names=names,
        collection_times=collection_times,
        branch_durations=_get_branch_durations(duration, names),
    )
    return TimeAxisInput(ordered_cells, cells, built_on)
