"""Results for individual models of a fit, which later calls extend: posteriors and evidences."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.migrations import DISCOUNT_COLUMN
from scgrn._anndata.results.provenance import (
    commit_fields,
    compute_digest,
    get_producer,
    get_result_id,
    make_params,
    read_result,
)
from scgrn._anndata.results.tables import make_long_table, to_plain_table


@dataclass(frozen=True)
class PerModelStore:
    """Readers take the result's key, or the fit's key if the result is stored under its default key."""

    call: str
    get_default_key: Callable[[str], str]

    def resolve_key(self, adata: AnnData, key: str) -> str:
        if get_producer(adata, key) == self.call:
            return key
        return self.get_default_key(resolve_fit_key(adata, key))

    def find_entry(self, adata: AnnData, key: str, *, current: bool = False) -> Mapping[str, Any] | None:
        """The result, or None if it is absent or its fit has been rerun. With `current`, outdated ones raise."""
        key = self.resolve_key(adata, key)
        if get_producer(adata, key) != self.call:
            return None
        entry = read_result(adata, key, self.call, current=current)
        return entry if _is_fit_unchanged(adata, entry) else None

    def read_entry(self, adata: AnnData, key: str) -> Mapping[str, Any]:
        """The result, with a warning if its fit has been rerun."""
        key = self.resolve_key(adata, key)
        entry = read_result(adata, key, self.call)
        if not _is_fit_unchanged(adata, entry):
            message = f"The result {key!r} belongs to an earlier fit. Run `scgrn.{self.call}` again."
            warnings.warn(message, stacklevel=2)
        return entry

    def write_tables(
        self,
        adata: AnnData,
        key: str,
        tables: Mapping[str, pd.DataFrame],
        arguments: Mapping[str, Any],
        *,
        copy: bool,
    ) -> AnnData | None:
        """Store tables that have the columns `target` and `model`. The table `models` also has `priors`."""
        previous = self.find_entry(adata, key) if key in adata.uns else None
        if previous is not None and previous["params"]["key"] == arguments["key"]:
            tables = _merge_tables(previous, tables)
        tables = {name: make_long_table(table.copy()) for name, table in tables.items()}
        result_id = compute_digest(*tables.values())
        params = make_params(adata, self.call, arguments, result_id=result_id, built_on=[arguments["key"]])
        return commit_fields(adata, copy=copy, uns={key: {"params": params, **tables}})


POSTERIOR = PerModelStore(keys.POSTERIOR_CALL, keys.get_posterior_key)
EVIDENCE = PerModelStore(keys.EVIDENCE_CALL, keys.get_evidence_key)


def resolve_fit_key(adata: AnnData, key: str) -> str:
    """The key of the fit that a posterior or an evidence belongs to; any other key unchanged."""
    is_per_model = get_producer(adata, key) in (POSTERIOR.call, EVIDENCE.call)
    return str(adata.uns[key]["params"]["key"]) if is_per_model else key


def _is_fit_unchanged(adata: AnnData, entry: Mapping[str, Any]) -> bool:
    ((fit_key, result_id),) = entry["params"]["built_on"].items()
    return bool(get_result_id(adata, fit_key) == result_id)


def _make_model_index(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[["target", "model"]].astype(str))


def _merge_tables(previous: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Add the previous rows of other models, except where a target would then mix priors or likelihoods."""
    old, new = to_plain_table(previous["models"]), tables["models"]
    is_incomparable = ~old["priors"].isin(new["priors"])
    if DISCOUNT_COLUMN in old:
        is_incomparable |= old[DISCOUNT_COLUMN].notna()
    is_replaced = old["target"].isin(new["target"]) & is_incomparable
    retained_models = _make_model_index(old[~is_replaced]).difference(_make_model_index(new))
    merged = {}
    for name, table in tables.items():
        retained = to_plain_table(previous[name][_make_model_index(previous[name]).isin(retained_models)])
        # An empty table would change the dtypes of the concatenation.
        parts = [part for part in (retained, table) if len(part)] or [table]
        merged[name] = pd.concat(parts).sort_values("target", kind="stable")
    return merged
