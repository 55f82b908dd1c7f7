"""Two conditions of a random network, of which the second lacks one edge or has half of one gene's synthesis."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from benchmarks.common.random_networks import (
    READOUTS,
    GeneModel,
    draw_network,
    measure_abundance,
    simulate_paths,
)

CHANGES = ("edge", "alpha", "none")
_SWITCH_GENE_COUNT = 2


class ConditionPair(NamedTuple):
    """`adata.obs` has the `condition`, and each cell's `true_time` and `true_fate`."""

    adata: AnnData
    root: str
    regulator: str  # empty unless an edge is removed
    target: str


class _HalvedGeneModel(GeneModel):
    """A gene with half of the synthesis rate."""

    def compute_steady_state(self, proteins: np.ndarray) -> np.ndarray:
        return super().compute_steady_state(proteins) / 2


def _remove_input(gene: GeneModel, position: int) -> GeneModel:
    """Drop the input from its gate. A gene that loses its only input is synthesized at the full rate."""
    kept = np.arange(len(gene.regulators)) != position
    fields = {name: getattr(gene, name)[kept] for name in ("regulators", "signs", "kappa", "hill")}
    return gene._replace(**fields, is_and=gene.is_and or not kept.any())


def simulate_pair(
    seed: int, readout: str, change: str, gene_count: int = 8, cell_count: int = 500
) -> ConditionPair:
    """Simulate `cell_count` cells of each condition. The changed gene is any but the two of the switch."""
    rng = np.random.default_rng([seed, READOUTS.index(readout)])
    system_noise = rng.uniform(0.04, 0.1)
    genes = draw_network(gene_count, False, system_noise, rng)
    names = [f"g{number:02}" for number in rng.permutation(gene_count)]
    edges = [
        (index, position)
        for index in range(_SWITCH_GENE_COUNT, gene_count)
        for position in range(len(genes[index].regulators))
    ]
    target, position = edges[rng.integers(len(edges))]
    mutant_genes, gene = list(genes), genes[target]
    if change == "edge":
        mutant_genes[target] = _remove_input(gene, position)
    elif change == "alpha":
        mutant_genes[target] = _HalvedGeneModel(*gene)
    paths = np.concatenate(
        [simulate_paths(each, cell_count, system_noise, rng) for each in (genes, mutant_genes)], axis=2
    )
    steps = rng.integers(len(paths), size=2 * cell_count)
    adata = measure_abundance(paths[steps, :, np.arange(2 * cell_count)], readout, rng)
    adata.var_names = names
    adata.obs["condition"] = pd.Categorical.from_codes(np.repeat([0, 1], cell_count), ["wild type", "mutant"])
    adata.obs["true_time"] = steps / len(paths)
    adata.obs["true_fate"] = pd.Categorical(paths[-1, :2].argmax(axis=0).astype(str))
    regulator = names[gene.regulators[position]] if change == "edge" else ""
    return ConditionPair(adata, adata.obs_names[steps[:cell_count].argmin()], regulator, names[target])
