"""The table of all regulators' codes, built once and shared by every target and tree."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scgrn._genie3.codes import CodeArray, Encoder
from scgrn._genie3.samples import get_row
from scgrn._simd.compilation import compile_inline
from scgrn._simd.integer_lanes import VECTOR_WIDTH, count_bits, extract_lane, gather, load
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import IntArray

MAX_DENSE_VALUES = 100_000_000
# A node with at least 1/24 of all cells has better cache locality in the gene-major layout.
_LARGE_NODE_DIVISOR = 24
_CELLS_PER_WORD = 32
_VALUES_PER_BLOCK = 2_000_000


class CodeTable(NamedTuple):
    """Cells x regulators, dense or packed.

    Dense, with `words` None: `by_cell` is the table, and `by_gene` its transpose, or empty if unused.
    Packed: `by_gene` holds only the nonzero codes. The low half of `words[gene, cell // 32]` is the bitmask
    of the cells that have one, and the high half is their offset in `by_gene`, so a lookup takes constant time.
    """

    by_cell: CodeArray
    by_gene: CodeArray
    words: IntArray | None
    gene_count: int


def _get_nonzero_entries(matrix: Any, column: int) -> tuple[Any, Any]:
    if sparse.issparse(matrix):
        stored = slice(*matrix.indptr[column : column + 2])
        return matrix.indices[stored], matrix.data[stored]
    values = np.ascontiguousarray(matrix[:, column])
    cells = np.flatnonzero(values != 0)
    return cells, values[cells]


def _encode_columns(matrix: Any, columns: Sequence[int], encode: Encoder) -> CodeArray:
    """Return genes x cells of codes."""
    block = np.empty((len(columns), matrix.shape[0]), dtype=np.int16)
    for row, column in zip(block, columns, strict=True):
        cells, values = _get_nonzero_entries(matrix, column)
        zero_count = len(row) - len(cells)
        codes = encode(np.concatenate([values, np.zeros(min(1, zero_count))]), max(1, zero_count))
        row[:] = codes[-1]
        row[cells] = codes[: len(cells)]
    return block


def _pack_codes(codes: CodeArray) -> tuple[Any, CodeArray]:
    """Return the 32-bit masks of the nonzero codes, and those codes."""
    is_nonzero = codes != 0
    padded = np.pad(is_nonzero, ((0, 0), (0, -codes.shape[1] % _CELLS_PER_WORD)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u4"), codes[is_nonzero]


def build_code_table(
    matrix: Any, columns: Sequence[int], encode: Encoder, *, cells_per_tree: int, n_jobs: int | None
) -> CodeTable:
    """Encode `columns` of a dense or CSC matrix in blocks, so that a large sparse one is never densified."""
    cell_count, gene_count = matrix.shape[0], len(columns)
    block_size = max(1, _VALUES_PER_BLOCK // cell_count)
    blocks = [slice(start, start + block_size) for start in range(0, gene_count, block_size)]

    def map_encoded_blocks(function: Callable[[slice, CodeArray], Any]) -> list[Any]:
        def process_block(_: None, genes: slice) -> Any:
            return function(genes, _encode_columns(matrix, columns[genes], encode))

        return run_tasks(process_block, None, blocks, description="Encoding regulators", n_jobs=n_jobs)

    empty = np.empty(0, dtype=np.int16)
    if not sparse.issparse(matrix) or cell_count * gene_count <= MAX_DENSE_VALUES:
        table = np.empty((cell_count, gene_count), dtype=np.int16)
        map_encoded_blocks(lambda genes, codes: np.copyto(table[:, genes], codes.T))
        has_large_nodes = cells_per_tree * _LARGE_NODE_DIVISOR > cell_count
        by_gene = table.T.ravel() if has_large_nodes and table.size <= MAX_DENSE_VALUES else empty
        return CodeTable(table.ravel(), by_gene, None, gene_count)

    mask_blocks, code_blocks = zip(*map_encoded_blocks(lambda _, codes: _pack_codes(codes)), strict=True)
    masks = np.concatenate(mask_blocks)
    counts = np.bitwise_count(masks)
    words = (counts.cumsum(dtype=np.int64).reshape(counts.shape) - counts) << 32 | masks
    # One element of padding: the branchless `read_code` loads the next code even for a cell whose code is 0.
    return CodeTable(empty, np.concatenate([*code_blocks, np.zeros(1, dtype=np.int16)]), words, gene_count)


def get_layouts(table: CodeTable, cell_count: int) -> Any:
    """Return (values, words, strides) for small nodes and for large nodes, and a large node's minimum size."""
    if table.words is not None:
        packed = (table.by_gene, table.words, (0, table.words.shape[1]))
        return packed, packed, 0
    by_cell = (table.by_cell, None, (table.gene_count, 1))
    by_gene = (table.by_gene, None, (1, cell_count)) if len(table.by_gene) else by_cell
    return by_cell, by_gene, cell_count // _LARGE_NODE_DIVISOR


@compile_inline
def read_code(values: Any, words: Any, strides: Any, sample: int, gene: int) -> Any:
    """Read one entry of a layout. `strides` are (between cells, between genes)."""
    row = get_row(sample)
    if words is None:
        return values[row * strides[0] + gene * strides[1]]
    word = words[gene * strides[1] + (row >> 5)]
    index = ((word >> 32) & 0xFFFFFFFF) + count_bits(word & ((1 << (row & 31)) - 1))
    return np.int16(values[index] * ((word >> (row & 31)) & 1))


@compile_inline
def read_code_vector(values: Any, words: Any, strides: Any, sample: int, genes: Any, buffer: Any) -> Any:
    """Read a sample's entries for the vector `genes`. `buffer` is scratch space for one vector."""
    if words is None:
        return gather(values, get_row(sample) * strides[0], genes * strides[1])
    for lane in range(VECTOR_WIDTH):
        buffer[lane] = read_code(values, words, strides, sample, extract_lane(genes, lane))
    return load(buffer, 0)
