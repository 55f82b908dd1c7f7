"""The recorded non-detects, failed measurements, detection limits and housekeeping genes."""

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.slicing import slice_matrix
from scgrn._anndata.results.scale import is_converted
from scgrn._data.observations import DetectionLimits, Matrix
from scgrn._utils.arrays import to_dense
from scgrn._utils.types import BoolArray, IntArray


def read_recorded_limits(adata: AnnData, cells: IntArray, genes: IntArray) -> DetectionLimits | None:
    """The lowest detectable values of `X` for these cell and gene indices, or None if not recorded."""
    has_limits = keys.FLOOR_COLUMN in adata.var and keys.LIMIT_ABOVE_FLOOR_COLUMN in adata.obs
    if not is_converted(adata) or not has_limits:
        return None
    if keys.LOG1P_KEY in adata.uns:
        raise ValueError(
            "`sc.pp.log1p` was applied to values that were log2 expression already. Restore them: "
            f"`del adata.uns['log1p']`, then `scgrn.pp.ct_to_expression` with `layer={keys.CT_LAYER!r}`."
        )
    return DetectionLimits(
        adata.obs[keys.LIMIT_ABOVE_FLOOR_COLUMN].to_numpy(dtype=np.float64)[cells],
        adata.var[keys.FLOOR_COLUMN].to_numpy(dtype=np.float64)[genes],
    )


def read_censoring_limits(adata: AnnData, cells: IntArray, genes: IntArray) -> DetectionLimits | None:
    """As :func:`read_recorded_limits`, but None once the non-detects have been imputed."""
    return None if keys.IMPUTED_LAYER in adata.layers else read_recorded_limits(adata, cells, genes)


def read_mask_layer(adata: AnnData, layer: str, cells: IntArray, genes: IntArray) -> Matrix | None:
    """Part of a boolean layer, sparse if it is stored sparse, or None if the layer is absent."""
    return slice_matrix(adata.layers[layer], cells, genes) > 0 if layer in adata.layers else None


def read_failure_masks(adata: AnnData, cells: IntArray, genes: IntArray) -> tuple[Matrix, ...]:
    """The masks of failed reactions and of outliers, where they exist."""
    masks = (read_mask_layer(adata, layer, cells, genes) for layer in (keys.FAILED_LAYER, keys.OUTLIER_LAYER))
    return tuple(mask for mask in masks if mask is not None)


def read_failed_mask(adata: AnnData, cells: IntArray, genes: IntArray) -> BoolArray | None:
    """The dense union of :func:`read_failure_masks`, or None if there are none."""
    masks = [to_dense(mask) for mask in read_failure_masks(adata, cells, genes)]
    return np.logical_or.reduce(masks) if masks else None


def get_housekeepers(adata: AnnData) -> list[str]:
    """The reference genes of the normalization, whose remaining variation is an artifact."""
    if keys.HOUSEKEEPER_COLUMN not in adata.var:
        return []
    return list(adata.var_names[adata.var[keys.HOUSEKEEPER_COLUMN].eq(True)])
