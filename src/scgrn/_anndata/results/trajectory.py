"""The stored fields of `tl.branches` and `tl.wanderlust`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.diffmap import get_diffmap_id
from scgrn._anndata.results.provenance import (
    commit_fields,
    compute_digest,
    get_producer,
    make_outdated_error,
    make_params,
    read_result,
)
from scgrn._anndata.results.tables import (
    make_branch_table,
    make_long_table,
    read_branch_column,
    read_branch_table,
)
from scgrn._utils.types import BoolArray, FloatArray

SHARED_LABEL = "shared"  # of the cells before a fork
SINGLE_BRANCH_NAME = "all"  # of the only branch of an ordering without branches


class Branches(NamedTuple):
    """Display names, column ids, cells x branches of members and of fate probabilities, and cell names."""

    names: list[str]
    ids: list[str]
    members: BoolArray
    membership: FloatArray
    root: str
    tips: list[str]


class Ordering(NamedTuple):
    """Cells x branches of pseudotime, NaN off the branch, and of membership, whose rows sum to 1 or 0."""

    names: list[str]
    ids: list[str]
    pseudotime: FloatArray
    membership: FloatArray


def _normalize_rows(weights: FloatArray) -> FloatArray:
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny))


def _require_unchanged_diffmap(adata: AnnData, branches_key: str) -> None:
    """`built_on` cannot track a map that scanpy computed or replaced, so branches store its digest."""
    params = adata.uns[branches_key]["params"]
    diffmap_id = get_diffmap_id(adata, params.get("diffmap_key"))
    if diffmap_id is not None and params.get("diffmap_id", diffmap_id) != diffmap_id:
        raise make_outdated_error(branches_key, keys.BRANCHES_CALL, "the diffusion map has been recomputed")


def has_branches(adata: AnnData, key: str = keys.BRANCHES_KEY) -> bool:
    """Whether `tl.branches` has stored a result under `key`."""
    return get_producer(adata, key) == keys.BRANCHES_CALL


def read_branches(adata: AnnData, key: str = keys.BRANCHES_KEY, *, current: bool) -> Branches:
    """The result of `tl.branches`. With `current`, raise a ValueError if it is outdated."""
    entry = read_result(adata, key, keys.BRANCHES_CALL, current=current)
    if current:
        _require_unchanged_diffmap(adata, key)
    names, ids, tips = (read_branch_column(entry, column) for column in ("name", "id", "tip"))
    members = read_branch_table(adata, key, ids, keys.BRANCHES_CALL).astype(bool)
    probabilities = read_branch_table(adata, keys.get_membership_key(key), ids, keys.BRANCHES_CALL)
    # Users may edit the boolean table to add or remove cells, so it overrides the probabilities.
    membership = _normalize_rows(np.where(probabilities > 0, probabilities, 1.0) * members)
    return Branches(names, ids, members, membership, str(entry["root"]), tips)


def write_branches(
    adata: AnnData,
    key: str,
    branches: Branches,
    arguments: Mapping[str, Any],
    *,
    built_on: list[str],
    copy: bool,
) -> AnnData | None:
    """Store the result of `tl.branches`."""
    names, ids, members, membership, root, tips = branches
    branch_counts = members.sum(axis=1)
    codes = np.select([branch_counts == 0, branch_counts == 1], [-1, members.argmax(axis=1)], len(names))
    labels = pd.Categorical.from_codes(codes, [*names, SHARED_LABEL]).remove_unused_categories()
    result_id = compute_digest(names, root, membership)
    entry = {
        "params": make_params(adata, keys.BRANCHES_CALL, arguments, result_id=result_id, built_on=built_on),
        "root": root,
        "branches": make_long_table({"id": ids, "name": names, "tip": tips}),
    }
    obsm = {
        key: make_branch_table(adata, members, ids),
        keys.get_membership_key(key): make_branch_table(adata, membership, ids),
    }
    return commit_fields(
        adata, copy=copy, obsm=obsm, obs={keys.get_label_column(key): labels}, uns={key: entry}
    )


def _compute_members_id(adata: AnnData, branches_key: str) -> str:
    """A digest of which cell is on which branch, independent of the order of the cells."""
    members = pd.DataFrame(read_branches(adata, branches_key, current=False).members, index=adata.obs_names)
    return compute_digest(np.sort(pd.util.hash_pandas_object(members, categorize=False).to_numpy()))


def _require_unchanged_branches(adata: AnnData, key: str) -> None:
    params = adata.uns[key]["params"]
    for branches_key in params["built_on"]:
        if has_branches(adata, branches_key):
            _require_unchanged_diffmap(adata, branches_key)
            members_id = _compute_members_id(adata, branches_key)
            if params.get("members_id", members_id) != members_id:
                cause = f"`obsm[{branches_key!r}]` has been edited"
                raise make_outdated_error(key, keys.WANDERLUST_CALL, cause)


def read_ordering(adata: AnnData, key: str = keys.WANDERLUST_KEY, *, current: bool) -> Ordering:
    """The result of `tl.wanderlust`. With `current`, raise a ValueError if it is outdated."""
    entry = read_result(adata, key, keys.WANDERLUST_CALL, current=current)
    if current:
        _require_unchanged_branches(adata, key)
    names, ids = read_branch_column(entry, "name"), read_branch_column(entry, "id")
    pseudotime = read_branch_table(adata, key, ids, keys.WANDERLUST_CALL).astype(float)
    membership = read_branch_table(adata, keys.get_membership_key(key), ids, keys.WANDERLUST_CALL)
    return Ordering(names, ids, pseudotime, _normalize_rows(membership * ~np.isnan(pseudotime)))


def write_ordering(
    adata: AnnData,
    key: str,
    ordering: Ordering,
    global_pseudotime: FloatArray,
    arguments: Mapping[str, Any],
    *,
    built_on: list[str],
    copy: bool,
) -> AnnData | None:
    """Store the result of `tl.wanderlust`."""
    names, ids, pseudotime, membership = ordering
    result_id = compute_digest(names, pseudotime, membership)
    for branches_key in built_on:
        arguments = {**arguments, "members_id": _compute_members_id(adata, branches_key)}
    entry = {
        "params": make_params(adata, keys.WANDERLUST_CALL, arguments, result_id=result_id, built_on=built_on),
        "branches": make_long_table({"id": ids, "name": names}),
    }
    obsm = {
        key: make_branch_table(adata, pseudotime, ids),
        keys.get_membership_key(key): make_branch_table(adata, membership, ids),
    }
    obs = {keys.get_pseudotime_column(key): global_pseudotime}
    return commit_fields(adata, copy=copy, obsm=obsm, obs=obs, uns={key: entry})
