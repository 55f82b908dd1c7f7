"""Edges on every data set with a reference network, beside peers. All runs use the defaults.

real        five time courses against ChIP, perturbation and STRING references
prior       the same, also with CollecTRI as `prior_network` and with its targets shuffled
sergio      100 genes, without and with Poisson noise and unspliced counts
harissa     time courses with bursts, beside the stored scores of CARDAMOM and HARISSA
beeline     from a root, and from BEELINE's pseudotime
forks       three-way forks made only of inhibitions
knockouts   with and without the knocked-out cells
screening   with and without the screen of all pairs

A score is the average precision over that of chance, but for Harissa the area under the precision-recall curve.
Rows marked as held out had no part in the choice of defaults.
"""

import argparse
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import auc, average_precision_score, precision_recall_curve

import scgrn
from benchmarks.common import edge_cases
from benchmarks.common.beeline_data import CURATED_NETWORKS, SYNTHETIC_NETWORKS, read_genie3_baselines
from benchmarks.common.edge_cases import EdgeCase
from benchmarks.common.grnboost2 import compute_grnboost2_weights
from benchmarks.common.harness import require_data
from benchmarks.common.scores import label_matrix

type Scores = dict[str, pd.DataFrame]  # regulators x targets, for each method
type Rows = Iterator[dict[str, Any]]

REAL_CASES = {
    "mESC": edge_cases.load_mesc_case,
    "SCODE": edge_cases.load_scode_case,
    "Semrau": edge_cases.load_semrau_case,
    "RENGE": edge_cases.load_renge_case,
    "mDC": edge_cases.load_mdc_case,
}
HELD_OUT_REAL_CASE = "mDC"
# Its 12 rows without any edge reward a method for ignoring them, so it is left out of the means.
ALL_ROWS_REFERENCE = "ChIP, all rows"


def _select_arguments(function: Callable[..., Any], case: EdgeCase) -> dict[str, Any]:
    return {
        name: value
        for name, value in case.arguments.items()
        if name in inspect.signature(function).parameters
    }


def refit_edges(case: EdgeCase, **changes: Any) -> pd.DataFrame:
    fit = scgrn.tl.fit_logic_models
    fit(case.adata, **_select_arguments(fit, case) | changes)
    return label_matrix(case.adata, case.adata.varp["logic_models"])


def infer_edges(case: EdgeCase, **changes: Any) -> pd.DataFrame:
    if "root" not in case.arguments:
        return refit_edges(case, **changes)
    scgrn.tl.infer_grn(case.adata, **case.arguments | changes, n_trees=1)  # the fit does not use this forest
    return label_matrix(case.adata, case.adata.varp["logic_models"])


def compute_peer_scores(case: EdgeCase, options: argparse.Namespace) -> Scores:
    adata = case.adata
    scgrn.tl.genie3(adata, **_select_arguments(scgrn.tl.genie3, case), method="random_forest", n_trees=100)
    scores = {"GENIE3": label_matrix(adata, adata.varp["genie3"]), "correlation": adata.to_df().corr().abs()}
    if options.grnboost2:
        regulators, targets = (
            case.arguments.get(name) or list(adata.var_names) for name in ("regulators", "targets")
        )
        values, rows = adata.to_df().to_numpy(), adata.var_names.get_indexer(regulators)
        weights = {
            name: compute_grnboost2_weights(values, rows, adata.var_names.get_loc(name)) for name in targets
        }
        scores["GRNBoost2"] = pd.DataFrame(weights, regulators)
    return scores


