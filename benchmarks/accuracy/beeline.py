"""Edges, signs and gates on networks that others simulated, beside GENIE3, correlation and chance.

The defaults were chosen on replicate 0 of BEELINE. Scores are ratios to a random ranking's, so chance is 1.
Give `--grnboost2 PYTHON`, an interpreter that has arboreto, to add GRNBoost2.
"""

import argparse
import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean

import scgrn
from benchmarks.common.beeline_data import (
    CURATED_NETWORKS,
    SYNTHETIC_NETWORKS,
    NetworkCase,
    load_beeline_case,
    read_genie3_baselines,
)
from benchmarks.common.genie3_peers import run_peer
from benchmarks.common.harness import measure_seconds, require_data
from benchmarks.common.other_networks import iterate_other_cases
from benchmarks.common.scores import (
    collect_edge_scores,
    compute_auprc_ratio,
    compute_early_precision_ratio,
    label_matrix,
)
from scgrn._model.gate_parser import parse_gate


def is_true_rule(model: str, target: str, rule: str, genes: list[str]) -> bool:
    """Whether the gate's Boolean function equals `rule`, with `target` itself fixed to true or to false."""
    gate = parse_gate(model)
    variables = sorted({gene for gene in genes if gene in rule} | {target, *gate.regulators})
    states = pd.DataFrame(itertools.product([False, True], repeat=len(variables)), columns=variables)
    literals = [states[gate_input.regulator] == (gate_input.sign > 0) for gate_input in gate.inputs]
    if not literals:
        return False
    terms = [np.all([literals[index] for index in term.factors], axis=0) for term in gate.terms]
    outputs = np.any(terms, axis=0)
    return any((states.assign(**{target: value}).eval(rule) == outputs).all() for value in (False, True))


def score_case(case: NetworkCase, from_root: bool, grnboost2_interpreter: str | None) -> dict[str, float]:
    adata = case.adata
    if from_root:
        seconds = measure_seconds(partial(scgrn.tl.infer_grn, adata, case.root))
    else:
        seconds = measure_seconds(partial(scgrn.tl.fit_logic_models, adata, pseudotime="pseudotime"))
    scgrn.tl.genie3(adata, method="random_forest", n_trees=100)
    scores = collect_edge_scores(adata)
    if grnboost2_interpreter:
        scores["GRNBoost2"] = label_matrix(
            adata, run_peer("grnboost2", grnboost2_interpreter, [adata])[0].weights
        )
    edges = scgrn.get.edges(adata).merge(case.edges, "outer", ["regulator", "target"], suffixes=("", "_true"))
    is_true, is_confident = edges["sign_true"].notna(), edges["score"] > 0.9
    best_models = scgrn.get.models(adata).groupby("target")["effective_model"].first()
    genes = list(best_models.index)
    return {
        **{name: compute_auprc_ratio(table, case.edges) for name, table in scores.items()},
        **{
            f"early, {name}": compute_early_precision_ratio(table, case.edges)
            for name, table in scores.items()
        },
        "edges": is_true.sum(),
        "correct signs": (edges["sign"] == edges["sign_true"]).sum(),
        "above 0.9": is_confident.sum(),
        "above 0.9 and true": (is_confident & is_true).sum(),
        "rules": len(case.rules),
        "correct rules": sum(
            is_true_rule(best_models[gene], gene, rule, genes) for gene, rule in case.rules.items()
        ),
        "seconds": seconds,
    }


def _iterate_cases(networks: tuple[str, ...], suffix: str) -> Iterator[tuple[str, NetworkCase]]:
    return ((network + suffix, load_beeline_case(network + suffix)) for network in networks)


_ALL_NETWORKS = SYNTHETIC_NETWORKS + CURATED_NETWORKS
_NONCYCLING_NETWORKS = ("dyn-LI", "dyn-BF", *CURATED_NETWORKS)
# Name: the cases, and whether inference starts from a root cell instead of BEELINE's pseudotime.
TABLES = {
    "pseudotime": (_iterate_cases(_ALL_NETWORKS, "_2000_1"), False),
    "root": (_iterate_cases(_NONCYCLING_NETWORKS, "_2000_1"), True),
    "dropout": (_iterate_cases(CURATED_NETWORKS, "_2000_0_50"), False),
    "dropout-root": (_iterate_cases(CURATED_NETWORKS, "_2000_0_50"), True),
    "500-cells": (_iterate_cases(SYNTHETIC_NETWORKS, "_500_0"), False),
    "development": (_iterate_cases(_ALL_NETWORKS, "_2000_0"), False),
    "others": (iterate_other_cases(), True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(TABLES), default=["pseudotime", "root"])
    parser.add_argument("--grnboost2", metavar="PYTHON")
    arguments = parser.parse_args()
    require_data()
    for name in arguments.tables:
        cases, from_root = TABLES[name]
        rows = {label: score_case(case, from_root, arguments.grnboost2) for label, case in cases}
        table = pd.DataFrame(rows).T
        baseline = table["GENIE3"] if name == "others" else read_genie3_baselines()[table.index]
        table.insert(0, "gain", table["scgrn"] / baseline)
        print(f"\n{name}\n{table.round(2).to_string()}")
        print("geometric means:", table.loc[:, :"edges"].iloc[:, :-1].apply(gmean).round(2).to_dict())
        print("totals:", table.loc[:, "edges":].sum().round().to_dict(), flush=True)


if __name__ == "__main__":
    main()
