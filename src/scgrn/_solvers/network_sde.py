"""The network SDE with additive system noise, with one cell in each lane."""

import numpy as np

from scgrn._simd.compilation import compile_kernel
from scgrn._simd.lanes import LANE_COUNT, any_above, load, maximum, minimum, store, where_less
from scgrn._solvers.hill import apply_relaxation
from scgrn._solvers.network_rates import compute_protein_weights, compute_synthesis_rates, gather_regulators
from scgrn._solvers.packed_network import PackedNetwork
from scgrn._utils.types import Float32Array, FloatArray


@compile_kernel
def integrate_euler_maruyama(
    network: PackedNetwork,
    state: Float32Array,
    system_noise: FloatArray,
    step: float,
    end_time: Float32Array,
    stop_level: FloatArray,
    rng: np.random.Generator,
) -> None:
    """Advance `state` (genes x lanes) until each lane's `end_time`, or until a gene exceeds its `stop_level`.

    Lanes that stop early have their `end_time` lowered. Noise is drawn for stopped lanes too,
    so that the same random stream gives the same sample paths for any `end_time`.
    """
    activities = np.empty_like(network.edge_log_kappa)
    proteins, rates = np.empty_like(activities), np.empty_like(state)
    normal_draws = np.empty(LANE_COUNT, dtype=np.float32)
    end = load(end_time, 0)
    time = 0.0
    gather_regulators(network, state, proteins)
    while any_above(end, time):
        if network.has_delay:
            gather_regulators(network, state, activities)
            for edge in range(len(proteins)):
                weights = compute_protein_weights(load(network.delay, network.edge_gene[edge]), step)
                transcript = load(activities, edge)
                store(proteins, edge, apply_relaxation(load(proteins, edge), transcript, transcript, weights))
        compute_synthesis_rates(network, state, proteins, activities, rates)
        step_fraction = maximum(minimum((end - time) / step, 1.0), 0.0)
        time += step
        for gene in range(len(state)):
            for lane in range(LANE_COUNT):
                normal_draws[lane] = rng.standard_normal()
            x = load(state, gene)
            decay = load(network.decay, gene) + load(network.quadratic_decay, gene) * x
            drift = load(rates, gene) - decay * x
            x += step_fraction * (step * drift + system_noise[gene] * np.sqrt(step) * load(normal_draws, 0))
            store(state, gene, x)
            end = where_less(stop_level[gene], x, minimum(end, time), end)
    store(end_time, 0, end)
