"""An order of the cells that follows from their values, and deterministic samples in that order."""

from collections.abc import Iterable

import numpy as np
from scipy import constants

from scgrn._utils.types import FloatArray, IntArray

MAX_LANDMARKS = 2000


def compute_canonical_order(points: FloatArray, names: np.ndarray) -> IntArray:
    """Sort cells by their distance from the centroid, and identical cells by `names`.

    The distance does not depend on the order of cells or features, nor on the signs of principal components.
    """
    radii = np.square(points - points.mean(axis=0)).sum(axis=1)
    _, ranks, counts = np.unique(radii, return_inverse=True, return_counts=True)
    is_tied = counts[ranks] > 1
    name_ranks = np.zeros(len(points), dtype=int)
    name_ranks[is_tied] = np.unique(names[is_tied].astype(str), return_inverse=True)[1]
    return np.lexsort((name_ranks, ranks))


def sample_systematically(count: int, size: int, offset: float = 0.5) -> IntArray:
    """Return at most `size` evenly spaced indices below `count`. `offset`, in [0, 1), shifts them by part of a step."""
    size = min(size, count)
    return ((np.arange(size) + offset) * (count / size)).astype(int)


def make_low_discrepancy_sequence(length: int) -> FloatArray:
    """Return the golden-ratio sequence, any run of which covers [0, 1) evenly."""
    return np.arange(length) * constants.golden % 1


def choose_landmarks(cell_count: int, keep: Iterable[int] = ()) -> IntArray:
    """Return `keep` and up to `MAX_LANDMARKS` cells, which preserve the density of cells in canonical order."""
    return np.union1d(sample_systematically(cell_count, MAX_LANDMARKS), np.fromiter(keep, dtype=int))
