"""The coupled network ODE, by an adaptive exponential integrator with one cell or draw in each lane."""

import numpy as np

from scgrn._simd.compilation import compile_kernel
from scgrn._simd.lanes import LANE_COUNT, absolute, any_above, broadcast, load, maximum, store, where_less
from scgrn._solvers.hill import apply_relaxation, compute_relaxation_weights
from scgrn._solvers.network_rates import compute_protein_weights, compute_synthesis_rates, gather_regulators
from scgrn._solvers.packed_network import PackedNetwork
from scgrn._utils.types import Float32Array, FloatArray

_MAX_STEPS_PER_INTERVAL = 2**14


@compile_kernel
def integrate_network(
    network: PackedNetwork,
    times: FloatArray,
    driven_levels: Float32Array,
    floor: Float32Array,
    tolerance: float,
    normal_draws: Float32Array,
    noise_variance: Float32Array,
    proteins: Float32Array,
    solution: Float32Array,
) -> None:
    """Fill `solution` (times x genes x lanes) from its first row, and advance `proteins` (edges x lanes).

    Driven genes interpolate `driven_levels` linearly between `times`. The others take second-order exponential
    steps, which are stable at any decay. A step is halved until its second-order term is below `tolerance`,
    relative to the level plus `floor`.

    Unless `normal_draws` (shaped as `solution`) is empty, system noise is added at the end of each interval, by
    operator splitting. Its variance per unit time is `noise_variance[0] + noise_variance[1] * level**2`.
    """
    gene_count, decay, driven = len(floor), network.decay, network.driven
    protein_count = len(proteins) if network.has_delay else 0
    buffers = np.empty((7, gene_count, LANE_COUNT), dtype=np.float32)
    state, trial_state, rates, trial_rates = buffers[0], buffers[1], buffers[2], buffers[3]
    lifetime, offset_weights, change_weights = buffers[4], buffers[5], buffers[6]
    buffers = np.empty((7, len(proteins), LANE_COUNT), dtype=np.float32)
    activities, transcripts, trial_transcripts = buffers[0], buffers[1], buffers[2]
    trial_proteins, protein_floor = buffers[3], buffers[4]
    protein_offset_weights, protein_change_weights = buffers[5], buffers[6]
    gather_regulators(network, floor, protein_floor)
    for gene in range(gene_count):
        store(state, gene, load(solution, gene))
        store(lifetime, gene, 1 / load(decay, gene))
    proposed_step, cached_step = times[-1] - times[0], 0.0
    for time_index in range(1, len(times)):
        interval, row = times[time_index] - times[time_index - 1], time_index * gene_count
        min_step = interval / _MAX_STEPS_PER_INTERVAL
        proposed_step, remaining_time = max(proposed_step, min_step), interval
        if time_index == 1 or len(normal_draws):
            compute_synthesis_rates(network, state, proteins, activities, rates)
        while remaining_time > 0:
            step_count = np.ceil(remaining_time / proposed_step - 1e-3)
            step = remaining_time / step_count if step_count > 1 else remaining_time
            if abs(step - cached_step) > 1e-7 * step:
                cached_step = step
                for gene in range(gene_count):
                    weights = compute_relaxation_weights(load(decay, gene) * step)
                    store(offset_weights, gene, weights[0])
                    store(change_weights, gene, weights[1])
                for edge in range(protein_count):
                    weights = compute_protein_weights(load(network.delay, network.edge_gene[edge]), step)
                    store(protein_offset_weights, edge, weights[0])
                    store(protein_change_weights, edge, weights[1])

            # Predictor: synthesis is constant over the step.
            remaining_fraction = (remaining_time - step) / interval
            for gene in range(gene_count):
                x = load(state, gene)
                x += load(offset_weights, gene) * (load(rates, gene) * load(lifetime, gene) - x)
                level = load(driven_levels, row + gene)
                level += remaining_fraction * (load(driven_levels, row - gene_count + gene) - level)
                store(trial_state, gene, where_less(0.0, load(driven, gene), level, x))
            error = broadcast(0.0)
            if protein_count:
                gather_regulators(network, state, transcripts)
                gather_regulators(network, trial_state, trial_transcripts)
            for edge in range(protein_count):
                before, after = load(transcripts, edge), load(trial_transcripts, edge)
                weights = load(protein_offset_weights, edge), load(protein_change_weights, edge)
                protein = apply_relaxation(load(proteins, edge), before, after, weights)
                store(trial_proteins, edge, protein)
                correction = load(protein_change_weights, edge) * (after - before)
                error = maximum(error, absolute(correction) / (absolute(protein) + load(protein_floor, edge)))

            # Corrector: synthesis is linear over the step. The correction is also the error estimate.
            compute_synthesis_rates(network, trial_state, trial_proteins, activities, trial_rates)
            for gene in range(gene_count):
                rate_change = load(trial_rates, gene) - load(rates, gene)
                correction = load(change_weights, gene) * rate_change * load(lifetime, gene)
                correction = where_less(0.0, load(driven, gene), 0.0, correction)
                x = load(trial_state, gene) + correction
                store(trial_state, gene, x)
                error = maximum(error, absolute(correction) / (absolute(x) + load(floor, gene)))
            if any_above(error, tolerance) and step > min_step:
                proposed_step = step / 2
                continue
            if not any_above(error, tolerance / 3):
                proposed_step = max(proposed_step, 1.6 * step)
            remaining_time -= step
            for gene in range(gene_count):
                store(state, gene, load(trial_state, gene))
                # Reusing the predictor's rates keeps second order and halves the gate evaluations.
                store(rates, gene, load(trial_rates, gene))
            for edge in range(protein_count):
                store(proteins, edge, load(trial_proteins, edge))

        for gene in range(gene_count):
            if len(normal_draws):
                # The Ornstein-Uhlenbeck variance: `(1 - exp(-2 decay interval)) / (2 decay)` per unit of noise.
                decayed_fraction = compute_relaxation_weights(load(decay, gene) * (2 * interval))[0]
                effective_time = decayed_fraction * load(lifetime, gene) / 2
                x = load(state, gene)
                variance = effective_time * (
                    load(noise_variance, gene) + load(noise_variance, gene_count + gene) * x * x
                )
                # `trial_rates` is free here, and serves as the buffer for access by lane.
                store(trial_rates, gene, where_less(0.0, load(driven, gene), 0.0, variance))
                for lane in range(LANE_COUNT):
                    state[gene, lane] += (
                        np.sqrt(trial_rates[gene, lane]) * normal_draws[time_index, gene, lane]
                    )
            store(solution, row + gene, load(state, gene))
