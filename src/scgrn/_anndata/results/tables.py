"""Tables in the forms that h5ad and zarr can store."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._utils.types import FloatArray, IntArray


def make_long_table(rows: Any, columns: Iterable[str] | None = None) -> pd.DataFrame:
    """A table for `uns`, with categorical columns for strings and a string index."""
    table = pd.DataFrame(rows, columns=None if columns is None else list(columns))
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            table[name] = table[name].astype(str).astype("category")
    return table.set_axis(pd.RangeIndex(len(table)).astype(str))


def to_plain_table(table: pd.DataFrame) -> pd.DataFrame:
    """The inverse of :func:`make_long_table`: string columns and a range index."""
    return table.astype(dict.fromkeys(table.select_dtypes("category").columns, str)).reset_index(drop=True)


def mapping_to_table(argument: Any) -> Any:
    """A dict as a long table with a row for each value or list item; any other argument unchanged.

    Names of genes and branches cannot be keys of `uns`, since they may contain `/`.
    """
    if not isinstance(argument, Mapping):
        return argument
    rows = [
        (name, item)
        for name, value in argument.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    return make_long_table(rows, ["name", "value"])


def make_column_ids(names: Sequence[str]) -> list[str]:
    """Unique forms of the branch names that h5ad and zarr can store as keys on any file system."""
    ids = [re.sub(r"[^\w+-]", "_", name, flags=re.ASCII).strip("_") or "branch" for name in names]
    if len({column_id.casefold() for column_id in ids}) < len(ids):
        return [f"{column_id}_{number}" for number, column_id in enumerate(ids, 1)]
    return ids


def expand_to_all_cells(adata: AnnData, cells: IntArray, values: FloatArray) -> FloatArray:
    """An array with a row for every cell of `adata`: `values` at the indices `cells`, and NaN elsewhere."""
    expanded = np.full((adata.n_obs, *values.shape[1:]), np.nan)
    expanded[cells] = values
    return expanded


def make_branch_table(adata: AnnData, values: np.ndarray, ids: list[str]) -> pd.DataFrame:
    """Cells x branches as a table for `obsm`."""
    return pd.DataFrame(values, index=adata.obs_names, columns=ids)


def read_branch_table(adata: AnnData, key: str, ids: list[str], call: str) -> np.ndarray:
    """The columns `ids` of `obsm[key]`, which `call` stored."""
    if key not in adata.obsm:
        raise KeyError(f"`obsm[{key!r}]` is missing. Run `scgrn.{call}` again.")
    return np.asarray(adata.obsm[key][ids])


def read_branch_column(entry: Mapping[str, Any], column: str) -> list[str]:
    """A column of the table `branches` in a result's `uns` entry."""
    return [str(value) for value in entry["branches"][column]]
