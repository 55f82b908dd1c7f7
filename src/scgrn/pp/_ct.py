"""Conversion of Ct values to log2 expression."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.destination import require_replaceable_x
from scgrn._anndata.inputs.expression import select_genes
from scgrn._anndata.inputs.preprocessing import read_ct, read_flags
from scgrn._anndata.keys import FAILED_LAYER
from scgrn._anndata.results.preprocessing import ConvertedExpression, write_expression
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import require_choice
from scgrn.pp._detection_limits import LimitLike, resolve_limits, validate_detected_values
from scgrn.pp._housekeepers import compute_normalization


@document_common_parameters
def ct_to_expression(
    adata: AnnData,
    *,
    limit: LimitLike,
    housekeepers: str | Iterable[str] | None = None,
    failed_cells: Literal["drop", "keep", "raise"] = "drop",
    zero_at: float | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Convert Ct or dCt values to log2 expression, which increases with abundance.

    A detected value becomes `limit - Ct`, and a non-detect 0. With `housekeepers`, a cell's detected
    values are then increased by its housekeeper Ct minus the lowest housekeeper Ct of any cell.
    Detection is determined from the raw Ct, so normalization never adds or removes a non-detect.

    Parameters
    ----------
    adata
        Cells x genes, with values that decrease with abundance, as from :func:`scgrn.io.read_qpcr`.
    limit
        The detection limit: a Ct at or above it, or NaN, is a non-detect. One number, one per gene (by
        name or in order), or the name of a column of `var` (per gene) or of `obs` (per cell; its maximum
        is then the `limit` of the formulas).
    housekeepers
        Genes whose mean Ct normalizes each cell. A cell in which some are undetected is normalized by the
        others, corrected for each housekeeper's abundance.
    failed_cells
        How to treat cells in which no housekeeper was detected, such as empty wells: remove them,
        keep them with the median housekeeper Ct, or raise an error.
    zero_at
        Compute `zero_at - Ct`, with non-detects at `zero_at - limit`. Ocone et al. use 20.
    layer
        Read the Ct values from this layer. `"ct"` repeats an earlier conversion.
    {copy}

    Returns
    -------
    The copy, or None. Sets:

    `X`
        log2 expression. Non-detects and failed measurements are set to the gene's floor.
    `layers["ct"]`, `layers["detected"]`
        The input values, and whether each was detected.
    `var["expression_floor"]`, `obs["limit_above_floor"]`
        Their sum is the detection limit of a measurement on the scale of `X`.
    `var["ct_limit"]`
        The limit of each gene.
    `var["housekeeper"]`, `obs["housekeeper_ct"]`, `obs["n_housekeepers"]`
        With `housekeepers`: their mask, their mean Ct, and the number detected.
    `uns["measurement"]`
        `scale`, `params`, and the names of the `dropped_cells`.

    Examples
    --------
    >>> import anndata, numpy as np, scgrn
    >>> adata = anndata.AnnData(np.array([[18.0, 25.0], [20.5, np.nan], [24.0, 21.0]]))
    >>> scgrn.pp.ct_to_expression(adata, limit=24)
    >>> adata.X.tolist()
    [[6.0, 0.0], [3.5, 0.0], [0.0, 3.0]]
    """
    require_replaceable_x(adata, copy=copy)
    require_choice("failed_cells", failed_cells, ("drop", "keep", "raise"))
    if zero_at is not None and not np.isfinite(zero_at):
        raise ValueError(f"`zero_at` must be a finite Ct, not {zero_at}.")
    raw_ct = read_ct(adata, layer)
    limits = resolve_limits(adata, limit)
    # Compared in the stored precision: a float32 Ct at the limit can be slightly below the float64 limit.
    detected = raw_ct < (limits.astype(raw_ct.dtype) if raw_ct.dtype.kind == "f" else limits)
    detected &= ~read_flags(adata, FAILED_LAYER)
    ct = raw_ct.astype(np.float64)
    validate_detected_values(ct, detected)

    gene_limits = np.full(adata.n_vars, limits.max(axis=0))
    zero_ct = gene_limits if zero_at is None else np.full(adata.n_vars, float(zero_at))
    floor = zero_ct - gene_limits
    normalization, cell_offsets, normalized_ct = None, np.zeros(adata.n_obs), ct
    if housekeepers is not None:
        genes = select_genes(adata, housekeepers, "housekeepers")
        indices = adata.var_names.get_indexer(genes)
        normalization = compute_normalization(
            genes, ct[:, indices], detected[:, indices], adata.obs_names, failed_cells
        )
        housekeeper_ct = np.nan_to_num(normalization.mean_ct, nan=np.nanmedian(normalization.mean_ct))
        cell_offsets = housekeeper_ct - housekeeper_ct.min()
        # Not `ct - cell_offsets`: in this order a single housekeeper is constant without rounding error.
        normalized_ct = ct - housekeeper_ct[:, None] + housekeeper_ct.min()
    expression = ConvertedExpression(
        values=np.where(detected, zero_ct - normalized_ct, floor),
        ct=ct,
        detected=detected,
        ct_limit=gene_limits,
        floor=floor,
        limit_above_floor=cell_offsets + (gene_limits - limits)[:, 0],
    )
    arguments = {
        "limit": limit if np.isscalar(limit) else gene_limits,
        "housekeepers": normalization and normalization.genes,
        "failed_cells": failed_cells,
        "zero_at": zero_at,
        "layer": layer,
    }
    return write_expression(adata, expression, normalization, arguments, copy=copy)
