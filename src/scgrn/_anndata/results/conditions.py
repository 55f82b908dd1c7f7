"""The stored fields of `tl.compare_conditions`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.provenance import commit_fields, compute_digest, make_params, read_result
from scgrn._anndata.results.tables import make_long_table, to_plain_table


def write_comparison(
    adata: AnnData,
    key: str,
    differences: pd.DataFrame,
    conditions: pd.DataFrame,
    *,
    arguments: Mapping[str, Any],
    copy: bool,
) -> AnnData | None:
    """Store the differences, and a row for each condition that was compared with the reference."""
    tables = {"differences": make_long_table(differences), "conditions": make_long_table(conditions)}
    result_id = compute_digest(*tables.values())
    params = make_params(
        adata, keys.COMPARISON_CALL, arguments, result_id=result_id, built_on=[arguments["key"]]
    )
    return commit_fields(adata, copy=copy, uns={key: {"params": params, **tables}})


def read_differences(adata: AnnData, key: str) -> pd.DataFrame:
    """The table of differences. Its `attrs` hold `groupby` and `reference`."""
    entry = read_result(adata, key, keys.COMPARISON_CALL)
    table = to_plain_table(entry["differences"])
    table.attrs = {name: str(entry["params"][name]) for name in ("groupby", "reference")}
    return table
