"""A large stored fit, made by repeating the targets of a small one under new names."""

import numpy as np
import pandas as pd
from anndata import AnnData


def _tile_rows(table: pd.DataFrame, column: str, targets: list[str], copy_count: int) -> pd.DataFrame:
    names, target_rows = table[column].cat.categories, np.flatnonzero(table[column].isin(targets))
    rows = np.concatenate([np.arange(len(table)), np.tile(target_rows, copy_count - 1)])
    copy_numbers = np.repeat(np.arange(copy_count), [len(table), *[len(target_rows)] * (copy_count - 1)])
    all_names = [f"{name}.{number}" if number else name for number in range(copy_count) for name in names]
    codes = table[column].cat.codes.to_numpy()[rows] + len(names) * copy_numbers
    tiled = table.iloc[rows].set_axis(pd.RangeIndex(len(rows)).astype(str))
    return tiled.assign(**{column: pd.Categorical.from_codes(codes, all_names).remove_unused_categories()})


def tile_targets(adata: AnnData, copy_count: int) -> AnnData:
    """Return a copy in whose fit each target occurs `copy_count` times. Only the tables in `uns` grow."""
    adata = adata.copy()
    entry = adata.uns["logic_models"]
    targets = list(entry["models"]["target"].unique())
    for name, column in {"models": "target", "edges": "target", "bins": "gene", "genes": "gene"}.items():
        entry[name] = _tile_rows(entry[name], column, targets, copy_count)
    entry["edges"] = entry["edges"].sort_values("score", ascending=False, kind="stable")
    return adata
