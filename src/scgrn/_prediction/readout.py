"""The response of one readout gene to many interventions."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from scgrn._model.interventions import Intervention
from scgrn._prediction.calibrated_network import CalibratedNetwork, make_window_run, to_steps
from scgrn._prediction.windows import SimulationWindow
from scgrn._solvers.network_deviation import RunBatch
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray

READOUT_TIME_COUNT = 51
_RUNS_PER_PASS = 256


def _simulate_draw(
    shared: tuple[CalibratedNetwork, Sequence[RunBatch], Sequence[FloatArray]], draw_index: int
) -> FloatArray:
    network, batches, steps = shared
    curves = np.array(network.simulate_mean_runs(draw_index, batches, steps), dtype=float)
    return network.reference.normalize_abundance(curves, network.output_genes)


def iterate_readout_curves(
    network: CalibratedNetwork,
    windows: Sequence[SimulationWindow],
    interventions: Sequence[Intervention],
    run_tasks: TaskRunner,
) -> Iterator[FloatArray]:
    """For each intervention, the one output gene in units of its range, as draws x windows x times."""
    draws = range(network.ensemble.network_count)
    for chunk in batched(interventions, max(_RUNS_PER_PASS // len(windows), 1), strict=False):
        runs = [make_window_run(window, intervention) for intervention in chunk for window in windows]
        steps = [
            to_steps(network.reference, run, window.times) for run, window in zip(runs, windows, strict=False)
        ]
        shared = network, network.make_batches(runs), steps * len(chunk)
        curves = run_tasks(_simulate_draw, shared, draws, description="Screening")
        yield from np.reshape(curves, (len(draws), len(chunk), len(windows), -1)).swapaxes(0, 1)
