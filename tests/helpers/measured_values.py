"""Counts of the toggle switch with a known depth, and the forms that preprocessing gives them."""

from functools import cache

import numpy as np
import scanpy as sc
from anndata import AnnData
from sklearn.neighbors import kneighbors_graph

import scgrn
from scgrn._anndata.inputs.reading import read_measurement

TOGGLE_GENES = ["gA", "gB", "gC", "gD", "gE", "gF"]
NULL_GENES = [f"null_{index}" for index in range(80)]


@cache
def _simulate_counts(seed):
    switch, rng = scgrn.datasets.toggle_switch(500, noise=0, rng=seed), np.random.default_rng(seed)
    levels = switch.X.clip(0) / 1000
    markers = np.tile(levels, 7) * rng.uniform(2, 12, 42) + 0.1
    means = np.hstack([25 * levels + 0.05, markers, np.tile(rng.uniform(0.5, 25, 80), (500, 1))])
    obs = switch.obs.assign(depth=rng.lognormal(0, 0.45, 500))
    adata = AnnData(rng.poisson(means * obs[["depth"]].to_numpy()).astype(np.float32), obs=obs)
    adata.var_names = [*TOGGLE_GENES, *(f"marker_{index}" for index in range(42)), *NULL_GENES]
    return adata


def simulate_counts(seed=0):
    """500 cells x 128 genes: the switch, 42 markers and 80 constant genes. `obs["depth"]` is the true depth."""
    return _simulate_counts(seed).copy()


def normalize(adata):
    sc.pp.normalize_total(adata, target_sum=1e4)
    return adata


def log_normalize(adata, base=None, *, is_recorded=True):
    sc.pp.log1p(normalize(adata), base=base)
    if not is_recorded:
        del adata.uns["log1p"]
    return adata


def subtract_ambient_counts(adata, fraction=0.05):
    adata.X = (adata.X - fraction * np.outer(adata.X.sum(axis=1), adata.X.sum(axis=0) / adata.X.sum())).clip(
        0
    )
    return adata


def smooth_values(values, step_count=1):
    """Average each cell's values over its 15 nearest cells, `step_count` times."""
    graph = kneighbors_graph(sc.pp.pca(np.log1p(values), min(20, values.shape[1] - 1)), 15, include_self=True)
    for _ in range(step_count):
        values = graph @ values / 15
    return values


def get_reading(adata, **options):
    options = dict.fromkeys(["layer", "scale", "noise", "size_factors"]) | options
    return read_measurement(adata, np.arange(adata.n_obs), **options)


def compute_depth_error(adata, reading):
    """The SD of the log ratio between the size factors and the true depth, over the usable cells."""
    return np.log(reading.size_factors / adata.obs["depth"].to_numpy())[reading.is_usable].std()
