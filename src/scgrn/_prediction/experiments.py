"""Ranking experiments by how well they discriminate between two models of a target."""

from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from functools import reduce
from itertools import combinations
from operator import or_

import numpy as np
import pandas as pd

from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.interventions import Intervention
from scgrn._prediction.calibrated_network import CalibratedNetwork
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.perturbations import PerturbationKey
from scgrn._prediction.readout import iterate_readout_curves
from scgrn._prediction.windows import SimulationWindow
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray

# One or two simultaneous interventions, on different genes.
type Experiment = Mapping[PerturbationKey, Intervention]

_DESCRIPTION_COLUMNS = ["experiment", "gene", "perturbation", "level", "gene_2", "perturbation_2", "level_2"]


def enumerate_experiments(
    interventions: Mapping[PerturbationKey, Intervention], paired_models: Iterable[ModelFit]
) -> list[Experiment]:
    """Each intervention alone, then each pair on two different regulators of `paired_models`."""
    regulators = {name for model in paired_models for name in model.gate.regulators}
    regulator_keys = [(gene, kind) for gene, kind in interventions if gene in regulators]
    pairs = [(first, second) for first, second in combinations(regulator_keys, 2) if first[0] != second[0]]
    singles = [(key,) for key in interventions]
    return [{key: interventions[key] for key in keys} for keys in [*singles, *pairs]]


def compute_separation(first: FloatArray, second: FloatArray, noise_sd: float) -> FloatArray:
    """The distance between two (mean, variance) predictions, in predictive SDs of one measured cell."""
    return np.asarray(np.abs(first[0] - second[0]) / np.sqrt((first[1] + second[1]) / 2 + noise_sd**2))


def _describe_experiment(experiment: Experiment) -> list[object]:
    parts = [(*key, intervention.first_held_level) for key, intervention in experiment.items()]
    first, second, *_ = *parts, ("", "", np.nan)
    return [" + ".join(map(" ".join, experiment)), *first, *second]


def rank_experiments(
    ensemble: NetworkEnsemble,
    target: str,
    models: tuple[ModelFit, ModelFit],
    experiments: Sequence[Experiment],
    windows: Sequence[SimulationWindow],
    run_tasks: TaskRunner,
) -> pd.DataFrame:
    """Each experiment at the branch and time of its largest separation, in descending order of that."""
    reference = ensemble.reference
    gene_index = reference.genes.index(target)
    interventions = [reduce(or_, experiment.values()) for experiment in experiments]

    def predict_moments(model: ModelFit) -> FloatArray:
        """(Mean, variance) x experiments x the times of all windows."""
        network = CalibratedNetwork(replace(ensemble, fixed_models={target: model}), np.array([gene_index]))
        curves = iterate_readout_curves(network, windows, interventions, run_tasks)
        return np.stack([[draws.mean(axis=0).ravel(), draws.var(axis=0).ravel()] for draws in curves], axis=1)

    first, second = map(predict_moments, models)
    gene_range = reference.gene_ranges[gene_index]
    separation = compute_separation(
        first, second, reference.gene_statistics[gene_index].noise_sd / gene_range
    )
    rows, columns = np.arange(len(experiments)), separation.argmax(axis=1)
    column_branches = [reference.branches[window.branch] for window in windows for _ in window.times]
    table = pd.DataFrame(map(_describe_experiment, experiments), columns=_DESCRIPTION_COLUMNS).assign(
        branch=[column_branches[column] for column in columns],
        time=np.concatenate([window.times for window in windows])[columns],
        model=str(models[0].gate),
        rival=str(models[1].gate),
        predicted=first[0, rows, columns] * gene_range,
        predicted_rival=second[0, rows, columns] * gene_range,
        separation=separation[rows, columns],
    )
    return table.sort_values("separation", ascending=False, kind="stable")
