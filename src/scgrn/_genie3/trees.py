"""Regression trees, grown only for their feature importances: no tree is stored."""

import math
from typing import Any

import numpy as np

from scgrn._genie3.best_split import allocate_split_workspace, find_best_splits
from scgrn._genie3.code_table import CodeTable, get_layouts, read_code, read_code_vector
from scgrn._genie3.codes import MAX_CODE
from scgrn._genie3.random_split import draw_random_splits
from scgrn._genie3.samples import MAX_LEVEL, get_level, get_weight
from scgrn._genie3.sampling import draw_integer, draw_samples, make_rng_state
from scgrn._simd.compilation import compile_inline, compile_kernel
from scgrn._simd.integer_lanes import (
    VECTOR_WIDTH,
    bitcast_to_int,
    broadcast,
    extract_lane,
    gather,
    get_lane_indices,
    offset_pointer,
    reduce_max,
    store,
    to_int16,
    to_int32,
    to_pointer,
)
from scgrn._simd.vectors import maximum, minimum, where
from scgrn._utils.types import FloatArray, IntArray

# Importances are fixed-point integers that sum to this in each tree, so that sums over trees are associative.
_FIXED_POINT_SCALE = 2.0**38
# Scores that differ only in these bits are ties, which go to the regulator drawn first.
_TIE_MASK = 0xFF
_NODE_FIELD_COUNT = 4
# The smaller child is split first, so the stack depth is logarithmic in the sample size.
_MAX_STACK_DEPTH = 64


@compile_inline
def _copy_node_codes(layout: Any, samples: Any, start: int, count: int, genes: Any, codes: Any) -> Any:
    """Copy a node's codes of `genes` to `codes`; return each lane's minimum, maximum and count above 0."""
    values, words, strides = layout
    zero = to_int16(broadcast(0))
    low, high, nonzero_counts = zero + MAX_CODE, zero - MAX_CODE, broadcast(0)
    for i in range(count):
        buffer = offset_pointer(codes, i * VECTOR_WIDTH)
        code = read_code_vector(values, words, strides, samples[start + i], genes, buffer)
        store(codes, i * VECTOR_WIDTH, code)
        low, high = minimum(low, code), maximum(high, code)
        nonzero_counts = where(code > 0, nonzero_counts + 1, nonzero_counts)
    return to_int32(low), to_int32(high), nonzero_counts


@compile_inline
def _find_split(layout: Any, node: Any, pool: Any, codes: Any, workspace: Any, state: int) -> Any:
    """Return the best (gene, threshold) of `max_features` drawn genes, drawing more while all are constant."""
    samples, start, count, mean, _ = node
    candidates, candidate_count, max_features = pool
    best_key, best_gene, best_threshold, drawn_count = -1, -1, 0, 0
    while drawn_count < max_features or (best_key < 0 and drawn_count < candidate_count):
        draw_limit = max_features if drawn_count < max_features else candidate_count
        lane_count = min(VECTOR_WIDTH, draw_limit - drawn_count)
        for i in range(drawn_count, drawn_count + lane_count):
            state, j = draw_integer(state, candidate_count - i)
            candidates[i], candidates[i + j] = candidates[i + j], candidates[i]
        # Unused lanes duplicate lane 0, and are masked out below.
        order = where(get_lane_indices() < lane_count, get_lane_indices(), 0)
        genes = gather(candidates, drawn_count, order)
        low, high, nonzero_counts = _copy_node_codes(layout, samples, start, count, genes, codes)
        if workspace is not None:
            scores, thresholds = find_best_splits(node, codes, low, high, nonzero_counts, workspace)
        else:
            state, seed = draw_integer(state, 1 << 31)
            scores, thresholds = draw_random_splits(samples, start, count, mean, codes, low, high, seed)
        # A key is the score with the lane index in its low bits, so that one reduction gives the argmax.
        keys = bitcast_to_int(scores) if drawn_count < max_features else broadcast(0)
        keys = where(low < high, (keys | _TIE_MASK) - order, -1)
        max_key = reduce_max(where(get_lane_indices() < lane_count, keys, -1))
        lane = ~max_key & (VECTOR_WIDTH - 1)
        if max_key > best_key:
            best_key = max_key | _TIE_MASK
            best_gene, best_threshold = extract_lane(genes, lane), extract_lane(thresholds, lane)
        drawn_count += lane_count
    return best_gene, best_threshold, state


