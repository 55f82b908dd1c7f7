"""The cells that users name as the root or as a tip of a trajectory."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.inputs.expression import read_numeric_column
from scgrn._trajectory.neighbors import find_central_cell
from scgrn._utils.names import require_known, suggest_name
from scgrn._utils.ranks import compute_weighted_rank
from scgrn._utils.types import FloatArray, IntArray

CYCLE_MESSAGE = (
    "The cells form a cycle through the root, and a snapshot does not show in which direction it runs. "
    "Give a phase from another tool as `pseudotime` to `scgrn.tl.fit_logic_models`, or cut the cycle with "
    "`mask_obs`. If two routes lead to one fate, name it in `tips`."
)
_ROOT_NEIGHBOR_COUNT = 30
# The mean rank, from 0 to 1, of the collection times around a root.
_MAX_ROOT_RANK = 0.7


def find_named_cells(
    adata: AnnData, cells: IntArray, name: str, groupby: str | None, argument: str
) -> IntArray:
    """Indices into `cells` of those labeled `name` in `obs[groupby]`, or else of the cell called `name`."""
    labels = pd.Series([], dtype=str)
    if groupby is not None:
        require_known(groupby, adata.obs.columns, "a column of `obs`")
        labels = adata.obs[groupby].astype("category").cat.rename_categories(str)
    is_match = (labels == str(name)).to_numpy(dtype=bool)
    if not is_match.any():
        is_match = np.asarray(adata.obs_names == str(name))
        if is_match.sum() > 1:
            raise ValueError(f"Several cells are named {name!r}. Call `adata.obs_names_make_unique()`.")
    if not is_match.any():
        cause = f"neither a label of `obs[{groupby!r}]` nor a cell" if groupby else "not a cell (`obs_names`)"
        raise KeyError(f"`{argument}` names {name!r}, which is {cause}.{_suggest_cell(adata, name, labels)}")
    if not is_match[cells].any():
        raise ValueError(f"`{argument}` names {name!r}, which is masked out here or in an earlier step.")
    return np.flatnonzero(is_match[cells])


def _suggest_cell(adata: AnnData, name: str, labels: pd.Series) -> str:
    """A sentence on what an unknown cell name probably refers to, or an empty string."""
    if name in adata.var_names:
        return " It names a gene: if the matrix is transposed, use `adata.T`."
    for column, values in adata.obs.items():
        if not pd.api.types.is_numeric_dtype(values) and (values == name).any():
            return f" It is a label of `obs[{column!r}]`: give `groupby={column!r}`."
    if isinstance(name, int | np.integer):
        return f" For an index, give `adata.obs_names[{name}]`."
    return suggest_name(name, labels.dropna().unique()) or suggest_name(name, adata.obs_names)


def parse_root(root: str | Iterable[str]) -> str | list[str]:
    """One name unchanged, or several as a list."""
    if isinstance(root, str) or not isinstance(root, Iterable):
        return root
    names = list(root)
    if not names:
        raise ValueError("`root` is empty. Name a cell, several cells, or a label of `obs[groupby]`.")
    if isinstance(names[0], bool | np.bool_):
        raise TypeError("`root` takes names, not a boolean mask. Give `adata.obs_names[mask]`.")
    return names


def find_root_cells(adata: AnnData, cells: IntArray, root: str | list[str], groupby: str | None) -> IntArray:
    """Indices into `cells` of those that `root` names. Of several names, some may be masked out."""
    if not isinstance(root, list):
        return find_named_cells(adata, cells, root, groupby, "root")
    is_root = adata.obs_names.isin(root)
    cell_names = set(adata.obs_names[is_root])
    for name in root:
        if name not in cell_names:
            is_root[find_named_cells(adata, np.arange(adata.n_obs), name, groupby, "root")] = True
    if not is_root[cells].any():
        raise ValueError("Every cell in `root` is masked out here or in an earlier step.")
    return np.flatnonzero(is_root[cells])


def require_early_root(
    adata: AnnData, cells: IntArray, points: FloatArray, root_cells: IntArray, collection_time: str
) -> None:
    """Raise a ValueError if the cells around the root were collected later than most others."""
    times = read_numeric_column(adata, collection_time, "collection_time")[cells]
    is_known = np.isfinite(times)
    if not is_known.any():
        return
    root_distances = np.linalg.norm(points - points[find_central_cell(points, root_cells)], axis=1)[is_known]
    nearest = np.argsort(root_distances, kind="stable")[:_ROOT_NEIGHBOR_COUNT]
    times = times[is_known]
    if compute_weighted_rank(times, np.ones(len(times)))[nearest].mean() > _MAX_ROOT_RANK:
        raise ValueError(
            f"The cells around `root` have a median `collection_time` of {np.median(times[nearest]):g}, in a range "
            f"of {times.min():g} to {times.max():g}, so the root is at the wrong end. Choose an early cell."
        )
