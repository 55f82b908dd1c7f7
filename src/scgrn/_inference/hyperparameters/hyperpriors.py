"""Discrete priors on scalar hyperparameters, and their point estimates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from scgrn._utils.types import FloatArray


class Hyperprior(NamedTuple):
    """A discrete prior on the field `name` of `Hyperparameters`, with ascending `values`."""

    name: str
    values: tuple[float, ...]
    probabilities: tuple[float, ...]


def compute_posterior_median(values: Sequence[float], log_posterior: FloatArray) -> float:
    """Spread each value's mass halfway to its neighbors, except that a value of 0 is a point mass."""
    cumulative = np.append(0, np.cumsum(softmax(log_posterior)))
    index = np.interp(0.5, cumulative, np.arange(len(cumulative)) - 0.5)
    knots = np.arange(len(values), dtype=float)
    knots[0] = 0.5 if values[0] == 0 else 0
    return float(np.interp(index, knots, values))
