"""Checks, made before any computation, that a step will be able to store its result."""

from collections.abc import Mapping

import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.provenance import get_producer


def require_anndata(adata: object) -> None:
    """Raise a TypeError for a MuData, a lazily read file or any other object that cannot hold results."""
    if isinstance(modalities := getattr(adata, "mod", None), Mapping):
        raise TypeError(
            f"`adata` is a MuData. Pass the modality that holds gene expression, one of {list(modalities)}, "
            f"as in `mdata[{next(iter(modalities), 'rna')!r}]`."
        )
    if not isinstance(adata, AnnData):
        raise TypeError(
            f"`adata` must be an AnnData of cells x genes, not a {type(adata).__name__}. For a table or an array, "
            "pass `anndata.AnnData(values)`."
        )
    if not isinstance(adata.obs, pd.DataFrame) or not isinstance(adata.var, pd.DataFrame):
        raise TypeError("`obs` and `var` are lazy, as after `read_lazy`. Pass `adata.to_memory()`.")


def resolve_result_key(adata: AnnData, key_added: str | None, default_key: str, call: str) -> str:
    """The key for the result of `call`. It must be valid in h5ad and zarr, and hold no other call's result."""
    require_anndata(adata)
    key = default_key if key_added is None else key_added
    if not isinstance(key, str) or not key or "/" in key:
        raise ValueError(f"`key_added` must be a string without '/', which cannot be saved, not {key!r}.")
    if (producer := get_producer(adata, key)) not in (None, call):
        raise ValueError(f"`key_added={key!r}` would overwrite the result of `scgrn.{producer}`.")
    return key


def require_writable(adata: AnnData, *, copy: bool) -> None:
    """Raise a ValueError for a view of a backed file, whose fields cannot be set."""
    require_anndata(adata)
    if adata.isbacked and adata.is_view and not copy:
        raise ValueError(
            "A view of a backed file cannot hold results. Give `copy=True`, or call `.to_memory()`."
        )


def require_replaceable_x(adata: AnnData, *, copy: bool) -> None:
    """Raise a ValueError if a step that replaces `X` would write to a backed file."""
    require_anndata(adata)
    if adata.isbacked and not copy:
        raise ValueError("`X` of a backed AnnData cannot be replaced. Pass `copy=True`.")
