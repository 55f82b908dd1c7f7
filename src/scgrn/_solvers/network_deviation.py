"""The calibrated network: the deviation of each gene from its observed trend, with one run in each lane.

A gene's synthesis is that which reproduces its trend, plus its response to the deviations of its inputs. The
trends are therefore an exact solution, and a gene that no deviation reaches stays on its trend to the last bit.
Abundance is in each gene's unit, and time in that of the grid.
"""

from typing import NamedTuple

import numpy as np

from scgrn._simd.compilation import compile_borrowing, compile_kernel
from scgrn._simd.lane_math import log
from scgrn._simd.lanes import (
    LANE_COUNT,
    Lanes,
    absolute,
    any_above,
    broadcast,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where_less,
)
from scgrn._solvers.hill import compute_relaxation_weights
from scgrn._solvers.network_response import DrawnNetwork, RegulatorInputs, compute_response, has_changed_input
from scgrn._utils.types import BoolArray, Float32Array, IntArray

# A branch switch needs the distance to every branch, which costs more than a step.
_STEPS_PER_BRANCH_TEST = 4


class TrendTable(NamedTuple):
    """The trends at positions, which are the equally spaced steps of all branches."""

    abundance: Float32Array  # genes x positions
    proteins: Float32Array  # the same for the inputs of gates
    floor: Float32Array
    delay: float
    regulator_count: int
    next_position: IntArray  # a tip is its own successor
    counterparts: IntArray  # positions x branches: the nearest position on each branch
    root_level: Float32Array
    mean_squared_step: Float32Array  # by gene


class RunBatch(NamedTuple):
    """The conditions of `LANE_COUNT` runs. Each array has a last axis of lanes, and those of 2-D are by gene."""

    start_position: IntArray
    is_perturbed: BoolArray  # by gene, in any lane
    step_size: Float32Array
    onset_step: Float32Array
    initial_level: Float32Array  # negative: on the trend
    held_level: Float32Array  # negative: not held
    synthesis_factor: Float32Array
    decay_factor: Float32Array
    state_weight: Float32Array  # a factor on `DrawnNetwork.precision`


class RunNoise(NamedTuple):
    """The random variables of a batch, which are common to all interventions."""

    initial_lead: Float32Array  # lanes: uniform within half a step, so that rounding a position has no bias
    # Branches x lanes: the log likelihood ratio at which a run changes branch.
    switch_thresholds: Float32Array
    increments: Float32Array  # steps x genes x lanes, of mean 0 and variance 1; empty for no system noise
    stationary_variance: Float32Array  # 2 x genes: the variance at level x is `[0] + [1] * x**2`


class _SolverState(NamedTuple):
    """Genes x lanes, and from `lead` on, lanes."""

    levels: Float32Array  # of the trends at the runs' positions
    deviations: Float32Array
    protein_deviations: Float32Array
    weights: Float32Array  # the fraction that decays in a step
    perturbed_weights: Float32Array
    lead: Float32Array  # in steps: how far a run is ahead of its position
    buffer: Float32Array
    best_scores: Float32Array
    clock: IntArray  # the positions of prescribed genes
    positions: IntArray
    destinations: IntArray
    origins: IntArray
    candidates: IntArray


@compile_borrowing
def _gather_positions(table: Float32Array, gene: int, positions: IntArray, buffer: Float32Array) -> Lanes:
    for lane in range(LANE_COUNT):
        buffer[lane] = table[np.uint64(gene), np.uint64(positions[lane])]
    return load(buffer, 0)


@compile_borrowing
def _gather_gene(network: DrawnNetwork, state: _SolverState, gene: int, table: Float32Array) -> Lanes:
    """Return the entries of `table` at the gene's positions."""
    if network.decay[gene] == np.inf:
        return _gather_positions(table, gene, state.clock, state.buffer)
    return _gather_positions(table, gene, state.positions, state.buffer)


@compile_borrowing
def _initialize_genes(network: DrawnNetwork, trends: TrendTable, runs: RunBatch, state: _SolverState) -> None:
    for gene in range(len(network.decay)):
        exponent = load(runs.step_size, 0) * network.decay[gene]
        store(state.weights, gene, compute_relaxation_weights(exponent)[0])
        store(
            state.perturbed_weights,
            gene,
            compute_relaxation_weights(exponent * load(runs.decay_factor, gene))[0],
        )
        level, initial = _gather_gene(network, state, gene, trends.abundance), load(runs.initial_level, gene)
        protein = _gather_gene(network, state, gene, trends.proteins)
        store(state.levels, gene, level)
        store(state.deviations, gene, where_less(initial, 0.0, 0.0, initial - level))
        store(state.protein_deviations, gene, where_less(initial, 0.0, 0.0, initial - protein))


