"""The fit of a network, from arrays to ranked models and edges."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.binning import CellBinning
from scgrn._data.dataset import BinnedDataset
from scgrn._data.emulators import Emulator, make_emulator
from scgrn._data.knockouts import silence_gene
from scgrn._data.noise_models import make_noise_model
from scgrn._data.observations import Observations
from scgrn._data.ordered_cells import MIN_CELLS_PER_BRANCH, OrderedCells
from scgrn._data.summaries import BinSummarizer
from scgrn._data.time_course import find_stimuli, is_ordered_by_time_alone
from scgrn._inference.config import FitConfig
from scgrn._inference.edges.evidence import PriorEdge, collect_edge_evidence
from scgrn._inference.edges.network import guide_search, weight_network
from scgrn._inference.edges.pair_screen import screen_targets
from scgrn._inference.edges.posterior import NetworkEstimate, make_initial_estimate
from scgrn._inference.hyperparameters.estimation import FixedHyperparameters, estimate_hyperparameters
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.selection.averaging import average_edges
from scgrn._inference.target_fit import TargetSpec, fit_targets
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.checkpoints import open_checkpoint
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.tasks import TaskRunner, run_tasks
from scgrn._utils.types import FloatArray

MAX_UNSCREENED_PAIRS = 20_000
MIN_CELLS_PER_RESAMPLED_BRANCH = 4 * MIN_CELLS_PER_BRANCH
# An edge counts toward its stability in each resample that scores it above this.
STABILITY_SCORE_THRESHOLD = 0.5

type EdgeStability = Mapping[tuple[str, str], float]  # by (regulator, target); absent means 0


@dataclass(frozen=True)
class FitData:
    """The input of a fit. `observations` and `cells` have the same rows."""

    observations: Observations
    cells: OrderedCells
    target_specs: Sequence[TargetSpec]
    pilot_specs: Sequence[TargetSpec]  # the genes from which the hyperparameters may be estimated
    unspliced: Observations | None = None  # with the genes and rows of `observations`
    prior_edges: Sequence[PriorEdge] = ()


@dataclass(frozen=True)
class FitResult:
    network_fit: NetworkFit
    edges: pd.DataFrame
    cell_times: FloatArray  # cells x fitted branches, in the fit's time unit, NaN off the branch
    stability: EdgeStability | None


def fit_network(data: FitData, config: FitConfig) -> FitResult:
    """Bin the cells, estimate the hyperparameters, rank each target's models and average them into edges."""
    if config.n_resamples and data.cells.min_branch_size < MIN_CELLS_PER_RESAMPLED_BRANCH:
        raise ValueError(f"`n_resamples` needs {MIN_CELLS_PER_RESAMPLED_BRANCH} cells on every branch.")
    # The rounding of a BLAS reduction depends on its thread count, and a search amplifies rounding.
    with limit_blas_threads():
        times = data.cells.collection_times
        if times is not None and is_ordered_by_time_alone(data.observations, times):
            data = replace(data, cells=data.cells.replace_pseudotime(times))
        binning = data.cells.make_binning()
        network_fit = _fit_binned_cells(data, config, binning)
        dataset = network_fit.dataset
        return FitResult(
            network_fit,
            average_edges(network_fit),
            binning.interpolate_cell_times(dataset.grid) * dataset.time_scale,
            _estimate_edge_stability(data, config) if config.n_resamples else None,
        )


def plan_searches(
    dataset: BinnedDataset, estimate: NetworkEstimate, specs: Sequence[TargetSpec], screen: bool | None
) -> list[TargetSpec]:
    """Return `specs` with their favored inputs. With `screen`, by default in a large fit, only the best remain."""
    if screen is None:
        screen = bool(estimate.evidence.is_candidate.sum() > MAX_UNSCREENED_PAIRS)
    guided_specs = guide_search(estimate, specs)
    return screen_targets(dataset, estimate.evidence, guided_specs) if screen else guided_specs


