"""Gaussian imputation of non-detects (Ocone et al. 2015, supplement, section 2.3.2)."""

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.destination import require_replaceable_x
from scgrn._anndata.inputs.preprocessing import read_flags, read_with_limits
from scgrn._anndata.keys import DETECTED_LAYER, FAILED_LAYER, OUTLIER_LAYER
from scgrn._anndata.results.preprocessing import write_imputation
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.seeds import make_named_rng, to_seed
from scgrn._utils.types import BoolArray, FloatArray, RngLike


@document_common_parameters
def impute_non_detects(
    adata: AnnData, *, sd: float | None = None, rng: RngLike = 0, copy: bool = False
) -> AnnData | None:
    """Replace each non-detect by a Gaussian draw around its detection limit, as Ocone et al. do.

    This step exists to reproduce the paper. The draws are synthetic, but the kinetic models treat them as
    measurements; without it they treat non-detects as censored. `ct_to_expression` with `layer="ct"`
    reverts it.

    Parameters
    ----------
    adata
        After :func:`ct_to_expression`.
    sd
        The standard deviation of the draws, in cycles. By default that of the gene's detected values,
        excluding masked outliers; for a gene with fewer than two, the median over the other genes.
    {rng}
    {copy}

    Returns
    -------
    The copy, or None. Sets:

    `X`
        Non-detects are replaced by draws. Failed measurements are unchanged.
    `layers["imputed"]`
        True where a value was drawn.
    `uns["imputation"]`
        `params`.

    Examples
    --------
    >>> import anndata, numpy as np, scgrn
    >>> adata = anndata.AnnData(np.array([[2.0], [4.0], [15.0]]))
    >>> scgrn.pp.ct_to_expression(adata, limit=15, zero_at=20)
    >>> scgrn.pp.impute_non_detects(adata, sd=0.01)
    >>> adata.X.round(1).tolist()
    [[18.0], [16.0], [5.0]]
    """
    require_replaceable_x(adata, copy=copy)
    if sd is not None and not 0 <= sd < np.inf:
        raise ValueError(f"`sd` must be a finite number of cycles, at least 0, not {sd}.")
    seed = to_seed(rng)
    values, limits = read_with_limits(adata)
    detected = read_flags(adata, DETECTED_LAYER)
    imputed = ~detected & ~read_flags(adata, FAILED_LAYER)
    is_inlier = detected & ~read_flags(adata, OUTLIER_LAYER)
    gene_sds = _estimate_gene_sds(values, is_inlier) if sd is None else np.full(adata.n_vars, sd)
    for gene_index, gene in enumerate(adata.var_names):
        cell_mask, gene_rng = imputed[:, gene_index], make_named_rng(seed, "imputation", gene)
        values[cell_mask, gene_index] = gene_rng.normal(limits[cell_mask, gene_index], gene_sds[gene_index])
    return write_imputation(adata, values, imputed, {"sd": sd, "rng": seed}, copy=copy)


def _estimate_gene_sds(values: FloatArray, is_inlier: BoolArray) -> FloatArray:
    """Return the standard deviation of each gene's inliers; with fewer than two, the median over genes."""
    is_estimable = is_inlier.sum(axis=0) > 1
    if not is_estimable.any():
        raise ValueError(
            "No gene is detected in two cells, so no standard deviation can be estimated. Pass `sd`."
        )
    estimates = values[:, is_estimable].std(axis=0, ddof=1, where=is_inlier[:, is_estimable])
    gene_sds = np.full(len(is_estimable), np.median(estimates))
    gene_sds[is_estimable] = estimates
    return gene_sds
