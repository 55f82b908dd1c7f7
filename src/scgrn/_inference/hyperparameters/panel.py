"""A few genes with their best gates, on which the marginal likelihood of hyperparameters is cheap to evaluate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.linearization import LinearizedFit
from scgrn._inference.problem import TargetProblem, make_problem_for_gates
from scgrn._inference.regulators import RegulatorTable, make_table_for_gates
from scgrn._inference.selection.external import EXTERNAL_LOG_PRIOR, fit_external
from scgrn._inference.selection.gate_fits import QUICK_OPTIONS, fit_gates
from scgrn._inference.target_fit import TargetSpec, list_usable_inputs, make_regulator_table, start_search
from scgrn._model.gates import Gate
from scgrn._model.parameter_layout import LOG_ZERO
from scgrn._model.priors import MEAN
from scgrn._utils.tasks import TaskRunner
from scgrn._utils.types import FloatArray

_FITTED_GATE_COUNT = 10
_GATES_PER_SETTING = 4
_MIN_REGULATED_PROBABILITY = 1e-3


class Shortlist(NamedTuple):
    """A gene's best gates, as last fitted."""

    gene: str
    # That measured genes regulate it. The gene's log evidence has this weight, as in expectation-maximization.
    regulated_probability: float
    gates: list[Gate]
    log_priors: FloatArray
    thetas: FloatArray
    log_joints: FloatArray

    def refit_gates(self, regulators: RegulatorTable) -> Shortlist:
        problem = TargetProblem(regulators, self.gene)
        starts = np.where(self.thetas > LOG_ZERO, self.thetas, problem.make_priors(self.gates)[:, MEAN])
        fits = fit_gates(problem, self.gates, QUICK_OPTIONS, starts)
        log_joints = self.log_priors + [fit.log_evidence for fit in fits]
        return self._replace(thetas=np.array([fit.theta for fit in fits]), log_joints=log_joints)

    def linearize_fit(self, dataset: BinnedDataset, index: int) -> LinearizedFit:
        gate = self.gates[index]
        return LinearizedFit(make_problem_for_gates(dataset, self.gene, [gate]), gate, self.thetas[index])


@dataclass(frozen=True)
class Panel:
    dataset: BinnedDataset
    shortlists: list[Shortlist]

    @property
    def gene_weights(self) -> FloatArray:
        return np.array([gene.regulated_probability for gene in self.shortlists])

    @property
    def log_evidence(self) -> FloatArray:
        """One value for each gene."""
        return np.array([logsumexp(gene.log_joints) for gene in self.shortlists])

    def replace_dataset(self, dataset: BinnedDataset) -> Panel:
        regulators = make_table_for_gates(dataset, (gate for gene in self.shortlists for gate in gene.gates))
        return Panel(dataset, [gene.refit_gates(regulators) for gene in self.shortlists])

    def replace_hyperparameters(self, **changes: Any) -> Panel:
        return self.replace_dataset(self.dataset.replace_hyperparameters(**changes))


def _make_shortlist(tables: Sequence[RegulatorTable], spec: TargetSpec) -> Shortlist | None:
    """Collect the gene's best gates under each table, which differ in their hyperparameters."""
    candidates: dict[Gate, tuple[float, FloatArray, float]] = {}
    searches = [start_search(table, spec) for table in tables]
    for table, search in zip(tables, searches, strict=True):
        search.explore_pairs(list_usable_inputs(table, spec), _FITTED_GATE_COUNT)
        for gate in search.rank_gates()[:_GATES_PER_SETTING]:
            candidates[gate] = (
                search.compute_log_prior(gate),
                search.fits[gate].theta,
                search.log_joints[gate],
            )
    if not candidates:
        return None
    log_joints = [logsumexp(list(search.log_joints.values())) for search in searches]
    external = fit_external(searches[int(np.argmax(log_joints))])
    log_odds = logsumexp(log_joints) - np.log(len(tables)) - external.log_evidence - EXTERNAL_LOG_PRIOR
    if (probability := float(expit(log_odds))) < _MIN_REGULATED_PROBABILITY:
        return None
    return Shortlist(
        spec.target, probability, list(candidates), *map(np.array, zip(*candidates.values(), strict=True))
    )


def make_panel(
    dataset: BinnedDataset,
    specs: Sequence[TargetSpec],
    settings: Sequence[Mapping[str, float]],
    run_tasks: TaskRunner,
) -> Panel:
    """Return the panel of those targets that measured regulators may explain under any of the `settings`."""
    tables = [make_regulator_table(dataset.replace_hyperparameters(**setting), specs) for setting in settings]
    shortlists = run_tasks(_make_shortlist, tables, specs, description="Estimating hyperparameters")
    return Panel(dataset, [shortlist for shortlist in shortlists if shortlist]).replace_dataset(dataset)
