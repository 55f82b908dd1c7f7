"""The split rule of random forests: the best threshold for each of eight regulators.

Samples are scanned in descending rank, so those of rank 0, the majority for a sparse gene, are skipped.
"""

from functools import cache
from typing import Any

import numpy as np

from scgrn._genie3.codes import MAX_CODE
from scgrn._genie3.samples import get_level, get_weight
from scgrn._simd.compilation import compile_inline
from scgrn._simd.integer_lanes import (
    VECTOR_WIDTH,
    add_pairs,
    broadcast,
    gather,
    get_lane_indices,
    load,
    pack_pair,
    reduce_max,
    scatter,
    store,
    to_int32,
    unpack_pairs,
)
from scgrn._simd.vectors import maximum, minimum, where

_MAX_SORT_SIZE = 2048
_CACHE_LINE_BYTES = 64
# A sort key is a code in the high bits and the sample's index within the node in the low bits.
_INDEX_BITS = 16
_INDEX_MASK = 2**_INDEX_BITS - 1


def _build_sorting_network(size: int) -> Any:
    """Return the comparators of Batcher's merge exchange (Knuth's algorithm 5.2.2M), as pairs of rows."""
    rows, stages = np.arange(size), [np.empty((0, 2), dtype=np.int64)]
    powers = [1 << bit for bit in reversed(range((size - 1).bit_length()))]
    for stride in powers:
        for distance, parity in [(stride, 0), *((q - stride, stride) for q in powers if q > stride)]:
            first = np.flatnonzero(rows[: max(0, size - distance)] & stride == parity)
            stages.append(np.column_stack([first, first + distance]))
    return np.concatenate(stages)


@cache
def _get_sorting_networks() -> tuple[Any, Any]:
    """Return all comparators, and for each row count its network's (start, stop, padded row count)."""
    index, networks, start, size = np.zeros((_MAX_SORT_SIZE + 1, 3), dtype=np.int64), [], 0, 0
    while size < _MAX_SORT_SIZE:
        previous_size, size = size, min(_MAX_SORT_SIZE, size + 1 + size // 12)
        networks.append((_build_sorting_network(size) * VECTOR_WIDTH).astype(np.uint16))
        index[previous_size + 1 : size + 1] = start, start + len(networks[-1]), size
        start += len(networks[-1])
    return np.concatenate(networks).ravel(), index.ravel()


def _allocate_aligned(row_count: int, dtype: Any) -> Any:
    """Allocate zeroed vectors, aligned so that none spans two cache lines."""
    buffer = np.zeros(row_count * VECTOR_WIDTH + _CACHE_LINE_BYTES, dtype=dtype)
    return buffer[-buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize :]


def allocate_split_workspace(cell_count: int, sample_size: int) -> tuple[Any, ...]:
    """Return a zeroed histogram, buffers for sort keys and sample statistics, and the sorting networks."""
    return (
        _allocate_aligned(min(cell_count, MAX_CODE + 1), np.float64),
        _allocate_aligned(_MAX_SORT_SIZE + 1, np.int32),
        np.empty(sample_size),
        *_get_sorting_networks(),
    )


@compile_inline
def _pack_statistics(sample: int, mean: int) -> Any:
    """Pack a sample's weighted residual and its weight."""
    weight = get_weight(sample)
    return pack_pair(np.float32((get_level(sample) - mean) * weight), np.float32(weight))


@compile_inline
def _scan_histogram(node: Any, codes: Any, min_code: int, max_code: int, histogram: Any) -> Any:
    """`histogram` is all zero before and after the call."""
    samples, start, count, mean, weight = node
    for i in range(count):
        statistics = _pack_statistics(samples[start + i], mean)
        for lane in range(VECTOR_WIDTH):
            index = codes[i * VECTOR_WIDTH + lane] * VECTOR_WIDTH + lane
            histogram[index] = add_pairs(histogram[index], statistics)
    right_sum, right_weight = broadcast(0.0), broadcast(0.0)
    best_score, threshold = broadcast(-1.0), broadcast(0)
    for code in range(max_code, min_code - 1, -1):
        sums, weights = unpack_pairs(load(histogram, code * VECTOR_WIDTH))
        for lane in range(VECTOR_WIDTH):
            histogram[code * VECTOR_WIDTH + lane] = 0.0
        right_sum, right_weight = right_sum + sums, right_weight + weights
        weight_product = right_weight * (weight - right_weight)
        score = where(weight_product > 0.0, right_sum * right_sum / weight_product, -1.0)
        threshold = where(score > best_score, broadcast(code - 1), threshold)
        best_score = maximum(score, best_score)
    return best_score, threshold


@compile_inline
def _scan_sorted(node: Any, codes: Any, nonzero_count: int, workspace: Any) -> Any:
    """A sorting network's comparisons are independent of the data, so it sorts all lanes at once."""
    samples, start, count, mean, weight = node
    _, keys, statistics, comparators, networks = workspace
    skips_zeros = 3 * nonzero_count + 12 < 2 * count
    row_count = nonzero_count if skips_zeros else count
    for i in range(0 if skips_zeros else count, networks[3 * row_count + 2] + 1):
        store(keys, i * VECTOR_WIDTH, broadcast(0))
    write_offsets = get_lane_indices()
    for i in range(count):
        statistics[i] = _pack_statistics(samples[start + i], mean)
        code = to_int32(load(codes, i * VECTOR_WIDTH))
        key = (code << _INDEX_BITS) | i
        if skips_zeros:
            scatter(keys, write_offsets, key)
            write_offsets = where(code > 0, write_offsets + VECTOR_WIDTH, write_offsets)
        else:
            store(keys, i * VECTOR_WIDTH, key)
    for comparator in range(networks[3 * row_count], networks[3 * row_count + 1]):
        first, second = comparators[2 * comparator], comparators[2 * comparator + 1]
        a, b = load(keys, first), load(keys, second)
        store(keys, first, maximum(a, b))
        store(keys, second, minimum(a, b))

    right_sum, right_weight = broadcast(0.0), broadcast(0.0)
    best_score, threshold = broadcast(-1.0), broadcast(0)
    key = load(keys, 0)
    for i in range(1, min(nonzero_count + 1, count)):
        sums, weights = unpack_pairs(gather(statistics, 0, key & _INDEX_MASK))
        right_sum, right_weight = right_sum + sums, right_weight + weights
        code, key = key >> _INDEX_BITS, load(keys, i * VECTOR_WIDTH)
        weight_product = right_weight * (weight - right_weight)
        score = where(code > (key >> _INDEX_BITS), right_sum * right_sum / weight_product, -1.0)
        threshold = where(score > best_score, code - 1, threshold)
        best_score = maximum(score, best_score)
    return best_score, threshold


@compile_inline
def find_best_splits(node: Any, codes: Any, low: Any, high: Any, nonzero_counts: Any, workspace: Any) -> Any:
    """Return each lane's score and threshold, by sorting or by histogram, whichever takes fewer operations."""
    count, networks = node[2], workspace[4]
    min_code, max_code, nonzero_count = -reduce_max(0 - low), reduce_max(high), reduce_max(nonzero_counts)
    if nonzero_count <= _MAX_SORT_SIZE * 2 // 3 - 8 or count <= _MAX_SORT_SIZE:
        sort_cost = networks[3 * nonzero_count + 1] - networks[3 * nonzero_count] + 4 * nonzero_count
        if count <= _INDEX_MASK and sort_cost < 3 * (max_code - min_code) + 2 * count:
            return _scan_sorted(node, codes, nonzero_count, workspace)
    return _scan_histogram(node, codes, min_code, max_code, workspace[0])
