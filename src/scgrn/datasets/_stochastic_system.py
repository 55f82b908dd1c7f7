"""Noisy runs of a network in model notation, each of which is collected at one time."""

from collections.abc import Mapping
from copy import replace
from typing import NamedTuple

import numpy as np

from scgrn._model.gates import NONE_GATE
from scgrn._model.network import GeneKinetics, LogisticGrowth
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.network_sde import integrate_euler_maruyama
from scgrn._solvers.packed_network import pack_networks
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.types import FloatArray
from scgrn.datasets._sampling import CellBatch

type Equations = Mapping[str, GeneKinetics | LogisticGrowth]

_KNOCKED_OUT_EQUATION = GeneKinetics(NONE_GATE, alpha=(0.0,), decay=1.0)


class StochasticSystem(NamedTuple):
    """The first three arrays have one value for each of `equations`."""

    equations: Equations
    initial_state: FloatArray
    noise_sd: FloatArray
    stop_levels: FloatArray
    time_fractions: FloatArray  # of each cell's run, at its collection
    duration: float
    step: float
    seed: int
    records_synthesis: bool


def _knock_out_gene(system: StochasticSystem, gene: str) -> StochasticSystem:
    is_intact = np.array(list(system.equations)) != gene
    return system._replace(
        equations={**system.equations, gene: _KNOCKED_OUT_EQUATION},
        initial_state=system.initial_state * is_intact,
        noise_sd=system.noise_sd * is_intact,
    )


def _append_synthesis_variables(system: StochasticSystem) -> StochasticSystem:
    """Add a variable for each gene with its gate and a lifetime of one step, which then equals its synthesis rate.

    The solver holds the delayed inputs of a gate, so the rate cannot be computed from the final state.
    """
    initial_levels = dict(zip(system.equations, system.initial_state, strict=True))
    prefix = "_" * max(map(len, system.equations))  # longer than any gene's name, once it is joined with one
    variables, initial_rates = {}, []
    for gene, equation in system.equations.items():
        kinetics = equation if isinstance(equation, GeneKinetics) else _KNOCKED_OUT_EQUATION
        variables[prefix + gene] = variable = replace(
            kinetics,
            alpha=tuple(rate / system.step for rate in kinetics.alpha),
            basal=kinetics.basal / system.step,
            decay=1 / system.step,
        )
        initial_rates.append(variable.compute_steady_state(initial_levels))
    padding = 0, len(variables)
    return system._replace(
        equations={**system.equations, **variables},
        initial_state=np.append(system.initial_state, initial_rates),
        noise_sd=np.pad(system.noise_sd, padding),
        stop_levels=np.pad(system.stop_levels, padding, constant_values=np.inf),
    )


def simulate_batch(
    system: StochasticSystem, batch: CellBatch
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Each cell's state and synthesis rates (if they are recorded) at collection, its final state and its end time.

    The collection time is a fraction of the end time, so a second pass repeats the first with the same noise.
    """
    equations, cell_count = system.equations, len(batch.cells)
    if batch.knockout:
        system = _knock_out_gene(system, batch.knockout)
    if system.records_synthesis:
        system = _append_synthesis_variables(system)
    network = pack_networks([system.equations])

    def integrate_until(end_times: FloatArray) -> tuple[FloatArray, FloatArray]:
        state = np.repeat(system.initial_state[:, None], LANE_COUNT, axis=1).astype(np.float32)
        lane_end_times = np.resize(end_times, LANE_COUNT).astype(np.float32)
        rng = make_named_rng(system.seed, "path", int(batch.cells[0]))
        integrate_euler_maruyama(
            network, state, system.noise_sd, system.step, lane_end_times, system.stop_levels, rng
        )
        return state.T[:cell_count].astype(float), lane_end_times[:cell_count].astype(float)

    final_states, end_times = integrate_until(np.full(cell_count, system.duration))
    states, synthesis = np.hsplit(
        integrate_until(system.time_fractions[batch.cells] * end_times)[0], [len(equations)]
    )
    for index, equation in enumerate(equations.values()):
        if system.records_synthesis and isinstance(equation, LogisticGrowth):
            synthesis[:, index] = equation.rate * states[:, index]
    return states, synthesis, final_states[:, : len(equations)], end_times
