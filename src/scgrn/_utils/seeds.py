"""Random streams that depend on the seed and on names, never on execution order or thread count."""

import hashlib

import numpy as np

from scgrn._utils.types import RngLike


def to_seed(rng: RngLike) -> int:
    """Convert `rng` to one integer, which can be stored and sent to workers."""
    if isinstance(rng, int | np.integer) and 0 <= rng < 2**63:
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**63))


def make_named_rng(seed: int, *names: object) -> np.random.Generator:
    """Return the generator of the task that `names` identify, such as a target gene."""
    digest = hashlib.blake2b("\0".join(map(str, names)).encode(), digest_size=16).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])
