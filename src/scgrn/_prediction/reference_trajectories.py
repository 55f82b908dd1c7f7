"""The observed trajectories of a fit: each branch's trend in real time, its commitment time and its tip."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from scgrn._inference.network_fit import NetworkFit
from scgrn._solvers.target_ode import compute_protein_levels
from scgrn._utils.types import FloatArray, IntArray

STEPS_PER_BRANCH = 100
# Of the largest distance between two branches. Nearer to the branch point, a small error in a rate decides the fate.
_COMMITMENT_DISTANCE_FRACTION = 0.4
# In units of a gene's range. Branches that never diverge by more count as one trajectory.
_MIN_BRANCH_DISTANCE = 0.25


class ReferenceTrajectories:
    """The emulators of a fit as arrays of nodes x genes, on the branches of the control cells."""

    def __init__(self, network_fit: NetworkFit) -> None:
        dataset = network_fit.dataset
        self.genes, self.gene_statistics = list(dataset.genes), list(dataset.genes.values())
        self.fitted_branches = dataset.grid.control_branches
        if not self.fitted_branches:
            raise ValueError(
                "Predictions, simulation and SBML export start from unperturbed cells, but `perturbation_key` gave "
                "this fit no control branch. Add control cells, or label a knock-out without an effect as a control."
            )
        self.branches = [network_fit.branches[branch] for branch in self.fitted_branches]
        self._nodes = np.flatnonzero(np.isin(dataset.grid.branch, self.fitted_branches))
        self.grid = dataset.grid.select_nodes(self._nodes)
        self.unspliced_statistics = list(dataset.unspliced.values())
        self.gene_indices = {gene: index for index, gene in enumerate(self.genes)}
        self.measurement = self.gene_statistics[0].measurement
        self.time_scale = dataset.time_scale
        self.node_times = self.grid.time * dataset.time_scale
        self.delay = dataset.hyperparameters.delay * dataset.time_scale
        self.abundance = np.column_stack([gene.abundance for gene in self.gene_statistics])[self._nodes]
        self.units = np.array([gene.unit for gene in self.gene_statistics])
        self.floor = self.units * [gene.floor for gene in self.gene_statistics]
        self.gene_ranges = np.array([gene.dynamic_range for gene in self.gene_statistics])

    @cached_property
    def unspliced_abundance(self) -> FloatArray:
        return np.column_stack([gene.abundance for gene in self.unspliced_statistics])[self._nodes]

    def get_branch_times(self, branch: int) -> FloatArray:
        return self.node_times[self.grid.branch_slices[branch]]

    def interpolate_branch(
        self, branch: int, times: FloatArray, values: FloatArray | None = None
    ) -> FloatArray:
        """Times x genes of abundance, or of other `values`: linear between the nodes and constant beyond them."""
        node_times = self.get_branch_times(branch)
        values = (self.abundance if values is None else values)[self.grid.branch_slices[branch]]
        positions = np.interp(times, node_times, np.arange(len(node_times)))
        left = np.minimum(positions.astype(int), len(node_times) - 2)
        return np.asarray(values[left] + (positions - left)[:, None] * (values[left + 1] - values[left]))

    def compute_proteins(self, branch: int, time: float) -> FloatArray:
        """Each gene's delayed level, which is the input of gates, after following the branch up to `time`."""
        node_times = self.get_branch_times(branch)
        times = np.append(node_times[node_times < time], time)
        abundance, steps = self.interpolate_branch(branch, times).T, np.append(-1, np.diff(times))
        return compute_protein_levels(abundance, steps, self.delay)[:, -1].copy()

    @cached_property
    def step_sizes(self) -> FloatArray:
        """By branch: the time step of which it has `STEPS_PER_BRANCH`."""
        return (
            np.array([np.ptp(self.node_times[span]) for span in self.grid.branch_slices]) / STEPS_PER_BRANCH
        )

    def get_step_times(self, branch: int, step_count: int = STEPS_PER_BRANCH) -> FloatArray:
        return np.asarray(
            self.get_branch_times(branch)[0] + self.step_sizes[branch] * np.arange(step_count + 1)
        )

    def tabulate_steps(self, gene_indices: IntArray) -> tuple[FloatArray, FloatArray]:
        """Branches x steps x genes, of abundance and of the delayed levels."""
        values, branches = self.abundance[:, gene_indices], range(len(self.branches))
        abundance = np.vstack(
            [self.interpolate_branch(branch, self.get_step_times(branch), values) for branch in branches]
        )
        steps = np.concatenate([[-1, *[size] * STEPS_PER_BRANCH] for size in self.step_sizes])
        proteins = compute_protein_levels(abundance.T, steps, self.delay).T
        shape = len(branches), STEPS_PER_BRANCH + 1, len(gene_indices)
        return abundance.reshape(shape), proteins.reshape(shape)

    @cached_property
    def cell_sd(self) -> FloatArray:
        """The SD of abundance between the cells of a bin, pooled over the bins, and at least 1% of the gene's unit."""
        slopes = self.measurement.compute_abundance_slope(self.abundance)
        variances = (slopes * np.column_stack([gene.sd for gene in self.gene_statistics])[self._nodes]) ** 2
        return np.asarray(
            np.maximum(np.sqrt(np.average(variances, axis=0, weights=self.grid.weight)), self.units / 100)
        )

    @cached_property
    def max_abundance(self) -> FloatArray:
        return np.asarray(self.abundance.max(axis=0))

    @cached_property
    def abundance_sd(self) -> FloatArray:
        to_abundance = self.measurement.to_abundance
        columns = [
            (to_abundance(gene.trend + gene.trend_sd) - to_abundance(gene.trend - gene.trend_sd)) / 2
            for gene in self.gene_statistics
        ]
        return np.column_stack(columns)[self._nodes] * [not gene.is_constant for gene in self.gene_statistics]

    @cached_property
    def min_detectable(self) -> FloatArray:
        """On the measurement's scale, the value below which the assay shows no difference."""
        minima = self.measurement.from_abundance(self.floor * (self.measurement.scale == "log2"))
        return np.array(
            [gene.clip_to_detectable(value) for gene, value in zip(self.gene_statistics, minima, strict=True)]
        )

    def normalize_abundance(
        self, abundance: FloatArray, genes: int | slice | IntArray = slice(None)
    ) -> FloatArray:
        """Abundance (..., genes) on the measurement's scale, in units of each gene's range."""
        measured = np.maximum(self.measurement.from_abundance(abundance), self.min_detectable[genes])
        return np.asarray(measured / self.gene_ranges[genes])

    @cached_property
    def branch_fractions(self) -> FloatArray:
        """The fraction of the cells on each branch."""
        weights = np.bincount(self.grid.branch, self.grid.weight)
        return np.asarray(weights / weights.sum())

    @cached_property
    def root_state(self) -> FloatArray:
        return np.asarray(self.branch_fractions @ self.abundance[self.grid.is_branch_start])

    @cached_property
    def landmarks(self) -> FloatArray:
        """The normalized states of the tips, and in the last row that of the root."""
        return self.normalize_abundance(np.vstack([self.abundance[self.grid.is_branch_end], self.root_state]))

    def find_commitment_time(self, branch: int) -> float:
        """The first node time from which `branch` stays apart from every other; its start if it never diverges."""
        trajectories = [self.normalize_abundance(self.abundance[span]) for span in self.grid.branch_slices]
        node = 0
        for other in trajectories:
            distances = cdist(trajectories[branch], other)
            gaps = distances.min(axis=1)
            if min(gaps.max(), distances.min(axis=0).max()) > _MIN_BRANCH_DISTANCE:
                is_uncommitted = gaps[: gaps.argmax()] < _COMMITMENT_DISTANCE_FRACTION * gaps.max()
                node = max(node, int(np.flatnonzero(is_uncommitted).max(initial=-1)) + 1)
        return float(self.get_branch_times(branch)[min(node, len(trajectories[branch]) - 2)])
