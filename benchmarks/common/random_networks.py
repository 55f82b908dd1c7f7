"""Snapshots of random branching networks. The simulator shares no code with scgrn.

Two genes form a toggle switch. Each further gene has one to three earlier genes as inputs, with signs at even odds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

READOUTS = ("gaussian", "qpcr", "counts")
CT_LIMIT = 25
_DURATION = 10.0
_STEP_COUNT = 250
_BASAL_LEVEL = 0.01
_PILOT_CELL_COUNT = 60
_MAX_GATE_DRAWS = 50
# A gate that is nearly constant over the cells has no identifiable regulator.
_MIN_GATE_RANGE = 0.4


class GeneModel(NamedTuple):
    """`dy/dt = decay * (basal + gate - y)`, where the gate is the product or the mean of its Hill terms."""

    regulators: np.ndarray
    signs: np.ndarray
    kappa: np.ndarray
    hill: np.ndarray
    is_and: bool
    decay: float
    delay: float  # the lifetime of this gene's protein
    initial: float | None  # None starts the gene at its steady state

    def compute_steady_state(self, proteins: np.ndarray) -> np.ndarray:
        """Return `basal + gate` for `proteins` (genes x cells)."""
        inputs = np.maximum(proteins[self.regulators], 1e-9) / self.kappa[:, None]
        odds = inputs ** (self.signs * self.hill)[:, None]
        terms = odds / (1 + odds)
        return _BASAL_LEVEL + (terms.prod(axis=0) if self.is_and else terms.mean(axis=0))


class NetworkSnapshot(NamedTuple):
    """`adata` holds only measurements; for qPCR these are Ct values, with NaN above `CT_LIMIT`."""

    adata: AnnData
    root: str
    edges: pd.DataFrame  # regulator, target, sign
    time: np.ndarray  # of each cell, from 0 to 1
    fate: np.ndarray  # of each cell: the index of the switch gene that is higher at the end of its run
    genes: Sequence[GeneModel]
    system_noise: float


def simulate_paths(
    genes: Sequence[GeneModel],
    cell_count: int,
    system_noise: float,
    rng: np.random.Generator,
    knocked_out: Sequence[int] = (),
) -> np.ndarray:
    """Return steps x genes x cells, by the Euler-Maruyama method. `knocked_out` genes are held at 0."""
    step = _DURATION / _STEP_COUNT
    state = np.zeros((len(genes), cell_count))
    for index, gene in enumerate(genes):
        state[index] = gene.compute_steady_state(state) if gene.initial is None else gene.initial
    proteins, paths = state.copy(), [state]
    state[list(knocked_out)] = 0
    decay = np.array([[gene.decay] for gene in genes])
    protein_turnover = -np.expm1(-step / np.maximum([[gene.delay] for gene in genes], 1e-9))
    for _ in range(_STEP_COUNT):
        drift = decay * (np.array([gene.compute_steady_state(proteins) for gene in genes]) - state)
        sd = system_noise * np.sqrt(step * decay * (state + 0.05))
        state = np.maximum(state + step * drift + sd * rng.standard_normal(state.shape), 0)
        state[list(knocked_out)] = 0
        proteins = proteins + protein_turnover * (state - proteins)
        paths.append(state)
    return np.array(paths)


def _draw_delay(has_delay: bool, rng: np.random.Generator) -> float:
    return has_delay * rng.lognormal(np.log(0.6), 0.2)


def _draw_switch(has_delay: bool, rng: np.random.Generator) -> list[GeneModel]:
    gene = GeneModel(
        regulators=np.array([1]),
        signs=np.array([-1]),
        kappa=np.array([0.4]),
        is_and=True,
        decay=rng.uniform(1.2, 2.0) * (1.5 if has_delay else 1),
        hill=np.array([rng.uniform(3, 5)]),
        delay=_draw_delay(has_delay, rng),
        initial=rng.choice([0.1, 0.42]),
    )
    return [gene, gene._replace(regulators=np.array([0]))]


def _draw_gene(
    levels: np.ndarray, has_delay: bool, initial: float | None, rng: np.random.Generator
) -> GeneModel:
    """Draw a gate whose thresholds lie within the `levels` (genes x samples) of the existing genes."""
    low, high = np.quantile(levels, [0.03, 0.97], axis=1)
    for _ in range(_MAX_GATE_DRAWS):
        input_count = min(rng.choice([1, 2, 3], p=[0.45, 0.5, 0.05]), len(levels))
        regulators = rng.choice(len(levels), input_count, replace=False)
        gene = GeneModel(
            regulators=regulators,
            kappa=low[regulators] + (high - low)[regulators] * rng.uniform(0.25, 0.75, input_count),
            signs=rng.choice([-1, 1], input_count),
            hill=rng.uniform(2, 8, input_count),
            is_and=rng.random() < 0.5,
            decay=rng.lognormal(np.log(1.3), 0.35),
            delay=_draw_delay(has_delay, rng),
            initial=initial,
        )
        if np.ptp(np.quantile(gene.compute_steady_state(levels), [0.1, 0.9])) > _MIN_GATE_RANGE:
            break
    return gene


def draw_network(
    gene_count: int, has_delay: bool, system_noise: float, rng: np.random.Generator
) -> list[GeneModel]:
    genes = _draw_switch(has_delay, rng)
    initial = 0.0 if rng.random() < 0.5 else None
    while len(genes) < gene_count:
        paths = simulate_paths(genes, _PILOT_CELL_COUNT, system_noise, rng)
        genes.append(_draw_gene(paths.swapaxes(0, 1).reshape(len(genes), -1), has_delay, initial, rng))
    return genes


def measure_abundance(abundance: np.ndarray, readout: str, rng: np.random.Generator) -> AnnData:
    if readout == "gaussian":
        return AnnData(abundance + rng.normal(0, rng.uniform(0.02, 0.08), abundance.shape))
    if readout == "qpcr":
        ct = 20 - np.log2(abundance + 1e-9) + rng.normal(0, rng.uniform(0.2, 0.5), abundance.shape)
        return AnnData(np.where(ct > CT_LIMIT, np.nan, ct))
    size_factors = rng.lognormal(0, 0.3, len(abundance))
    means = abundance * rng.uniform(15, 60, abundance.shape[1]) * size_factors[:, None]
    adata = AnnData(rng.poisson(means * rng.gamma(20, 1 / 20, means.shape)).astype(float))
    adata.obs["size_factors"] = size_factors
    return adata


def simulate_snapshot(
    seed: int, readout: str, has_delay: bool, gene_count: int = 12, cell_count: int = 1000
) -> NetworkSnapshot:
    """Draw a network, and measure each cell at a uniformly distributed time of its own stochastic run."""
    rng = np.random.default_rng([seed, READOUTS.index(readout), has_delay])
    system_noise = rng.uniform(0.04, 0.1)
    genes = draw_network(gene_count, has_delay, system_noise, rng)
    return _take_snapshot(genes, readout, cell_count, system_noise, rng)


def simulate_inhibitory_fork(seed: int, cell_count: int = 1000) -> NetworkSnapshot:
    """Three genes inhibit each other, so the cells fork three ways. Each also inhibits two targets in a chain."""
    rng, system_noise = np.random.default_rng(seed), 0.07

    def draw_gene(regulators: list[int], initial: float | None) -> GeneModel:
        count = len(regulators)
        kappa, hill = np.full(count, 0.4), np.full(count, rng.uniform(3, 6) if initial is None else 4.0)
        decay = rng.lognormal(np.log(1.5), 0.3) if initial is None else 2.5
        return GeneModel(np.array(regulators), -np.ones(count), kappa, hill, True, decay, 0.5, initial)

    genes = [draw_gene([other for other in range(3) if other != gene], 0.35) for gene in range(3)]
    genes += [draw_gene([gene], None) for gene in range(6)]
    return _take_snapshot(genes, "gaussian", cell_count, system_noise, rng)


def _take_snapshot(
    genes: list[GeneModel], readout: str, cell_count: int, system_noise: float, rng: np.random.Generator
) -> NetworkSnapshot:
    steps = rng.integers(_STEP_COUNT + 1, size=cell_count)
    paths = simulate_paths(genes, cell_count, system_noise, rng)
    names = [f"g{number:02}" for number in rng.permutation(len(genes))]
    adata = measure_abundance(paths[steps, :, np.arange(cell_count)], readout, rng)
    adata.var_names = names
    edges = [
        (names[regulator], target, sign)
        for target, gene in zip(names, genes, strict=True)
        for regulator, sign in zip(gene.regulators, gene.signs, strict=True)
    ]
    return NetworkSnapshot(
        adata,
        adata.obs_names[steps.argmin()],
        pd.DataFrame(edges, columns=["regulator", "target", "sign"]),
        steps / _STEP_COUNT,
        paths[-1, :2].argmax(axis=0),
        genes,
        system_noise,
    )


def simulate_knock_out_means(snapshot: NetworkSnapshot, cell_count: int = 500) -> pd.DataFrame:
    """Return each gene's mean abundance over the population: a row for each knock-out, and first for `"control"`.

    All conditions have the same noise, so a gene that a knock-out does not reach has exactly the control's mean.
    """
    names = list(snapshot.adata.var_names)
    conditions = {"control": []} | {name: [index] for index, name in enumerate(names)}
    means = [
        simulate_paths(
            snapshot.genes, cell_count, snapshot.system_noise, np.random.default_rng(0), knocked_out
        ).mean(axis=(0, 2))
        for knocked_out in conditions.values()
    ]
    return pd.DataFrame(means, index=list(conditions), columns=names)
