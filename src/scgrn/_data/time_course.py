"""Time courses: whether cells can be ordered within a time of collection, and which genes are stimuli."""

import numpy as np
from scipy import sparse

from scgrn._data.binning import MAX_NODES, MIN_NODES
from scgrn._data.noise_models import make_noise_model
from scgrn._data.observations import Observations
from scgrn._utils.types import FloatArray

_MIN_CELLS_PER_TIME = 10
# Below this, most of the order within a time is the noise of single genes, which sorting would turn into trends.
MIN_ORDERING_RELIABILITY = 0.7
# Without any noise, k genes reach a reliability of only 1 - 1 / k. This fraction of their maximum suffices too.
_MIN_FRACTION_OF_MAX_RELIABILITY = 0.8


def _group_by_time(collection_times: FloatArray) -> sparse.csr_array | None:
    """Return times x cells with rows that average; None unless the cells come in a few large samples."""
    _, labels, counts = np.unique(collection_times, return_inverse=True, return_counts=True)
    if len(counts) > min(MAX_NODES, len(labels) / _MIN_CELLS_PER_TIME):
        return None
    return sparse.csr_array((1 / counts[labels], (labels, np.arange(len(labels)))))


def estimate_ordering_reliability(
    observations: Observations, groups: sparse.csr_array
) -> tuple[float, float]:
    """Return the fraction of the variance along the trajectory, within a time, that different genes share.

    Also return its maximum, which perfectly correlated genes would reach.
    """
    labels, noise_model = groups.argmax(axis=0), make_noise_model(observations.measurement)
    projections, sd_sums, unshared = np.zeros(len(labels)), np.zeros(groups.shape[0]), 0.0
    for chunk in observations.iterate_chunks():
        values = noise_model.stabilize_variance(chunk)
        means = groups @ values
        residuals = values - means[labels]
        variances = np.square(residuals).mean(axis=0)
        is_noisy = variances > 1e-12 * np.square(means).mean(axis=0)
        terms = residuals * (np.gradient(means, axis=0) * is_noisy / np.where(is_noisy, variances, 1))[labels]
        projections += terms.sum(axis=1)
        unshared += np.square(terms).sum()
        sd_sums += np.sqrt(groups @ np.square(terms)).sum(axis=1)
    reliability, maximum = 1 - unshared / (np.square([projections, sd_sums[labels]]).sum(axis=1) + 1e-300)
    return float(reliability), float(maximum)


def is_ordered_by_time_alone(observations: Observations, collection_times: FloatArray) -> bool:
    """Whether the times resolve the trends better than a pseudotime, so that each should be one bin."""
    groups = _group_by_time(collection_times)
    if groups is None or groups.shape[0] < MIN_NODES:
        return False
    reliability, maximum = estimate_ordering_reliability(observations, groups)
    # A single gene has a maximum of 0, and cannot show that its order is more than noise.
    threshold = np.clip(_MIN_FRACTION_OF_MAX_RELIABILITY * maximum, 0.1, MIN_ORDERING_RELIABILITY)
    return bool(reliability < threshold)


def find_stimuli(observations: Observations, collection_times: FloatArray) -> frozenset[str]:
    """Return the genes that change between times but not between the cells of a time, as a dose does."""
    if (groups := _group_by_time(collection_times)) is None:
        return frozenset()
    first_cells = groups.argmax(axis=1)[groups.argmax(axis=0)]
    is_stimulus = np.concatenate(
        [
            (chunk.values == chunk.values[first_cells]).all(axis=0) & (np.ptp(chunk.values, axis=0) > 0)
            for chunk in observations.iterate_chunks()
        ]
    )
    return frozenset(np.array(observations.genes)[is_stimulus].tolist())
