"""The stability of the top edges on real data, beside `tl.genie3`.

Each comparison repeats the whole of `tl.infer_grn`: with another `rng`, with shuffled cells, or on two disjoint
halves of the cells.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.harness import get_seeds, make_seed_parser
from benchmarks.common.real_data import REAL_DATA_LOADERS
from benchmarks.common.scores import label_matrix

DATASETS = ("moignard2013", "paul2015_subset")
COMPARISONS = ("rng", "shuffled", "halves")
RESULT_KEYS = {"scgrn": "logic_models", "GENIE3": "genie3"}
TOP_EDGE_COUNT = 30

type EdgeScores = dict[str, pd.Series]  # by method; indexed by regulator and target


def infer_scores(adata: AnnData, genes: list[str], seed: int, tree_count: int) -> EdgeScores:
    options = {"regulators": genes, "targets": genes, "n_trees": tree_count, "rng": seed, "n_jobs": 1}
    adata = adata.copy()
    scgrn.tl.infer_grn(adata, adata.uns["root"], groupby="cell_type", **options)
    return {
        method: label_matrix(adata, adata.varp[key])
        .loc[genes, genes]
        .stack()
        .drop(list(zip(genes, genes, strict=True)))
        for method, key in RESULT_KEYS.items()
    }


def iterate_score_pairs(
    adata: AnnData, genes: list[str], comparisons: Sequence[str], seed: int, tree_count: int
) -> Iterator[tuple[str, EdgeScores, EdgeScores]]:
    order = np.random.default_rng(seed).permutation(adata.n_obs)
    if {"rng", "shuffled"} & set(comparisons):
        reference = infer_scores(adata, genes, seed, tree_count)
    if "rng" in comparisons:
        yield "rng", reference, infer_scores(adata, genes, seed + 1, tree_count)
    if "shuffled" in comparisons:
        yield "shuffled", reference, infer_scores(adata[order], genes, seed, tree_count)
    if "halves" in comparisons:
        first, second = (infer_scores(adata[order[half::2]], genes, seed, tree_count) for half in (0, 1))
        yield "halves", first, second


def count_common_top_edges(first: pd.Series, second: pd.Series) -> int:
    return len(first.nlargest(TOP_EDGE_COUNT).index.intersection(second.nlargest(TOP_EDGE_COUNT).index))


def main() -> None:
    parser = make_seed_parser(__doc__, seed_count=1)
    parser.add_argument("--datasets", nargs="+", choices=list(REAL_DATA_LOADERS), default=DATASETS)
    parser.add_argument("--comparisons", nargs="+", choices=COMPARISONS, default=COMPARISONS)
    parser.add_argument("--genes", type=int, default=30, help="number of most variable genes to fit")
    parser.add_argument("--trees", type=int, default=1000, help="of GENIE3")
    arguments = parser.parse_args()
    for name in arguments.datasets:
        adata = REAL_DATA_LOADERS[name]()
        is_housekeeper = adata.var.get("housekeeper", np.zeros(adata.n_vars, dtype=bool))
        genes = list(adata.to_df().var()[~is_housekeeper].nlargest(arguments.genes).index)
        for seed in get_seeds(arguments):
            score_pairs = iterate_score_pairs(adata, genes, arguments.comparisons, seed, arguments.trees)
            for comparison, first, second in score_pairs:
                counts = {method: count_common_top_edges(first[method], second[method]) for method in first}
                print(
                    f"{name}, seed {seed}, {comparison}: of the top {TOP_EDGE_COUNT} edges {counts} recur; "
                    f"scgrn's scores change by at most {(first['scgrn'] - second['scgrn']).abs().max():.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
