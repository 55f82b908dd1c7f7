"""The right-hand side that the network ODE and the network SDE have in common."""

import numpy as np

from scgrn._simd.compilation import compile_inline, compile_kernel
from scgrn._simd.lane_math import log
from scgrn._simd.lanes import LANE_COUNT, Lanes, broadcast, load, maximum, store
from scgrn._solvers.hill import compute_relaxation_weights, evaluate_hill_term
from scgrn._solvers.packed_network import PackedNetwork
from scgrn._utils.types import Float32Array


@compile_kernel
def gather_regulators(network: PackedNetwork, gene_values: Float32Array, edge_values: Float32Array) -> None:
    """Fill `edge_values` with the `gene_values` of each edge's regulator."""
    regulator, is_uniform = network.edge_regulator, network.edge_is_uniform
    for edge in range(len(regulator)):
        if is_uniform[edge]:
            store(edge_values, edge, load(gene_values, regulator[edge, 0]))
        else:
            for lane in range(LANE_COUNT):
                edge_values[edge, lane] = gene_values[np.uint64(regulator[edge, lane]), lane]


@compile_kernel
def compute_synthesis_rates(
    network: PackedNetwork,
    state: Float32Array,
    proteins: Float32Array,
    activities: Float32Array,
    rates: Float32Array,
) -> None:
    """Fill `rates` (genes x lanes) with the sums of the packed `Gate.terms`.

    With a delay, Hill terms are evaluated at `proteins` (edges x lanes) instead of `state`.
    `activities` (edges x lanes) is a scratch buffer.
    """
    log_kappa, signed_hill = network.edge_log_kappa, network.edge_signed_hill
    term_gene, term_start, term_edges = network.term_gene, network.term_start, network.term_edges
    if network.has_delay:
        for edge in range(len(activities)):
            store(activities, edge, log(load(proteins, edge)))
    else:
        for gene in range(len(state)):
            store(rates, gene, log(load(state, gene)))
        gather_regulators(network, rates, activities)
    for edge in range(len(activities)):
        activity = evaluate_hill_term(load(activities, edge), load(log_kappa, edge), load(signed_hill, edge))
        store(activities, edge, activity)
    for gene in range(len(state)):
        store(rates, gene, broadcast(0.0))
    for term in range(len(term_gene)):
        product = load(network.term_rate, term)
        for factor in range(term_start[term], term_start[term + 1]):
            product *= load(activities, term_edges[factor])
        store(rates, term_gene[term], load(rates, term_gene[term]) + product)


@compile_inline
def compute_protein_weights(delay: Lanes, step: float) -> tuple[Lanes, Lanes]:
    """Return a protein's weights for `apply_relaxation`. At `delay == 0` the protein equals its transcript."""
    return compute_relaxation_weights(step / maximum(delay, 1e-9 * step))
