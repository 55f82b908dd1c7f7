"""Estimation of each cell's amount of input material from its housekeeping genes."""

import logging

import numpy as np
import pandas as pd

from scgrn._anndata.results.preprocessing import HousekeeperNormalization
from scgrn._utils.names import format_names
from scgrn._utils.types import BoolArray, FloatArray

_MAX_DROPPED_FRACTION = 0.5

logger = logging.getLogger("scgrn")


def compute_normalization(
    genes: list[str], ct: FloatArray, detected: BoolArray, cell_names: pd.Index, failed_cells: str
) -> HousekeeperNormalization:
    """Estimate each cell's housekeeper Ct, and apply `failed_cells` to cells that have none.

    `ct` and `detected` are cells x housekeepers.
    """
    if undetected_genes := [genes[index] for index in np.flatnonzero(~detected.any(axis=0))]:
        raise ValueError(
            f"The housekeeper {format_names(undetected_genes)} is detected in no cell. Remove it from "
            "`housekeepers`."
        )
    detected_counts = detected.sum(axis=1)
    is_failed = detected_counts == 0
    if is_failed.any():
        message = (
            f"No housekeeper was detected in {is_failed.sum()} of {len(cell_names)} cells "
            f"({format_names(cell_names[is_failed])})"
        )
        if failed_cells == "raise":
            raise ValueError(f"{message}. Remove them, or pass `failed_cells='drop'`.")
        if failed_cells == "drop" and is_failed.mean() > _MAX_DROPPED_FRACTION:
            raise ValueError(
                f"{message}, too many to remove. Check `housekeepers` and `limit`, or subset `adata` first."
            )
        logger.warning("%s. They are %s.", message, "removed" if failed_cells == "drop" else "not normalized")
    is_kept = ~is_failed | (failed_cells == "keep")
    return HousekeeperNormalization(genes, _fit_housekeeper_ct(ct, detected), detected_counts, is_kept)


def _fit_housekeeper_ct(ct: FloatArray, detected: BoolArray) -> FloatArray:
    """Return each cell's mean housekeeper Ct, or NaN if no housekeeper was detected.

    The mean of the detected values is biased if an abundant housekeeper is missing. Ct is therefore fitted
    by least squares as a cell effect plus a gene offset. For a complete cell, the effect equals the mean.
    """
    has_detection = detected.any(axis=1)
    indicators = detected[has_detection].astype(np.float64)
    values = np.where(detected, ct, 0.0)[has_detection]
    weights = indicators / indicators.sum(axis=1, keepdims=True)
    cell_means = (weights * values).sum(axis=1)
    # The normal equations after eliminating the cell effects. Their minimum-norm solution sums to zero.
    normal_matrix = np.diag(indicators.sum(axis=0)) - indicators.T @ weights
    right_hand_side = values.sum(axis=0) - indicators.T @ cell_means
    gene_offsets = np.linalg.lstsq(normal_matrix, right_hand_side, rcond=1e-10)[0]
    cell_effects = np.full(len(ct), np.nan)
    cell_effects[has_detection] = cell_means - weights @ gene_offsets
    return cell_effects
