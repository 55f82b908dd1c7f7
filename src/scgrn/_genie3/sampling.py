"""The random number generator of the tree kernels, and the draw of a tree's samples."""

from typing import Any

from scgrn._genie3.samples import pack_sample
from scgrn._simd.compilation import compile_inline


@compile_inline
def make_rng_state(seed: int, tree: int) -> int:
    """Hash a target's `seed` and a tree's index, so that a tree does not depend on the task that grows it."""
    state = seed + tree * 0x1E3779B97F4A7C15
    state = (state ^ (state >> 30)) * 0x3F58476D1CE4E5B9
    state = (state ^ (state >> 27)) * 0x14D049BB133111EB
    return state ^ (state >> 31)


@compile_inline
def draw_integer(state: int, bound: int) -> tuple[int, int]:
    """Return the next state of a 64-bit congruential generator, and from its high bits an integer below `bound`."""
    state = state * 6364136223846793005 + 1442695040888963407
    return state, (((state >> 32) & 0xFFFFFFFF) * bound) >> 32


@compile_inline
def draw_samples(levels: Any, cell_count: int, size: int, bootstrap: bool, samples: Any, state: int) -> Any:
    """Write a tree's samples to `samples`; return their count, their weighted sum of levels, and the state.

    `samples` has length `2 * size`. Its second half is scratch space for the bootstrap weights.
    """
    for i in range(size):
        samples[size + i] = 0 if bootstrap else 1
    for _ in range(size if bootstrap else 0):
        state, i = draw_integer(state, size)
        samples[size + i] += 1
    state, rotation = draw_integer(state, cell_count)
    count, total, stratum_size = 0, 0, cell_count / size
    for i in range(size):
        row = i
        if size < cell_count:
            # One row from each of `size` cyclically shifted strata: rows are distinct, equiprobable and ordered.
            first = int(i * stratum_size)
            state, offset = draw_integer(state, min(int((i + 1) * stratum_size), cell_count) - first)
            row = first + offset + rotation
            row -= cell_count if row >= cell_count else 0
        weight = samples[size + i]
        samples[count] = pack_sample(levels[row], weight, row)
        count += weight > 0
        total += levels[row] * weight
    return count, total, state