@compile_borrowing
def _hold_genes(network: DrawnNetwork, runs: RunBatch, state: _SolverState, step: int) -> None:
    onset = load(runs.onset_step, 0)
    for gene in range(len(network.decay)):
        level, deviation = load(state.levels, gene), load(state.deviations, gene)
        if network.decay[gene] == np.inf:  # it has no rates, so it is at once where a steady state would be
            factor = load(runs.synthesis_factor, gene) / load(runs.decay_factor, gene)
            deviation = where_less(step, onset, deviation, (factor - 1) * level)
        held = where_less(step, onset, -1.0, load(runs.held_level, gene))
        store(state.deviations, gene, where_less(held, 0.0, deviation, held - level))


@compile_borrowing
def _update_inputs(
    network: DrawnNetwork, trends: TrendTable, state: _SolverState, inputs: RegulatorInputs
) -> None:
    for gene in range(trends.regulator_count):
        protein, deviation = load(state.levels, gene), load(state.deviations, gene)
        if trends.delay:
            protein = _gather_gene(network, state, gene, trends.proteins)
            deviation = load(state.protein_deviations, gene)
        inputs.is_changed[gene] = any_above(absolute(deviation), 0.0)
        if network.is_gate_input[gene]:
            store(inputs.log_trends, gene, log(protein))
            store(inputs.log_levels, gene, log(protein + deviation))
        relative_change = maximum(deviation, -1 * protein) / (protein + trends.floor[gene])
        store(
            inputs.log_ratios, gene, log(1 + relative_change) if inputs.is_changed[gene] else broadcast(0.0)
        )


@compile_borrowing
def _advance_genes(
    network: DrawnNetwork,
    trends: TrendTable,
    runs: RunBatch,
    noise: RunNoise,
    inputs: RegulatorInputs,
    state: _SolverState,
    step: int,
) -> Lanes:
    """Take one step to `state.positions`. Return the projection of the forcing on the trends, in steps."""
    gene_count, onset = len(network.decay), load(runs.onset_step, 0)
    protein_weight = compute_relaxation_weights(load(runs.step_size, 0) * (1 / max(trends.delay, 1e-12)))[0]
    projection, squared_speed = broadcast(0.0), broadcast(1e-20)
    for gene in range(gene_count):
        level, deviation, weight = (
            load(state.levels, gene),
            load(state.deviations, gene),
            load(state.weights, gene),
        )
        next_level = _gather_gene(network, state, gene, trends.abundance)
        velocity, response = next_level - level, broadcast(0.0)
        if has_changed_input(network, gene, inputs.is_changed):
            response = compute_response(
                network, gene, inputs, maximum(level + velocity / weight, 0.0), trends.floor[gene]
            )
        forcing = weight * response
        change = forcing - weight * deviation
        if runs.is_perturbed[gene]:
            factor = where_less(
                step, onset, 1.0, load(runs.synthesis_factor, gene) / load(runs.decay_factor, gene)
            )
            new_weight = where_less(step, onset, weight, load(state.perturbed_weights, gene))
            forcing = new_weight * (factor * response + (factor - 1) * level)
            forcing += velocity * (factor * (new_weight / weight) - 1)
            change = forcing - new_weight * deviation
            held = where_less(step, onset, -1.0, load(runs.held_level, gene))
            change = where_less(held, 0.0, change, -1 * velocity)
            forcing = where_less(held, 0.0, forcing, weight * deviation - velocity)
        if len(noise.increments):
            constant, relative = noise.stationary_variance[0, gene], noise.stationary_variance[1, gene]
            variance = constant + relative * (level + deviation) * (level + deviation)
            # The exact variance of an Ornstein-Uhlenbeck step.
            change += sqrt(variance * weight * (2 - weight)) * load(
                noise.increments, step * gene_count + gene
            )
        if network.precision[gene]:
            precision = network.precision[gene] * load(runs.state_weight, gene)
            # A change toward the root state delays, also on the falling side of a pulse: a gene that never rose
            # is not one that has already fallen.
            progress = where_less(next_level, trends.root_level[gene], -1.0, 1.0) * absolute(velocity)
            projection += precision * progress * forcing
            # The mean is a ridge penalty: where the trends are slow, a forcing says little about the speed.
            squared_speed += precision * (velocity * velocity + trends.mean_squared_step[gene])
        if trends.delay:
            protein_deviation = load(state.protein_deviations, gene)
            protein_deviation += protein_weight * (deviation + 0.5 * change - protein_deviation)
            store(state.protein_deviations, gene, protein_deviation)
        store(state.deviations, gene, deviation + change)
        store(state.levels, gene, next_level)
    return projection / squared_speed


