"""Ranking single interventions by their effect on a gene or on a fate."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from scgrn._model.interventions import NO_INTERVENTION, Intervention
from scgrn._prediction.calibrated_network import CalibratedNetwork
from scgrn._prediction.curves import compute_interval
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.fates import compute_fate_shift, simulate_fates
from scgrn._prediction.perturbations import PerturbationKey
from scgrn._prediction.population import CellPopulation
from scgrn._prediction.readout import iterate_readout_curves
from scgrn._prediction.windows import SimulationWindow
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray


def _make_effect_table(
    candidates: Mapping[PerturbationKey, Intervention],
    branches: Sequence[str],
    effect: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
) -> pd.DataFrame:
    """In descending order of the absolute `effect`."""
    levels = [intervention.first_held_level for intervention in candidates.values()]
    table = pd.DataFrame(list(candidates), columns=["gene", "perturbation"])
    table = table.assign(level=levels, branch=branches, effect=effect, lower=lower, upper=upper)
    return table.iloc[np.argsort(-np.abs(effect), kind="stable")]


def screen_gene_effects(
    ensemble: NetworkEnsemble,
    gene_index: int,
    candidates: Mapping[PerturbationKey, Intervention],
    windows: Sequence[SimulationWindow],
    run_tasks: TaskRunner,
) -> pd.DataFrame:
    """Each candidate's effect on the gene, with its credible interval, on the branch where it is largest."""
    network = CalibratedNetwork(ensemble, np.array([gene_index]))
    curves = iterate_readout_curves(network, windows, [NO_INTERVENTION, *candidates.values()], run_tasks)
    unperturbed, is_after_onset = next(curves), np.array([window.times >= window.onset for window in windows])
    # Candidates x draws x windows.
    effects = np.array(
        [np.mean(perturbed - unperturbed, axis=2, where=is_after_onset) for perturbed in curves]
    )
    window_indices = np.abs(effects.mean(axis=1)).argmax(axis=1)
    draws = effects[np.arange(len(candidates)), :, window_indices]
    branches = [ensemble.reference.branches[windows[index].branch] for index in window_indices]
    mean = draws.mean(axis=1)
    return _make_effect_table(candidates, branches, mean, *compute_interval(draws, mean))


def screen_fate_effects(
    population: CellPopulation,
    fate: str,
    candidates: Mapping[PerturbationKey, Intervention],
    run_tasks: TaskRunner,
) -> pd.DataFrame:
    """Each candidate's shift in the proportion of `fate`, with its credible interval."""
    unperturbed, perturbed = simulate_fates(population, list(candidates.values()), run_tasks)
    fate_index = population.network.reference.branches.index(fate)
    shifts = [compute_fate_shift(population, unperturbed, fates, fate_index) for fates in perturbed]
    effect, _, lower, upper = np.array(shifts).T
    return _make_effect_table(candidates, [fate] * len(candidates), effect, lower, upper)
