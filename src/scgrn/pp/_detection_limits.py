"""Conversion of the `limit` argument to an array, and its validation against the Ct values."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._utils.ct_sentinels import find_lower_sentinel, find_upper_sentinel
from scgrn._utils.names import format_names, require_known, suggest_name
from scgrn._utils.types import BoolArray, FloatArray

type LimitLike = float | str | Mapping[str, float] | pd.Series | np.ndarray

logger = logging.getLogger("scgrn")


def resolve_limits(adata: AnnData, limit: LimitLike) -> FloatArray:
    """Return `limit` as one row (per gene) or one column (per cell), to broadcast against cells x genes."""
    shape = (1, adata.n_vars)
    if isinstance(limit, str):
        require_known(limit, [*adata.var.columns, *adata.obs.columns], "a column of `var` or `obs`")
        if limit not in adata.var:
            shape = (adata.n_obs, 1)
        limit = (adata.var if limit in adata.var else adata.obs)[limit].to_numpy()
    elif isinstance(limit, Mapping | pd.Series):
        limit_by_gene = dict(limit.items())
        if missing_genes := [gene for gene in adata.var_names if gene not in limit_by_gene]:
            hint = suggest_name(missing_genes[0], set(limit_by_gene).difference(adata.var_names))
            raise KeyError(
                f"`limit` has no value for {format_names(missing_genes)}. Pass one for every gene.{hint}"
            )
        limit = np.array([limit_by_gene[gene] for gene in adata.var_names])
    limits = np.asarray(limit)
    if limits.dtype.kind not in "iuf" or not np.isfinite(limits).all():
        raise ValueError("`limit` must be finite numbers: the Ct at and above which nothing was detected.")
    if limits.shape not in ((), (max(shape),)):
        raise ValueError(f"`limit` must be one number, or one for each of the {adata.n_vars} genes.")
    return np.broadcast_to(limits.astype(np.float64), max(shape)).reshape(shape)


def validate_detected_values(ct: FloatArray, detected: BoolArray) -> None:
    """Raise a ValueError if nothing is detected or a low sentinel is; warn if a high sentinel is detected."""
    if not detected.any():
        reason = "every value is NaN" if np.isnan(ct).all() else f"the lowest Ct is {np.nanmin(ct):g}"
        raise ValueError(f"Nothing is detected: {reason}. A detected Ct must be below `limit`.")
    # A constant gene, such as the reference gene of dCt values, repeats a value that is not a sentinel.
    max_ct = ct.max(axis=0, where=detected, initial=-np.inf)
    min_ct = ct.min(axis=0, where=detected, initial=np.inf)
    values = ct[detected & (max_ct > min_ct)]
    if (sentinel := find_lower_sentinel(values)) is not None:
        raise ValueError(
            f"The lowest value, {sentinel:g}, occurs {np.sum(values == sentinel)} times and appears to mark "
            "non-detects, but a lower Ct or dCt means higher abundance. If it is a sentinel, set it to NaN, "
            f"or read the file with `non_detects={sentinel:g}`. If the values increase with abundance, "
            f"negate `X` and pass `limit={0 - sentinel:g}`."
        )
    if (sentinel := find_upper_sentinel(values)) is not None:
        logger.warning(
            "%.0f%% of the detected values are exactly %g. If that marks non-detects, pass `limit=%g`.",
            100 * np.mean(values == sentinel),
            sentinel,
            sentinel,
        )
