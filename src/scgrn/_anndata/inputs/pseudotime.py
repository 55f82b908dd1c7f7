"""Pseudotime and branch membership in the formats of scgrn, scanpy, Palantir and CellRank."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.expression import read_numeric_column
from scgrn._anndata.inputs.ordering_checks import require_lineages, require_pseudotime_values
from scgrn._anndata.results.provenance import get_producer
from scgrn._anndata.results.tables import make_column_ids
from scgrn._anndata.results.trajectory import (
    SHARED_LABEL,
    SINGLE_BRANCH_NAME,
    Ordering,
    has_branches,
    read_branches,
    read_ordering,
)
from scgrn._trajectory.membership import prune_fate_probabilities
from scgrn._utils.arrays import to_dense
from scgrn._utils.names import format_names, require_known
from scgrn._utils.types import FloatArray

MAX_BRANCH_LABELS = 200
# Palantir's linear solver returns probabilities slightly outside [0, 1].
PROBABILITY_TOLERANCE = 1e-3
MIN_ABSORPTION_PROBABILITY = 0.5

type BranchTable = tuple[list[str], FloatArray]  # branch names, and cells x branches

logger = logging.getLogger("scgrn")


def _match_states_to_columns(states: pd.Series, probabilities: FloatArray) -> list[str] | None:
    """Name each column of fate probabilities by the terminal state whose cells it absorbs.

    The order of the categories need not be that of the columns. It is used only if the cells are inconclusive.
    """
    means = pd.DataFrame(probabilities).groupby(states.to_numpy(), observed=True).mean()
    if len(means) and (means.max() > MIN_ABSORPTION_PROBABILITY).all() and means.idxmax().is_unique:
        return list(means.idxmax())
    categories = states.cat.categories
    return list(categories) if len(categories) == probabilities.shape[1] else None


def _read_obsm_table(adata: AnnData, key: str) -> BranchTable:
    """CellRank stores column names on the array, and loses them on saving; Palantir stores them in `uns`."""
    require_known(key, list(adata.obsm), "a key of `obsm`")
    stored = adata.obsm[key]
    # `astype` converts the `pd.NA` of nullable columns to NaN.
    table = stored.astype(float) if isinstance(stored, pd.DataFrame) else stored
    values = np.array(to_dense(table), dtype=float).reshape(adata.n_obs, -1)
    column_count = values.shape[1]
    states = adata.obs.get(keys.get_cellrank_states_column(key), pd.Series(dtype=float))
    name_sources = (
        stored.columns if isinstance(stored, pd.DataFrame) else getattr(stored, "names", None),
        adata.uns.get(keys.get_palantir_columns_key(key)),
        _match_states_to_columns(states, values) if isinstance(states.dtype, pd.CategoricalDtype) else None,
        range(column_count),
    )
    names = next(names for names in name_sources if names is not None and len(names) == column_count)
    return [str(name) for name in names], values


def _read_label_membership(adata: AnnData, column: str) -> BranchTable:
    labels = adata.obs[column].astype("category").cat.remove_unused_categories().cat.rename_categories(str)
    names = [name for name in labels.cat.categories if name != SHARED_LABEL]
    if not 1 <= len(names) <= MAX_BRANCH_LABELS:
        raise ValueError(
            f"`obs[{column!r}]` must hold from 1 to {MAX_BRANCH_LABELS} branch names, but has {len(names)}."
        )
    return names, np.column_stack([labels.isin([name, SHARED_LABEL]) for name in names]).astype(float)


def _read_membership(adata: AnnData, key: str) -> BranchTable:
    if has_branches(adata, key):
        branches = read_branches(adata, key, current=True)
        return branches.names, branches.membership
    is_label_column = key in adata.obs and key not in adata.obsm
    names, values = _read_label_membership(adata, key) if is_label_column else _read_obsm_table(adata, key)
    if (values < -PROBABILITY_TOLERANCE).any() or (values > 1 + PROBABILITY_TOLERANCE).any():
        raise ValueError(f"`obsm[{key!r}]` must hold True and False, or probabilities from 0 to 1.")
    return names, np.nan_to_num(values).clip(0, 1)


def _read_pseudotime_column(adata: AnnData, column: str) -> BranchTable:
    if column == keys.WANDERLUST_KEY and column not in adata.obs:
        raise KeyError(
            "There is no ordering yet. Run `scgrn.tl.wanderlust` first, or name another tool's with `pseudotime`."
        )
    require_known(column, [*adata.obs.columns, *adata.obsm], "a column of `obs` or a key of `obsm`")
    times = read_numeric_column(adata, column, "pseudotime")
    if infinite_count := np.count_nonzero(np.isinf(times)):
        logger.warning(
            "%d of %d cells have an infinite pseudotime and are excluded.", infinite_count, len(times)
        )
    return [SINGLE_BRANCH_NAME], times[:, None]


def _find_default_membership_key(adata: AnnData, pseudotime_column: str) -> str | None:
    candidates = (keys.get_palantir_fates_key(pseudotime_column), keys.BRANCHES_KEY)
    return next((key for key in candidates if key in adata.obsm), None)


def is_membership_key(adata: AnnData, branches: str | Sequence[str] | None) -> bool:
    """Whether the argument `branches` is the key of a table or column, as opposed to names of branches."""
    if not isinstance(branches, str):
        return False
    # A continuous column is a score, which often has the name of the lineage that it marks.
    is_label_column = branches in adata.obs and adata.obs[branches].nunique() <= MAX_BRANCH_LABELS
    return branches in adata.obsm or is_label_column


def read_pseudotime(
    adata: AnnData, pseudotime: str, membership_key: str | None
) -> tuple[Ordering, list[str]]:
    """The ordering, and the keys of the results of scgrn that it depends on."""
    if not isinstance(pseudotime, str):
        raise TypeError("`pseudotime` must be a name. Store the values in a column of `obs`, and name that.")
    is_wanderlust = get_producer(adata, pseudotime) == keys.WANDERLUST_CALL
    if is_wanderlust:
        names, _, times, membership = read_ordering(adata, pseudotime, current=True)
    else:
        if pseudotime in adata.obsm:
            names, times = _read_obsm_table(adata, pseudotime)
        else:
            names, times = _read_pseudotime_column(adata, pseudotime)
            membership_key = membership_key or _find_default_membership_key(adata, pseudotime)
        membership = np.ones(times.shape)

    source_keys, has_common_axis = [pseudotime], len(names) == 1
    if membership_key is not None:
        source_keys.append(membership_key)
        fates, membership = _read_membership(adata, membership_key)
        if len(names) > 1 and sorted(fates) != sorted(names):
            raise ValueError(
                f"{pseudotime!r} has the branches {format_names(names)}, but {membership_key!r} has "
                f"{format_names(fates)}."
            )
        times = times[:, [names.index(fate) if len(names) > 1 else 0 for fate in fates]]
        names = fates
        if not has_branches(adata, membership_key):
            membership = prune_fate_probabilities(membership, times)
    membership = membership * np.isfinite(times)
    ordering = Ordering(names, make_column_ids(names), np.where(membership > 0, times, np.nan), membership)
    if not is_wanderlust:
        require_pseudotime_values(ordering, pseudotime)
    if membership_key is not None and has_common_axis and not has_branches(adata, membership_key):
        require_lineages(ordering, membership_key)
    return ordering, [key for key in source_keys if get_producer(adata, key)]
