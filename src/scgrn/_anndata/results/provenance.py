"""Writing a step's result with its provenance, and detecting that it is outdated."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData, ImplicitModificationWarning

from scgrn import __version__
from scgrn._anndata.results.migrations import FORMAT_VERSION, migrate_entry


def compute_digest(*parts: Any) -> str:
    """A short hash of arrays, tables and strings."""
    hasher = hashlib.blake2b(digest_size=8)
    for part in parts:
        if isinstance(part, pd.DataFrame | pd.Series):
            part = pd.util.hash_pandas_object(part, index=False).to_numpy()
        hasher.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else str(part).encode())
    return hasher.hexdigest()


def _compute_name_digest(names: pd.Index) -> str:
    """Independent of order, since anndata reorders `obsm` and `varp` together with the names."""
    return compute_digest(np.sort(pd.util.hash_array(names.to_numpy(dtype=object), categorize=False)))


def _to_storable(value: Any) -> Any:
    if isinstance(value, str | bool | int | float | np.generic | pd.DataFrame):
        return value
    array = np.asarray(list(value))
    return array.astype(object) if array.dtype.kind == "U" else array


def make_params(
    adata: AnnData,
    call: str,
    arguments: Mapping[str, Any],
    *,
    result_id: str,
    built_on: Iterable[str] = (),
    depends_on_genes: bool = False,
) -> dict[str, Any]:
    """The `uns[key]["params"]` of a new result.

    Parameters
    ----------
    call
        The function that produced it, such as `"tl.branches"`.
    arguments
        Strings, numbers, flat lists or tables. Those that are None are omitted.
    result_id
        A :func:`compute_digest` of the result, so that a rerun with the same outcome outdates nothing.
    built_on
        Keys of the results of scgrn that it depends on.
    depends_on_genes
        Whether dropping genes outdates it, as dropping cells always does.
    """
    params = {name: _to_storable(value) for name, value in arguments.items() if value is not None}
    params |= {
        "call": call,
        "version": __version__,
        "format_version": FORMAT_VERSION,
        "result_id": result_id,
        "cells_id": _compute_name_digest(adata.obs_names),
        "built_on": {key: get_result_id(adata, key) for key in built_on},
    }
    if depends_on_genes:
        params["genes_id"] = _compute_name_digest(adata.var_names)
    return params


def get_producer(adata: AnnData, key: str) -> str | None:
    """The call that stored `uns[key]`, or None if scgrn did not."""
    entry = adata.uns.get(key)
    params = entry.get("params") if isinstance(entry, Mapping) else None
    return params.get("call") if isinstance(params, Mapping) and "format_version" in params else None


def get_result_id(adata: AnnData, key: str) -> str | None:
    """The digest of the result in `uns[key]`, or None if scgrn stored none."""
    return None if get_producer(adata, key) is None else adata.uns[key]["params"]["result_id"]


def make_outdated_error(key: str, call: str, cause: str) -> ValueError:
    return ValueError(f"The result {key!r} is outdated: {cause} since. Run `scgrn.{call}` again.")


def read_result(adata: AnnData, key: str, call: str, *, current: bool = False) -> Mapping[str, Any]:
    """The result that `call` stored under `key`, in the current format.

    With `current`, raise a ValueError if it is outdated.
    """
    producer = get_producer(adata, key)
    if producer != call:
        state = f"holds the result of `scgrn.{producer}`" if producer else "is missing"
        raise KeyError(f"`uns[{key!r}]` {state}. Run `scgrn.{call}` first, or give the key that it used.")
    entry: Mapping[str, Any] = adata.uns[key]
    if entry["params"]["format_version"] > FORMAT_VERSION:
        raise ValueError(f"`uns[{key!r}]` was stored by scgrn {entry['params']['version']}. Upgrade scgrn.")
    if current:
        _require_current(adata, key, call)
    return migrate_entry(entry)


def read_current_result(adata: AnnData, key: str, call: str) -> Mapping[str, Any]:
    """The result, unless a subset or a rerun has outdated it. `tl` builds only on current results."""
    return read_result(adata, key, call, current=True)


def _require_current(adata: AnnData, key: str, call: str) -> None:
    params = adata.uns[key]["params"]
    for dependency_key, result_id in params["built_on"].items():
        if (dependency_call := get_producer(adata, dependency_key)) is not None:
            read_current_result(adata, dependency_key, dependency_call)
            if get_result_id(adata, dependency_key) != result_id:
                raise make_outdated_error(key, call, f"`scgrn.{dependency_call}` has been rerun")
    if params["cells_id"] != _compute_name_digest(adata.obs_names):
        raise make_outdated_error(key, call, "cells have been subset or renamed")
    if "genes_id" in params and params["genes_id"] != _compute_name_digest(adata.var_names):
        raise make_outdated_error(key, call, "genes have been subset or renamed")


def commit_fields(adata: AnnData, *, copy: bool, **attributes: Mapping[str, Any]) -> AnnData | None:
    """A step's only write, such as `obs={...}, uns={...}`. Returns the modified copy if `copy`, else None."""
    if copy:
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    with warnings.catch_warnings():
        # The first write detaches a view from its parent, as intended.
        warnings.simplefilter("ignore", ImplicitModificationWarning)
        for attribute, fields in attributes.items():
            for name, value in fields.items():
                getattr(adata, attribute)[name] = value
    return adata if copy else None
