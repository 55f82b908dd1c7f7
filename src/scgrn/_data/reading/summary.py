"""Statistics of a whole matrix, computed in one pass over blocks of rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scgrn._utils.types import FloatArray


class MatrixSummary(NamedTuple):
    """For each cell its sum of absolute values and keys for sampling; for each gene its mean and SD."""

    cell_totals: FloatArray
    # cells x 2: from the zeros alone, which normalization preserves, and from the values
    cell_keys: FloatArray
    gene_means: FloatArray
    gene_sds: FloatArray
    minimum: float  # at most 0


def replace_entries(matrix: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
    """Return a matrix with these explicit entries that shares the indices of `matrix`."""
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def expand_to_entries(matrix: sparse.csr_array, row_values: np.ndarray) -> np.ndarray:
    """Return the value of each explicit entry's row."""
    return np.repeat(row_values, np.diff(matrix.indptr))


def drop_summation_error(sums: FloatArray) -> FloatArray:
    """Round to single precision, which removes the dependence of a sum on the order of the genes."""
    mantissas, exponents = np.frexp(sums)
    return np.ldexp(mantissas.astype(np.float32).astype(float), exponents)


def summarize_matrix(blocks: Iterable[sparse.csr_array], key_weights: FloatArray) -> MatrixSummary:
    totals, keys, moments = [], [], np.zeros((2, len(key_weights)))
    minimum = 0.0
    for block in blocks:
        minimum = block.data.min(initial=minimum)
        totals.append(replace_entries(block, np.abs(block.data)) @ np.ones(block.shape[1]))
        keys.append(
            np.column_stack([replace_entries(block, np.ones(block.nnz)) @ key_weights, block @ key_weights])
        )
        ones = np.ones(block.shape[0])
        moments += [ones @ block, ones @ replace_entries(block, np.square(block.data))]
    cell_totals, cell_keys = (drop_summation_error(np.concatenate(parts)) for parts in (totals, keys))
    cell_count = len(cell_totals)
    means, mean_squares = moments / cell_count
    variances = np.maximum(mean_squares - means**2, 0) * cell_count / max(cell_count - 1, 1)
    return MatrixSummary(cell_totals, cell_keys, means, np.sqrt(variances), float(minimum))


def densify_detected_genes(sample: sparse.csr_array, max_gene_count: int) -> FloatArray:
    """Return the columns that are nonzero in the most cells, without the constant ones."""
    detection_counts = np.bincount(sample.indices, minlength=sample.shape[1])
    genes = np.sort(np.argsort(-detection_counts, kind="stable")[:max_gene_count])
    values = sample[:, genes].toarray()
    return np.asarray(values[:, np.ptp(values, axis=0) > 0] if len(values) else values)
