"""Reading part of `X` or of a layer, whether dense, sparse, backed or lazy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from scgrn._utils.names import require_known
from scgrn._utils.types import IntArray

VALUES_PER_BACKED_READ = 20_000_000
VALUES_PER_BLOCK = 1_000_000


def get_matrix(adata: AnnData, layer: str | None) -> Any:
    """The layer, or `X`, which may be None."""
    if layer is None:
        try:
            return adata.X
        except KeyError:  # a backed file without `X`
            return None
    require_known(layer, [name for name in adata.layers if name is not None], "a layer")
    return adata.layers[layer]


def get_stored_values(matrix: Any) -> np.ndarray:
    """The array itself, or the explicit entries of a sparse matrix."""
    return matrix.data if sparse.issparse(matrix) else matrix


def _widen_half_precision(values: Any) -> Any:
    """scipy.sparse and numba do not support float16."""
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _iterate_stored_blocks(matrix: Any) -> Iterator[Any]:
    """Consecutive blocks of rows of a backed or dask array, in memory."""
    block_height = max(1, VALUES_PER_BACKED_READ // matrix.shape[1])
    for start in range(0, matrix.shape[0], block_height):
        block = matrix[start : start + block_height]
        yield _widen_half_precision(block.compute() if hasattr(block, "compute") else block)


def slice_matrix(matrix: Any, rows: IntArray, columns: IntArray) -> Any:
    """A copy of these rows and columns, sparse if `matrix` is."""
    if isinstance(matrix, np.ndarray):
        return _widen_half_precision(np.asarray(matrix)[np.ix_(rows, columns)])
    if sparse.issparse(matrix):
        selected = sparse.csc_array(_widen_half_precision(matrix)[:, columns])
        return selected if np.array_equal(rows, np.arange(matrix.shape[0])) else selected[rows]
    blocks = [block[:, columns] for block in _iterate_stored_blocks(matrix)]
    stacked = sparse.csc_array(sparse.vstack(blocks)) if sparse.issparse(blocks[0]) else np.vstack(blocks)
    return stacked[rows]


def _to_finite_csr(block: Any) -> sparse.csr_array:
    """A float64 copy whose explicit entries are the finite nonzero values."""
    if sparse.issparse(block):
        result = sparse.csr_array(block).astype(float)
        result.sum_duplicates()
        result.data[~np.isfinite(result.data)] = 0
        result.eliminate_zeros()
        return result
    # Several times faster than scipy's conversion, which goes through coordinates.
    block = np.asarray(block)
    is_stored = (block != 0) & np.isfinite(block)
    columns = np.broadcast_to(np.arange(block.shape[1], dtype=np.int32), block.shape)[is_stored]
    row_starts = np.append(0, np.cumsum(np.count_nonzero(is_stored, axis=1))).astype(np.int32)
    return sparse.csr_array((block[is_stored].astype(float), columns, row_starts), shape=block.shape)


class RowReader:
    """Repeated passes over the rows of any matrix, in sparse blocks of bounded size. NaN and infinity read as 0."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = sparse.csr_array(_widen_half_precision(matrix)) if sparse.issparse(matrix) else matrix

    def iterate_blocks(self, rows: IntArray) -> Iterator[sparse.csr_array]:
        """The blocks of `rows`, which must be ascending."""
        is_in_memory = isinstance(self._matrix, np.ndarray | sparse.csr_array)
        offset = 0
        for part in [self._matrix] if is_in_memory else _iterate_stored_blocks(self._matrix):
            part = sparse.csr_array(part) if sparse.issparse(part) else part
            part_rows = rows[(rows >= offset) & (rows < offset + part.shape[0])] - offset
            # `size` is the number of explicit entries of a sparse matrix.
            block_height = max(1, VALUES_PER_BLOCK * part.shape[0] // max(part.size, 1))
            for start in range(0, len(part_rows), block_height):
                yield _to_finite_csr(part[part_rows[start : start + block_height]])
            offset += part.shape[0]

    def read_rows(self, rows: IntArray, columns: IntArray) -> sparse.csr_array:
        """These distinct rows and columns, in the given order."""
        if not len(rows):
            return sparse.csr_array((0, len(columns)))
        stacked = sparse.vstack(list(self.iterate_blocks(np.sort(rows))), format="csr")
        return stacked[np.argsort(np.argsort(rows))][:, columns].sorted_indices()
