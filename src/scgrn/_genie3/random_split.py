"""The split rule of extra trees: one uniformly drawn threshold for each of eight regulators."""

from typing import Any

import numpy as np

from scgrn._genie3.codes import FLOAT_ONE_BITS, TRUNCATED_BITS
from scgrn._genie3.samples import get_level
from scgrn._simd.compilation import compile_inline
from scgrn._simd.integer_lanes import (
    VECTOR_WIDTH,
    bitcast_to_float,
    bitcast_to_int,
    broadcast,
    get_lane_indices,
    load,
    to_float32,
    to_int32,
)
from scgrn._simd.vectors import maximum, minimum, where


@compile_inline
def _draw_uniform(seed: int) -> Any:
    """Hash `seed` to eight numbers in [0, 1)."""
    bits = get_lane_indices() * 0x3C6EF35F + seed
    bits = (bits ^ (bits >> 16)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * 0x046CA68B
    return to_float32(bits >> 8) * 2.0**-24


@compile_inline
def _decode_distance(code: Any) -> Any:
    magnitude = bitcast_to_float((maximum(code, 0 - code) << TRUNCATED_BITS) + FLOAT_ONE_BITS) - 1.0
    return where(code < 0, 0.0 - magnitude, magnitude)


@compile_inline
def _encode_distance(distance: Any) -> Any:
    """Invert :func:`_decode_distance`, rounding down."""
    magnitude = maximum(distance, 0.0 - distance)
    code = (bitcast_to_int(magnitude + 1.0) - FLOAT_ONE_BITS) >> TRUNCATED_BITS
    return where(distance < 0.0, code ^ -1, code)


@compile_inline
def draw_random_splits(
    samples: Any, start: int, count: int, mean: int, codes: Any, low: Any, high: Any, seed: int
) -> Any:
    """Return each lane's score and threshold. The score is the decrease in squared error per unit weight."""
    min_distance = _decode_distance(low)
    threshold = _encode_distance(min_distance + _draw_uniform(seed) * (_decode_distance(high) - min_distance))
    threshold = maximum(low, minimum(threshold, high - 1))
    right_sum, right_count = broadcast(0.0), broadcast(0)
    for i in range(count):
        is_right = to_int32(load(codes, i * VECTOR_WIDTH)) > threshold
        residual = broadcast(np.float32(get_level(samples[start + i]) - mean))
        right_sum = right_sum + where(is_right, residual, 0.0)
        right_count = where(is_right, right_count + 1, right_count)
    return right_sum * right_sum / (to_float32(right_count) * to_float32(count - right_count)), threshold
