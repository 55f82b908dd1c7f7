"""The record of the scale that `X` is on."""

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys

CT_SCALE = "ct"
LOG2_SCALE = "log2"
LOG1P_SCALE = "log1p"


def get_recorded_scale(adata: AnnData, layer: str | None) -> str | None:
    """The scale that `io.read_qpcr`, `pp.ct_to_expression` or `sc.pp.log1p` recorded, if any."""
    has_record, has_detected_layer = keys.MEASUREMENT_KEY in adata.uns, keys.DETECTED_LAYER in adata.layers
    if layer is not None:
        return CT_SCALE if layer == keys.CT_LAYER and (has_record or has_detected_layer) else None
    if has_record:
        return str(adata.uns[keys.MEASUREMENT_KEY]["scale"])
    # `anndata.concat` drops `uns` but keeps the layers, which identify the scale too.
    if keys.CT_LAYER in adata.layers and has_detected_layer:
        return LOG2_SCALE
    if keys.CALLED_FAIL_LAYER in adata.layers:
        return CT_SCALE
    return LOG1P_SCALE if keys.LOG1P_KEY in adata.uns else None


def is_converted(adata: AnnData) -> bool:
    """Whether `X` is the output of `pp.ct_to_expression`."""
    return get_recorded_scale(adata, None) == LOG2_SCALE


def get_log1p_base(adata: AnnData) -> float:
    return float(adata.uns.get(keys.LOG1P_KEY, {}).get("base") or np.e)


def mark_as_ct(adata: AnnData) -> None:
    """Record that `X` holds Ct or dCt values, which no step of `tl` accepts."""
    adata.uns[keys.MEASUREMENT_KEY] = {"scale": CT_SCALE}
