"""Networks packed into arrays of lanes, for the network ODE and SDE."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from scgrn._model.interventions import Intervention
from scgrn._model.network import LogisticGrowth, Network
from scgrn._simd.lanes import LANE_COUNT
from scgrn._utils.types import BoolArray, Float32Array, IntArray


class PackedNetwork(NamedTuple):
    """One network in each lane, such as a cell or a posterior draw. Lanes may differ in their gates.

    A gene has one edge for each input of its largest gate, and the union of its gates' terms.
    """

    edge_gene: IntArray
    edge_regulator: IntArray  # edges x lanes
    edge_is_uniform: BoolArray  # whether all lanes have the same regulator
    edge_log_kappa: Float32Array
    edge_signed_hill: Float32Array  # 0 in the lanes that lack the edge
    term_gene: IntArray
    term_start: IntArray  # offsets into `term_edges`, as in a CSR matrix
    term_edges: IntArray
    term_rate: Float32Array
    decay: Float32Array
    quadratic_decay: Float32Array  # the coefficient of `-x**2`, for logistic growth
    delay: Float32Array
    driven: Float32Array  # 1 where the gene has no equation, else 0
    has_delay: bool


def pack_networks(networks: Sequence[Network]) -> PackedNetwork:
    """Pack up to `LANE_COUNT` networks of the same genes, in the first one's gene order, tiled over the lanes."""
    gene_indices = {gene: index for index, gene in enumerate(networks[0])}
    edge_gene: list[int] = []
    edges: list[list[tuple[float, float, float]]] = []
    term_rates: dict[tuple[int, tuple[int, ...]], list[float]] = {}
    gene_coefficients = np.zeros((len(gene_indices), len(networks), 4))
    for gene, row in gene_indices.items():
        first_edge = len(edges)
        for lane, network in enumerate(networks):
            model = network[gene]
            if model is None:
                gene_coefficients[row, lane] = 1, 0, 0, 1
            elif isinstance(model, LogisticGrowth):
                gene_coefficients[row, lane] = -model.rate, model.rate / model.capacity, 0, 0
            else:
                gene_coefficients[row, lane] = model.decay, 0, model.delay, 0
                inputs = zip(model.gate.inputs, model.kappa, model.hill, strict=True)
                for edge, ((regulator, sign), kappa, hill) in enumerate(inputs, first_edge):
                    if edge == len(edges):
                        edge_gene.append(row)
                        edges.append([(0, 0, 0)] * len(networks))
                    edges[edge][lane] = gene_indices[regulator], log(kappa), sign * hill
                for rate, factors in [(model.basal, ()), *model.weighted_terms]:
                    if rate:
                        key = row, tuple([first_edge + factor for factor in factors])
                        term_rates.setdefault(key, [0.0] * len(networks))[lane] += rate

    network_indices = np.arange(LANE_COUNT) % len(networks)

    def tile_lanes(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        return np.ascontiguousarray(values.reshape(-1, len(networks))[:, network_indices], dtype=dtype)

    regulators, log_kappa, signed_hill = np.array(edges).reshape(-1, 3).T
    decay, quadratic_decay, delay, driven = map(tile_lanes, gene_coefficients.reshape(-1, 4).T)
    return PackedNetwork(
        edge_gene=np.array(edge_gene, dtype=np.int64),
        edge_regulator=tile_lanes(regulators, np.int64),
        edge_is_uniform=np.ptp(tile_lanes(regulators), axis=1) == 0,
        edge_log_kappa=tile_lanes(log_kappa),
        edge_signed_hill=tile_lanes(signed_hill),
        term_gene=np.array([row for row, _ in term_rates], dtype=np.int64),
        term_start=np.cumsum([0, *(len(factors) for _, factors in term_rates)]),
        term_edges=np.array([edge for _, factors in term_rates for edge in factors], dtype=np.int64),
        term_rate=tile_lanes(np.array(list(term_rates.values()))),
        decay=decay,
        quadratic_decay=quadratic_decay,
        delay=delay,
        driven=driven,
        has_delay=bool(delay.any()),
    )


def apply_intervention(
    intervention: Intervention, network: PackedNetwork, trajectories: Float32Array
) -> tuple[PackedNetwork, Float32Array]:
    """Return the changed `network` and the `trajectories` (times x genes x lanes) that its driven genes follow.

    A driven gene has no rates, so its trajectory is scaled as a steady state would be.
    """
    if not intervention.gene_indices:
        return network, trajectories
    term_rate, decay, driven = network.term_rate.copy(), network.decay.copy(), network.driven.copy()
    trajectories = trajectories.copy()
    for gene_index, factor in intervention.synthesis_factors.items():
        term_rate[network.term_gene == gene_index] *= factor
        trajectories[:, gene_index] *= factor
    for gene_index, factor in intervention.decay_factors.items():
        decay[gene_index] *= factor
        trajectories[:, gene_index] /= factor
    for gene_index, level in intervention.held_levels.items():
        driven[gene_index], trajectories[:, gene_index] = 1, level
    return network._replace(term_rate=term_rate, decay=decay, driven=driven), trajectories
