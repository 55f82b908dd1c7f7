"""Empirical Bayes estimates of the hyperparameters, from the genes with the clearest trends.

Each scalar is set to its posterior median given the others. A median moves continuously with the data, and is
exactly 0 where the absence of a delay or of basal synthesis is more probable than not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.dataset import BinnedDataset
from scgrn._inference.hyperparameters.hyperpriors import Hyperprior, compute_posterior_median
from scgrn._inference.hyperparameters.panel import Panel, make_panel
from scgrn._inference.hyperparameters.pooling import pool_priors
from scgrn._inference.hyperparameters.time_warp import fit_time_warp
from scgrn._inference.target_fit import TargetSpec
from scgrn._model.priors import make_prior_from_moments
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray

PANEL_GENE_COUNT = 12
# In branch lengths: a process that is followed from start to end lasts some ten lifetimes of a protein.
TYPICAL_DELAY = 0.085


DELAY_HYPERPRIOR = Hyperprior("delay", (0, 0.025, 0.05, 0.085, 0.13, 0.2), (0.3, 0.1, 0.2, 0.25, 0.1, 0.05))
# Whatever the delay, this fraction of genes moves in step with a measured gene that has the same regulator.
_COREGULATED_FRACTION = 0.3
BASAL_HYPERPRIOR = Hyperprior("basal_scale", (0, 0.2, 1), (0.9, 0.05, 0.05))
_MIN_LINK_OFFSET, _MIN_LOG2_LINK_OFFSET = 0.03, 0.001
INPUT_ERROR_HYPERPRIOR = Hyperprior("input_error", (0.01, 0.04, 0.12), (0.4, 0.3, 0.3))
UNSPLICED_ERROR_HYPERPRIOR = Hyperprior("unspliced_error", (0.02, 0.06, 0.2, 0.6), (0.25, 0.25, 0.25, 0.25))
# The best of many gates misses the data by less than the true gate does, so the evidence favors errors that are
# too small. The lowest values are those at which probabilities are calibrated on random networks.
ORDERING_HYPERPRIORS = (
    Hyperprior("ordering_error", (0.25, 0.5, 1), (0.5, 0.3, 0.2)),
    Hyperprior("time_error", (0.3, 0.6, 1.2), (0.5, 0.3, 0.2)),
)
# Precise values give a better ordering, so these two priors shrink in proportion below this noise-to-range ratio.
_NOISY_ORDERING_RATIO = 0.06


class FixedHyperparameters(NamedTuple):
    """The user's choices. None leaves one to the data."""

    decay: tuple[float, float] | None
    has_real_time: bool
    delay: bool | float | None
    basal: bool | None
    retime: bool | None


def _evaluate_value(context: tuple[Panel, str], value: float) -> FloatArray:
    panel, name = context
    return panel.replace_hyperparameters(**{name: value}).log_evidence


def _evaluate_values(panel: Panel, name: str, values: Sequence[float], run_tasks: TaskRunner) -> FloatArray:
    """Return values x genes of log evidence."""
    return np.array(run_tasks(_evaluate_value, (panel, name), values, description=f"Estimating {name}"))


def _evaluate_delays(panel: Panel, delays: Sequence[float], run_tasks: TaskRunner) -> FloatArray:
    """The first of `delays` is 0."""
    log_evidence = _evaluate_values(panel, "delay", delays[1:], run_tasks)
    # Without any delay, the sampling noise that correlated genes share within a bin passes for regulation.
    # The evidence at 0 is therefore extrapolated from the two shortest delays, which average that noise out.
    slope = (log_evidence[1] - log_evidence[0]) / (delays[2] - delays[1])
    undelayed = log_evidence[0] - slope * delays[1]
    return np.logaddexp(
        np.vstack([undelayed, log_evidence]) + np.log1p(-_COREGULATED_FRACTION),
        undelayed + np.log(_COREGULATED_FRACTION),
    )


def _estimate_scalar(panel: Panel, hyperprior: Hyperprior, run_tasks: TaskRunner) -> Panel:
    name, values, probabilities = hyperprior
    log_evidence = (
        _evaluate_delays(panel, values, run_tasks)
        if hyperprior is DELAY_HYPERPRIOR
        else _evaluate_values(panel, name, values, run_tasks)
    )
    log_posterior = np.log(probabilities) + log_evidence @ panel.gene_weights
    return panel.replace_hyperparameters(**{name: compute_posterior_median(values, log_posterior)})


def _make_link_hyperprior(panel: Panel) -> Hyperprior:
    """Uniform on the log scale up to the peak. It starts lower where the values resolve only decades."""
    linear_fraction = np.median([panel.dataset.genes[gene.gene].linear_fraction for gene in panel.shortlists])
    lowest = np.clip(linear_fraction, _MIN_LOG2_LINK_OFFSET, _MIN_LINK_OFFSET)
    return Hyperprior("link_offset", tuple(np.geomspace(lowest, 1, 3)), (1 / 3, 1 / 3, 1 / 3))


