"""One pass over a matrix, and a sample of its cells on which the measurement is inferred."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from scgrn._anndata.inputs.slicing import RowReader
from scgrn._data.reading.summary import MatrixSummary, summarize_matrix
from scgrn._utils.extremes import find_extreme_values
from scgrn._utils.sampling import make_key_weights, sample_ranks
from scgrn._utils.types import BoolArray, IntArray

SAMPLE_SIZE = 1000
# Among few genes, all zeros can be a state. It is not if such cells are rare and no other total is near 0.
MIN_GENES_WITHOUT_ZERO_STATE = 100
MAX_EMPTY_FRACTION = 0.05
MIN_TOTAL_BESIDE_EMPTY_CELLS = 3


@dataclass(frozen=True, kw_only=True)
class SampledMatrix:
    """The sample depends on the order of neither cells nor genes. The summary covers masked cells too."""

    reader: RowReader
    summary: MatrixSummary
    cells: IntArray
    gene_order: IntArray  # the matrix's column for each column of the sample
    sample_cells: IntArray
    sample: sparse.csr_array  # distinct cells that are neither extreme nor all zero
    is_extreme: BoolArray  # for each of `cells`

    def find_empty_cells(self) -> BoolArray:
        """Flag those of `cells` whose values are all zero because their measurement failed."""
        totals = self.summary.cell_totals[self.cells]
        is_zero = np.asarray(totals == 0)
        is_wide = len(self.gene_order) >= MIN_GENES_WITHOUT_ZERO_STATE
        if is_zero.mean() > (0.5 if is_wide else MAX_EMPTY_FRACTION):
            return np.zeros_like(is_zero)
        return is_zero & (is_wide or np.quantile(totals[~is_zero], 0.002) >= MIN_TOTAL_BESIDE_EMPTY_CELLS)


def sample_matrix(adata: AnnData, matrix: Any, cells: IntArray) -> SampledMatrix:
    reader, gene_order = RowReader(matrix), np.asarray(adata.var_names.argsort())
    key_weights = make_key_weights(adata.n_vars)[np.argsort(gene_order)]
    summary = summarize_matrix(reader.iterate_blocks(np.arange(adata.n_obs)), key_weights)
    is_expressed = (summary.gene_sds > 0) | (summary.gene_means != 0)
    if is_expressed.any():  # all-zero genes do not make a panel a transcriptome
        gene_order = gene_order[is_expressed[gene_order]]
    totals = summary.cell_totals[cells]
    # `min_range` matters after normalization, where the totals hardly differ.
    is_extreme = find_extreme_values(totals, min_range=float(np.median(totals)))
    candidates = cells[~is_extreme & (totals > 0)]
    _, distinct_indices = np.unique(summary.cell_keys[candidates], axis=0, return_index=True)
    sample_cells = candidates[distinct_indices[sample_ranks(len(distinct_indices), SAMPLE_SIZE)]]
    return SampledMatrix(
        reader=reader,
        summary=summary,
        cells=cells,
        gene_order=gene_order,
        sample_cells=sample_cells,
        sample=reader.read_rows(sample_cells, gene_order),
        is_extreme=is_extreme,
    )
