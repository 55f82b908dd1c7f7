"""Signs and selection of edges, by the rules of section 1.4 of the supplement of Ocone et al. 2015."""

from typing import Any

import numpy as np
from scipy import sparse

from scgrn._utils.arrays import to_dense
from scgrn._utils.tasks import get_thread_count, iterate_task_results
from scgrn._utils.types import BoolArray, FloatArray, IntArray

_VALUES_PER_BLOCK = 250_000
_MIN_CELLS_PER_BLOCK = 512
_MAX_CONCURRENT_PAIRS = 30_000_000
_IN_DEGREE_RANGE = (1, 3)


def _compute_block_moments(
    shared: tuple[Any, FloatArray, IntArray, IntArray], cells: slice
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return a block's sums, sums of squares and regulator x target cross products, about `origin`."""
    values, origin, regulators, targets = shared
    block = np.subtract(to_dense(values[cells]), origin, order="C")
    rows, columns = (
        block if np.array_equal(genes, np.arange(len(origin))) else block.take(genes, axis=1)
        for genes in (regulators, targets)
    )
    return block.sum(axis=0), np.einsum("ij,ij->j", block, block), rows.T @ columns


def compute_correlations(
    values: Any, regulators: IntArray, targets: IntArray, n_jobs: int | None = None
) -> FloatArray:
    """Return Pearson's r between two sets of columns, 0 for a constant column. Rows are densified in blocks."""
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    (cell_count, gene_count), pair_count = values.shape, len(regulators) * len(targets)
    # Shifting by the first cell makes a constant gene exactly zero, and avoids cancellation for a large mean.
    origin = to_dense(values[:1]).astype(np.float64).ravel()
    block_size = max(_MIN_CELLS_PER_BLOCK, _VALUES_PER_BLOCK // gene_count)
    sums = np.zeros(gene_count)
    squares = np.zeros(gene_count)
    products = np.zeros((len(regulators), len(targets)))
    with iterate_task_results(
        _compute_block_moments,
        (values, origin, regulators, targets),
        [slice(start, start + block_size) for start in range(0, cell_count, block_size)],
        description="Correlations",
        n_jobs=min(get_thread_count(n_jobs), 1 + _MAX_CONCURRENT_PAIRS // pair_count),
    ) as blocks:
        for moments in blocks:
            for total, block_total in zip((sums, squares, products), moments, strict=True):
                total += block_total
    squares -= sums**2 / cell_count
    products -= np.outer(sums[regulators], sums[targets] / cell_count)
    norms = np.sqrt(np.where(squares > 0, squares, 1))
    products /= norms[regulators, None]
    products /= norms[targets]
    return np.clip(products, -1, 1, out=products)


def find_gap_threshold(weights: FloatArray) -> float:
    """Return the midpoint of the widest gap in the sorted weights that selects 1 to 3 edges per target."""
    target_count = np.count_nonzero(weights.any(axis=0))
    if target_count == 0:
        return 0.0
    min_edges, max_edges = (target_count * in_degree for in_degree in _IN_DEGREE_RANGE)
    descending = np.append(np.sort(weights[weights > 0])[::-1][: max_edges + 1], 0.0)[
        min_edges - 1 : max_edges + 1
    ]
    gap_index = np.argmax(-np.diff(descending))
    return float(descending[gap_index : gap_index + 2].mean())


def find_top_pairs(weights: FloatArray, max_edges: int) -> BoolArray:
    """Flag each target's `max_edges // targets` largest positive weights. Ties go to the earlier regulator."""
    is_kept = np.zeros(weights.shape, dtype=bool)
    count = max(1, max_edges // weights.shape[1])
    for column, flags in zip(weights.T, is_kept.T, strict=True):
        flags[np.argsort(-column, kind="stable")[:count]] = True
    return is_kept & (weights > 0)
