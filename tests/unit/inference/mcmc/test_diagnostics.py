"""R-hat and effective sample size, against arviz-stats."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

from scgrn._inference.mcmc.diagnostics import compute_diagnostics
from scgrn._inference.mcmc.sampling import (
    KEPT_STEP_COUNT,
    WALKER_COUNT,
)


@pytest.mark.parametrize("shift", [0.0, 1.0])
@pytest.mark.parametrize("shape", [(1, 8, 500), (3, WALKER_COUNT, KEPT_STEP_COUNT)])
def test_diagnostics_match_arviz_stats(shift, shape):
    chains = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).standard_normal(shape))
    chains[:, 0] += shift
    draws = np.exp(chains)
    ess, r_hat = compute_diagnostics(draws.T)
    np.testing.assert_allclose(ess, array_stats.ess(draws, chain_axis=1, draw_axis=2), rtol=0.05)
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws, chain_axis=1, draw_axis=2), rtol=0, atol=1e-3)
