"""Matching requested gene names to the measured ones, and the likely cause when a name has no match."""

from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd
from anndata import AnnData

from scgrn._anndata.source import AMBIGUOUS_SYMBOL_COLUMN, GENE_ID_COLUMN
from scgrn._utils.names import format_names, suggest_name

MAX_SUGGESTION_ATTEMPTS = 20
# Ensembl, FlyBase and WormBase.
_GENE_ID_PATTERN = r"(ENS[A-Z]*G|FBgn|WBGene)\d+(\.\d+)?"


def match_gene_names(names: Iterable[str], measured: Collection[str]) -> dict[str, str]:
    """The measured gene for each name that has one: the same name, else the only one that differs in case."""
    exact_names = set(measured)
    counts = Counter(gene.casefold() for gene in measured)
    by_folded = {gene.casefold(): gene for gene in measured if counts[gene.casefold()] == 1}
    matches = ((name, name if name in exact_names else by_folded.get(name.casefold())) for name in names)
    return {name: gene for name, gene in matches if gene is not None}


def get_ambiguous_symbols(adata: AnnData) -> pd.Series:
    """The symbol of each gene that shares it with another, indexed by the gene's id."""
    return adata.var.get(AMBIGUOUS_SYMBOL_COLUMN, pd.Series(dtype=object)).dropna()


def require_unambiguous(adata: AnnData, names: Iterable[str]) -> None:
    """Raise a ValueError if one of `names` is the symbol of several genes."""
    symbols = get_ambiguous_symbols(adata)
    if requested := sorted(match_gene_names(names, set(symbols)).values()):
        raise ValueError(
            f"Several genes share the symbol {format_names(dict.fromkeys(requested))}. Drop the duplicates, make "
            "the column `gene_symbols` unique with `anndata.utils.make_index_unique`, or name such genes by id: "
            f"{format_names(symbols.index[symbols.isin(requested)])}."
        )


def _find_name_column(var: pd.DataFrame, names: list[str]) -> str | None:
    """The text column that holds the most of `names`, ignoring case, if any does."""
    folded_names = {name.casefold() for name in names}
    counts = {
        str(column): len(folded_names.intersection(str(value).casefold() for value in values.unique()))
        for column, values in var.drop(
            columns=[GENE_ID_COLUMN, AMBIGUOUS_SYMBOL_COLUMN], errors="ignore"
        ).items()
        if not pd.api.types.is_numeric_dtype(values)
    }
    return max((column for column in counts if counts[column]), key=counts.__getitem__, default=None)


def suggest_gene_source(adata: AnnData, names: list[str]) -> str:
    """Sentences on the `gene_symbols` or `use_raw` that would find `names`, or an empty string."""
    if GENE_ID_COLUMN in adata.var and (is_id := adata.var[GENE_ID_COLUMN].isin(names)).any():
        return f" With `gene_symbols`, genes are named by symbol: {format_names(adata.var_names[is_id])}."
    raw_hint = "" if adata.raw is None else " To read the values in `adata.raw`, give `use_raw=True`."
    if column := _find_name_column(adata.var, names):
        return f" `var[{column!r}]` has such names: give `gene_symbols={column!r}`.{raw_hint}"
    if adata.raw is not None:
        if match_gene_names(names, set(adata.raw.var_names)):
            return " `adata.raw` has such names: give `use_raw=True`."
        if column := _find_name_column(adata.raw.var, names):
            return (
                f" `raw.var[{column!r}]` has such names: give `use_raw=True` and `gene_symbols={column!r}`."
            )
    if GENE_ID_COLUMN not in adata.var and adata.var_names.str.fullmatch(_GENE_ID_PATTERN).mean() > 0.5:
        return f" `var_names` are ids: name a column of symbols in `var` with `gene_symbols`.{raw_hint}"
    return ""


def explain_unknown_genes(adata: AnnData, names: list[str]) -> str:
    """Sentences on why `names` are not among the genes, or an empty string."""
    if adata.obs_names.isin(names).any():
        return " It names a cell: the matrix seems to be transposed, so try `adata.T`."
    if case_matches := match_gene_names(names, set(adata.var_names)):
        return suggest_name(next(iter(case_matches)), case_matches.values())
    suggestions = (suggest_name(name, adata.var_names) for name in names[:MAX_SUGGESTION_ATTEMPTS])
    return next(filter(None, suggestions), "") + suggest_gene_source(adata, names)
