"""A fork with flat genes, measured in batches whose composition and offsets are known."""

import anndata
import numpy as np
import pandas as pd

FLAT_GENES = ["flat_1", "flat_2", "flat_3", "flat_4"]
# What batch "b" measures, relative to batch "a".
FACTORS = {"flat_1": 2.0, "flat_2": 3.0, "flat_3": 0.5, "flat_4": 1.0, "early": 1.0, "mk": 1.5, "ery": 1.0}
FORK_TIME = 0.4


def simulate_fork(composition, *, cell_count=600, seed=0):
    """Mean abundances in `X`, without batch offsets or noise, and `obs["batch"]` by `composition`."""
    rng = np.random.default_rng(seed)
    time, is_mk, uniform = rng.random(cell_count), rng.random(cell_count) < 0.5, rng.random(cell_count)
    progress = (time - FORK_TIME).clip(0) / (1 - FORK_TIME)
    genes = dict.fromkeys(FLAT_GENES, np.full(cell_count, 20.0)) | {
        "early": 10 + 200 * (1 - time) ** 2,
        "mk": 10 + 150 * progress * is_mk,
        "ery": 10 + 150 * progress * ~is_mk,
    }
    adata = anndata.AnnData(pd.DataFrame(genes).rename(index=str))
    adata.obs["true_time"] = time
    adata.obs["fate"] = np.where(is_mk, "Mk", "Ery")
    adata.obs["lineage"] = np.where(time > FORK_TIME, adata.obs["fate"], "shared")
    is_second_batch = {
        "mixed": uniform < 0.5,
        "mostly_late": uniform < 0.05 + 0.9 * time,
        "one_fate": is_mk,
        "one_branch_without_trunk": is_mk & (time > FORK_TIME),
        "only_late": time > 0.6,
    }[composition]
    adata.obs["batch"] = np.where(is_second_batch, "b", "a")
    return adata


def measure_batches(truth, kind, *, seed=0):
    """A copy with the offsets of `FACTORS` and noise, and the arguments that describe its values."""
    rng, adata = np.random.default_rng(seed + 1), truth.copy()
    is_second_batch = (truth.obs["batch"] == "b").to_numpy()[:, None]
    factors = np.where(is_second_batch, [FACTORS[gene] for gene in truth.var_names], 1)
    means, noise = truth.X * factors, rng.normal(size=truth.shape)
    adata.X, options = {
        "counts": (rng.poisson(means).astype(float), {}),
        "log1p": (np.log1p(means * np.exp(0.1 * noise)), {"scale": "log1p"}),
        "log2": (np.log2(means) + 0.2 * noise, {"scale": "log2"}),
        "scaled": (means + 3 * noise, {}),
        "shifted": (truth.X + 20 * (factors - 1) + 3 * noise, {}),
    }[kind]
    return adata, options