def label_scores(scores: pd.DataFrame, reference: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    is_scored = reference.notna().to_numpy()
    return reference.to_numpy()[is_scored] > 0, scores.reindex_like(reference).fillna(0).to_numpy()[is_scored]


def compute_precision_ratio(is_edge: np.ndarray, scores: np.ndarray) -> float:
    return float(average_precision_score(is_edge, scores) / is_edge.mean())


def compute_curve_area(is_edge: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, _ = precision_recall_curve(is_edge, scores)
    return float(auc(recall, precision))


def score_case(
    name: str,
    case: EdgeCase,
    scores: Scores,
    is_held_out: bool,
    metric: Callable[[np.ndarray, np.ndarray], float] = compute_precision_ratio,
    **constants: float,
) -> Rows:
    for label, reference in case.references.items():
        values = {method: metric(*label_scores(table, reference)) for method, table in scores.items()}
        yield {"data": name, "reference": label, "held out": is_held_out} | values | constants


def _score_priors(case: EdgeCase) -> Scores:
    genes, prior = (
        pd.Series(case.adata.var_names, case.adata.var_names.str.upper()),
        edge_cases.read_collectri(),
    )
    prior = prior.assign(source=prior["source"].map(genes), target=prior["target"].map(genes)).dropna()
    permutation = dict(zip(genes, np.random.default_rng(0).permutation(genes.to_numpy()), strict=True))
    return {
        "prior alone": pd.crosstab(prior["source"], prior["target"]),
        "with prior": refit_edges(case, prior_network=prior),
        "shuffled prior": refit_edges(
            case, prior_network=prior.assign(target=prior["target"].map(permutation))
        ),
    }


def iterate_real_rows(options: argparse.Namespace, *, has_prior: bool = False) -> Rows:
    for name, load_case in REAL_CASES.items():
        case = load_case()
        scores = {"scgrn": infer_edges(case)} | compute_peer_scores(case, options)
        scores |= _score_priors(case) if has_prior else {}
        if name == "RENGE":
            scores["RENGE, stored"] = edge_cases.read_renge_scores()
        for row in score_case(name, case, scores, name == HELD_OUT_REAL_CASE):
            best = max(row["GENIE3"], row["correlation"])
            gains = {"prior gain": row["with prior"] / max(best, row["prior alone"])} if has_prior else {}
            yield row | {"gain": row["scgrn"] / best} | gains


def iterate_sergio_rows(options: argparse.Namespace) -> Rows:
    for name, is_poisson in product(("DS4", "DS5"), (False, True)):
        case = edge_cases.load_sergio_case(name, is_poisson=is_poisson, has_unspliced=False)
        scores = {"scgrn": infer_edges(case), "unspliced": refit_edges(case, unspliced_layer="unspliced")}
        (row,) = score_case(name, case, scores | compute_peer_scores(case, options), name == "DS5")
        gains = {"gain": row["scgrn"] / row["GENIE3"], "unspliced gain": row["unspliced"] / row["GENIE3"]}
        yield row | gains | {"reference": "Poisson" if is_poisson else "no technical noise"}


def iterate_harissa_rows(options: argparse.Namespace) -> Rows:
    stored = pd.read_csv(require_data() / "harissa" / "peer_aupr.csv", index_col=["net", "rep"])
    for network, replicate in stored.index:
        case, peers = edge_cases.load_harissa_case(network, replicate), stored.loc[network, replicate]
        scores = {"scgrn": infer_edges(case)} | compute_peer_scores(case, options)
        is_held_out = replicate != 2 or network == "Trees50"
        (row,) = score_case(
            network, case, scores, is_held_out, compute_curve_area, **peers[["CARDAMOM", "HARISSA"]]
        )
        yield row | {"reference": network, "data": replicate}


def iterate_beeline_rows(options: argparse.Namespace) -> Rows:
    for from_root, network, replicate in product(
        (True, False), SYNTHETIC_NETWORKS + CURATED_NETWORKS, (0, 1)
    ):
        if from_root and network == "dyn-CY":  # a cycle has no root
            continue
        name = f"{network}_2000_{replicate}"
        case = edge_cases.load_beeline_edge_case(name, from_root=from_root)
        scores = {"scgrn": infer_edges(case)} | compute_peer_scores(case, options)
        (row,) = score_case(name, case, scores, replicate == 1)
        gain = row["scgrn"] / read_genie3_baselines()[name]
        yield row | {"reference": "from a root" if from_root else "given pseudotime", "gain": gain}


def iterate_fork_rows(options: argparse.Namespace) -> Rows:
    for seed in range(4):
        case = edge_cases.make_inhibitory_fork_case(seed)
        yield from score_case(
            str(seed), case, {"scgrn": infer_edges(case)} | compute_peer_scores(case, options), True
        )


def iterate_knockout_rows(options: argparse.Namespace) -> Rows:
    case = edge_cases.load_boolode_case()
    scores = {"scgrn": infer_edges(case), "controls alone": infer_edges(edge_cases.load_boolode_case(()))}
    yield from score_case("BoolODE", case, scores | compute_peer_scores(case, options), False)


def iterate_screening_rows(_: argparse.Namespace) -> Rows:
    loaders = REAL_CASES | {
        f"{name}, Poisson {is_poisson}": partial(
            edge_cases.load_sergio_case, name, is_poisson=is_poisson, has_unspliced=False
        )
        for name, is_poisson in product(("DS4", "DS5"), (False, True))
    }
    for name, load_case in loaders.items():
        case = load_case()
        scores = {"screened": infer_edges(case, screen=True), "full search": refit_edges(case, screen=False)}
        yield from score_case(name, case, scores, name.startswith((HELD_OUT_REAL_CASE, "DS5")))


TABLES: dict[str, Callable[[argparse.Namespace], Rows]] = {
    "real": iterate_real_rows,
    "prior": partial(iterate_real_rows, has_prior=True),
    "sergio": iterate_sergio_rows,
    "harissa": iterate_harissa_rows,
    "beeline": iterate_beeline_rows,
    "forks": iterate_fork_rows,
    "knockouts": iterate_knockout_rows,
    "screening": iterate_screening_rows,
}


def print_table(name: str, table: pd.DataFrame) -> None:
    print(f"\n{name}\n{table.round(2).to_string(index=False)}")
    table = table[table["reference"] != ALL_ROWS_REFERENCE].drop(columns="data").assign(all="all")
    methods, average = list(table.select_dtypes(float)), "mean" if name == "harissa" else gmean
    for keys in (
        ["all"],
        ["held out"],
        ["reference"],
        *([["reference", "held out"]] if name == "beeline" else []),
    ):
        print(table.groupby(keys)[methods].agg(average).round(3).to_string(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=list(TABLES), help="default: all")
    parser.add_argument(
        "--grnboost2", action="store_true", help="add this peer, which takes most of the time"
    )
    options = parser.parse_args()
    require_data()
    for name in options.names or [name for name in TABLES if name != "real"]:
        print_table(name, pd.DataFrame(TABLES[name](options)))


if __name__ == "__main__":
    main()
