"""Branches and ordering against known times, fates and labels."""

import logging

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.ensemble import ExtraTreesRegressor

import scgrn
from benchmarks.common.harness import require_data
from benchmarks.common.real_data import load_moignard2013
from benchmarks.common.trajectory_data import (
    BEELINE_FATE_COUNTS,
    SIMULATORS,
    compute_true_ranks,
    load_beeline_snapshot,
    load_krumsiek11_snapshot,
    score_trajectory,
)

SEED_COUNTS = {"toggle switch": 20, "toggle, counts": 2}
B_CELL_MARKERS = (
    "CD45 CD19 IgD CD79b CD20 CD34 CD179a CD72 IgM-i Kappa CD10 Lambda CD179b CD49d CD24 CD127 TdT CD38 CD40 CD117 "
    "HLADR IgM-s"
)
BLOOD_PATHS = {"PreMegE": ["HSC", "PreMegE"], "GMP": ["HSC", "LMPP", "GMP"], "CLP": ["HSC", "LMPP", "CLP"]}


def score_from_root(adata: AnnData) -> dict[str, float]:
    """Order and score the cells. `supervised` is the out-of-bag error of a forest trained on true times."""
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, adata.uns["truth"]["root"])
    scgrn.tl.wanderlust(adata)
    true_ranks = compute_true_ranks(adata.obs)
    forest = ExtraTreesRegressor(30, min_samples_leaf=4, bootstrap=True, oob_score=True, random_state=0)
    supervised_error = np.abs(forest.fit(adata.X, true_ranks).oob_prediction_ - true_ranks).mean()
    return score_trajectory(adata) | {
        "supervised": supervised_error,
        "log10_sigma": np.log10(adata.uns["scgrn_diffmap"]["sigma"]),
    }


def print_row(name: str, snapshots: list[AnnData]) -> None:
    table = pd.DataFrame(map(score_from_root, snapshots))
    means = " | ".join(
        f"{value:.3f}" for value in table[["time_error", "supervised", "wrong_fate", "log10_sigma"]].mean()
    )
    print(f"| {name} | {table['is_count_correct'].sum():.0f} of {len(table)} | {means} |", flush=True)


def report_blood_branches() -> None:
    adata = load_moignard2013()
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, "HSC", tips=list(BLOOD_PATHS), groupby="cell_type")
    membership, cell_types = adata.obsm["branches"], adata.obs["cell_type"]
    error_rates = pd.Series(
        {tip: 1 - cell_types[membership[tip]].isin(path).mean() for tip, path in BLOOD_PATHS.items()}
    )
    print(f"moignard2013: log10 sigma {np.log10(adata.uns['scgrn_diffmap']['sigma']):.2f}")
    print(
        f"  wrong type {error_rates.round(3).to_dict()}, mean {error_rates.mean():.3f}; "
        f"assigned {membership.any(axis=1).sum()}"
    )
    scgrn.tl.branches(adata, "HSC", groupby="cell_type")
    print("  tips from the root alone:", list(cell_types[list(adata.uns["branches"]["branches"]["tip"])]))


def report_b_cell_ordering() -> None:
    events = pd.read_csv(require_data() / "bendall2014_bcell" / "events.csv.gz").rename(index=str)
    adata = AnnData(np.arcsinh(events[B_CELL_MARKERS.split()] / 5))
    correlations = []
    for root in events["wanderlust"].sort_values(kind="stable").index[:200:25]:
        scgrn.tl.wanderlust(adata, root=root, metric="cosine")
        correlations.append(adata.obs["wanderlust_pseudotime"].corr(events["wanderlust"], method="spearman"))
    print(
        "bendall2014, Spearman from 8 early roots:",
        np.round(correlations, 3),
        f"mean {np.mean(correlations):.3f}",
    )


def main() -> None:
    logging.getLogger("scgrn").setLevel(logging.ERROR)
    require_data()
    report_blood_branches()
    report_b_cell_ordering()
    print("| Data | Correct count | Time error | Supervised | Wrong fate | log10 sigma |")
    for network in BEELINE_FATE_COUNTS:
        print_row(network, [load_beeline_snapshot(f"{network}_2000_1")])
    for network in ("GSD", "HSC", "mCAD"):
        print_row(f"{network}, dropout", [load_beeline_snapshot(f"{network}_2000_0_50")])
    print_row("krumsiek11", [load_krumsiek11_snapshot()])
    for name, simulate in SIMULATORS.items():
        print_row(name, [simulate(rng=seed) for seed in range(SEED_COUNTS.get(name, 5))])


if __name__ == "__main__":
    main()
