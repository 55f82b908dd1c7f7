"""Selection of the genes that depend on another gene."""

import numpy as np
from scipy import special

from scgrn._utils.types import BoolArray, FloatArray

_SIGNIFICANCE_LEVEL = 1e-3


def find_dependent_genes(values: FloatArray) -> BoolArray:
    """Flag the genes that depend on another by a chi-squared test on quantile classes; all, if none does.

    Any other gene is indistinguishable from noise, and ordering cells by it would give it a spurious trend.
    """
    cell_count, gene_count = values.shape
    bin_edges = np.quantile(
        values, [0.1, 0.3, 0.5, 0.7, 0.9] if cell_count >= 300 else [1 / 3, 2 / 3], axis=0
    )
    classes = (values > bin_edges[:, None]).sum(axis=0)
    indicators = (
        (classes[:, :, None] == np.arange(len(bin_edges) + 1)).reshape(cell_count, -1).astype(np.float32)
    )
    totals = indicators.sum(axis=0)
    expected = np.outer(totals, totals) / cell_count
    terms = np.square(indicators.T @ indicators - expected) / np.maximum(expected, 1)
    statistic = terms.reshape(gene_count, -1, gene_count, len(bin_edges) + 1).sum(axis=(1, 3))
    degrees_of_freedom = np.count_nonzero(totals.reshape(gene_count, -1), axis=1) - 1
    p_values = special.chdtrc(np.maximum(np.outer(degrees_of_freedom, degrees_of_freedom), 1), statistic)
    np.fill_diagonal(p_values, 1)
    is_dependent = p_values.min(axis=1) < _SIGNIFICANCE_LEVEL / gene_count
    return np.asarray(is_dependent | ~is_dependent.any())
