"""Calibration of edge scores and regulator sets on random branching networks, from a root cell.

Each seed gives six data sets: Gaussian, qPCR and counts, each without and with a protein delay.
Only the public API is used, so the benchmark also runs on other versions of scgrn.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.metrics import average_precision_score

import scgrn
from benchmarks.common.harness import get_seeds, make_seed_parser, measure_cpu_seconds
from benchmarks.common.random_networks import CT_LIMIT, READOUTS, NetworkSnapshot, simulate_snapshot
from benchmarks.common.scores import collect_edge_scores, label_pairs

SCORE_BANDS = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
METHODS = ("scgrn", "GENIE3", "correlation")
CASE_COLUMNS = ["readout", "has_delay", "seed"]


def fit_snapshot(snapshot: NetworkSnapshot, readout: str, tree_count: int) -> float:
    """Run the steps of `tl.infer_grn`, and return the CPU seconds of the fit."""
    adata = snapshot.adata
    if readout == "qpcr":
        scgrn.pp.ct_to_expression(adata, limit=CT_LIMIT)
    scgrn.tl.diffmap(adata, n_jobs=1)
    scgrn.tl.branches(adata, snapshot.root, n_jobs=1)
    scgrn.tl.wanderlust(adata, n_jobs=1)
    scgrn.tl.genie3(adata, n_trees=tree_count, n_jobs=1)
    return measure_cpu_seconds(partial(scgrn.tl.fit_logic_models, adata, n_jobs=1))


def tabulate_pairs(adata: AnnData, edges: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each regulator-target pair, with `is_edge` and the score of each method."""
    labeled = {name: label_pairs(scores, edges) for name, scores in collect_edge_scores(adata).items()}
    return pd.DataFrame({name: labeled[name][1] for name in METHODS} | {"is_edge": labeled["scgrn"][0]})


def tabulate_sets(adata: AnnData, edges: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each 95% regulator set, with its size and whether it contains a true regulator."""
    members = scgrn.get.regulator_sets(adata).merge(
        edges[["regulator", "target"]], how="left", indicator=True
    )
    is_true = (members["_merge"] == "both").groupby([members["target"], members["set_id"]], observed=True)
    return is_true.agg(is_covered="any", size="size").reset_index(drop=True)


def compute_average_precisions(pairs: pd.DataFrame) -> pd.Series:
    return pairs[list(METHODS)].apply(partial(average_precision_score, pairs["is_edge"]))


def tabulate_bands(pairs: pd.DataFrame) -> pd.DataFrame:
    bands = pd.cut(pairs["scgrn"], SCORE_BANDS, include_lowest=True).rename("band")
    table = pairs.groupby(bands, observed=True).agg(
        pair_count=("scgrn", "size"), mean_score=("scgrn", "mean"), true_rate=("is_edge", "mean")
    )
    return table.assign(error=table["mean_score"] - table["true_rate"])


def summarize_pairs(pairs: pd.DataFrame) -> pd.Series:
    precisions = pd.DataFrame([compute_average_precisions(case) for _, case in pairs.groupby(CASE_COLUMNS)])
    is_edge, scores = pairs["is_edge"], pairs["scgrn"]
    return pd.Series(
        {
            **precisions.mean().add_prefix("AP, "),
            "above 0.9": (scores > 0.9).sum(),
            "true of those": is_edge[scores > 0.9].mean(),
            "true edges below 0.01": (scores[is_edge] < 0.01).mean(),
            "max band error": tabulate_bands(pairs)["error"].abs().max(),
        }
    )


def summarize_sets(sets: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {"sets": len(sets), "with a true regulator": sets["is_covered"].mean(), "size": sets["size"].mean()}
    )


def split_by_condition(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return all rows, those of each readout, and those without and with a delay."""
    conditions = dict(list(table.groupby("readout")) + list(table.groupby("has_delay")))
    labels = {False: "no delay", True: "delay"}
    return {"all": table} | {labels.get(key, key): rows for key, rows in conditions.items()}


def main() -> None:
    parser = make_seed_parser(__doc__, seed_count=4)
    parser.add_argument("--readouts", nargs="+", choices=READOUTS, default=READOUTS)
    parser.add_argument("--delays", nargs="+", type=int, choices=(0, 1), default=(0, 1))
    parser.add_argument("--genes", type=int, default=12)
    parser.add_argument("--cells", type=int, default=1000)
    parser.add_argument("--trees", type=int, default=100, help="of GENIE3")
    arguments = parser.parse_args()
    pair_tables, set_tables, durations = [], [], []
    for seed, readout, delay in product(get_seeds(arguments), arguments.readouts, arguments.delays):
        case = {"readout": readout, "has_delay": bool(delay), "seed": seed}
        snapshot = simulate_snapshot(**case, gene_count=arguments.genes, cell_count=arguments.cells)
        durations.append(fit_snapshot(snapshot, readout, arguments.trees))
        pair_tables.append(tabulate_pairs(snapshot.adata, snapshot.edges).assign(**case))
        if hasattr(scgrn.get, "regulator_sets"):
            set_tables.append(tabulate_sets(snapshot.adata, snapshot.edges).assign(**case))
        precisions = compute_average_precisions(pair_tables[-1]).round(2).to_dict()
        print(case, precisions, f"fit {durations[-1]:.1f} s", flush=True)
    pairs = split_by_condition(pd.concat(pair_tables, ignore_index=True))
    tables = [
        pd.concat({name: tabulate_bands(rows) for name, rows in pairs.items()}),
        pd.DataFrame({name: summarize_pairs(rows) for name, rows in pairs.items()}),
    ]
    if set_tables:
        sets = split_by_condition(pd.concat(set_tables))
        tables.append(pd.DataFrame({name: summarize_sets(rows) for name, rows in sets.items()}))
    print(*(table.round(3).to_string() for table in tables), sep="\n\n")
    print(f"\nMedian CPU time of a fit: {np.median(durations):.1f} s")


if __name__ == "__main__":
    main()
