"""`tl.compare_conditions`: its power on simulated mutants, and its false positives on halves of real data.

simulated   random networks of which one condition lacks an edge or has half of a synthesis rate
halves      real data sets whose cells are split into two conditions at random
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.condition_pairs import CHANGES, simulate_pair
from benchmarks.common.harness import get_seeds, make_seed_parser
from benchmarks.common.pancreas_fit import fit_pancreas
from benchmarks.common.random_networks import CT_LIMIT, READOUTS
from benchmarks.common.real_data import load_moignard2013

CONFIDENT_PROBABILITY = 0.9


def compare_pair(seed: int, change: str, ordering: str) -> dict[str, Any]:
    """The readout cycles with the seed."""
    readout = READOUTS[seed % len(READOUTS)]
    adata, root, regulator, target = simulate_pair(seed, readout, change)
    if readout == "qpcr":
        scgrn.pp.ct_to_expression(adata, limit=CT_LIMIT)
    if ordering == "true":
        scgrn.tl.fit_logic_models(adata, pseudotime="true_time", branches="true_fate", n_jobs=1)
    else:
        scgrn.tl.infer_grn(adata, root, n_trees=5, n_jobs=1)
    scgrn.tl.compare_conditions(adata, "condition", n_jobs=1)
    table = scgrn.get.condition_differences(adata)
    is_target = (table["target"] == target) & (change != "none")
    is_true = (
        is_target & (table["regulator"] == regulator) & ((table["parameter"] == change) | (change == "edge"))
    )
    is_confident = table["probability"] > CONFIDENT_PROBABILITY
    return {
        "first": is_true[:1].any(),
        "top three": is_true[:3].any(),
        "top three, as that change": (is_true & (table["parameter"] == change) & (table["difference"] < 0))[
            :3
        ].any(),
        "target first": is_target[:1].any(),
        "true above 0.9": (is_confident & is_true).sum(),
        "false above 0.9": (is_confident & ~is_true).sum(),
    }


def iterate_simulated_rows(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for change in arguments.changes:
        for ordering in arguments.orderings:
            for seed in get_seeds(arguments):
                with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a small overlap
                    yield {"case": f"{change}, {ordering} ordering"} | compare_pair(seed, change, ordering)


def fit_real_data(name: str, target_count: int) -> AnnData:
    if name == "pancreas":
        return fit_pancreas(target_count)
    adata = load_moignard2013()
    scgrn.tl.infer_grn(adata, adata.uns["root"], groupby="cell_type", n_jobs=1)
    return adata


def iterate_halves_rows(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for name in arguments.datasets:
        adata = fit_real_data(name, arguments.targets)
        for seed in get_seeds(arguments):
            adata.obs["half"] = np.random.default_rng(seed).permutation(adata.n_obs) % 2
            scgrn.tl.compare_conditions(adata, "half", n_jobs=1)
            highest = scgrn.get.condition_differences(adata)["probability"].max()
            yield {
                "case": name,
                "none above 0.9": highest <= CONFIDENT_PROBABILITY,
                "highest probability": highest,
            }


def main() -> None:
    subcommands = {"simulated": iterate_simulated_rows, "halves": iterate_halves_rows}
    parser = make_seed_parser(__doc__, seed_count=20)
    parser.add_argument("subcommand", choices=list(subcommands))
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=["edge"])
    parser.add_argument("--orderings", nargs="+", choices=["inferred", "true"], default=["inferred"])
    parser.add_argument("--datasets", nargs="+", choices=["pancreas", "moignard2013"], default=["pancreas"])
    parser.add_argument("--targets", type=int, default=10, help="of the pancreas")
    arguments, rows = parser.parse_args(), []
    for row in subcommands[arguments.subcommand](arguments):
        rows.append(row)
        print(*(f"{name}: {value}" for name, value in row.items()), sep=", ", flush=True)
    print(f"\nMeans over {arguments.seeds} seeds:")
    print(pd.DataFrame(rows).groupby("case").mean().round(3).to_string())


if __name__ == "__main__":
    main()
