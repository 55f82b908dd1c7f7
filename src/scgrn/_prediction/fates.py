"""The proportions of fates under interventions, and the posterior uncertainty of their shifts."""

import logging
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import pandas as pd

from scgrn._inference.mcmc.intervals import CREDIBLE_QUANTILES
from scgrn._model.interventions import NO_INTERVENTION, Intervention
from scgrn._prediction.population import CellPopulation
from scgrn._solvers.network_deviation import RunBatch
from scgrn._utils.tasks import TaskRunner, raise_if_cancelled
from scgrn._utils.types import IntArray

_INTERVENTIONS_PER_PASS = 64
_MIN_FATE_OVERLAP = 0.5

logger = logging.getLogger("scgrn")


class FateShift(NamedTuple):
    """The field names are the stored column names."""

    shift: float
    shift_se: float
    lower: float
    upper: float


def _simulate_group(
    shared: tuple[CellPopulation, list[RunBatch], Sequence[tuple[Intervention, list[RunBatch]]]], group: int
) -> IntArray:
    """(1 + interventions) x runs of fates. The first row is unperturbed."""
    population, unperturbed_batches, conditions = shared
    noises, unperturbed = population.condition_noise(group, unperturbed_batches)
    fates = [unperturbed]
    for intervention, batches in conditions:
        raise_if_cancelled()
        pairs = zip(batches, noises, strict=True)
        fates.append(
            np.concatenate(
                [population.simulate_fates(group, *pair, intervention.gene_indices) for pair in pairs]
            )
        )
    return np.array(fates)


def simulate_fates(
    population: CellPopulation, interventions: Sequence[Intervention], run_tasks: TaskRunner
) -> tuple[IntArray, IntArray]:
    """The unperturbed fates as groups x runs, and the same for each intervention.

    A run has the same network and the same noise under each intervention.
    """
    results, unperturbed_batches = [], population.make_batches(NO_INTERVENTION)
    for chunk in batched(interventions, _INTERVENTIONS_PER_PASS, strict=False):
        conditions = [(intervention, population.make_batches(intervention)) for intervention in chunk]
        shared, groups = (population, unperturbed_batches, conditions), range(population.group_count)
        results.append(
            np.stack(run_tasks(_simulate_group, shared, groups, description="Simulating fates"), axis=1)
        )
    proportions = population.compute_proportions(results[0][0]).mean(axis=0)[:-1]
    if (
        overlap := np.minimum(proportions, population.network.reference.branch_fractions).sum()
    ) < _MIN_FATE_OVERLAP:
        logger.warning(
            "The fitted network reproduces only %.0f%% of the snapshot's fates, so its shifts are unreliable.",
            100 * overlap,
        )
    return results[0][0], np.concatenate([fates[1:] for fates in results])


def compute_fate_shift(
    population: CellPopulation, unperturbed: IntArray, perturbed: IntArray, fate: int
) -> FateShift:
    """The change in the proportion of `fate`, with its SD and central 95% interval over networks.

    The shifts of groups vary between networks and, with few runs in each, by chance. The second part is estimated
    within each group and branch, and counts only through the error of the overall mean.
    """
    differences = (perturbed == fate).astype(float) - (unperturbed == fate)
    shifts, branches = differences @ population.run_weights, population.run_branches
    run_variance = sum(
        fraction**2
        * differences[:, branches == branch].var(axis=1, ddof=1).mean()
        / np.sum(branches == branch)
        for branch, fraction in enumerate(population.network.reference.branch_fractions)
    )
    mean, total_variance = float(shifts.mean()), float(shifts.var())
    variance = max(total_variance - run_variance, 0) + max(total_variance, run_variance) / len(shifts)
    scale = np.sqrt(variance / total_variance) if total_variance else 0.0
    lower, upper = mean + scale * (np.quantile(shifts, CREDIBLE_QUANTILES) - mean)
    return FateShift(mean, float(np.sqrt(variance)), min(lower, mean), max(upper, mean))


def compute_fate_table(
    population: CellPopulation, intervention: Intervention, no_fate_label: str, run_tasks: TaskRunner
) -> pd.DataFrame:
    """The proportion of each fate in the snapshot, and in the simulations without and with `intervention`."""
    reference = population.network.reference
    unperturbed, (perturbed,) = simulate_fates(population, [intervention], run_tasks)
    columns = {
        "fate": [*reference.branches, no_fate_label],
        "observed": [*reference.branch_fractions, 0.0],
        "unperturbed": population.compute_proportions(unperturbed).mean(axis=0),
        "perturbed": population.compute_proportions(perturbed).mean(axis=0),
    }
    shifts = [
        compute_fate_shift(population, unperturbed, perturbed, fate)
        for fate in range(len(reference.branches) + 1)
    ]
    return pd.DataFrame(columns).join(pd.DataFrame(shifts))