def _make_ordering_hyperpriors(genes: Sequence[GeneBinStatistics]) -> list[Hyperprior]:
    ratios = [gene.noise_sd / gene.dynamic_range for gene in genes] or [_NOISY_ORDERING_RATIO]
    factor = min(float(np.median(ratios)) / _NOISY_ORDERING_RATIO, 1)
    return [
        prior._replace(values=tuple(factor * value for value in prior.values))
        for prior in ORDERING_HYPERPRIORS
    ]


def _estimate_on_panel(
    panel: Panel,
    fixed: FixedHyperparameters,
    ordering_hyperpriors: Sequence[Hyperprior],
    unspliced: Mapping[str, GeneBinStatistics],
    run_tasks: TaskRunner,
) -> BinnedDataset:
    family_hyperpriors = [BASAL_HYPERPRIOR] if fixed.basal is None else []
    if fixed.delay is None:
        family_hyperpriors.insert(0, DELAY_HYPERPRIOR)
    elif fixed.delay is True:
        family_hyperpriors.insert(0, Hyperprior("delay", *(field[1:] for field in DELAY_HYPERPRIOR[1:])))
    for hyperprior in [_make_link_hyperprior(panel), *family_hyperpriors]:
        panel = _estimate_scalar(panel, hyperprior, run_tasks)
    if fixed.retime is not False:
        panel = fit_time_warp(panel, is_required=fixed.retime is True)
    for hyperprior in [*ordering_hyperpriors, INPUT_ERROR_HYPERPRIOR]:
        panel = _estimate_scalar(panel, hyperprior, run_tasks)
    if unspliced:
        panel = Panel(replace(panel.dataset, unspliced=unspliced), panel.shortlists)
        panel = _estimate_scalar(panel, UNSPLICED_ERROR_HYPERPRIOR, run_tasks)
    pools_decay = fixed.decay is None or not fixed.has_real_time
    panel = panel.replace_hyperparameters(**pool_priors(panel, pools_decay))
    return panel.dataset.replace_hyperparameters(**pool_priors(panel, pools_decay))


def _apply_decay_prior(dataset: BinnedDataset, mean: float, sd: float) -> BinnedDataset:
    return dataset.replace_hyperparameters(
        decay=make_prior_from_moments(mean * dataset.time_scale, sd * dataset.time_scale)
    )


def estimate_hyperparameters(
    dataset: BinnedDataset, specs: Sequence[TargetSpec], fixed: FixedHyperparameters, run_tasks: TaskRunner
) -> BinnedDataset:
    """Return `dataset` with its time axis and hyperparameters estimated from the targets of `specs`."""
    # The time axis is estimated from the spliced transcripts alone.
    unspliced, dataset = dataset.unspliced, replace(dataset, unspliced={})
    dataset = dataset.replace_hyperparameters(basal_scale=float(fixed.basal is True))
    if fixed.decay is not None and fixed.has_real_time:
        dataset = _apply_decay_prior(dataset, *fixed.decay)
    if fixed.delay is not None:
        delay = TYPICAL_DELAY if fixed.delay is True else fixed.delay / dataset.time_scale
        dataset = dataset.replace_hyperparameters(delay=delay)
    delays = [0.0, TYPICAL_DELAY] if fixed.delay is None else [dataset.hyperparameters.delay]
    specs = [spec for spec in specs if not dataset.genes[spec.target].is_flat]
    specs = sorted(specs, key=lambda spec: -dataset.genes[spec.target].signal_to_noise)[:PANEL_GENE_COUNT]
    ordering_hyperpriors = _make_ordering_hyperpriors([dataset.genes[spec.target] for spec in specs])
    dataset = dataset.replace_hyperparameters(
        **{prior.name: prior.values[0] for prior in ordering_hyperpriors}
    )
    settings = [{"delay": delay} for delay in delays] + (
        [{"basal_scale": 1.0}] if fixed.basal is None else []
    )
    panel = make_panel(
        dataset.replace_hyperparameters(delay=float(np.mean(delays))), specs, settings, run_tasks
    )
    if panel.shortlists:
        dataset = _estimate_on_panel(panel, fixed, ordering_hyperpriors, unspliced, run_tasks)
    dataset = replace(dataset, unspliced=unspliced)
    if fixed.decay is not None and not fixed.has_real_time:
        dataset = replace(
            dataset, time_scale=float(np.exp(dataset.hyperparameters.decay.mean)) / fixed.decay[0]
        )
        dataset = _apply_decay_prior(dataset, *fixed.decay)
    return dataset