@compile_inline
def _draw_separating_gene(layout: Any, first: int, second: int, pool: Any, state: int) -> Any:
    """All genes that separate two samples have the same score, so return the first one drawn, or -1."""
    candidates, candidate_count, _ = pool
    values, words, strides = layout
    for i in range(candidate_count):
        state, j = draw_integer(state, candidate_count - i)
        gene = candidates[i + j]
        if read_code(values, words, strides, first, gene) != read_code(values, words, strides, second, gene):
            return gene, state
        candidates[i], candidates[i + j] = gene, candidates[i]
    return -1, state


@compile_inline
def _partition_samples(
    layout: Any, samples: Any, start: int, count: int, gene: int, threshold: int, destination: int
) -> Any:
    """Copy a node to `destination`, with codes up to `threshold` first; return their count, sum and weight."""
    values, words, strides = layout
    front, back, left_sum, left_weight = destination, destination + count - 1, 0, 0
    for i in range(start, start + count):
        sample = samples[i]
        is_left = int(read_code(values, words, strides, sample, gene) <= threshold)
        samples[front] = samples[back] = sample
        front, back = front + is_left, back + is_left - 1
        masked_weight = get_weight(sample) & -is_left
        left_sum, left_weight = left_sum + masked_weight * get_level(sample), left_weight + masked_weight
    return front - destination, left_sum, left_weight


@compile_inline
def _compute_gain(left_sum: int, left_weight: int, right_sum: int, right_weight: int) -> float:
    """Return the decrease in the sum of squared errors when a node is split into these children."""
    contrast = float(left_sum) * right_weight - float(right_sum) * left_weight
    return contrast * contrast / (float(left_weight) * right_weight * (left_weight + right_weight))


@compile_inline
def _is_pure(samples: Any, start: int, count: int) -> bool:
    i = 1
    while i < count and get_level(samples[start + i]) == get_level(samples[start]):
        i += 1
    return i == count


@compile_inline
def _grow_tree(
    layouts: Any, root: Any, pool: Any, buffers: Any, workspace: Any, min_split: int, state: int
) -> None:
    """Add each split's decrease in squared error to its regulator's entry of `gains`."""
    samples, codes, stack, gains, _ = buffers
    count, total, size = root
    start, weight, top = 0, size, 0
    small_node_layout, large_node_layout, min_large_count = layouts
    while True:
        layout = large_node_layout if count >= min_large_count else small_node_layout
        if count < min_split or _is_pure(samples, start, count):
            pass
        elif count == 2:
            a, b = samples[start], samples[start + 1]
            gene, state = _draw_separating_gene(layout, a, b, pool, state)
            if gene >= 0:
                left_sum = get_level(a) * get_weight(a)
                gains[gene] += _compute_gain(left_sum, get_weight(a), total - left_sum, get_weight(b))
        else:
            node = (samples, start, count, int(total / weight + 0.5), weight)
            gene, threshold, state = _find_split(layout, node, pool, codes, workspace, state)
            if gene >= 0:
                # `samples` is double-buffered: the children go to the same offset in the other half.
                destination = start + size if start < size else start - size
                left_count, left_sum, left_weight = _partition_samples(
                    layout, samples, start, count, gene, threshold, destination
                )
                gains[gene] += _compute_gain(left_sum, left_weight, total - left_sum, weight - left_weight)
                left = (destination, left_count, left_sum, left_weight)
                right = (destination + left_count, count - left_count, total - left_sum, weight - left_weight)
                smaller, larger = (left, right) if 2 * left_count < count else (right, left)
                for field in range(_NODE_FIELD_COUNT):
                    stack[top + field] = larger[field]
                    stack[top + _NODE_FIELD_COUNT + field] = smaller[field]
                top += _NODE_FIELD_COUNT * (int(larger[1] >= min_split) + int(smaller[1] >= min_split))
        if top == 0:
            return
        top -= _NODE_FIELD_COUNT
        start, count = stack[top], stack[top + 1]
        total, weight = stack[top + 2], stack[top + 3]


