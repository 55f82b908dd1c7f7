"""Gene-by-gene matrices for `varp`, in which the row regulates the column."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

MAX_DENSE_GENES = 1000


def make_gene_pair_matrix(
    gene_names: pd.Index, regulators: ArrayLike, targets: ArrayLike, values: ArrayLike
) -> Any:
    """One value for each pair within `gene_names` and zero elsewhere; sparse above `MAX_DENSE_GENES` genes."""
    rows, columns = (gene_names.get_indexer(names).astype(np.int32) for names in (regulators, targets))
    is_present, gene_count = (rows >= 0) & (columns >= 0), len(gene_names)
    matrix = sparse.csr_matrix(
        (np.asarray(values)[is_present], (rows[is_present], columns[is_present])),
        shape=(gene_count, gene_count),
    )
    return matrix.toarray() if gene_count <= MAX_DENSE_GENES else matrix
