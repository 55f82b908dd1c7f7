"""The weight of each cell on each branch."""

import numpy as np

from scgrn._utils.types import FloatArray

_MIN_RELATIVE_ENRICHMENT = 0.25
_SCALING_ITERATIONS = 30


def prune_fate_probabilities(probabilities: FloatArray, pseudotime: FloatArray) -> FloatArray:
    """Zero the fates that are depleted relative to the earliest cells: small probabilities would mix branches."""
    time = np.where(np.isfinite(pseudotime) & (probabilities > 0), pseudotime, np.inf).min(axis=1)
    if not np.isfinite(time).any():
        return probabilities
    earliest = time <= np.quantile(time[np.isfinite(time)], 0.05)
    enrichment = probabilities / np.maximum(
        probabilities[earliest].mean(axis=0), 0.1 / probabilities.shape[1]
    )
    is_soft = ((probabilities > 0) & (probabilities < 1)).any()
    return probabilities * (
        enrichment >= is_soft * _MIN_RELATIVE_ENRICHMENT * enrichment.max(axis=1, keepdims=True)
    )


def compute_branch_weights(membership: FloatArray) -> FloatArray:
    """Split each cell's weight of 1 among its branches.

    Cells before a branch point are split in the proportions of the cells after it, so that the branches assign
    the same time to the cells that they share.
    """
    branch_counts = (membership > 0).sum(axis=1)
    trunk_membership = membership[branch_counts == branch_counts.max()]
    initial_fractions = np.maximum(
        (trunk_membership / trunk_membership.sum(axis=1, keepdims=True)).mean(axis=0),
        0.1 / membership.shape[1],
    )
    branch_scales = np.ones(membership.shape[1])
    for _ in range(_SCALING_ITERATIONS):
        branch_scales *= (
            (1 / (membership @ branch_scales))
            @ membership
            / initial_fractions
            / branch_scales.sum()
            / len(membership)
        )
        branch_scales /= branch_scales.sum()
    return np.asarray(membership * branch_scales / (membership @ branch_scales)[:, None])


def normalize_membership(odds: FloatArray) -> FloatArray:
    """Convert `odds` to branch weights. A row sums to 1, or to 0 for a cell on no branch."""
    membership, is_assigned = np.zeros_like(odds), odds.any(axis=1)
    membership[is_assigned] = compute_branch_weights(odds[is_assigned])
    return membership
