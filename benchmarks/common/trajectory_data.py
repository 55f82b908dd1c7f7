"""Snapshots with a known time and fate for each cell, and the scores of a trajectory against them."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData, read_h5ad
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

import scgrn
from benchmarks.common.beeline_data import read_beeline_expression
from benchmarks.common.harness import require_data
from benchmarks.common.other_networks import read_krumsiek11
from scgrn._anndata.results.trajectory import read_ordering
from scgrn._trajectory.membership import compute_branch_weights
from scgrn._utils.ranks import compute_weighted_rank

BEELINE_FATE_COUNTS = {"GSD": 2, "HSC": 4, "mCAD": 2, "dyn-BF": 2, "dyn-LI": 1}
PANCREAS_TIPS = ["Alpha", "Beta", "Delta", "Epsilon"]


@cache
def _preprocess_pancreas() -> AnnData:
    adata = read_h5ad(require_data() / "pancreas" / "pancreas.h5ad")
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.pca(adata, n_comps=50)
    return adata


def load_pancreas_components(component_count: int) -> AnnData:
    """The mouse pancreas (Bastidas-Ponce et al. 2019) after scanpy's recipe, with this many principal components."""
    adata = _preprocess_pancreas().copy()
    adata.obsm["X_pca"] = adata.obsm["X_pca"][:, :component_count]
    return adata


def _make_snapshot(values: pd.DataFrame, time: np.ndarray, fate: np.ndarray) -> AnnData:
    """Rename and shuffle the cells, so that neither name nor index encodes the time."""
    order = np.random.default_rng(0).permutation(len(values))
    adata = AnnData(values.iloc[order].set_axis([f"cell_{index}" for index in range(len(order))]))
    adata.obs["true_time"], adata.obs["true_fate"] = time[order], pd.Categorical(fate[order].astype(str))
    adata.uns["truth"] = {"root": adata.obs["true_time"].idxmin()}
    return adata


def load_beeline_snapshot(name: str) -> AnnData:
    """A cell's fate is the cluster in which its simulation run ends, read from the files without dropout."""
    network, cell_count, replicate, *_ = name.split("_")
    values, without_dropout = map(read_beeline_expression, (name, f"{network}_{cell_count}_{replicate}"))
    cells = (
        without_dropout.index.to_series().str.split("_", n=1, expand=True).set_axis(["run", "time"], axis=1)
    )
    cells["time"] = cells["time"].str.replace("_", ".").astype(float)
    final_cells = cells.groupby("run")["time"].idxmax()
    clusters = KMeans(BEELINE_FATE_COUNTS[network], n_init=10, random_state=0).fit_predict(
        without_dropout.loc[final_cells]
    )
    cells = cells.loc[values.index]
    fate = pd.Series(clusters, final_cells.index)[cells["run"]]
    return _make_snapshot(values, cells["time"].to_numpy(), fate.to_numpy())


