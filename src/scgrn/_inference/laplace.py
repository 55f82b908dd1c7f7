"""The precision matrix of Laplace's approximation."""

import numpy as np

from scgrn._simd.compilation import compile_kernel
from scgrn._utils.types import FloatArray


@compile_kernel
def add_prior_precision(
    information: FloatArray, prior_precision: FloatArray, damping: FloatArray, relative_jitter: float
) -> None:
    """Turn the likelihood's `information` matrix into the posterior precision, in place.

    `damping` and `relative_jitter` are the optimizer's regularization of the diagonal.
    """
    for index in range(len(prior_precision)):
        jitter = relative_jitter * information[index, index]
        information[index, index] += prior_precision[index] + damping[index] + jitter


def compute_laplace_precision(information: FloatArray, prior_sd: FloatArray) -> FloatArray:
    """Return the posterior precision under independent normal priors."""
    precision = np.array(information, dtype=float, order="C")
    add_prior_precision(precision, prior_sd**-2, np.zeros(len(prior_sd)), 0.0)
    return precision
