"""The default candidate regulators, and the exclusion of those that are rarely detected."""

import logging
from collections.abc import Callable
from itertools import compress
from typing import Any

from anndata import AnnData
from scipy import sparse

from scgrn._anndata.inputs.expression import get_all_genes, get_highly_variable_genes
from scgrn._anndata.inputs.gene_names import match_gene_names, require_unambiguous, suggest_gene_source
from scgrn._data.detection import find_detected_genes
from scgrn._data.transcription_factors import read_transcription_factors
from scgrn._utils.names import format_names

MAX_PANEL_GENES = 300
# Above this many measured factors, only the highly variable ones are candidates.
MAX_DEFAULT_FACTORS = 500

logger = logging.getLogger("scgrn")


def is_transcriptome(adata: AnnData) -> bool:
    """Whether there are too many genes for a panel that was chosen to hold regulators."""
    return bool(adata.n_vars > MAX_PANEL_GENES)


def find_default_factors(adata: AnnData, *, allows_none: bool = False) -> list[str] | None:
    """The measured transcription factors, sorted; None if the default genes are the candidates instead."""
    if not is_transcriptome(adata):
        return None
    factors, variable_genes = read_transcription_factors(), get_highly_variable_genes(adata)
    require_unambiguous(adata, factors)
    measured = set(match_gene_names(factors, get_all_genes(adata)).values())
    if not measured and not allows_none:
        source_hint = suggest_gene_source(adata, factors)
        if len(variable_genes) <= MAX_PANEL_GENES and not source_hint:
            return None
        raise ValueError(
            f"With {adata.n_vars:,} genes the default `regulators` are `scgrn.datasets.transcription_factors()`, "
            f"but none of these human or mouse symbols is among the genes. Give a list as `regulators`.{source_hint}"
        )
    if len(measured) > MAX_DEFAULT_FACTORS:
        measured = measured.intersection(variable_genes) or measured
    logger.info(
        "The candidate regulators are %d transcription factors of %d genes.", len(measured), adata.n_vars
    )
    return sorted(measured)


def find_rare_regulators(
    regulators: list[str], values: Any, make_stages: Callable[[], sparse.csr_array]
) -> set[str]:
    """The `regulators`, which are the columns of `values`, that are detected too rarely to have a trend."""
    rare = list(compress(regulators, ~find_detected_genes(values, make_stages)))
    if rare:
        logger.info(
            "%d of %d candidate regulators are detected in too few cells to have a trend, and are excluded: %s.",
            len(rare),
            len(regulators),
            format_names(rare),
        )
    return set(rare)
