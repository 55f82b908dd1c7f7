"""Data and calls shared by the tests of `tl.genie3`."""

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from scgrn._anndata.results.genie3 import read_genie3_edges

GENES = ["Gata1", "Klf1", "PU.1", "Tal1/Scl", "Nkx2-5", "Actb"]


def make_adata(values, genes):
    return AnnData(values, var=pd.DataFrame(index=list(genes)))


def simulate_counts():
    """Return counts in which Gata1 activates Klf1 and PU.1 inhibits Tal1/Scl."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(2, size=(200, 6)).astype(float)
    counts[:, 1] = rng.poisson(4 * counts[:, 0])
    counts[:, 3] = rng.poisson(20 / (1 + counts[:, 2] ** 2))
    return make_adata(counts, GENES)


def run_genie3(adata, **arguments):
    return scgrn.tl.genie3(adata, **{"n_trees": 30} | arguments, copy=True)


def infer_edges(adata, **arguments):
    return read_genie3_edges(run_genie3(adata, **arguments))


def assert_same_edges(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)
