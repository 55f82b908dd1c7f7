"""Small fits of the feed-forward loop, and assertions that compare them."""

import warnings
from contextlib import contextmanager
from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse

import scgrn

FFL_GATES = {"gY": "gX+", "gZ": "or(gX+,gY-)"}
MINIMAL_FIT_OPTIONS = {"max_inputs": 2, "delay": False, "basal": False, "retime": False}


@cache
def _simulate_ffl(n_cells, noise, seed):
    return scgrn.datasets.ffl(n_cells, noise=noise, rng=seed)


def simulate_ffl(n_cells=300, noise=10, seed=0):
    return _simulate_ffl(n_cells, noise, seed).copy()


def add_genes(adata, **genes):
    """A new AnnData with the same cells and additional genes."""
    new_columns = pd.DataFrame(genes, index=adata.obs_names)
    return anndata.AnnData(adata.to_df().join(new_columns), obs=adata.obs.copy())


def fit_models(adata, targets=None, **options):
    scgrn.tl.fit_logic_models(adata, targets, **MINIMAL_FIT_OPTIONS | {"pseudotime": "true_time"} | options)
    return adata


def get_best_models(adata, targets=FFL_GATES, **options):
    table = scgrn.get.models(adata, **options).drop_duplicates("target").set_index("target")
    return table["effective_model"][list(targets)].to_dict()


def get_estimate(adata, target, parameter, model=None):
    return scgrn.get.parameters(adata, target, model).set_index("parameter")["estimate"][parameter]


def assert_same_fit(first, second):
    for table in (scgrn.get.models, scgrn.get.edges):
        pd.testing.assert_frame_equal(table(first), table(second), check_exact=True)


def save_and_reload(adata, directory, kind="h5ad"):
    """Without a directory, zarr uses an in-memory store, which is much faster."""
    path = (
        directory / f"saved_{len(list(directory.iterdir()))}.{kind}"
        if directory
        else zarr.storage.MemoryStore()
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Writing zarr v2")
        getattr(adata, f"write_{kind}")(path)
    return getattr(anndata, f"read_{kind}")(path)


def get_contents(adata):
    """The bytes of `X`, the column names, and the identity of every other field."""
    values = adata.X.toarray() if sparse.issparse(adata.X) else np.asarray(adata.X)
    fields = [
        {name: id(value) for name, value in getattr(adata, attribute).items()}
        for attribute in ("uns", "obsm", "obsp", "varp")
    ]
    return values.tobytes(), list(adata.obs), list(adata.var), fields


@contextmanager
def assert_raises_unchanged(adata, error, match=None):
    """The block must raise this error and leave `adata` unchanged."""
    before = get_contents(adata)
    with pytest.raises(error, match=match):
        yield
    assert get_contents(adata) == before
