"""Lineages in real data, and their stability.

pancreas    progenitors and tips on each branch, at 20 to 50 principal components
stability   shuffled cells, and the branch counts of random halves
"""

import logging
from collections.abc import Callable

import numpy as np
from anndata import AnnData

import scgrn
from benchmarks.common.harness import run_subcommands
from benchmarks.common.real_data import load_moignard2013, load_paul2015_subset
from benchmarks.common.trajectory_data import PANCREAS_TIPS, load_pancreas_components

SPLIT_COUNT = 10
LOADERS: dict[str, tuple[Callable[[], AnnData], str]] = {
    "moignard2013": (load_moignard2013, "HSC"),
    "paul2015_subset": (load_paul2015_subset, "Multipotent progenitors"),
    "pancreas": (lambda: load_pancreas_components(50), "Ductal"),
}


def detect_tip_types(adata: AnnData, root: str) -> list[str]:
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, root, groupby="cell_type")
    return sorted(adata.obs["cell_type"][list(adata.uns["branches"]["branches"]["tip"])])


def report_pancreas() -> None:
    for component_count in (20, 30, 40, 50):
        adata = load_pancreas_components(component_count)
        detected = detect_tip_types(adata, "Ductal")
        scgrn.tl.branches(adata, "Ductal", groupby="cell_type", tips=PANCREAS_TIPS)
        cell_types = adata.obs["cell_type"]
        progenitors = adata.obsm["branches"][cell_types == "Ngn3 high EP"].mean()
        exclusive = [(adata.obs["branch"][cell_types == tip] == tip).mean() for tip in PANCREAS_TIPS]
        print(component_count, detected, progenitors.round(2).to_numpy(), np.round(exclusive, 2), flush=True)


def report_stability() -> None:
    for name, (load, root) in LOADERS.items():
        adata, rng = load(), np.random.default_rng(0)
        counts = []
        for _ in range(SPLIT_COUNT):
            halves = np.array_split(rng.permutation(adata.n_obs), 2)
            counts.append([len(detect_tip_types(adata[half].copy(), root)) for half in halves])
        shuffled = adata[rng.permutation(adata.n_obs)].copy()
        for cells in (adata, shuffled):
            tip_types = detect_tip_types(cells, root)
            scgrn.tl.wanderlust(cells)
        difference = (adata.obsm["wanderlust"].fillna(-1) - shuffled.obsm["wanderlust"].fillna(-1)).abs()
        print(
            f"{name}: tips {tip_types}; equal counts in {sum(first == second for first, second in counts)} of "
            f"{SPLIT_COUNT} splits {counts}; largest change after shuffling {difference.max(axis=None):.1e}",
            flush=True,
        )


SUBCOMMANDS = {"pancreas": report_pancreas, "stability": report_stability}

if __name__ == "__main__":
    logging.getLogger("scgrn").setLevel(logging.ERROR)
    run_subcommands(SUBCOMMANDS, list(SUBCOMMANDS), __doc__)
