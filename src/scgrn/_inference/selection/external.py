"""The evidence for an unmeasured regulator, under the same likelihood as the measured gates.

`external` is a mixture of three hypotheses on what is missing:

- regulators that rise with time, combined by a gate;
- a regulator whose effect is a random function of position on each branch;
- a regulator that the target has in common with measured genes. The target then follows those genes without the
  lag that regulation by them would cause.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._inference.regulators import LATENT_REGULATORS, make_table_for_gates
from scgrn._inference.selection.budget import FULL_BUDGET
from scgrn._inference.selection.gate_fits import (
    QUICK_OPTIONS,
    REFINEMENT_OPTIONS,
    THOROUGH_OPTIONS,
    GateFit,
    fit_gates,
)
from scgrn._inference.selection.gate_prior import EXTERNAL_PRIOR, MEASURED_PRIOR
from scgrn._inference.selection.search import GateSearch, make_activator_gate
from scgrn._likelihood.trend_data import TrendData, make_free_trends, make_trend_data
from scgrn._likelihood.unspliced import make_unspliced_data
from scgrn._model.gates import NONE_GATE, Gate, GateInput, combine_gates
from scgrn._model.priors import COREGULATION_DECAY_PRIOR, SD

# The prior probabilities of the three hypotheses, given `external`.
LATENT_GATE_FRACTION, FREE_TREND_FRACTION, COREGULATION_FRACTION = 0.4, 0.2, 0.4
# The windows of a free trend are read from the data, so each branch pays for that choice.
_WINDOW_LOG_PRIOR = -1.0
_LATENT_SIZE_PRIOR = (0.45, 0.4, 0.15)  # of latent gates with 1, 2 and 3 inputs


def _make_latent_gates() -> list[Gate]:
    rising, falling = ([GateInput(name, sign) for name in LATENT_REGULATORS] for sign in (1, -1))
    pulse = combine_gates("and", [rising[0], falling[1]])
    return [
        *(combine_gates("and", [gate_input]) for gate_input in (rising[0], falling[0])),
        pulse,
        *(combine_gates("or", pair) for pair in ([rising[0], falling[1]], rising[:2], falling[:2])),
        *(combine_gates("or", [pulse, gate_input]) for gate_input in (rising[2], falling[2])),
    ]


LATENT_GATES = _make_latent_gates()


class ExternalFit(NamedTuple):
    """The evidence of the mixture, with the likelihood and parameter count of its most probable component."""

    log_evidence: float
    log_likelihood: float
    parameter_count: int


class _Component(NamedTuple):
    log_prior: float
    problem: TargetProblem
    gate: Gate
    fit: GateFit


def _fit_latent_gates(search: GateSearch) -> list[_Component]:
    latent_search = GateSearch(search.problem, len(LATENT_REGULATORS))
    latent_search.fit_gates(LATENT_GATES, search.budget.external_options)
    best_gates = sorted(LATENT_GATES, key=lambda gate: latent_search.fits[gate].cost)[:2]
    latent_search.fit_gates(
        best_gates, THOROUGH_OPTIONS if search.budget.thorough_count else REFINEMENT_OPTIONS
    )
    sizes = [len(gate.inputs) for gate in LATENT_GATES]
    return [
        _Component(
            log(LATENT_GATE_FRACTION * _LATENT_SIZE_PRIOR[size - 1] / sizes.count(size)),
            search.problem,
            gate,
            latent_search.fits[gate],
        )
        for gate, size in zip(LATENT_GATES, sizes, strict=True)
    ]


def _fit_free_trends(search: GateSearch, data: TrendData, log_fraction: float) -> list[_Component]:
    problem, components, trends = search.problem, [], make_free_trends(data)
    for free_data, uses_slope in trends:
        free_problem = TargetProblem(problem.regulators, problem.gene, free_data)
        log_prior = log_fraction - log(len(trends))
        log_prior += uses_slope * _WINDOW_LOG_PRIOR * len(problem.dataset.grid.branch_slices)
        (fit,) = fit_gates(free_problem, [NONE_GATE], search.budget.external_options)
        components.append(_Component(log_prior, free_problem, NONE_GATE, fit))
    return components


def _fit_unspliced_given_spliced(search: GateSearch) -> GateFit:
    """Under a free trend, the unspliced transcripts either move with the spliced ones or have a trend of their own."""
    problem = search.problem
    data, gate = make_unspliced_data(problem.dataset, problem.gene), make_activator_gate(problem.gene)
    table = make_table_for_gates(_remove_lags(problem.dataset), [gate])
    coupled = TargetProblem(
        table, problem.gene, data._replace(offset_lag=0 * data.offset), has_feedback=False
    )
    components = _fit_free_trends(search, data, log(0.5))
    components.append(_Component(log(0.5), coupled, gate, *fit_gates(coupled, [gate], THOROUGH_OPTIONS)))
    log_joints = [component.log_prior + component.fit.log_evidence for component in components]
    return components[int(np.argmax(log_joints))].fit._replace(log_evidence=float(logsumexp(log_joints)))


def _fit_free_synthesis(search: GateSearch) -> list[_Component]:
    problem = search.problem
    if not problem.has_unspliced:
        return _fit_free_trends(search, problem.trend_term.data, log(FREE_TREND_FRACTION))
    components = _fit_free_trends(
        search, make_trend_data(problem.dataset, problem.gene), log(FREE_TREND_FRACTION)
    )
    unspliced = _fit_unspliced_given_spliced(search)
    return [
        component._replace(
            fit=component.fit._replace(
                log_evidence=component.fit.log_evidence + unspliced.log_evidence,
                log_likelihood=component.fit.log_likelihood + unspliced.log_likelihood,
            )
        )
        for component in components
    ]


def _remove_lags(dataset: BinnedDataset) -> BinnedDataset:
    return dataset.replace_hyperparameters(delay=0.0, decay=COREGULATION_DECAY_PRIOR)


def _fit_coregulation(search: GateSearch, gates: Sequence[Gate]) -> list[_Component]:
    dataset = _remove_lags(search.problem.dataset)
    problem = TargetProblem(
        make_table_for_gates(dataset, gates), search.problem.gene, search.problem.trend_term.data
    )
    starts = np.array([search.fits[gate].theta for gate in gates])
    starts[:, PARAMETER_LAYOUT.get_index("decay")] = COREGULATION_DECAY_PRIOR.mean
    log_fraction = log(COREGULATION_FRACTION / MEASURED_PRIOR)
    return [
        _Component(log_fraction + search.compute_log_prior(gate), problem, gate, fit)
        for gate, fit in zip(gates, fit_gates(problem, gates, QUICK_OPTIONS, starts), strict=True)
    ]


def fit_external(search: GateSearch) -> ExternalFit:
    """Fit the components of `external`. Co-regulation is tried with the best gates of a finished `search`."""
    components = _fit_free_synthesis(search)
    # They compete with measured gates, which the screen spares a gene without a trend.
    if search.budget is FULL_BUDGET or any(gate.inputs for gate in search.fits):
        components = _fit_latent_gates(search) + components
    ranking = [
        gate for gate in search.rank_gates() if gate.inputs and search.problem.gene not in gate.regulators
    ]
    singles, count = [gate for gate in ranking if len(gate.inputs) == 1], search.budget.coregulation_count
    if gates := list(dict.fromkeys([*ranking[:count], *singles[: count // 2]])):
        components += _fit_coregulation(search, gates)
    log_joints = [component.log_prior + component.fit.log_evidence for component in components]
    best = components[int(np.argmax(log_joints))]
    parameter_count = np.count_nonzero(best.problem.make_priors([best.gate])[0, SD])
    return ExternalFit(float(logsumexp(log_joints)), best.fit.log_likelihood, int(parameter_count))


EXTERNAL_LOG_PRIOR = log(EXTERNAL_PRIOR)
