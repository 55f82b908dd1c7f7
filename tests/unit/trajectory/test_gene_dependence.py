"""Selection of informative genes."""

import numpy as np

from scgrn._trajectory.gene_dependence import find_dependent_genes


def test_uncorrelated_dependent_gene_is_distinguished_from_noise():
    rng = np.random.default_rng(0)
    time = rng.uniform(-1, 1, 400)
    values = np.column_stack([time, time**2, rng.normal(0, 100, 400), np.zeros(400)])
    assert find_dependent_genes(values).tolist() == [True, True, False, False]
