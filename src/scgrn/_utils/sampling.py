"""Samples of cells that depend on their values alone, not on their order or on a seed."""

import numpy as np

from scgrn._utils.types import FloatArray, IntArray


def make_key_weights(gene_count: int) -> FloatArray:
    """Return fixed weights such that `values @ weights` differs between any two distinct cells."""
    return np.random.default_rng(0).uniform(1, 2, gene_count)


def sample_ranks(count: int, sample_size: int) -> IntArray:
    """Return a fixed pseudorandom choice of ranks below `count`, in pseudorandom order."""
    return np.random.default_rng(0).permutation(count)[:sample_size]


def sample_by_key(keys: FloatArray, sample_size: int) -> IntArray:
    """Return the indices of the `keys` that have the ranks of :func:`sample_ranks`."""
    return np.argsort(keys, kind="stable")[sample_ranks(len(keys), sample_size)]
