"""The input of the steps of `pp`, as dense arrays of all cells and genes."""

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.expression import get_all_genes, read_dense_expression
from scgrn._anndata.inputs.measurement import read_mask_layer, read_recorded_limits
from scgrn._anndata.inputs.slicing import get_matrix, slice_matrix
from scgrn._anndata.results.scale import is_converted
from scgrn._utils.arrays import to_dense
from scgrn._utils.types import BoolArray, FloatArray, IntArray

MAX_CT_VALUES = 50_000_000


def _get_all_indices(adata: AnnData) -> tuple[IntArray, IntArray]:
    return np.arange(adata.n_obs), np.arange(adata.n_vars)


def read_ct(adata: AnnData, layer: str | None) -> np.ndarray:
    """A dense copy of the Ct values in their stored dtype. `X` is rejected if it is on another scale."""
    if layer is None and is_converted(adata):
        raise ValueError(
            "`X` is already log2 expression: `ct_to_expression` has been applied. To repeat it with other "
            f"arguments, pass `layer={keys.CT_LAYER!r}`."
        )
    if layer is None and keys.LOG1P_KEY in adata.uns:
        raise ValueError(
            "`sc.pp.log1p` was applied to `X`, so it holds no Ct values. Name them with `layer`."
        )
    matrix = get_matrix(adata, layer)
    if adata.n_obs * adata.n_vars > MAX_CT_VALUES:
        raise ValueError(f"Past the limit of {MAX_CT_VALUES:,} Ct values. Convert fewer genes at a time.")
    if matrix is None or 0 in adata.shape:
        raise ValueError("`adata.X` is empty. Name the Ct values with `layer`.")
    get_all_genes(adata)  # validates that the names are unique
    ct = to_dense(slice_matrix(matrix, *_get_all_indices(adata)))
    if np.isinf(ct).any():
        cell, gene = np.argwhere(np.isinf(ct))[0]
        raise ValueError(
            f"Gene {adata.var_names[gene]!r} is {ct[cell, gene]} in cell {adata.obs_names[cell]!r}. "
            "Use NaN for a non-detect."
        )
    return ct


def read_flags(adata: AnnData, layer: str) -> BoolArray:
    """A boolean layer, all False if absent."""
    mask = read_mask_layer(adata, layer, *_get_all_indices(adata))
    return np.zeros(adata.shape, dtype=bool) if mask is None else to_dense(mask)


def require_converted(adata: AnnData) -> None:
    """Raise a KeyError unless the non-detects are marked."""
    if keys.DETECTED_LAYER not in adata.layers:
        raise KeyError("The non-detects are not marked yet. Run `scgrn.pp.ct_to_expression` first.")


def read_with_limits(adata: AnnData) -> tuple[FloatArray, FloatArray]:
    """A copy of `X`, and the detection limit of each of its values."""
    require_converted(adata)
    cells, genes = _get_all_indices(adata)
    limits = read_recorded_limits(adata, cells, genes)
    if limits is None:
        raise KeyError(
            "The detection limits are not recorded. Run `scgrn.pp.ct_to_expression` again, with "
            f"`layer={keys.CT_LAYER!r}`."
        )
    return read_dense_expression(adata, list(adata.var_names), cells, layer=None), limits.to_matrix()