def _fit_binned_cells(data: FitData, config: FitConfig, binning: CellBinning) -> NetworkFit:
    task_runner = partial(run_tasks, n_jobs=config.n_jobs, client=config.client)
    options = replace(config, n_jobs=None, client=None, checkpoint_dir=None)
    checkpoint = open_checkpoint(config.checkpoint_dir, "fit", data, binning.bins, options)
    # Saved too, so that all targets have the same hyperparameters if a run resumes on another processor.
    dataset, estimate = checkpoint.load_or_compute(
        "shared", partial(_estimate_shared_quantities, data, config, binning, task_runner)
    )
    specs = plan_searches(dataset, estimate, data.target_specs, config.screen)
    rankings = fit_targets(dataset, specs, partial(task_runner, checkpoint=checkpoint))
    models, pairs, hyperparameters = weight_network(estimate, rankings)
    dataset = replace(dataset, hyperparameters=hyperparameters)
    return NetworkFit(dataset, models, data.cells.branch_names, config.time_unit, pairs)


def _estimate_shared_quantities(
    data: FitData, config: FitConfig, binning: CellBinning, task_runner: TaskRunner
) -> tuple[BinnedDataset, NetworkEstimate]:
    times = data.cells.collection_times
    stimuli = frozenset() if times is None else find_stimuli(data.observations, times)
    dataset = summarize_bins(data.observations, binning, config.emulator, stimuli, data.unspliced)
    evidence = collect_edge_evidence(
        dataset, binning, data.target_specs, data.observations, data.unspliced, data.prior_edges
    )
    fixed = _get_fixed_hyperparameters(data.observations, config)
    dataset = estimate_hyperparameters(dataset, data.pilot_specs, fixed, task_runner)
    return dataset, make_initial_estimate(evidence, dataset.hyperparameters)


def _summarize_genes(
    observations: Observations, binning: CellBinning, emulator: Emulator
) -> dict[str, GeneBinStatistics]:
    grid = binning.grid
    summarize_chunk = BinSummarizer(grid, binning.bins, emulator, observations.measurement)
    statistics = [gene for chunk in observations.iterate_chunks() for gene in summarize_chunk(chunk)]
    genes = dict(zip(observations.genes, statistics, strict=True))
    for name in genes.keys() & set(grid.knockouts):
        genes[name] = silence_gene(genes[name], grid.find_knocked_out_nodes([name])[0])
    return genes


def summarize_bins(
    observations: Observations,
    binning: CellBinning,
    emulator_kind: str,
    stimuli: frozenset[str],
    unspliced_observations: Observations | None = None,
) -> BinnedDataset:
    """Reduce the cells to each gene's bin statistics, with default hyperparameters."""
    grid = binning.grid
    emulator = make_emulator(grid, emulator_kind)
    genes = _summarize_genes(observations, binning, emulator)
    unspliced = (
        {} if unspliced_observations is None else _summarize_genes(unspliced_observations, binning, emulator)
    )
    for name in stimuli:
        genes[name] = replace(genes[name], trend=genes[name].mean, trend_sd=np.zeros(len(grid.time)))
    hyperparameters = Hyperparameters(rank_time_fraction=binning.rank_time_fraction)
    return BinnedDataset(grid, genes, hyperparameters, binning.duration, stimuli, unspliced)


def _get_fixed_hyperparameters(observations: Observations, config: FitConfig) -> FixedHyperparameters:
    # Counts always have a background of ambient RNA and doublets.
    is_counts = make_noise_model(observations.measurement).needs_counts
    basal = True if config.basal is None and is_counts else config.basal
    retime = False if config.has_fixed_time_axis and not config.retime else config.retime
    return FixedHyperparameters(config.decay_prior, config.has_real_time, config.delay, basal, retime)


def _estimate_edge_stability(data: FitData, config: FitConfig) -> EdgeStability:
    """The fraction of half-samples of the cells that select each edge.

    Half-samples have the variance of a bootstrap without its duplicate cells, which would understate the noise.
    """
    selection_counts: Counter[tuple[str, str]] = Counter()
    for index in range(config.n_resamples):
        mask = make_named_rng(config.seed, "resample", index).permutation(data.cells.cell_count) % 2 == 0
        edges = average_edges(_fit_binned_cells(data, config, data.cells.make_binning(mask)))
        selected = edges[edges["score"] > STABILITY_SCORE_THRESHOLD]
        selection_counts.update(zip(selected["regulator"], selected["target"], strict=True))
    return {edge: count / config.n_resamples for edge, count in selection_counts.items()}
