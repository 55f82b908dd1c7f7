"""Imputation of dropouts."""

import numpy as np

from scgrn._trajectory.dropouts import impute_dropouts


def test_dropouts_are_imputed_and_true_zeros_are_unchanged():
    rng = np.random.default_rng(0)
    clean = np.repeat(np.kron(np.eye(2), np.ones(3)), 400, axis=0) * rng.normal(2, 0.2, (800, 6))
    dropped = clean * (rng.uniform(size=clean.shape) > 0.1)
    imputed = impute_dropouts(dropped, rng.permutation(800))
    assert (imputed[clean == 0] == 0).all()
    assert (imputed[(dropped == 0) & (clean > 0)] > 1.5).mean() > 0.9
