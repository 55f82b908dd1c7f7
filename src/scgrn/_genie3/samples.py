"""A tree's sample (target level, bootstrap weight, row) packed in one integer, so that a split moves one word."""

from scgrn._simd.compilation import compile_inline

_ROW_BITS = 27
_WEIGHT_MASK = 31
MAX_CELLS = 2**_ROW_BITS
MAX_LEVEL = 2**30


@compile_inline
def pack_sample(level: int, weight: int, row: int) -> int:
    return level << 32 | weight << _ROW_BITS | row


@compile_inline
def get_level(sample: int) -> int:
    return sample >> 32


@compile_inline
def get_weight(sample: int) -> int:
    return (sample >> _ROW_BITS) & _WEIGHT_MASK


@compile_inline
def get_row(sample: int) -> int:
    return sample & (MAX_CELLS - 1)
