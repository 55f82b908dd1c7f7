"""Ranking regulators by how much each fate depends on them."""

from collections.abc import Sequence
from itertools import batched

import numpy as np
import pandas as pd

from scgrn._model.interventions import Intervention
from scgrn._prediction.calibrated_network import CalibratedNetwork, Run
from scgrn._prediction.curves import compute_interval
from scgrn._prediction.landmarks import compute_tip_margins
from scgrn._prediction.reference_trajectories import STEPS_PER_BRANCH
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.network_deviation import RunBatch
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray, IntArray

_REGULATORS_PER_PASS = 8 * LANE_COUNT
_TIP_STEP = np.array([float(STEPS_PER_BRANCH)])


def _compute_commitments(network: CalibratedNetwork, regulators: IntArray, states: FloatArray) -> FloatArray:
    """From regulators x branches x genes of final states, to regulators x fates: each fate's mean margin.

    The regulator's own level is left out of every distance.
    """
    reference, genes = network.reference, network.output_genes
    landmarks, is_used = reference.landmarks[:, genes], (genes != regulators[:, None]).astype(float)
    offsets = reference.normalize_abundance(states, genes)[:, :, None] - landmarks
    squared_distances = np.einsum("rblg,rg->rbl", offsets**2, is_used).reshape(-1, len(landmarks))
    squared_gaps = np.einsum("klg,rg->rkl", (landmarks[:, None] - landmarks) ** 2, is_used)
    margins = compute_tip_margins(squared_distances, squared_gaps.repeat(states.shape[1], axis=0))
    return np.asarray(reference.branch_fractions @ np.clip(margins, 0, 1).reshape(*states.shape[:2], -1))


def _simulate_knock_outs(
    shared: tuple[CalibratedNetwork, IntArray, Sequence[RunBatch]], draw_index: int
) -> FloatArray:
    """Regulators x fates: the fraction of each fate that the knock-out removes."""
    network, regulators, batches = shared
    reference, branch_count = network.reference, len(network.reference.branches)
    steps = [_TIP_STEP] * (len(regulators) * branch_count)
    states = np.reshape(
        network.simulate_mean_runs(draw_index, batches, steps), (len(regulators), branch_count, -1)
    )
    tips = reference.abundance[reference.grid.is_branch_end][:, network.output_genes]
    unperturbed = _compute_commitments(network, regulators, np.broadcast_to(tips, states.shape))
    losses = (
        unperturbed - _compute_commitments(network, regulators, states.astype(float))
    ) / reference.branch_fractions
    # Without targets the loss is 0, and not the rounding error of the solver's single precision.
    has_targets = (
        network.ensemble.out_degrees[
            draw_index, np.searchsorted(network.ensemble.regulator_indices, regulators)
        ]
        > 0
    )
    return np.asarray(np.where(has_targets[:, None], losses, 0))


def compute_driver_table(
    network: CalibratedNetwork, regulators: IntArray, run_tasks: TaskRunner
) -> pd.DataFrame:
    """A row for each fate and regulator, by descending `score` within a fate."""
    reference, ensemble = network.reference, network.ensemble
    branches, draws = range(len(reference.branches)), range(ensemble.network_count)
    losses = np.zeros((len(regulators), len(branches), len(draws)))
    for rows in map(
        list,
        batched(
            np.flatnonzero(np.isin(regulators, ensemble.regulator_indices)),
            _REGULATORS_PER_PASS,
            strict=False,
        ),
    ):
        runs = [
            Run(branch, Intervention({gene: 0.0}))
            for gene in regulators[rows].tolist()
            for branch in branches
        ]
        shared = network, regulators[rows], network.make_batches(runs)
        losses[rows] = np.stack(
            run_tasks(_simulate_knock_outs, shared, draws, description="Ranking drivers"), axis=2
        )
    # A knock-out that halts all cells alike favors no fate. With one fate, that is all there is to rank.
    common_losses = np.einsum("b,rbd->rd", reference.branch_fractions, losses) * (len(branches) > 1)
    names, tables = [reference.genes[gene] for gene in regulators], []
    for fate, fate_losses in zip(reference.branches, losses.swapaxes(0, 1), strict=True):
        effects = fate_losses - common_losses
        effects /= 1 - np.minimum(effects, 0)  # a gain is relative to the enlarged fate, so it is below 1 too
        scores, signs = np.abs(effects.mean(axis=1)), np.where(effects.mean(axis=1) < 0, -1, 1)
        lower, upper = compute_interval(signs[:, None] * effects, scores)
        table = pd.DataFrame({"fate": fate, "regulator": names, "score": scores, "sign": signs})
        table = table.assign(lower=lower, upper=upper, loss=fate_losses.mean(axis=1))
        tables.append(table.sort_values("score", ascending=False, kind="stable"))
    return pd.concat(tables)