@compile_kernel
def _grow_forests(
    layout_arrays: Any, target_arrays: Any, sizes: Any, buffer_arrays: Any, workspace_arrays: Any
) -> None:
    """Grow extra trees if `workspace_arrays` is None: numba prunes the branches that the types exclude."""
    layouts, buffers = to_pointer(layout_arrays), to_pointer(buffer_arrays)
    workspace = to_pointer(workspace_arrays)
    levels, self_columns, seeds, importances = to_pointer(target_arrays)
    target_count, gene_count, cell_count, start_tree, stop_tree, size, min_split = sizes
    samples, _, _, gains, candidates = buffers
    for target in range(target_count):
        for tree in range(start_tree, stop_tree):
            candidate_count = 0
            for gene in range(gene_count):
                gains[gene], candidates[candidate_count] = 0.0, gene
                candidate_count += gene != self_columns[target]
            pool = (candidates, candidate_count, int(math.sqrt(candidate_count)))
            state = make_rng_state(seeds[target], tree)
            target_levels = offset_pointer(levels, target * cell_count)
            count, total, state = draw_samples(
                target_levels, cell_count, size, workspace_arrays is not None, samples, state
            )
            _grow_tree(layouts, (count, total, size), pool, buffers, workspace, min_split, state)
            total_gain = 0.0
            for gene in range(gene_count):
                total_gain += gains[gene]
            for gene in range(gene_count if total_gain > 0 else 0):
                importances[target * gene_count + gene] += int(
                    gains[gene] * (_FIXED_POINT_SCALE / total_gain)
                )


def _quantize_targets(targets: FloatArray) -> Any:
    """Scale each row to integer levels from 0 to `MAX_LEVEL`, whose sums are exact."""
    shifted = targets - targets.min(axis=1, keepdims=True)
    span = shifted.max(axis=1, keepdims=True)
    return np.rint(shifted / np.where(span > 0, span, 1) * MAX_LEVEL).astype(np.int32)


def sum_tree_importances(
    table: CodeTable,
    targets: FloatArray,
    self_columns: IntArray,
    seeds: IntArray,
    trees: range,
    *,
    sample_size: int,
    bootstrap: bool,
    min_split: int,
) -> IntArray:
    """Return targets x regulators of fixed-point importances, summed over the tree indices in `trees`.

    `self_columns` holds each target's own column of `table`, which is excluded, or -1.
    """
    buffers = (
        np.empty(2 * sample_size, dtype=np.int64),
        np.empty(sample_size * VECTOR_WIDTH, dtype=np.int16),
        np.empty(_MAX_STACK_DEPTH * _NODE_FIELD_COUNT, dtype=np.int64),
        np.empty(table.gene_count),
        np.empty(table.gene_count, dtype=np.int32),
    )
    target_count, cell_count = targets.shape
    importances = np.zeros((target_count, table.gene_count), dtype=np.int64)
    _grow_forests(
        get_layouts(table, cell_count),
        (_quantize_targets(targets), self_columns, seeds, importances),
        (target_count, table.gene_count, cell_count, trees.start, trees.stop, sample_size, min_split),
        buffers,
        allocate_split_workspace(cell_count, sample_size) if bootstrap else None,
    )
    return importances
