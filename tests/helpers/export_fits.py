"""Fits that exercise the exporters: names with special characters, and nested gates."""

from functools import cache

import scgrn
from scgrn._model.gates import GateInput

SPECIAL_NAMES = [
    "Nkx2-5",
    "Nkx2_5",
    "Tal1/Scl",
    "time",
    "cell",
    "abs",
    "true",
    "SEPT2",
    "1e5",
    "é 基因",
    "=1+1",
    "'@x",
    '<a href="x">&amp;',
    "l(2)gl, b",
    "two\nlines\t",
]


@cache
def get_special_name_fit():
    """Return a cached fit in which the first gene, which has no equation, regulates all others."""
    network = {SPECIAL_NAMES[0]: "none"} | dict.fromkeys(SPECIAL_NAMES[1:2], f"{SPECIAL_NAMES[0]}+")
    network |= {
        gene: str(GateInput(SPECIAL_NAMES[0], (-1) ** index)) for index, gene in enumerate(SPECIAL_NAMES[2:])
    }
    adata = scgrn.datasets.simulate(network, duration=5, n_cells=200)
    adata.obs["lineage"] = "<early> & late/all"
    del network[SPECIAL_NAMES[0]]
    scgrn.tl.fit_logic_models(adata, models=network, pseudotime="true_time", branches="lineage", delay=False)
    return adata


@cache
def get_nested_gate_fit():
    network = {"a": "none", "b": "a+", "c": "b+", "y": "or(and(a+,b-),c+)", "z": "and(or(a-,c+),y-)"}
    adata = scgrn.datasets.simulate(
        network, kappa={"b": 0.6, "c": 0.7}, hill=8, system_noise=0.004, duration=7
    )
    scgrn.tl.fit_logic_models(adata, models=network, pseudotime="true_time")
    return adata
