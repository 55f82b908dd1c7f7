"""The moving-window outlier filter (Ocone et al. 2015, supplement, section 2.3.2)."""

from collections.abc import Iterable

import numpy as np
from anndata import AnnData
from scipy import ndimage

from scgrn._anndata.inputs.expression import get_all_genes, select_genes
from scgrn._anndata.inputs.preprocessing import read_flags, require_converted
from scgrn._anndata.inputs.pseudotime import read_pseudotime
from scgrn._anndata.keys import DETECTED_LAYER, FAILED_LAYER
from scgrn._anndata.results.preprocessing import write_outliers
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.types import BoolArray, IntArray
from scgrn._utils.validation import require_count


@document_common_parameters
def mask_outliers(
    adata: AnnData,
    genes: str | Iterable[str] | None = None,
    *,
    window: int = 25,
    pseudotime: str = "wanderlust",
    branches: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Mask values that are detected where a gene is mostly off, or undetected where it is mostly on.

    This is the outlier filter of Ocone et al. A window moving along each branch divides it into segments
    in which most cells detect the gene and segments in which most do not. The kinetic models then ignore
    the values that contradict their segment; the cell's other genes are still used.

    This step exists to reproduce the paper. It turns a gradual change into a step, and the censored
    likelihood does not need it.

    Parameters
    ----------
    adata
        After :func:`ct_to_expression` and a pseudotime method such as :func:`scgrn.tl.wanderlust`.
    genes
        The genes to filter; by default all.
    window
        The window size in cells, rounded up to an odd number. The paper uses 22 to 28.
    pseudotime
        The key of the pseudotime: a table in `obsm` or a column of `obs`.
    branches
        The key of the cells' branches, for a pseudotime that is a single column.
    {copy}

    Returns
    -------
    The copy, or None. Sets:

    `layers["outlier"]`
        True where a value contradicts its segment on most of the cell's branches. Delete it to revert the step.
    `uns["outliers"]`
        `params`.

    Examples
    --------
    >>> import anndata, numpy as np, scgrn
    >>> adata = anndata.AnnData(np.array([[18.0, 19, 30, 17, 20, 21, 30, 30, 30, 22, 30, 30]]).T)
    >>> adata.obs["time"] = np.arange(12.0)
    >>> scgrn.pp.ct_to_expression(adata, limit=30)
    >>> scgrn.pp.mask_outliers(adata, window=5, pseudotime="time")
    >>> np.flatnonzero(adata.layers["outlier"]).tolist()
    [2, 9]
    """
    require_count("window", window, 3)
    require_converted(adata)
    gene_names = get_all_genes(adata) if genes is None else select_genes(adata, genes, "genes")
    ordering, _ = read_pseudotime(adata, pseudotime, branches)
    detected = read_flags(adata, DETECTED_LAYER)
    failed = read_flags(adata, FAILED_LAYER)

    mismatch_counts = np.zeros(adata.shape, dtype=int)
    # Ties in pseudotime are broken by cell name, so that the result is independent of the row order.
    name_order = np.argsort(adata.obs_names.to_numpy(dtype=str))
    for times in ordering.pseudotime.T:
        time_order: IntArray = name_order[np.argsort(times[name_order], kind="stable")]
        branch_cells = time_order[: np.isfinite(times).sum()]
        for gene_index in adata.var_names.get_indexer(gene_names):
            valid_cells = branch_cells[~failed[branch_cells, gene_index]]
            is_detected = detected[valid_cells, gene_index]
            is_on = _apply_majority_filter(is_detected, radius=window // 2)
            mismatch_counts[valid_cells, gene_index] += is_detected != is_on
    branch_counts = np.isfinite(ordering.pseudotime).sum(axis=1, keepdims=True)
    arguments = {"genes": gene_names, "window": window, "pseudotime": pseudotime, "branches": branches}
    return write_outliers(adata, mismatch_counts > branch_counts / 2, arguments, copy=copy)


def _apply_majority_filter(is_detected: BoolArray, radius: int) -> BoolArray:
    """Replace each value by the majority within `radius` cells, and iterate to a fixed point."""
    kernel = np.ones(2 * min(radius, len(is_detected)) + 1, dtype=int)
    signs = np.where(is_detected, 1, -1)
    window_sums = ndimage.convolve1d(signs, kernel, mode="constant")
    state = np.where(window_sums == 0, signs, np.sign(window_sums))
    # One pass leaves oscillations near a transition. With edge padding it is a median filter, which converges.
    while not np.array_equal(state, next_state := np.sign(ndimage.convolve1d(state, kernel, mode="nearest"))):
        state = next_state
    return state > 0
