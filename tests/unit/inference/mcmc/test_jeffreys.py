"""Jeffreys' scale."""

import numpy as np
import pytest

from scgrn._inference.mcmc.jeffreys import classify_bayes_factor


@pytest.mark.parametrize(
    ("factor", "error", "expected"),
    [
        (3, 0, "cannot be told apart"),
        (4, 0, "substantial"),
        (4, 0.2, "cannot be told apart"),
        (11, 0, "strong"),
        (101, 0, "decisive"),
        (101, np.nan, "strong"),
    ],
)
def test_verdict_follows_jeffreys_scale_after_error_margin(factor, error, expected):
    assert classify_bayes_factor(np.log(factor), error) == expected
