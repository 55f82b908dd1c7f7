"""`tl.genie3` against scikit-learn's forests: the same method, trees and targets, on one core each.

Trees and targets are few, so that scikit-learn finishes. Times are CPU seconds.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import gmean
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

import scgrn
from benchmarks.common.genie3_data import simulate_factor_model
from benchmarks.common.harness import time_call
from benchmarks.common.real_data import REAL_DATA_LOADERS

PEER_REGRESSORS = {"extra_trees": ExtraTreesRegressor, "random_forest": RandomForestRegressor}
TARGET_COUNT = 4


def load_datasets() -> dict[str, AnnData]:
    shapes = [(400, 5, 0), (600, 17, 0), (4_000, 45, 0), (3_000, 500, 0.82), (30_000, 200, 0.82)]
    simulated = {
        f"{'82% zeros' if zero_fraction else 'dense'}, {cell_count:,} x {regulator_count}": simulate_factor_model(
            cell_count, regulator_count + 1, zero_fraction
        )
        for cell_count, regulator_count, zero_fraction in shapes
    }
    return simulated | {name: load() for name, load in REAL_DATA_LOADERS.items()}


def run_scikit_learn(
    table: pd.DataFrame, targets: list[str], method: str, tree_count: int, seed: int
) -> np.ndarray:
    weights = pd.DataFrame(0.0, table.columns, targets)
    for index, target in enumerate(targets):
        regulators = table.drop(columns=target)
        forest = PEER_REGRESSORS[method](
            tree_count, max_features="sqrt", random_state=seed * len(targets) + index
        )
        forest.fit(regulators.to_numpy(), table[target].to_numpy())
        weights.loc[regulators.columns, target] = forest.feature_importances_
    return weights.to_numpy()


def time_seeds(function: Callable[[int], object], seed_count: int) -> tuple[float, list]:
    """Return the mean CPU time, and the results, of one call for each seed."""
    seconds, results = time_call(lambda: [function(seed) for seed in range(seed_count)])
    return seconds / seed_count, results


def compare_with_scikit_learn(adata: AnnData, method: str, tree_factor: float) -> dict[str, float]:
    table = adata.to_df().astype(np.float32)
    targets = list(table.columns[np.linspace(0, table.shape[1] - 1, TARGET_COUNT, dtype=int)])
    tree_count = round(tree_factor * np.clip(150_000 / len(table), 20, 100))
    options = {"method": method, "n_trees": tree_count, "max_samples": None, "min_samples_split": 2}

    def run_scgrn(seed: int) -> np.ndarray:
        scgrn.tl.genie3(adata, regulators=adata.var_names, targets=targets, rng=seed, n_jobs=1, **options)
        return adata.varp["genie3"][:, table.columns.get_indexer(targets)]

    peer_seconds, (first, second) = time_seeds(
        partial(run_scikit_learn, table, targets, method, tree_count), 2
    )
    scgrn_seconds, results = time_seeds(run_scgrn, 2)
    distance = np.mean(
        [np.abs(weights - peer).sum(axis=0).mean() for weights in results for peer in (first, second)]
    )
    return {
        "trees": tree_count,
        "sklearn s": peer_seconds,
        "scgrn s": scgrn_seconds,
        "speed-up": peer_seconds / scgrn_seconds,
        "L1 scgrn-sklearn": distance,
        "L1 sklearn-sklearn": np.abs(first - second).sum(axis=0).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tree_factor", nargs="?", type=float, default=1, help="multiplies the number of trees"
    )
    tree_factor = parser.parse_args().tree_factor
    datasets = load_datasets()
    for method in PEER_REGRESSORS:
        scgrn.tl.genie3(simulate_factor_model(50, 3), method=method)  # compiles the kernels
        results = pd.DataFrame(
            {name: compare_with_scikit_learn(adata, method, tree_factor) for name, adata in datasets.items()}
        ).T
        print(f"\n{method}, {TARGET_COUNT} targets\n{results.round(3).to_string()}")
        ratio = gmean(results["L1 scgrn-sklearn"] / results["L1 sklearn-sklearn"])
        print(
            f"Speed-up: geometric mean {gmean(results['speed-up']):.1f}, minimum {results['speed-up'].min():.1f}"
        )
        print(f"Distance from scikit-learn over that between its seeds: geometric mean {ratio:.2f}")


if __name__ == "__main__":
    main()
