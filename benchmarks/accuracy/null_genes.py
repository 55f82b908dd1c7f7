"""False positives: edges above 0.9 where the data hold no evidence for them.

added      genes of pure noise and smooth decoys, added to the paper's simulations
driver     the feed-forward loop's gX, which no gene regulates
mirrored   the toggle switch with mirrored gates, where gA and gB resemble activators
unrelated  cell types that no process connects
"""

from collections.abc import Sequence

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.harness import get_seeds, make_seed_parser
from benchmarks.common.scores import label_matrix
from benchmarks.common.trials import SYSTEM_SIMULATORS, convert_to_counts, convert_to_qpcr, get_true_root

NOISE_GENE_COUNT = 3
FALSE_ACTIVATORS = {"gC": "gA", "gD": "gA", "gE": "gB", "gF": "gB"}
READOUTS = {"Gaussian": None, "qPCR": convert_to_qpcr, "counts": convert_to_counts}


def make_decoy_curves(time: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return smooth curves from 0 to 1 of `time`, which is the elapsed fraction of a run."""
    return {
        "decoy step": 1 / (1 + np.exp(rng.choice([-1, 1]) * (time - rng.uniform(0.25, 0.75)) / 0.08)),
        "decoy bump": np.exp(-0.5 * ((time - rng.uniform(0.3, 0.7)) / 0.15) ** 2),
        "decoy wave": 0.5 + 0.5 * np.sin(2 * np.pi * (rng.uniform(0.5, 1.5) * time + rng.random())),
    }


def get_simulation_options(readout: str) -> dict[str, float]:
    """The readouts other than the Gaussian one add their own noise."""
    return {"noise": 20.0 if readout == "Gaussian" else 0.0} | (
        {"n_cells": 2000} if readout == "counts" else {}
    )


def simulate_with_null_genes(system: str, readout: str, seed: int) -> AnnData:
    rng, options = np.random.default_rng(seed), get_simulation_options(readout)
    adata, noise = SYSTEM_SIMULATORS[system](rng=seed, **options), options["noise"]
    time = np.minimum(adata.obs["true_time"].to_numpy() / adata.uns["truth"]["duration"], 1.5)
    curves = make_decoy_curves(time, rng) | {
        f"noise {index}": np.full(len(time), 0.5) for index in range(NOISE_GENE_COUNT)
    }
    null_genes = 150 + 400 * pd.DataFrame(curves, index=adata.obs_names)
    joined = anndata.concat([adata, AnnData(null_genes + rng.normal(0, noise, null_genes.shape))], axis=1)
    joined.uns["truth"] = adata.uns["truth"]
    if apply_readout := READOUTS[readout]:
        apply_readout(joined, rng)
    return joined


def score_null_genes(system: str, readout: str, seed: int) -> dict[str, float]:
    adata = simulate_with_null_genes(system, readout, seed)
    targets = [gene for gene in adata.var_names if gene.startswith(("decoy", "noise"))]
    scgrn.tl.infer_grn(adata, get_true_root(adata), targets=targets, n_trees=1)
    best_models = scgrn.get.models(adata).groupby("target")["model"].first()
    confident_targets = set(scgrn.get.edges(adata).query("score > 0.9")["target"])
    return {
        "noise genes that get none": (best_models.filter(like="noise") == "none").mean(),
        "noise genes without an edge above 0.9": np.mean(
            [gene not in confident_targets for gene in targets if "noise" in gene]
        ),
        "decoys without an edge above 0.9": np.mean(
            [gene not in confident_targets for gene in targets if "decoy" in gene]
        ),
    }


def is_driver_unregulated(noise: float, seed: int) -> bool:
    adata = scgrn.datasets.ffl(noise=noise, rng=seed)
    scgrn.tl.infer_grn(adata, get_true_root(adata), targets="gX", n_trees=1)
    return scgrn.get.edges(adata).query("score > 0.9").empty


def score_false_activators(readout: str, seed: int) -> list[float]:
    adata = SYSTEM_SIMULATORS["mirrored"](rng=seed, **get_simulation_options(readout))
    if apply_readout := READOUTS[readout]:
        apply_readout(adata, np.random.default_rng(seed))
    scgrn.tl.infer_grn(adata, get_true_root(adata), n_trees=1)
    scores = label_matrix(adata, adata.varp["logic_models"])
    return [scores.loc[regulator, target] for target, regulator in FALSE_ACTIVATORS.items()]


def simulate_unrelated_types(
    seed: int, type_count: int = 6, gene_count: int = 12, cell_count: int = 600
) -> AnnData:
    """Simulate types with independent log-normal means. `obs["pseudotime"]` passes through one after another."""
    rng = np.random.default_rng(seed)
    pseudotime = rng.uniform(0, type_count, cell_count)
    means = rng.lognormal(0, 0.7, (type_count, gene_count))[pseudotime.astype(int)]
    adata = AnnData(means * rng.lognormal(0, 0.3, means.shape))
    adata.var_names = [f"g{index}" for index in range(gene_count)]
    adata.obs["pseudotime"] = pseudotime
    return adata


def count_confident_edges(adata: AnnData) -> pd.Series:
    """Return the number of edges above 0.9 of each gene as a target."""
    return (label_matrix(adata, adata.varp["logic_models"]) > 0.9).sum()


def report_added_genes(seeds: Sequence[int]) -> None:
    for system, readout in [("ffl", "Gaussian"), *(("toggle_switch", readout) for readout in READOUTS)]:
        fractions = pd.DataFrame([score_null_genes(system, readout, seed) for seed in seeds]).mean()
        print(
            f"{system}, {readout}:",
            "; ".join(f"{name} {fraction:.0%}" for name, fraction in fractions.items()),
            flush=True,
        )


def report_driver(seeds: Sequence[int]) -> None:
    for noise in (0, 20):
        fraction = np.mean([is_driver_unregulated(noise, seed) for seed in seeds])
        print(f"FFL, noise {noise}: gX has no edge above 0.9 in {fraction:.0%} of seeds", flush=True)


def report_mirrored_switch(seeds: Sequence[int]) -> None:
    for readout in READOUTS:
        scores = np.ravel([score_false_activators(readout, seed) for seed in seeds])
        print(
            f"mirrored, {readout}: the false activator scores above 0.9 in {(scores > 0.9).sum()} of "
            f"{len(scores)} cases; median {np.median(scores):.2f}, maximum {scores.max():.2f}",
            flush=True,
        )


def report_unrelated_types(seeds: Sequence[int]) -> None:
    from_root, on_pseudotime = [], []
    for seed in seeds:
        adata = simulate_unrelated_types(seed)
        fitted = scgrn.tl.fit_logic_models(adata, pseudotime="pseudotime", copy=True)
        on_pseudotime.append(count_confident_edges(fitted))
        try:
            scgrn.tl.infer_grn(adata, adata.obs["pseudotime"].idxmin(), n_trees=1)
        except ValueError as error:
            print(f"unrelated types, seed {seed}: no edge, because the trajectory is refused: {error}")
            from_root.append(pd.Series(0, adata.var_names))
        else:
            from_root.append(count_confident_edges(adata))
    for name, rows in {"from a root": from_root, "on a given pseudotime": on_pseudotime}.items():
        counts = np.array(rows)
        print(
            f"unrelated types, {name}: {counts.sum()} edges above 0.9; none in {(counts == 0).mean():.0%} of "
            f"targets and in {(~counts.any(axis=1)).sum()} of {len(counts)} data sets",
            flush=True,
        )


REPORTS = {
    "added": report_added_genes,
    "driver": report_driver,
    "mirrored": report_mirrored_switch,
    "unrelated": report_unrelated_types,
}


def main() -> None:
    parser = make_seed_parser(__doc__, seed_count=3)
    parser.add_argument("reports", nargs="*", choices=list(REPORTS), default=list(REPORTS))
    arguments = parser.parse_args()
    for name in arguments.reports:
        REPORTS[name](get_seeds(arguments))


if __name__ == "__main__":
    main()