def load_krumsiek11_snapshot() -> AnnData:
    """scanpy's four runs of 160 steps, one for each fate."""
    return _make_snapshot(read_krumsiek11().to_df(), np.arange(640) % 160.0, np.arange(640) // 160)


def simulate_cascade(fate_count: int, rng: int, cell_count: int = 800, noise: float = 0.04) -> AnnData:
    """Simulate a cascade, then a chain of switches that each add one fate. Early fates reach a steady state."""
    network = {"start": "none", "early": "start-", "stem0": "start+"}
    for level in range(fate_count - 1):
        network[f"fate{level}"] = f"and(stem{level}+,stem{level + 1}-)"
        network[f"stem{level + 1}"] = f"and(stem{level}+,fate{level}-)"
    fate_genes = [f"fate{level}" for level in range(fate_count - 1)] + [f"stem{fate_count - 1}"]
    network |= {f"marker_{gene}": f"{gene}+" for gene in fate_genes}
    thresholds = {"+": 0.7, "-": 0.25}
    # With symmetric switches, each later fate would get half as many cells as the one before.
    for level in range(fate_count - 2):
        thresholds[f"fate{level}", f"stem{level + 1}"] = 0.25 + 0.007 * (fate_count - 2 - level)
    return scgrn.datasets.simulate(
        network,
        n_cells=cell_count,
        duration=4.0 + 3 * fate_count,
        kappa=thresholds,
        hill={"+": 10.0, "-": 4.0},
        start={"early": 1.0},
        fate_genes=fate_genes,
        system_noise=0.03,
        noise=noise,
        rng=rng,
    )


def _convert_to_counts(adata: AnnData, peak: float, rng: int) -> AnnData:
    """Convert to negative binomial counts with dispersion 0.1 and log-normal size factors."""
    generator = np.random.default_rng(rng)
    adata.obs["size_factors"] = generator.lognormal(sigma=0.3, size=adata.n_obs)
    mean = np.maximum(adata.X, 0) * (peak / adata.X.max()) * adata.obs[["size_factors"]].to_numpy()
    adata.X = generator.poisson(mean * generator.gamma(10, 0.1, mean.shape)).astype(np.float32)
    return adata


def _convert_to_qpcr(adata: AnnData, rng: int) -> AnnData:
    """Convert to Ct values with noise of 0.3 cycles and a detection limit at 10% of the peak."""
    cycles = 20 - np.log2(np.maximum(adata.X / adata.X.max(), 1e-6))
    adata.X = cycles + np.random.default_rng(rng).normal(0, 0.3, adata.shape)
    scgrn.pp.ct_to_expression(adata, limit=20 + np.log2(10))
    return adata


def _add_noise_genes(adata: AnnData, gene_count: int, mean: float, sd: float, rng: int) -> AnnData:
    noise = np.random.default_rng(rng).normal(mean, sd, (adata.n_obs, gene_count))
    table = adata.to_df().join(pd.DataFrame(noise, index=adata.obs_names).add_prefix("noise"))
    return AnnData(table, obs=adata.obs, uns=adata.uns)


def _move_root(adata: AnnData, quantile: float) -> AnnData:
    """Move the root to the cell at `quantile` of true time."""
    adata.uns["truth"]["root"] = adata.obs["true_time"].sort_values().index[int(quantile * adata.n_obs)]
    return adata


_simulate_toggle = scgrn.datasets.toggle_switch
SIMULATORS: dict[str, Callable[..., AnnData]] = {
    "toggle switch": _simulate_toggle,
    "toggle, noise 0": partial(_simulate_toggle, noise=0),
    "toggle, noise 80": partial(_simulate_toggle, noise=80),
    "toggle, noise x0.12": partial(_simulate_toggle, noise=0.12, noise_kind="multiplicative"),
    "toggle, three peaks": partial(_simulate_toggle, sampling="three_peaks"),
    "toggle, two peaks": partial(_simulate_toggle, sampling="two_peaks"),
    "toggle, gaps": partial(_simulate_toggle, sampling="gaps"),
    "toggle, 200 cells, two peaks": partial(_simulate_toggle, 200, sampling="two_peaks"),
    "toggle, root at 25% of time": lambda rng: _move_root(_simulate_toggle(rng=rng), 0.25),
    "toggle, 5 noise genes": lambda rng: _add_noise_genes(_simulate_toggle(rng=rng), 5, 500, 150, rng),
    "toggle, qPCR": lambda rng: _convert_to_qpcr(_simulate_toggle(noise=0, rng=rng), rng),
    "toggle, counts": lambda rng: _convert_to_counts(_simulate_toggle(2000, noise=0, rng=rng), 10, rng),
    "FFL": scgrn.datasets.ffl,
    "FFL, noise 20": partial(scgrn.datasets.ffl, noise=20),
} | {f"cascade, {fate_count} fates": partial(simulate_cascade, fate_count) for fate_count in range(1, 6)}


def compute_true_ranks(obs: pd.DataFrame) -> np.ndarray:
    return obs.groupby("true_fate", observed=True)["true_time"].rank(pct=True).to_numpy()


def score_trajectory(adata: AnnData) -> dict[str, float]:
    """Score the result of `tl.wanderlust`. Each inferred branch is matched to one true fate.

    `time_error`: the mean absolute difference between a cell's weighted rank in its branch and its rank by
    true time in its fate. `wrong_fate`: among the later half of cells, the weight on other fates' branches.
    """
    _, _, pseudotime, membership = read_ordering(adata, current=True)
    is_assigned = membership.any(axis=1)
    pseudotime, obs = pseudotime[is_assigned], adata.obs[is_assigned]
    branch_weights = compute_branch_weights(membership[is_assigned])
    fates = pd.get_dummies(obs["true_fate"]).to_numpy(dtype=float)
    true_rank = compute_true_ranks(obs)
    is_late = true_rank > 0.5
    overlap = branch_weights[is_late].T @ fates[is_late]
    matching = linear_sum_assignment(-overlap)
    time_error = 0.0
    for branch, weights in enumerate(branch_weights.T):
        is_member = weights > 0
        rank = compute_weighted_rank(pseudotime[is_member, branch], weights[is_member])
        time_error += weights[is_member] @ np.abs(rank - true_rank[is_member]) / len(branch_weights)
    return {
        "is_count_correct": float(branch_weights.shape[1] == fates.shape[1]),
        "branches": branch_weights.shape[1],
        "time_error": time_error,
        "wrong_fate": 1 - overlap[matching].sum() / is_late.sum(),
    }
