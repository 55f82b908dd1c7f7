"""A snapshot from a fitted network, with the scale and the variance of the data that it was fitted to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from scgrn._anndata.keys import UNSPLICED_LAYER
from scgrn._anndata.results.logic_models import read_fit_source, read_network_fit
from scgrn._anndata.results.perturbation import NO_FATE
from scgrn._anndata.results.truth import record_scale, write_truth
from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.noise_models import make_noise_model
from scgrn._model.interventions import Intervention
from scgrn._model.network import GeneKinetics
from scgrn._prediction.best_network import BestNetworkSimulator, get_best_network
from scgrn._prediction.landmarks import CLASSIFICATION_STEPS, classify_fates
from scgrn._prediction.noise import estimate_cell_variance, make_system_noise
from scgrn._prediction.reference_trajectories import STEPS_PER_BRANCH, ReferenceTrajectories
from scgrn._prediction.splicing import compute_splicing_rates
from scgrn._prediction.windows import SimulationWindow
from scgrn._solvers.packed_network import PackedNetwork, pack_networks
from scgrn._solvers.target_ode import compute_protein_levels
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import Float32Array, FloatArray, IntArray
from scgrn.datasets._sampling import (
    CellBatch,
    Sampling,
    add_noise,
    draw_time_fractions,
    list_cell_knockouts,
    make_cell_batches,
    make_snapshot,
)


class _Population(NamedTuple):
    """Cells of the best network that start at the root."""

    reference: ReferenceTrajectories
    equations: Mapping[str, GeneKinetics | None]
    splicing_rates: Mapping[str, float]
    network: PackedNetwork
    system_variance: FloatArray  # 2 x genes: the coefficients of the stationary variance
    collection_steps: IntArray
    seed: int


def _compute_unspliced(
    population: _Population, branch: int, times: FloatArray, states: Float32Array, steps: IntArray
) -> FloatArray:
    """Cells x genes at the cells' `steps` of `states`. A gene without an equation follows its unspliced emulator."""
    reference, cell_count = population.reference, len(steps)
    if not reference.unspliced_statistics:
        return np.empty((cell_count, 0))
    trajectories = states[..., :cell_count].reshape(len(times), -1).T.astype(float)
    proteins = compute_protein_levels(trajectories, np.append(-1, np.diff(times)), reference.delay)
    proteins = proteins.reshape(-1, cell_count, len(times))[:, np.arange(cell_count), steps]
    inputs = dict(zip(reference.genes, proteins, strict=True))
    unspliced = reference.interpolate_branch(branch, times[steps], reference.unspliced_abundance)
    for gene, rate in population.splicing_rates.items():
        if kinetics := population.equations[gene]:
            unspliced[:, reference.gene_indices[gene]] = (
                kinetics.compute_steady_state(inputs) * kinetics.decay / rate
            )
    return unspliced


def _simulate_batch(
    population: _Population, numbered_batch: tuple[int, CellBatch]
) -> tuple[FloatArray, FloatArray, FloatArray, IntArray]:
    """The spliced and unspliced abundance, the time and the fate of each cell.

    Branches lend their emulators in proportion to their cells.
    """
    (batch_index, batch), reference, network = numbered_batch, population.reference, population.network
    branch = int(np.searchsorted(np.cumsum(reference.branch_fractions), batch.quantile))
    knocked_out = [reference.gene_indices[batch.knockout]] if batch.knockout else []
    times = reference.get_step_times(branch, CLASSIFICATION_STEPS[-1])
    states = BestNetworkSimulator(
        reference,
        network,
        SimulationWindow(branch, times, reference.root_state, reference.root_state, 0.0, {}),
        np.ascontiguousarray(2 * network.decay * population.system_variance[..., None], dtype=np.float32),
        make_named_rng(population.seed, "noise", batch_index),
    ).simulate_intervention(Intervention(dict.fromkeys(knocked_out, 0.0)))
    steps, lanes = population.collection_steps[batch.cells], np.arange(len(batch.cells))
    fates = classify_fates(reference, states, np.arange(len(reference.genes)), knocked_out)
    unspliced = _compute_unspliced(population, branch, times, states, steps)
    if unspliced.size:
        unspliced[:, knocked_out] = 0
    return states[steps, :, lanes].astype(float), unspliced, times[steps], fates[lanes]


def _compute_residual_variance(population: _Population) -> FloatArray:
    """2 x genes: the coefficients of the cells' variance, minus the system noise's. Driven genes have none."""
    cell_variance = np.array(
        [estimate_cell_variance(gene) for gene in population.reference.gene_statistics]
    ).T
    system_variance = population.system_variance * (1 - population.network.driven[:, 0])
    return np.asarray(np.maximum(cell_variance - system_variance, 0))


