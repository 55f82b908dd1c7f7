"""The stored fields of `tl.score_regulators`."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.provenance import commit_fields, compute_digest, make_params, read_result
from scgrn._anndata.results.tables import make_long_table, read_branch_table
from scgrn._utils.types import Float32Array


def write_activities(
    adata: AnnData, key: str, activities: Float32Array, regulators: Sequence[str], *, fit_key: str, copy: bool
) -> AnnData | None:
    """A column is named by its regulator, with `|` for a `/`, which h5ad and zarr do not allow in keys."""
    columns = [name.replace("/", "|") for name in regulators]
    entry = {
        "params": make_params(
            adata,
            keys.ACTIVITY_CALL,
            {"key": fit_key},
            result_id=compute_digest(activities),
            built_on=[fit_key],
        ),
        "regulators": make_long_table({"regulator": regulators, "column": columns}),
    }
    table = pd.DataFrame(activities, index=adata.obs_names, columns=columns)
    return commit_fields(adata, copy=copy, uns={key: entry}, obsm={key: table})


def read_activities(adata: AnnData, key: str) -> pd.DataFrame:
    """Cells x regulators, under the regulators' own names."""
    names = read_result(adata, key, keys.ACTIVITY_CALL)["regulators"].astype(str)
    values = read_branch_table(adata, key, list(names["column"]), keys.ACTIVITY_CALL)
    return pd.DataFrame(values, index=adata.obs_names, columns=list(names["regulator"]))
