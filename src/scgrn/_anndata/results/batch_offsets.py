"""The table of a fit's offsets between batches, which is stored as `params["batch_offsets"]`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.tables import make_long_table, to_plain_table
from scgrn._data.batch_correction import BatchCorrection
from scgrn._data.batches import Batches
from scgrn._data.observations import Observations
from scgrn._utils.names import require_known
from scgrn._utils.types import IntArray


def make_offset_table(observations: Observations) -> pd.DataFrame | None:
    """A row for each batch and gene."""
    if (correction := observations.batch_correction) is None:
        return None
    pairs = pd.MultiIndex.from_product(
        [correction.batches.names, observations.genes], names=["batch", "gene"]
    )
    columns = {"shift": correction.shifts.ravel(), "factor": correction.factors.ravel()}
    return make_long_table(pairs.to_frame(index=False).assign(**columns))


def read_batch_correction(
    adata: AnnData, arguments: Mapping[str, Any], genes: list[str], cells: IntArray
) -> BatchCorrection | None:
    """The stored offsets for `cells` x `genes`, if any. A gene or batch that the fit did not read has none."""
    if "batch_offsets" not in arguments:
        return None
    require_known(
        arguments["batch_key"], adata.obs.columns, "a column of `obs`, but was the fit's `batch_key`"
    )
    batches = Batches.from_labels(adata.obs[arguments["batch_key"]].iloc[cells])
    table = to_plain_table(arguments["batch_offsets"]).set_index(["batch", "gene"])
    table = table.reindex(pd.MultiIndex.from_product([batches.names, genes])).fillna(
        {"shift": 0, "factor": 1}
    )
    shape = len(batches.names), len(genes)
    return BatchCorrection(
        batches, *(np.reshape(table[name].to_numpy(), shape) for name in ("shift", "factor"))
    )
