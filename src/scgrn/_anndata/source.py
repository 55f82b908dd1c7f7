"""Where a step's values and gene names come from: `X`, a layer or `.raw`; `var_names` or a column of `var`."""

import warnings
from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._utils.names import require_known

# Columns of the `var` that `ExpressionSource.open_view` creates. They are never stored.
GENE_ID_COLUMN = "_scgrn_gene_id"
AMBIGUOUS_SYMBOL_COLUMN = "_scgrn_ambiguous_symbol"  # the symbol, for a gene that shares it with another

# The forms that a missing symbol takes after a conversion to strings, in Python or R.
_MISSING_SYMBOLS = ("", "nan", "NaN", "None", "NA", "<NA>")


def _clean_symbols(column: pd.Series) -> pd.Series:
    symbols = column.astype(object).map(str, na_action="ignore").astype(object)
    return symbols.mask(symbols.isin(_MISSING_SYMBOLS))


def _resolve_gene_names(symbols: pd.Series) -> pd.Index:
    """A gene whose symbol is missing or not unique is named by its id, the index of `symbols`."""
    is_usable = symbols.notna() & ~symbols.duplicated(keep=False)
    return pd.Index(np.where(is_usable, symbols, symbols.index), dtype=str)


def _find_indices(names: pd.Index, queries: pd.Index) -> np.ndarray:
    """The index of each query in `names`; -1 if it is absent or occurs more than once."""
    unique_indices = np.flatnonzero(~names.duplicated(keep=False))
    return np.append(unique_indices, -1)[names[unique_indices].get_indexer(queries)]


@dataclass(frozen=True, kw_only=True)
class ExpressionSource:
    """The arguments `layer`, `use_raw` and `gene_symbols`.

    Readers take the result of :meth:`open_view` in place of `adata`, so they handle only `X`, layers and
    `var_names`. Results are written to `adata` itself.
    """

    layer: str | None = None
    use_raw: bool | None = None
    gene_symbols: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.use_raw, bool | np.bool_ | None):
            raise TypeError(f"`use_raw` must be True or False, not {self.use_raw!r}.")
        if not isinstance(self.gene_symbols, str | None):
            raise TypeError(
                f"`gene_symbols` must be the name of a column of `var`, not a {type(self.gene_symbols).__name__}."
            )
        if self.use_raw and self.layer is not None:
            raise ValueError(
                f"`.raw` has no layers. Give `use_raw=True` or `layer={self.layer!r}`, not both."
            )

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """The source that a call's arguments or a result's `params` describe. Absent entries are None."""
        return cls(**{field.name: arguments.get(field.name) for field in fields(cls)})

    def get_gene_names(self, adata: AnnData) -> pd.Index:
        """The name of each column of the values; empty if `.raw` or the symbols have been deleted."""
        if (self.use_raw and adata.raw is None) or (
            self.gene_symbols is not None and self.gene_symbols not in self._list_var_columns(adata)
        ):
            return pd.Index([], dtype=str)
        return self._make_var(adata).index

    def get_varp_names(self, adata: AnnData) -> pd.Index:
        """The name of each row of `adata.var`, and so of `varp`."""
        if not self.use_raw or adata.raw is None:
            return replace(self, use_raw=None)._make_var(adata).index
        names = self._make_var(adata).index
        indices = self._find_raw_indices(adata)
        return pd.Index(np.where(indices >= 0, names[indices], adata.var_names), dtype=str)

    def open_view(self, adata: AnnData) -> AnnData:
        """An AnnData to read from, whose `X` and `var_names` are the source's. No matrix is copied."""
        if not self.use_raw and self.gene_symbols is None:
            return adata
        var = self._make_var(adata)
        has_same_genes = not self.use_raw or adata.raw.var_names.equals(adata.var_names)
        layers = {name: adata.layers[name] for name in adata.layers if name is not None and has_same_genes}
        with warnings.catch_warnings():
            # Readers report the duplicates that matter to them.
            warnings.filterwarnings("ignore", "(Observation|Variable) names are not unique")
            return AnnData(
                adata.raw.X if self.use_raw else adata.X,
                obs=adata.obs.copy(deep=False),
                var=var,
                uns=dict(adata.uns),
                obsm=dict(adata.obsm),
                layers=layers,
                raw=None if self.use_raw else adata.raw,  # for error messages that point to `use_raw`
            )

    def _list_var_columns(self, adata: AnnData) -> list[str]:
        return list(dict.fromkeys([*adata.var.columns, *(adata.raw.var.columns if self.use_raw else ())]))

    def _make_var(self, adata: AnnData) -> pd.DataFrame:
        """The annotations of the source's genes, indexed by their names."""
        var = self._make_raw_var(adata) if self.use_raw else adata.var
        if self.gene_symbols is None:
            return var
        require_known(self.gene_symbols, list(var.columns), "a column of `var`, as `gene_symbols` must be")
        symbols = _clean_symbols(var[self.gene_symbols])
        columns = {
            GENE_ID_COLUMN: var.index.to_numpy(),
            AMBIGUOUS_SYMBOL_COLUMN: symbols.where(symbols.duplicated(keep=False)).to_numpy(),
        }
        return var.assign(**columns).set_axis(_resolve_gene_names(symbols))

    def _make_raw_var(self, adata: AnnData) -> pd.DataFrame:
        """`raw.var`, with the symbols and the selection of genes that were added to `var` after it was set."""
        if adata.raw is None:
            raise ValueError("`use_raw=True`, but `adata.raw` is None. Omit `use_raw`, or name a `layer`.")
        var, indices = adata.raw.var.copy(deep=False), self._find_raw_indices(adata)
        if keys.FLOOR_COLUMN in adata.var and keys.FLOOR_COLUMN not in var:
            raise ValueError(
                "`adata.raw` was set before `scgrn.pp.ct_to_expression`, so it holds Ct values. Omit `use_raw`."
            )
        annotations = adata.var[indices >= 0].set_axis(indices[indices >= 0])
        annotations, all_indices = annotations[~annotations.index.duplicated()], range(len(var))
        if self.gene_symbols in annotations and self.gene_symbols not in var:
            var[self.gene_symbols] = annotations[self.gene_symbols].reindex(all_indices).to_numpy()
        if (flags := annotations.get(keys.HIGHLY_VARIABLE_COLUMN)) is not None and len(flags):
            var[keys.HIGHLY_VARIABLE_COLUMN] = flags.reindex(all_indices, fill_value=False).to_numpy()
        return var

    def _find_raw_indices(self, adata: AnnData) -> np.ndarray:
        """The column of `.raw` for each row of `var`, or -1: by id, or by symbol if `var_names` were replaced."""
        raw_var = adata.raw.var
        if raw_var.index.equals(adata.var_names):
            return np.arange(adata.n_vars)
        indices = _find_indices(raw_var.index, adata.var_names)
        if self.gene_symbols in raw_var:
            symbols = pd.Index(adata.var.get(self.gene_symbols, adata.var_names), dtype=object)
            raw_names = _resolve_gene_names(_clean_symbols(raw_var[self.gene_symbols]))
            indices = np.where(indices >= 0, indices, _find_indices(raw_names, symbols))
        return indices


def find_obsm_key(adata: AnnData, name: str) -> str | None:
    """`name` if it is a key of `obsm`, else its form with or without `X_`, which scanpy 2 omits; else None."""
    base_name = name.removeprefix("X_")
    return next((key for key in (name, f"X_{base_name}", base_name) if key in adata.obsm), None)