def _add_cell_variance(
    abundance: FloatArray, coefficients: FloatArray, scale: str, rng: np.random.Generator
) -> FloatArray:
    """The log-normal factors preserve the mean of the logarithm on the log2 scale, else that of the abundance."""
    constant, relative = coefficients
    if scale == "log2":
        return abundance * rng.lognormal(0, np.sqrt(relative), abundance.shape)
    log_variance = np.log1p(relative)
    factors = rng.lognormal(-log_variance / 2, np.sqrt(log_variance), abundance.shape)
    return abundance * factors + rng.normal(0, np.sqrt(constant), abundance.shape)


def _compute_detection_limit(gene: GeneBinStatistics) -> float:
    return float(np.average(gene.limit, weights=gene.undetected)) if gene.undetected.any() else -np.inf


def _simulate_measurements(
    population: _Population, abundance: FloatArray, noise: float | None, noise_kind: str
) -> FloatArray:
    """Cells x genes on the measurement's scale. If `noise` is None, the fit's noise model applies."""
    reference, rng = population.reference, make_named_rng(population.seed, "observation")
    measurement = reference.measurement
    if measurement.scale == "log2":
        abundance = np.maximum(abundance, reference.floor)
    if noise is None:
        residual_variance = _compute_residual_variance(population)
        abundance = _add_cell_variance(abundance, residual_variance, measurement.scale, rng)
        return make_noise_model(measurement).sample_measurements(abundance, reference.gene_statistics, rng)
    return add_noise(measurement.from_abundance(abundance), noise, noise_kind, rng)


def _simulate_unspliced_measurements(
    statistics: Sequence[GeneBinStatistics], abundance: FloatArray, noise: float | None, seed: int
) -> FloatArray:
    """Cells x genes on the unspliced layer's scale, with its variance between cells unless `noise` is given."""
    measurement, rng = statistics[0].measurement, make_named_rng(seed, "unspliced")
    if measurement.scale == "log2":
        abundance = np.maximum(abundance, [gene.unit * gene.floor for gene in statistics])
    if noise is not None:
        return measurement.from_abundance(abundance)
    cell_variance = np.array([estimate_cell_variance(gene) for gene in statistics]).T
    abundance = _add_cell_variance(abundance, cell_variance, measurement.scale, rng)
    return make_noise_model(measurement).sample_measurements(abundance, statistics, rng)


def simulate_fit(
    adata: AnnData,
    key: str,
    n_cells: int | None,
    knockouts: str | Iterable[str] | None,
    system_noise: float | Mapping[str, float] | None,
    noise: float | None,
    noise_kind: str,
    sampling: Sampling,
    seed: int,
    n_jobs: int | None,
) -> AnnData:
    network_fit = read_network_fit(adata, key, current=False)
    reference, network = ReferenceTrajectories(network_fit), get_best_network(network_fit)
    n_cells = n_cells or round(reference.grid.weight.sum())
    packed_network = pack_networks([network])
    decay = packed_network.decay[:, 0].astype(float)
    system_variance = make_system_noise(reference, system_noise).compute_stationary_variance(decay)
    fractions = draw_time_fractions(sampling, n_cells, make_named_rng(seed, "sampling"))
    steps = np.round(fractions * STEPS_PER_BRANCH).astype(np.int64)
    splicing_rates = compute_splicing_rates(network_fit.dataset, network)
    population = _Population(reference, network, splicing_rates, packed_network, system_variance, steps, seed)
    batches = make_cell_batches(knockouts, reference.genes, n_cells)
    results = run_tasks(
        _simulate_batch, population, list(enumerate(batches)), description="Simulating", n_jobs=n_jobs
    )
    abundance, unspliced, times, fates = map(np.concatenate, zip(*results, strict=True))
    values = _simulate_measurements(population, abundance, noise, noise_kind)
    limits = np.array([_compute_detection_limit(gene) for gene in reference.gene_statistics])

    gene_order = [gene for gene in read_fit_source(adata, key).get_gene_names(adata) if gene in network]
    gene_order += sorted(network.keys() - set(gene_order))
    snapshot = make_snapshot(np.maximum(values, limits), reference.genes, gene_order)
    is_detected = make_snapshot(values > limits, reference.genes, gene_order).X
    record_scale(snapshot, reference.measurement, is_detected)
    if reference.unspliced_statistics:
        unspliced = _simulate_unspliced_measurements(reference.unspliced_statistics, unspliced, noise, seed)
        snapshot.layers[UNSPLICED_LAYER] = make_snapshot(unspliced, reference.genes, gene_order).X
    fate_names = np.array([*reference.branches, NO_FATE])[fates].tolist()
    durations = [np.ptp(reference.get_branch_times(branch)) for branch in range(len(reference.branches))]
    mean_duration = float(reference.branch_fractions @ durations)
    write_truth(
        snapshot,
        network,
        time=times,
        fate=fate_names,
        duration=mean_duration,
        splicing_rates=splicing_rates,
        knockouts=list_cell_knockouts(batches),
    )
    return snapshot
