"""Quantization of regulators."""

import numpy as np
import pytest
from scipy import stats

from scgrn._genie3.codes import encode_distances, encode_ranks


@pytest.mark.parametrize("encode", [encode_distances, encode_ranks])
def test_codes_are_monotonic_and_repeat_count_equals_explicit_repeats(encode):
    rng = np.random.default_rng(0)
    for _ in range(200):
        values, repeat_count = (
            rng.integers(-4, 5, size=rng.integers(1, 12)).astype(float),
            rng.integers(1, 12),
        )
        codes = encode(values, repeat_count)
        expanded = np.append(values, [values[-1]] * (repeat_count - 1))
        np.testing.assert_array_equal(codes, encode(expanded, 1)[: len(values)])
        ranks = stats.rankdata(codes).tolist()
        assert ranks in (stats.rankdata(values).tolist(), stats.rankdata(-values).tolist())
