"""Knocked-out cells: each condition has its own copy of the branches, on which the knocked-out gene is absent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.binning import CellBinning
from scgrn._data.cell_correlations import iterate_stage_residuals
from scgrn._data.observations import Observations
from scgrn._utils.types import BoolArray, FloatArray

_LOG2_ABSENT_OFFSET = 4  # PCR cycles below the gene's lowest level


def silence_gene(statistics: GeneBinStatistics, is_knocked_out: BoolArray) -> GeneBinStatistics:
    """Set the gene's level to 0 at these nodes, with no weight: a transcript may remain, but it has no effect."""
    is_log2 = statistics.measurement.scale == "log2"
    level = statistics.trend.min() - _LOG2_ABSENT_OFFSET if is_log2 else 0.0
    values = {"mean": level, "trend": level, "trend_sd": 0.0, "weight": 0.0, "undetected": 0.0}
    changes: dict[str, Any] = {
        name: np.where(is_knocked_out, value, getattr(statistics, name)) for name, value in values.items()
    }
    return replace(statistics, **changes)


def compute_knockout_effects(
    observations: Observations, binning: CellBinning, regulators: Sequence[str]
) -> FloatArray:
    """Return regulators x genes: the fall of a gene's mean where the regulator is knocked out, in standard errors.

    The reference is the controls, or else the median condition. Rows of the other regulators are NaN.
    """
    grid = binning.grid
    conditions, labels = np.unique(np.array(grid.knockouts)[grid.branch], return_inverse=True)
    weights = (labels == np.arange(len(conditions))[:, None]) * grid.weight
    cell_counts = weights.sum(axis=1, keepdims=True)
    means = np.hstack(
        [weights / cell_counts @ chunk.means.T for chunk in iterate_stage_residuals(observations, binning)]
    )
    has_controls = not conditions[0]
    reference, reference_count = (
        (means[0], cell_counts[0]) if has_controls else (np.median(means, axis=0), grid.weight.sum())
    )
    scores = (reference - means) / np.sqrt(1 / cell_counts + 1 / reference_count)
    rows = dict(zip(conditions.tolist(), scores, strict=True))
    return np.reshape(
        [rows.get(name, np.full(means.shape[1], np.nan)) for name in regulators], (-1, means.shape[1])
    )
