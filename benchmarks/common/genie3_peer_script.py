"""Run one peer of GENIE3 with its defaults. `genie3_peers.run_peer` starts this in the peer's environment.

Usage: PYTHON genie3_peer_script.py grnboost2|rustscenic INPUT.npz OUTPUT.npz

That environment has neither scgrn nor `benchmarks`, and its Python may be older than 3.14.
"""

import sys
import time

import numpy as np
import pandas as pd


def run_grnboost2(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Run what `arboreto.algo.grnboost2` runs for each target, without the cost of starting a cluster."""
    from arboreto.core import SGBM_KWARGS, infer_partial_network

    values, genes = table.to_numpy(), list(table.columns)
    return pd.concat(
        infer_partial_network("GBM", SGBM_KWARGS, values, genes, gene, table[gene].to_numpy(), seed=seed)
        for gene in genes
    )


def run_rustscenic(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    from rustscenic import grn

    return grn.infer(table, list(table.columns), seed=seed, verbose=False)


def main(peer: str, input_path: str, output_path: str) -> None:
    infer_edges = {"grnboost2": run_grnboost2, "rustscenic": run_rustscenic}[peer]
    # An untimed first call excludes the peer's imports from the measurement.
    infer_edges(pd.DataFrame(np.random.default_rng(0).random((60, 3))).add_prefix("g"), 0)
    results = {}
    for seed, (name, values) in enumerate(np.load(input_path).items()):
        table = pd.DataFrame(values).add_prefix("g")
        start = time.process_time()
        edges = infer_edges(table, seed)
        results[f"{name} seconds"] = time.process_time() - start
        weights = edges.pivot(index="TF", columns="target", values="importance")
        results[name] = weights.reindex(index=table.columns, columns=table.columns).fillna(0).to_numpy(float)
    np.savez(output_path, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
