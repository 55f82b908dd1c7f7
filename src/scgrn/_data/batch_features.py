"""The trajectory's features from genes whose offsets between batches are removed."""

from typing import Any

from scgrn._data.batch_alignment import align_batches
from scgrn._data.batch_correction import remove_batch_offsets
from scgrn._data.batches import BatchDesign, Batches
from scgrn._data.stages import cluster_stages
from scgrn._trajectory.features import ValueKind, compute_features
from scgrn._utils.arrays import to_dense
from scgrn._utils.types import BoolArray, FloatArray


def compute_corrected_features(
    values: Any, kind: ValueKind, is_usable: BoolArray, batches: Batches | None
) -> FloatArray:
    """As `compute_features`. With `batches`, the aligned features only serve to find each gene's offsets.

    They include genes that vary with the batch alone, and ordering cells by those would give them a trend.
    """
    features = compute_features(values, kind, is_usable)
    if batches is None:
        return features
    stages = cluster_stages(align_batches(features, batches)).multiply(is_usable).tocsr()
    # Non-detects are stored as each gene's minimum.
    undetected = to_dense(values) == to_dense(values.min(axis=0)) if kind in ("log2", "censored") else None
    is_counts = kind in ("counts", "abundances")
    corrected = remove_batch_offsets(values, BatchDesign(batches, stages), undetected, is_counts=is_counts)
    return compute_features(corrected, kind, is_usable)
