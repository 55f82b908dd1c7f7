"""The argument `batch_key`."""

from anndata import AnnData

from scgrn._anndata.inputs.expression import require_label_column
from scgrn._data.batches import Batches
from scgrn._utils.types import IntArray

MAX_BATCHES = 100
MIN_MEAN_BATCH_SIZE = 10


def read_batches(adata: AnnData, batch_key: str | None, cells: IntArray) -> Batches | None:
    """The batches of `cells`, sorted by name; None without `batch_key`, or if they are all in one batch."""
    if batch_key is None:
        return None
    require_label_column(adata, batch_key, "batch_key")
    labels = adata.obs[batch_key].iloc[cells]
    if labels.isna().any():
        raise ValueError(
            f"`obs[{batch_key!r}]` is missing for cell {labels.isna().idxmax()!r}. Give every cell a batch, or "
            "exclude such cells with `mask_obs`."
        )
    batches = Batches.from_labels(labels)
    batch_count = len(batches.names)
    if batch_count == 1:
        return None
    if batch_count > min(MAX_BATCHES, len(cells) / MIN_MEAN_BATCH_SIZE):
        raise ValueError(
            f"`obs[{batch_key!r}]` has {batch_count} values in {len(cells)} cells, but `batch_key` allows "
            f"{MAX_BATCHES} batches, of {MIN_MEAN_BATCH_SIZE} cells on average. Name a column of coarser labels."
        )
    return batches
