"""The second stage of supplement 1.5.2.3: regulators follow their fitted curves instead of their emulators."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.dataset import BinnedDataset
from scgrn._data.emulators import Emulator, make_emulator
from scgrn._data.noise_models import make_noise_model
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import from_natural_units, to_natural_units
from scgrn._inference.problem import make_problem_for_gates
from scgrn._inference.selection.gate_fits import THOROUGH_OPTIONS
from scgrn._inference.selection.ranking import weight_models
from scgrn._inference.target_fit import TargetSpec, fit_targets
from scgrn._model.gates import Gate
from scgrn._model.priors import SD
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray


class RefinementResult(NamedTuple):
    network_fit: NetworkFit
    round_count: int
    max_change: float  # of any parameter in the last round, in prior SDs


class _TargetState(NamedTuple):
    gene: str
    gate: Gate
    natural_parameters: FloatArray  # not `theta`, whose units change with the trends
    curve: FloatArray
    max_change: float


def _compute_refined_trend(
    statistics: GeneBinStatistics, curve: FloatArray, emulator: Emulator
) -> FloatArray:
    """Return the fitted curve on the measurement's scale, plus the emulated trend of its residuals.

    Without the residual trend, a feedback loop would diverge from the data, to one solution for all branches.
    """
    min_abundance = min(statistics.floor * statistics.unit, statistics.abundance.min())
    fitted = statistics.measurement.from_abundance(np.maximum(curve, min_abundance))
    residuals = make_noise_model(statistics.measurement).compute_bin_means(statistics) - fitted
    return np.asarray(fitted + emulator(residuals[None], np.array([statistics.noise_sd**2]))[0][0])


def _refit_target(dataset: BinnedDataset, state: _TargetState) -> _TargetState:
    gene, gate = state.gene, state.gate
    problem = make_problem_for_gates(dataset, gene, [gate])
    priors = problem.make_priors([gate])
    start = from_natural_units(dataset, gene, gate, state.natural_parameters)
    thetas = problem.optimize_gates([gate], priors, start[None, None], THOROUGH_OPTIONS.max_steps).thetas
    is_free = priors[0, SD] > 0
    max_change = np.max(np.abs(thetas[0] - start)[is_free] / priors[0, SD, is_free])
    curve = problem.solve_curves([gate], thetas[None])[0, 0]
    return _TargetState(
        gene, gate, to_natural_units(dataset, gene, gate, thetas[0]), curve, float(max_change)
    )


def _replace_trends(dataset: BinnedDataset, trends: Mapping[str, FloatArray]) -> BinnedDataset:
    updated = {gene: replace(dataset.genes[gene], trend=trend) for gene, trend in trends.items()}
    return replace(dataset, genes={**dataset.genes, **updated})


def rerank_models(fit: NetworkFit, run_tasks: TaskRunner) -> NetworkFit:
    """Fit and rank the retained gates of each target again, on `fit.dataset`."""
    specs = [
        TargetSpec(gene, [], 1, [model.gate for model in ranking if model.gate.inputs])
        for gene, ranking in fit.models.items()
    ]
    rankings = {}
    for gene, ranking in fit_targets(fit.dataset, specs, run_tasks).items():
        log_priors = {model.gate: model.log_prior for model in fit.models[gene]}
        rankings[gene] = weight_models(
            [model._replace(log_prior=log_priors.get(model.gate, model.log_prior)) for model in ranking]
        )
    return replace(fit, models=rankings)


def refine_fit(fit: NetworkFit, max_rounds: int, tolerance: float, run_tasks: TaskRunner) -> RefinementResult:
    """Refit each best gate until its parameters converge, then rank all retained gates on the new trends."""
    dataset = fit.dataset
    states = [
        _TargetState(
            gene, best.gate, fit.compute_natural_parameters(gene, best), fit.solve_curve(gene, best), np.inf
        )
        for gene, (best, *_) in fit.models.items()
        if best.effective_gate.inputs
    ]
    round_count, max_change, emulator = 0, np.inf, make_emulator(dataset.grid, "gp")
    while max_change > tolerance and round_count < max_rounds:
        # Under-relaxation after the first round keeps a feedback loop from oscillating.
        relaxation = 0.5 if round_count else 1.0
        trends = {
            state.gene: relaxation
            * _compute_refined_trend(fit.dataset.genes[state.gene], state.curve, emulator)
            + (1 - relaxation) * dataset.genes[state.gene].trend
            for state in states
        }
        dataset = _replace_trends(dataset, trends)
        states = run_tasks(_refit_target, dataset, states, description="Refining")
        round_count, max_change = round_count + 1, max((state.max_change for state in states), default=0.0)
    refined_fit = rerank_models(replace(fit, dataset=dataset), run_tasks)
    return RefinementResult(refined_fit, round_count, max_change)
