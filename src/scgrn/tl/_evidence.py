"""The evidence of competing models."""

import warnings
from collections.abc import Sequence
from copy import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.candidates import Names, PerTarget
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.results.evidence import write_evidence
from scgrn._anndata.results.logic_models import read_fit_arguments
from scgrn._anndata.results.per_model import EVIDENCE
from scgrn._inference.mcmc.evidence import TEMPERING_SCHEDULES, EvidenceEstimate
from scgrn._inference.mcmc.models import ModelKey, integrate_model
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.refinement import rerank_models
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._utils.checkpoints import CheckpointDirectory
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import require_choice
from scgrn._utils.tasks import TaskRunner, run_tasks
from scgrn._utils.types import RngLike
from scgrn._utils.validation import is_positive
from scgrn.tl._chosen_models import (
    Priors,
    choose_models,
    describe_priors,
    format_models,
    open_model_checkpoint,
)

_MAX_TOP_MODEL_COUNT = 4
_MIN_RELATIVE_WEIGHT = 0.01  # of the best model's weight


def _select_competing_models(ranking: Sequence[ModelFit]) -> list[ModelFit]:
    """The top models, and always the best one whose effective gate differs from the first's."""
    best = ranking[0]
    min_weight = _MIN_RELATIVE_WEIGHT * best.weight
    top_models = [model for model in ranking[:_MAX_TOP_MODEL_COUNT] if model.weight >= min_weight]
    return top_models + [model for model in ranking if model.effective_gate != best.effective_gate][:1]


def _get_external_estimates(
    network_fit: NetworkFit, targets: list[str], is_format_1: bool, task_runner: TaskRunner
) -> dict[ModelKey, EvidenceEstimate]:
    """The fit's own evidence of `external`. That of format 1 is of another likelihood, so it is recomputed."""
    if is_format_1 and targets:
        rankings = {target: network_fit.models[target] for target in targets}
        network_fit = rerank_models(replace(network_fit, models=rankings), task_runner)
    fits = {target: network_fit.get_model(target, str(EXTERNAL_GATE)) for target in targets}
    return {
        (target, EXTERNAL_GATE): EvidenceEstimate(fit.log_laplace, np.nan, np.nan, 0)
        for target, fit in fits.items()
    }


@document_common_parameters
def model_evidence(
    adata: AnnData,
    targets: Names | None = None,
    *,
    models: PerTarget | None = None,
    priors: Priors = "default",
    start: Literal["reference", "prior"] = "reference",
    max_error: float = 0.15,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint_dir: CheckpointDirectory = None,
    copy: bool = False,
) -> AnnData | None:
    """Compute the log evidence of fitted models by thermodynamic integration over power posteriors.

    `external` has no single set of parameters to integrate over. It keeps the fit's own approximation, which
    is on the same scale and has no standard error. Constant genes are skipped.

    Parameters
    ----------
    adata
        With a result of :func:`fit_logic_models`.
    targets
        By default those that `models` names, or all that were fitted.
    models
        Fitted models such as `"and(gA+,gD-)"`; a dict gives each target its own. By default the top models:
        up to four models with at least 1% of the best one's weight, and the best with another effective model.
    priors
        As in :func:`sample_posterior`. The wider a prior, the lower the evidence; `external` keeps the default.
    start
        The distribution at temperature 0. `"reference"` is a mixture fitted to the posterior. `"prior"` gives
        the paper's power posteriors, and the same evidence in several times as long.
    max_error
        The target standard error, in nats. A warning names the models that exceed it.
    key
        The key of the fit.
    key_added
        The key of the result, by default `key` followed by `"_evidence"`.
    {rng}
    {n_jobs}
    {client}
    {checkpoint_dir}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Read the result with `get.models` and `get.bayes_factors`. Sets:

    `uns["logic_models_evidence"]`
        Each model's log evidence and standard error. Those of other models of the same fit are kept.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.model_evidence(adata, models=["gX+", "none"])
    >>> scgrn.get.bayes_factors(adata, "gY")["verdict"][0]
    'decisive'
    """
    result_key = resolve_result_key(adata, key_added, EVIDENCE.get_default_key(key), EVIDENCE.call)
    require_writable(adata, copy=copy)
    require_choice("start", start, TEMPERING_SCHEDULES)
    if not is_positive(max_error):
        raise ValueError(f"`max_error` must be positive, not {max_error!r}.")
    context, chosen = choose_models(adata, key, targets, models, _select_competing_models, priors, rng)
    if not chosen:
        raise ValueError(
            "There is no model to integrate: constant genes have none. Name other `targets` or `models`."
        )
    network_fit = context.network_fit
    fits = {(target, gate): network_fit.get_model(target, str(gate)) for target, gate in chosen}
    integrable = [(target, gate) for target, gate in chosen if gate != EXTERNAL_GATE]
    shared = context, start, max_error
    checkpoint = open_model_checkpoint(checkpoint_dir, "evidence", *shared, integrable)
    task_runner = partial(run_tasks, n_jobs=n_jobs, client=client)
    external_targets = [target for target, gate in chosen if gate == EXTERNAL_GATE]
    is_format_1 = read_fit_arguments(adata, key)["format_version"] == 1
    estimates = _get_external_estimates(network_fit, external_targets, is_format_1, task_runner)
    results = task_runner(
        integrate_model, shared, integrable, description="Integrating", checkpoint=checkpoint
    )
    estimates.update(zip(integrable, results, strict=True))
    estimates = {model: estimates[model] for model in chosen}
    if imprecise := [model for model, estimate in estimates.items() if estimate.standard_error > max_error]:
        warnings.warn(
            f"The standard error of the evidence stayed above `max_error` ({max_error}) for "
            f"{format_models(imprecise)}. `scgrn.get.bayes_factors` accounts for it.",
            stacklevel=2,
        )
    arguments = {
        "key": key,
        "priors": describe_priors(context.priors),
        "start": start,
        "max_error": max_error,
        "rng": context.seed,
    }
    effective = {model: fit.effective_gate for model, fit in fits.items()}
    return write_evidence(adata, result_key, estimates, effective, arguments=arguments, copy=copy)
