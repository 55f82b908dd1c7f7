"""Accuracy against time: `tl.genie3` beside GRNBoost2 and rustscenic. Times are CPU seconds on one core.

Each peer runs in the environment whose interpreter is given. `--full` adds the slowest rows to every table.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import average_precision_score

import scgrn
from benchmarks.common.genie3_data import (
    EdgeCase,
    load_beeline_cases,
    load_dream4_cases,
    load_rna_seq_cases,
    simulate_factor_model,
)
from benchmarks.common.genie3_peers import PEER_NAMES, TimedWeights, run_peer
from benchmarks.common.harness import measure_cpu_seconds
from benchmarks.common.scores import compute_auprc_ratio, label_matrix, label_pairs

SUITE_LOADERS = {"dream4": load_dream4_cases, "beeline": load_beeline_cases, "rna_seq": load_rna_seq_cases}
QUICK_SEED_COUNT = 5
FAST_OPTIONS = [
    {"quick": True, "n_trees": 300},
    {"quick": True},
    {"quick": True, "n_trees": 4000},
    {"n_trees": 100},
    {"n_trees": "auto"},
    {"n_trees": 100, "max_samples": 250, "min_samples_split": 62},  # what "auto" gives thousands of targets
]
SLOW_OPTIONS = [{}, {"min_samples_split": 2}, {"method": "random_forest"}]


def run_scgrn(cases: list[EdgeCase], **options: object) -> list[TimedWeights]:
    results = []
    for adata, _ in cases:
        seconds = measure_cpu_seconds(
            partial(scgrn.tl.genie3, adata, regulators=adata.var_names, n_jobs=1, **options)
        )
        results.append(TimedWeights(adata.varp["genie3"], seconds))
    return results


def score_results(cases: list[EdgeCase], results: list[TimedWeights]) -> pd.Series:
    """Return the average precision over ordered pairs of different genes, and its ratio to chance."""
    precisions, ratios = [], []
    for (adata, edges), result in zip(cases, results, strict=True):
        scores = label_matrix(adata, result.weights)
        precisions.append(average_precision_score(*label_pairs(scores, edges)))
        ratios.append(compute_auprc_ratio(scores, edges))
    seconds = sum(result.cpu_seconds for result in results)
    return pd.Series({"mean AUPR": np.mean(precisions), "AUPR ratio": gmean(ratios), "seconds": seconds})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for peer in PEER_NAMES:
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    for method in ("extra_trees", "random_forest"):
        scgrn.tl.genie3(simulate_factor_model(50, 3), method=method)  # compiles the kernels
    for suite, load_cases in SUITE_LOADERS.items():
        cases, rows = list(load_cases()), {}
        for options in FAST_OPTIONS + (SLOW_OPTIONS if arguments.full or suite == "dream4" else []):
            seeds = range(QUICK_SEED_COUNT if options == {"quick": True} else 1)
            scores = pd.DataFrame(
                [score_results(cases, run_scgrn(cases, rng=seed, **options)) for seed in seeds]
            )
            label = ", ".join(f"{name}={value}" for name, value in options.items()) or "defaults"
            rows[label] = scores.mean()
            if len(seeds) > 1:
                rows[f"{label}, worst of {len(seeds)} seeds"] = scores.loc[scores["AUPR ratio"].idxmin()]
        for peer in PEER_NAMES:
            if interpreter := getattr(arguments, peer):
                rows[peer] = score_results(cases, run_peer(peer, interpreter, [adata for adata, _ in cases]))
        table = pd.DataFrame(rows).T
        table["time / quick"] = table["seconds"] / table["seconds"]["quick=True"]
        print(f"\n{suite}, {len(cases)} sets\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
