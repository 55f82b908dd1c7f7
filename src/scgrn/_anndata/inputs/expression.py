"""Validated selections of cells and genes, and their expression values."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scgrn._anndata import keys
from scgrn._anndata.inputs.gene_names import (
    explain_unknown_genes,
    get_ambiguous_symbols,
    match_gene_names,
    require_unambiguous,
)
from scgrn._anndata.inputs.slicing import get_matrix, get_stored_values, slice_matrix
from scgrn._anndata.results.scale import CT_SCALE, get_recorded_scale
from scgrn._utils.arrays import to_dense
from scgrn._utils.names import format_names, require_known, to_name_list
from scgrn._utils.types import FloatArray, IntArray

MAX_DENSE_VALUES = 500_000_000

type MaskLike = str | np.ndarray | pd.Series | None

logger = logging.getLogger("scgrn")


def get_all_genes(adata: AnnData) -> list[str]:
    """Every gene, sorted by name so that no result depends on their order. The names must be unique."""
    if not adata.var_names.is_unique:
        duplicates = adata.var_names[adata.var_names.duplicated()].unique()
        raise ValueError(
            f"Several genes share the name {format_names(duplicates)}. Drop the duplicates, or call "
            "`adata.var_names_make_unique()`."
        )
    return sorted(adata.var_names)


def get_highly_variable_genes(adata: AnnData) -> list[str]:
    """The genes flagged in `var["highly_variable"]`, sorted; all genes if none is flagged."""
    genes = get_all_genes(adata)
    if keys.HIGHLY_VARIABLE_COLUMN not in adata.var:
        return genes
    return sorted(adata.var_names[adata.var[keys.HIGHLY_VARIABLE_COLUMN].to_numpy(dtype=bool)]) or genes


def get_default_genes(adata: AnnData) -> list[str]:
    """As :func:`get_highly_variable_genes`, but the column, if present, must be boolean and flag a gene."""
    if (flags := adata.var.get(keys.HIGHLY_VARIABLE_COLUMN)) is not None:
        if flags.isna().any() or not flags.isin([True, False]).all() or not flags.any():
            raise ValueError(
                "`var['highly_variable']` must be True or False for each gene, and True for some. "
                "Recompute or drop it, or name the genes."
            )
        logger.info("The %d highly variable of %d genes are used.", flags.sum(), adata.n_vars)
    genes, ambiguous_symbols = get_highly_variable_genes(adata), get_ambiguous_symbols(adata)
    require_unambiguous(adata, ambiguous_symbols[ambiguous_symbols.index.isin(genes)])
    return genes


def _is_generic_list(requested: list[str], matches: dict[str, str]) -> bool:
    """Whether a list was made for other data. In one made for these genes, another case is a misspelling."""
    exact_count = sum(name == gene for name, gene in matches.items())
    return len(requested) > 1 and (len(matches) < len(requested) or exact_count < len(requested) / 2)


def log_gene_matches(matches: dict[str, str], requested_count: int, argument: str) -> None:
    """Log how many names were dropped or matched in another case, if any were."""
    case_count = sum(name != gene for name, gene in matches.items())
    if case_count or len(matches) < requested_count:
        logger.info(
            "%d of the %d genes in `%s` were measured and are used.%s",
            len(matches),
            requested_count,
            argument,
            f" {case_count} of them were matched without regard to case." if case_count else "",
        )


def make_unknown_genes_error(adata: AnnData, names: list[str], argument: str) -> KeyError:
    return KeyError(
        f"`{argument}` names {format_names(names)}, not among the genes.{explain_unknown_genes(adata, names)}"
    )


def select_genes(
    adata: AnnData, genes: str | Iterable[str], argument: str, *, drop_unmeasured: bool = False
) -> list[str]:
    """The named genes, sorted.

    `drop_unmeasured` suits generic lists, such as of transcription factors. Those may be of another species,
    so they are matched without regard to case.
    """
    measured = set(get_all_genes(adata))
    requested = to_name_list(genes)
    if not requested:
        raise ValueError(f"`{argument}` is empty.")
    missing = [gene for gene in requested if gene not in measured]
    if not missing:
        return sorted(requested)
    require_unambiguous(adata, missing)
    matches = match_gene_names(requested, measured)
    if not (drop_unmeasured and matches and _is_generic_list(requested, matches)):
        raise make_unknown_genes_error(adata, missing, argument)
    log_gene_matches(matches, len(requested), argument)
    return sorted(set(matches.values()))


def align_to_cells(adata: AnnData, values: Any) -> np.ndarray:
    """`values` as an array. A Series whose index has all of `obs_names` is reindexed to them."""
    names = adata.obs_names
    if isinstance(values, pd.Series) and values.index.is_unique and names.isin(values.index).all():
        values = values.reindex(names)
    return np.asarray(values)


def select_cells(adata: AnnData, mask_obs: MaskLike) -> IntArray:
    """Indices of the cells in a boolean mask, or in the boolean `obs` column that it names."""
    if isinstance(mask_obs, str):
        require_known(mask_obs, adata.obs.columns, "a column of `obs`")
        mask_obs = adata.obs[mask_obs].to_numpy()
    mask = np.ones(adata.n_obs, dtype=bool) if mask_obs is None else align_to_cells(adata, mask_obs)
    if mask.dtype != bool or mask.shape != (adata.n_obs,):
        raise ValueError(f"`mask_obs` must hold one True or False for each of the {adata.n_obs} cells.")
    if not mask.any():
        raise ValueError("No cells are selected: `adata` is empty or `mask_obs` is all False.")
    return np.flatnonzero(mask)


def require_label_column(adata: AnnData, column: object, argument: str) -> None:
    """Raise a TypeError or a KeyError unless `column` is the name of a column of `obs`."""
    if not isinstance(column, str):
        raise TypeError(f"`{argument}` must be a name. Store the labels in a column of `obs`, and name that.")
    require_known(column, adata.obs.columns, f"a column of `obs`, as `{argument}` must be")


def read_numeric_column(adata: AnnData, column: str, argument: str) -> FloatArray:
    """A column of `obs` as floats, even if it is stored as categories or strings."""
    require_known(column, adata.obs.columns, f"a column of `obs`, as `{argument}` must be")
    try:
        return np.asarray(pd.to_numeric(adata.obs[column].astype(object)).astype(float))
    except TypeError, ValueError:
        examples = format_names(adata.obs[column].dropna().unique(), 3)
        raise ValueError(f"`{argument}` must hold numbers, but `obs[{column!r}]` holds {examples}.") from None


def require_expression_matrix(adata: AnnData, layer: str | None) -> Any:
    """The layer or `X`, which must exist and not hold Ct values."""
    if get_recorded_scale(adata, layer) == CT_SCALE:
        raise ValueError(
            "These are Ct values, which decrease with abundance, so every sign would be inverted. "
            "Run `scgrn.pp.ct_to_expression` and use its `X`."
        )
    matrix = get_matrix(adata, layer)
    if matrix is None:
        raise ValueError("`adata.X` is empty. Name the expression values with `layer`.")
    return matrix


def read_expression(adata: AnnData, genes: list[str], cells: IntArray, *, layer: str | None) -> Any:
    """A finite copy of cells x genes in the stored dtype: an array, or a CSC array if stored sparse."""
    values = slice_matrix(require_expression_matrix(adata, layer), cells, adata.var_names.get_indexer(genes))
    if sparse.issparse(values):
        values = sparse.csc_array(values)
        values.sum_duplicates()
    if not np.isfinite(get_stored_values(values)).all():
        entries = sparse.coo_array(values)
        index = np.flatnonzero(~np.isfinite(entries.data))[0]
        raise ValueError(
            f"Gene {genes[entries.col[index]]!r} is {entries.data[index]} in cell "
            f"{adata.obs_names[cells[entries.row[index]]]!r}. Replace such values or drop those cells or genes."
        )
    return values


def read_dense_expression(
    adata: AnnData, genes: list[str], cells: IntArray, *, layer: str | None
) -> FloatArray:
    """As :func:`read_expression`, but always a C-contiguous float64 array."""
    if len(genes) * len(cells) > MAX_DENSE_VALUES:
        raise ValueError(
            f"{len(cells):,} cells x {len(genes):,} genes is past the limit of {MAX_DENSE_VALUES:,} values "
            "in a dense array. Narrow the genes, or use a representation such as PCA."
        )
    values = read_expression(adata, genes, cells, layer=layer)
    return np.ascontiguousarray(to_dense(values), dtype=np.float64)
