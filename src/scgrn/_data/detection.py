"""Which genes are detected in enough cells to have a trend."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from scgrn._utils.types import BoolArray, FloatArray

# A gene is common if it is detected in this fraction of the cells, or in this many.
COMMON_FRACTION = 0.05
COMMON_CELL_COUNT = 300
# Any other gene needs this many cells, and this detection rate among the cells at the same stage as those.
MIN_CELL_COUNT = 10
MIN_LOCAL_DETECTION_RATE = 0.15


def compute_local_detection_rates(is_detected: sparse.csc_array, stages: sparse.csr_array) -> FloatArray:
    """For each gene, the probability that it is detected in another cell at the stage of a detection.

    `stages` holds the weight of each cell (column) at each stage (row). Leaving out the cell itself makes the
    expectation equal to the overall detection rate for a gene without a trend, however small the stages are.
    """
    squared_weights, totals = stages.power(2), stages.sum(axis=1)
    detections, self_pairs = (stages @ is_detected).toarray(), (squared_weights @ is_detected).toarray()
    other_weights = np.maximum(totals - squared_weights.sum(axis=1) / np.maximum(totals, 1e-12), 1e-6)
    pair_rates = (detections**2 - self_pairs) / other_weights[:, None]
    return np.asarray(pair_rates.sum(axis=0) / np.maximum(detections.sum(axis=0), 1e-12))


def find_detected_genes(values: Any, make_stages: Callable[[], sparse.csr_array]) -> BoolArray:
    """Flag the columns that are common, or rare but concentrated, as is a marker of a rare fate.

    `make_stages` is called only if the number of non-zero cells leaves some gene undecided.
    """
    is_detected = values != 0
    cell_counts = np.asarray(is_detected.sum(axis=0))
    is_kept = cell_counts >= min(COMMON_FRACTION * values.shape[0], COMMON_CELL_COUNT)
    if len(undecided := np.flatnonzero(~is_kept & (cell_counts >= MIN_CELL_COUNT))):
        rates = compute_local_detection_rates(sparse.csc_array(is_detected[:, undecided]), make_stages())
        is_kept[undecided] = rates >= MIN_LOCAL_DETECTION_RATE
    return np.asarray(is_kept)
