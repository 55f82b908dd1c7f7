"""Posterior draws of whole networks: each target's models by their weights, each with its own parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE
from scgrn._prediction.coregulators import tabulate_coregulators
from scgrn._prediction.equations import (
    EquationDraws,
    EquationSampler,
    ModelAssignment,
    PosteriorDraws,
    assign_models,
    make_prescribed_equations,
)
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.types import BoolArray, IntArray

# Targets that regulate nothing are simulated for fates only if they are among this many best markers.
_MAX_MARKER_COUNT = 200


@dataclass(frozen=True)
class NetworkEnsemble:
    """`draw_count` posterior draws of a fit, or for 0 its best network. Equations are drawn on first use.

    Targets were fitted separately, so their equations are drawn independently.
    """

    network_fit: NetworkFit
    posterior: PosteriorDraws
    draw_count: int
    averages_models: bool  # if false, only the parameters of each target's best model are drawn
    seed: int
    fixed_models: Mapping[str, ModelFit] = field(default_factory=dict)  # for the targets that have no other

    @property
    def network_count(self) -> int:
        return max(self.draw_count, 1)

    @cached_property
    def reference(self) -> ReferenceTrajectories:
        return ReferenceTrajectories(self.network_fit)

    @cached_property
    def _sampler(self) -> EquationSampler:
        indices = self.reference.gene_indices
        coregulators = {
            gate: tabulate_coregulators(self.network_fit, gate) for gate in (EXTERNAL_GATE, NONE_GATE)
        }
        return EquationSampler(
            self.network_fit, self.posterior, coregulators, indices, self.seed, not self.draw_count
        )

    @cached_property
    def _assignments(self) -> dict[str, ModelAssignment]:
        assignments = {}
        for target, ranking in self.network_fit.models.items():
            if (
                self.network_fit.dataset.genes[target].is_constant
                or target in self.network_fit.dataset.stimuli
            ):
                continue
            if self.averages_models and self.draw_count and target not in self.fixed_models:
                rng = make_named_rng(self.seed, "rivals", target)
                assignments[target] = assign_models(ranking, self.draw_count, rng)
            else:
                assignments[target] = [
                    (self.fixed_models.get(target, ranking[0]), np.arange(self.network_count))
                ]
        return assignments

    @cached_property
    def has_equation(self) -> BoolArray:
        """By gene: false for those that are constant, a stimulus or not fitted, which are prescribed."""
        return np.array([gene in self._assignments for gene in self.reference.genes])

    @cached_property
    def regulator_indices(self) -> IntArray:
        """The genes that are an input in some network. They form the coupled system."""
        inputs = (self._sampler.list_inputs(*item) for item in self._assignments.items())
        return np.array(
            sorted(self.reference.gene_indices[name] for name in set().union(*inputs)), dtype=np.int64
        )

    @cached_property
    def fate_gene_indices(self) -> IntArray:
        """The genes by which states are compared with the trends: the regulators, and the best markers."""
        targets = np.setdiff1d(np.arange(len(self.reference.genes)), self.regulator_indices)
        spread = self.reference.landmarks[:, targets].std(axis=0)
        return np.union1d(
            self.regulator_indices, targets[np.argsort(-spread, kind="stable")[:_MAX_MARKER_COUNT]]
        )

    @cached_property
    def follows_state(self) -> BoolArray:
        """By network: whether unmeasured regulators depend on the measured genes' state, or else on time alone.

        A snapshot has the same likelihood under both, so they keep their equal prior probabilities.
        """
        has_external = np.zeros(self.network_count, dtype=bool)
        for model, rows in chain.from_iterable(self._assignments.values()):
            has_external[rows] |= model.gate == EXTERNAL_GATE
        return has_external & (np.arange(self.network_count) % 2 == 1)

    @cached_property
    def external_fraction(self) -> float:
        """The expected fraction of the targets with a trend that have an unmeasured regulator."""
        weights = [
            sum(model.weight for model in ranking if model.gate == EXTERNAL_GATE)
            for target, ranking in self.network_fit.models.items()
            if not self.network_fit.dataset.genes[target].is_flat
        ]
        return float(np.mean(weights or [0]))

    @cached_property
    def out_degrees(self) -> IntArray:
        """Networks x `regulator_indices`: the number of targets among `fate_gene_indices`."""
        inputs = np.hstack(
            [draws.input_regulator for draws in self.draw_equations(self.fate_gene_indices.tolist())]
        )
        gene_count = len(self.reference.genes)
        return np.array(
            [np.bincount(row[row >= 0], minlength=gene_count)[self.regulator_indices] for row in inputs]
        )

    @cached_property
    def _equation_cache(self) -> dict[int, EquationDraws]:
        return {}

    def draw_equations(self, gene_indices: Iterable[int]) -> list[EquationDraws]:
        """Only the equations of `fate_gene_indices` are cached: the other genes are simulated once."""
        cache, cached_genes, equations = self._equation_cache, set(self.fate_gene_indices.tolist()), []
        with limit_blas_threads():
            for index in gene_indices:
                equations.append(cache.get(index) or self._draw_gene(self.reference.genes[index]))
                if index in cached_genes:
                    cache[index] = equations[-1]
        return equations

    def _draw_gene(self, gene: str) -> EquationDraws:
        if gene not in self._assignments:
            return make_prescribed_equations(self.network_count)
        return self._sampler.draw_equations(gene, self._assignments[gene])
