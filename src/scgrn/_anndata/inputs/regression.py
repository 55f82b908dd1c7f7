"""The genes of GENIE3, and the corrections of their values that need each cell's stage."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.batches import read_batches
from scgrn._anndata.inputs.expression import get_default_genes, select_genes
from scgrn._anndata.inputs.measurement import read_mask_layer
from scgrn._anndata.inputs.regulators import find_default_factors, find_rare_regulators, is_transcriptome
from scgrn._data.batch_correction import remove_batch_offsets
from scgrn._data.batches import BatchDesign
from scgrn._data.stages import cluster_stages
from scgrn._utils.arrays import to_dense
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.types import FloatArray, IntArray


def select_regression_genes(
    adata: AnnData, regulators: str | Iterable[str] | None, targets: str | Iterable[str] | None
) -> tuple[list[str], list[str]]:
    """The regulators and the targets, each sorted."""
    if regulators is None:
        regulators = find_default_factors(adata) or get_default_genes(adata)
    else:
        regulators = select_genes(adata, regulators, "regulators", drop_unmeasured=True)
    return regulators, get_default_genes(adata) if targets is None else select_genes(
        adata, targets, "targets"
    )


def prepare_regression(
    adata: AnnData,
    values: Any,
    genes: list[str],
    cells: IntArray,
    *,
    regulators: list[str],
    batch_key: str | None,
    is_counts: bool,
    read_features: Callable[[], FloatArray],
) -> tuple[Any, list[str]]:
    """`values` (`cells` x `genes`) without batch offsets, and the regulators that are detected often enough.

    `read_features` gives the cells' batch-aligned features. It is called only if stages are needed.
    """
    make_stages = cache(lambda: cluster_stages(read_features()))
    with limit_blas_threads():
        if is_transcriptome(adata):
            rare = find_rare_regulators(
                regulators, values[:, np.searchsorted(genes, regulators)], make_stages
            )
            if not (regulators := [gene for gene in regulators if gene not in rare]):
                raise ValueError(
                    "Every gene in `regulators` is detected in too few cells to have a trend. Widen `regulators`."
                )
        if (batches := read_batches(adata, batch_key, cells)) is not None:
            detected = read_mask_layer(adata, keys.DETECTED_LAYER, cells, adata.var_names.get_indexer(genes))
            undetected = (
                None if detected is None or keys.IMPUTED_LAYER in adata.layers else ~to_dense(detected)
            )
            values = remove_batch_offsets(
                values, BatchDesign(batches, make_stages()), undetected, is_counts=is_counts
            )
    return values, regulators
