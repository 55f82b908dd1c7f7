"""Drawing rows from a set of points."""

import numpy as np
from scipy.special import softmax

from scgrn._utils.types import FloatArray


def subsample_points(points: FloatArray, max_count: int, rng: np.random.Generator) -> FloatArray:
    """At most `max_count` rows, uniformly and without replacement."""
    return points[rng.permutation(len(points))[:max_count]]


def resample_points(
    points: FloatArray, log_weights: FloatArray, point_count: int, rng: np.random.Generator
) -> FloatArray:
    """Systematic resampling, in random order."""
    quantiles = (rng.random() + rng.permutation(point_count)) / point_count
    return points[np.searchsorted(np.cumsum(softmax(log_weights))[:-1], quantiles)]
