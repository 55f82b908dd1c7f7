"""Snapshots of any size, for the benchmarks of scaling."""

from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from benchmarks.common.trajectory_data import simulate_cascade

MAX_STATE_COUNT = 40_000
_VALUES_PER_BLOCK = 4_000_000


@cache
def _simulate_states(cell_count: int) -> AnnData:
    return simulate_cascade(3, rng=0, cell_count=cell_count, noise=0)


def simulate_dense_cells(cell_count: int, gene_count: int = 30) -> AnnData:
    """Simulate three fates, observed through mixtures of the network's genes.

    Beyond `MAX_STATE_COUNT` cells, states repeat with new noise.
    """
    rng = np.random.default_rng(0)
    states = _simulate_states(min(cell_count, MAX_STATE_COUNT))
    state_indices = np.arange(cell_count) % states.n_obs
    mixing = rng.dirichlet(np.full(states.n_vars, 0.1), gene_count).T
    values = (states.X @ mixing).astype(np.float32)[state_indices]
    values += 0.1 * rng.standard_normal(values.shape, dtype=np.float32)
    return AnnData(values, obs=states.obs.iloc[state_indices].set_axis(pd.RangeIndex(cell_count).astype(str)))


def simulate_sparse_counts(cell_count: int, gene_count: int, signal_gene_count: int = 500) -> AnnData:
    """Simulate counts whose first genes follow the trajectory; the others are detected in 5% of cells."""
    rng = np.random.default_rng(0)
    signal = simulate_dense_cells(cell_count, signal_gene_count)
    columns = rng.integers(signal_gene_count, gene_count, (cell_count, gene_count // 20), dtype=np.int32)
    row_offsets = np.arange(cell_count + 1, dtype=np.int32) * columns.shape[1]
    background = sparse.csr_array(
        (np.ones(columns.size, np.float32), columns.ravel(), row_offsets), (cell_count, gene_count)
    )
    background.sum_duplicates()
    counts = sparse.csr_array(rng.poisson(2 * np.maximum(signal.X, 0)).astype(np.float32))
    counts.resize(background.shape)
    return AnnData(counts + background, obs=signal.obs)


def simulate_transcriptome(cell_count: int, regulator_count: int, target_count: int) -> AnnData:
    """Simulate sparse UMI counts in which every gene has a trend, with about 12% of nonzero values.

    A gene's mean is a log-normal level times a mixture of the network's genes. Cells vary in depth.
    The regulators come first.
    """
    rng, gene_count = np.random.default_rng(0), regulator_count + target_count
    states = _simulate_states(min(cell_count, MAX_STATE_COUNT))
    state_indices = np.arange(cell_count) % states.n_obs
    activities = np.maximum(states.X, 0) / np.maximum(states.X, 0).mean(axis=0)
    loadings = rng.dirichlet(np.full(states.n_vars, 0.1), gene_count).T * rng.lognormal(-2.6, 1.3, gene_count)
    depths = rng.lognormal(0, 0.3, (cell_count, 1))
    blocks = [
        sparse.csr_array(
            rng.poisson(depths[cells] * (0.1 + activities[state_indices[cells]]) @ loadings).astype(
                np.float32
            )
        )
        for cells in np.array_split(np.arange(cell_count), 1 + cell_count * gene_count // _VALUES_PER_BLOCK)
    ]
    return AnnData(
        sparse.vstack(blocks, format="csr"),
        obs=states.obs.iloc[state_indices].set_axis(pd.RangeIndex(cell_count).astype(str)),
        var=pd.DataFrame(index=[f"g{index}" for index in range(gene_count)]),
    )
