"""Networks outside BEELINE: scanpy's krumsiek11, and random cascades."""

import warnings
from collections.abc import Iterator
from importlib.resources import files

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData

import scgrn
from benchmarks.common.beeline_data import NetworkCase


def read_krumsiek11() -> AnnData:
    """Return four simulated runs of blood differentiation, of 160 steps each (Krumsiek et al. 2011)."""
    with warnings.catch_warnings(action="ignore"):  # its `obs_names` are not unique
        return sc.datasets.krumsiek11()


def load_krumsiek11_case() -> NetworkCase:
    source = read_krumsiek11()
    order = np.random.default_rng(0).permutation(source.n_obs)
    adata = AnnData(source.X[order], var=source.var[[]])
    couplings = files("scanpy.sim_models").joinpath("krumsiek11.txt").read_text().split("# coupling list:")[1]
    rows = [
        (regulator, target, np.sign(float(weight)))
        for target, regulator, weight in map(str.split, couplings.strip().splitlines())
        if regulator != target
    ]
    edges = pd.DataFrame(rows, columns=["regulator", "target", "sign"])
    return NetworkCase(adata, adata.obs_names[order.argmin()], edges, {})


def simulate_random_cascade(seed: int, delay: float, gene_count: int = 10) -> NetworkCase:
    """Simulate genes that each have random rates, and one or two of the four preceding genes as inputs."""
    rng, genes = np.random.default_rng(seed), [f"g{index}" for index in range(gene_count)]
    network, rules = {genes[0]: "none"}, {}
    for index, gene in enumerate(genes[1:], 1):
        candidates = genes[max(0, index - 4) : index]
        regulators = rng.choice(candidates, min(len(candidates), rng.integers(1, 3)), replace=False)
        signs, operator = rng.choice(["+", "-"], len(regulators)), rng.choice(["and", "or"])
        inputs = list(zip(regulators, signs, strict=True))
        network[gene] = f"{operator}({','.join(name + sign for name, sign in inputs)})"
        rules[gene] = f" {operator} ".join(("not " if sign == "-" else "") + name for name, sign in inputs)
    decay = dict(zip(genes, rng.lognormal(0.5, 0.4, gene_count), strict=True))
    adata = scgrn.datasets.simulate(
        network,
        n_cells=1000,
        duration=8 + 8 * delay,
        alpha=decay,
        decay=decay,
        delay=delay,
        kappa=dict(zip(genes, rng.uniform(0.25, 0.7, gene_count), strict=True)),
        hill=dict(zip(genes, rng.uniform(2, 10, gene_count), strict=True)),
        noise=0.08,
        rng=seed,
    )
    truth = adata.uns["truth"]
    edges = truth["edges"].astype({"regulator": str, "target": str})
    return NetworkCase(AnnData(adata.to_df()), truth["root"], edges, rules)


def iterate_other_cases() -> Iterator[tuple[str, NetworkCase]]:
    yield "krumsiek11", load_krumsiek11_case()
    for seed, delay in enumerate([0, 0, 0, 1, 1, 1]):
        yield f"random {seed}, delay {delay}", simulate_random_cascade(seed, delay)
