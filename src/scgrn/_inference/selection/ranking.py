"""From a search's fits to a ranking, with posterior weights and effective gates."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._inference.selection.effective_gates import find_effective_gates
from scgrn._inference.selection.external import EXTERNAL_LOG_PRIOR, fit_external
from scgrn._inference.selection.search import GateSearch
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE, Gate
from scgrn._model.priors import MEAN, SD
from scgrn._utils.types import FloatArray


class ModelFit(NamedTuple):
    gate: Gate
    effective_gate: Gate
    theta: FloatArray  # NaN for `external`
    log_likelihood: float
    n_params: float
    log_laplace: float  # the log evidence by Laplace's approximation
    log_prior: float  # before the trend is seen; in a finished fit it includes the evidence on single edges
    weight: float


def _select_retained_gates(search: GateSearch, required_gates: Collection[Gate]) -> list[Gate]:
    """Return the best gates, the best gate of each regulator, `required_gates` and `none`."""
    gates = search.rank_gates()
    best_by_regulator = {regulator: gate for gate in reversed(gates) for regulator in gate.regulators}
    return list(
        dict.fromkeys(
            [*gates[: search.budget.retained_count], *best_by_regulator.values(), *required_gates, NONE_GATE]
        )
    )


def _make_model_fits(search: GateSearch, gates: Sequence[Gate]) -> list[ModelFit]:
    """Return the fits of `gates`, with a weight of 0."""
    problem, models = search.problem, []
    thetas = np.array([search.fits[gate].theta for gate in gates])
    parameter_counts = (problem.make_priors(gates)[:, SD] > 0).sum(axis=1)
    for gate, effective_gate, count in zip(
        gates, find_effective_gates(problem, gates, thetas), parameter_counts, strict=True
    ):
        # If no input explains a gene that has a trend, something unmeasured does.
        if gate.inputs and effective_gate == NONE_GATE and not problem.statistics.is_flat:
            effective_gate = EXTERNAL_GATE
        fit, log_prior = search.fits[gate], search.compute_log_prior(gate)
        models.append(
            ModelFit(
                gate, effective_gate, fit.theta, fit.log_likelihood, count, fit.log_evidence, log_prior, 0
            )
        )
    return models


def rank_models(search: GateSearch, required_gates: Collection[Gate] = ()) -> list[ModelFit]:
    """Return the retained gates of a finished `search` and `external`, weighted by the trend alone."""
    models = _make_model_fits(search, _select_retained_gates(search, required_gates))
    external = fit_external(search)
    models.append(
        ModelFit(
            gate=EXTERNAL_GATE,
            effective_gate=EXTERNAL_GATE,
            theta=np.full(PARAMETER_LAYOUT.size, np.nan),
            log_likelihood=external.log_likelihood,
            n_params=external.parameter_count,
            log_laplace=external.log_evidence,
            log_prior=EXTERNAL_LOG_PRIOR,
            weight=0,
        )
    )
    return weight_models(models)


def weight_models(models: Sequence[ModelFit]) -> list[ModelFit]:
    """Return one target's models, best first. A weight is the model's prior times its evidence, normalized."""
    log_joints = np.array([model.log_laplace + model.log_prior for model in models])
    weights = softmax(log_joints)
    return [models[index]._replace(weight=weights[index]) for index in np.argsort(-log_joints, kind="stable")]


def rank_constant_gene(problem: TargetProblem) -> list[ModelFit]:
    """Return `none` at the gene's constant level, without optimization."""
    statistics = problem.statistics
    level = statistics.abundance.max() / statistics.unit
    theta = problem.make_priors([NONE_GATE])[0, MEAN]
    theta[PARAMETER_LAYOUT.get_index("initial")] = np.log(level + statistics.floor)
    theta[PARAMETER_LAYOUT.get_index("alpha")] = np.log(max(level, 1e-15))
    return [ModelFit(NONE_GATE, NONE_GATE, theta, 0.0, 1, 0.0, 0.0, 1.0)]