@compile_borrowing
def _select_branches(
    network: DrawnNetwork, trends: TrendTable, runs: RunBatch, noise: RunNoise, state: _SolverState
) -> None:
    """Move each of `state.destinations` to the branch whose log likelihood, less its threshold, is highest."""
    for lane in range(LANE_COUNT):
        state.origins[lane], state.best_scores[lane] = state.destinations[lane], -np.inf
    for branch in range(len(noise.switch_thresholds)):
        for lane in range(LANE_COUNT):
            state.candidates[lane] = trends.counterparts[state.origins[lane], branch]
        squared_distance = broadcast(0.0)
        for gene in range(trends.regulator_count):
            if network.precision[gene]:
                trend = _gather_positions(trends.abundance, gene, state.candidates, state.buffer)
                offset = load(state.levels, gene) - trend + load(state.deviations, gene)
                squared_distance += network.precision[gene] * load(runs.state_weight, gene) * offset * offset
        store(state.buffer, 0, -0.5 * squared_distance - load(noise.switch_thresholds, branch))
        for lane in range(LANE_COUNT):
            if state.buffer[lane] > state.best_scores[lane]:
                state.best_scores[lane], state.destinations[lane] = state.buffer[lane], state.candidates[lane]


@compile_borrowing
def _move_to_destinations(network: DrawnNetwork, trends: TrendTable, state: _SolverState) -> None:
    """Abundance is continuous, so the deviations absorb the jump of the trends."""
    for gene in range(len(network.decay)):
        if network.decay[gene] == np.inf:
            continue
        level = _gather_positions(trends.abundance, gene, state.destinations, state.buffer)
        store(state.deviations, gene, load(state.deviations, gene) + (load(state.levels, gene) - level))
        store(state.levels, gene, level)
        if trends.delay:
            jump = _gather_positions(trends.proteins, gene, state.positions, state.buffer)
            jump -= _gather_positions(trends.proteins, gene, state.destinations, state.buffer)
            store(state.protein_deviations, gene, load(state.protein_deviations, gene) + jump)
    for lane in range(LANE_COUNT):
        state.positions[lane] = state.destinations[lane]


@compile_kernel
def integrate_deviations(
    network: DrawnNetwork,
    trends: TrendTable,
    runs: RunBatch,
    noise: RunNoise,
    output_genes: IntArray,
    output_units: Float32Array,
    solution: Float32Array,
) -> None:
    """Fill `solution` (steps x `output_genes` x lanes) with abundance, by the exponential Euler method.

    With `network.follows_state`, the part of the forcing that points along the trends changes the speed of a
    run's position, between 0 and twice the clock's, and a run that resembles another branch moves to it.
    """
    genes = np.zeros((5, len(network.decay), LANE_COUNT), dtype=np.float32)
    lanes, indices = np.empty((3, LANE_COUNT), dtype=np.float32), np.empty((5, LANE_COUNT), dtype=np.int64)
    state = _SolverState(
        genes[0], genes[1], genes[2], genes[3], genes[4], lanes[0], lanes[1], lanes[2],
        indices[0], indices[1], indices[2], indices[3], indices[4],
    )  # fmt: skip
    logs = np.zeros((3, trends.regulator_count, LANE_COUNT), dtype=np.float32)
    hill_terms = np.empty((network.term_factors.shape[1], LANE_COUNT), dtype=np.float32)
    inputs = RegulatorInputs(
        logs[0], logs[1], logs[2], np.zeros(trends.regulator_count, np.bool_), hill_terms
    )
    lead, clock, positions, destinations = state.lead, state.clock, state.positions, state.destinations
    levels, deviations, next_position = state.levels, state.deviations, trends.next_position
    for lane in range(LANE_COUNT):
        lead[lane] = noise.initial_lead[lane]
        clock[lane] = positions[lane] = runs.start_position[lane]
    _initialize_genes(network, trends, runs, state)

    for step in range(len(solution)):
        _hold_genes(network, runs, state, step)
        for column in range(len(output_genes)):
            abundance = load(levels, output_genes[column]) + load(deviations, output_genes[column])
            store(solution, step * len(output_genes) + column, abundance * output_units[column])
        _update_inputs(network, trends, state, inputs)
        for lane in range(LANE_COUNT):
            destinations[lane] = positions[lane]
            clock[lane], positions[lane] = next_position[clock[lane]], next_position[positions[lane]]
        speed_change = _advance_genes(network, trends, runs, noise, inputs, state, step)
        if not network.follows_state:
            continue
        store(lead, 0, load(lead, 0) + maximum(minimum(speed_change, 1.0), -1.0))
        for lane in range(LANE_COUNT):
            if lead[lane] > 0.5:
                destinations[lane], lead[lane] = next_position[positions[lane]], lead[lane] - 1
            elif lead[lane] < -0.5:  # the run stays where it was
                lead[lane] += 1
            else:
                destinations[lane] = positions[lane]
        if step % _STEPS_PER_BRANCH_TEST == 0 and len(noise.switch_thresholds) > 1:
            _select_branches(network, trends, runs, noise, state)
        for lane in range(LANE_COUNT):
            if destinations[lane] != positions[lane]:
                _move_to_destinations(network, trends, state)
                break
