"""Sampling the parameters of fitted models."""

import logging
import warnings
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.candidates import Names, PerTarget
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.results.per_model import POSTERIOR
from scgrn._anndata.results.posterior import write_posterior
from scgrn._inference.mcmc.models import sample_model
from scgrn._inference.mcmc.sampling import KEPT_STEP_COUNT, SAMPLERS, WALKER_COUNT, StoppingCriteria
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._utils.checkpoints import CheckpointDirectory
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import format_names, require_choice
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import RngLike
from scgrn._utils.validation import is_positive, require_count
from scgrn.tl._chosen_models import (
    Priors,
    choose_models,
    describe_priors,
    format_models,
    open_model_checkpoint,
)

_MIN_DRAW_COUNT = 2 * KEPT_STEP_COUNT
_MAX_DRAW_COUNT = WALKER_COUNT * KEPT_STEP_COUNT
_MAX_ESS = 0.8 * _MAX_DRAW_COUNT

logger = logging.getLogger("scgrn")


def _validate_run_length(n_draws: int, criteria: StoppingCriteria) -> None:
    if not isinstance(n_draws, int | np.integer) or not _MIN_DRAW_COUNT <= n_draws <= _MAX_DRAW_COUNT:
        raise ValueError(
            f"`n_draws` must be an integer from {_MIN_DRAW_COUNT} to {_MAX_DRAW_COUNT:,}, not {n_draws!r}."
        )
    if not is_positive(criteria.min_ess) or criteria.min_ess > _MAX_ESS:
        raise ValueError(f"`min_ess` must be positive and at most {_MAX_ESS:,.0f}, not {criteria.min_ess!r}.")
    if not is_positive(criteria.max_r_hat) or criteria.max_r_hat <= 1:
        raise ValueError(f"`max_r_hat` must be above 1, not {criteria.max_r_hat!r}.")
    require_count("max_steps", criteria.max_steps, KEPT_STEP_COUNT)


@document_common_parameters
def sample_posterior(
    adata: AnnData,
    targets: Names | None = None,
    *,
    models: PerTarget | None = None,
    sampler: Literal["emcee", "metropolis"] = "emcee",
    priors: Priors = "default",
    n_draws: int = 2000,
    min_ess: float = 1000,
    max_r_hat: float = 1.01,
    max_steps: int = 30_000,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint_dir: CheckpointDirectory = None,
    copy: bool = False,
) -> AnnData | None:
    """Draw the parameters of fitted models from their posterior, by Markov chain Monte Carlo.

    Chains are extended until they converge, and a warning names those that do not. The noise, the discrepancy
    and the initial value are sampled with the kinetic parameters. `external` and constant genes have no
    parameters, and are skipped.

    Parameters
    ----------
    adata
        With a result of :func:`fit_logic_models`.
    targets
        By default those that `models` names, or all that were fitted.
    models
        Fitted models such as `"and(gA+,gD-)"`; by default each target's best. A dict gives each target its own.
    sampler
        `"emcee"` mixes differential evolution with independence proposals that cross between modes.
        `"metropolis"` is the paper's Gaussian random walk on the log scale, which needs many more steps.
    priors
        `"default"`: the fit's, which are scaled to the data. `"flat"`: uniform on the log scale between the
        defaults' bounds, for `alpha / decay`, `decay`, `kappa` and `hill`. `"paper"`: `alpha`, `decay`, `kappa`
        and `hill` uniform from 0 to 2000, 50, 2000 and 30, which favours fast rates. Both keep a `decay_prior`
        given to the fit. Or a dict of frozen `scipy.stats` distributions, in the units of
        `get.parameters`, to replace single defaults: `{"hill": gamma(2), ("kappa", "gA"): norm(400, 50)}`.
        They are truncated at 0.
    n_draws
        Draws to store for each model, rounded up to whole chains of 100.
    min_ess, max_r_hat
        The effective sample size and R-hat that every parameter must reach.
    max_steps
        The maximum chain length of each of the 256 walkers.
    key
        The key of the fit.
    key_added
        The key of the result, by default `key` followed by `"_posterior"`.
    {rng}
    {n_jobs}
    {client}
    {checkpoint_dir}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Read the result with `get.parameters`, `get.draws`, `get.diagnostics` and
    `get.to_arviz`. Sets:

    `uns["logic_models_posterior"]`
        Thinned draws and diagnostics. Those of other models of the same fit are kept.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.sample_posterior(adata)
    >>> bool(scgrn.get.parameters(adata, "gY").eval("lower < upper").all())
    True
    """
    result_key = resolve_result_key(adata, key_added, POSTERIOR.get_default_key(key), POSTERIOR.call)
    require_writable(adata, copy=copy)
    require_choice("sampler", sampler, SAMPLERS)
    criteria = StoppingCriteria(min_ess, max_r_hat, max_steps)
    _validate_run_length(n_draws, criteria)
    context, chosen = choose_models(adata, key, targets, models, lambda ranking: ranking[:1], priors, rng)
    if skipped := [target for target, gate in chosen if gate == EXTERNAL_GATE]:
        logger.info("`external` has no parameters to sample: skipped for %s.", format_names(skipped))
    chosen = [(target, gate) for target, gate in chosen if gate != EXTERNAL_GATE]
    if not chosen:
        raise ValueError(
            "There is nothing to sample: `external` and constant genes have no parameters. "
            "Name other `targets` or `models`."
        )
    shared = context, sampler, criteria, n_draws
    checkpoint = open_model_checkpoint(checkpoint_dir, "posterior", *shared, chosen)
    results = run_tasks(
        sample_model,
        shared,
        chosen,
        description="Sampling",
        n_jobs=n_jobs,
        client=client,
        checkpoint=checkpoint,
    )
    posteriors = dict(zip(chosen, results, strict=True))
    if unconverged := [model for model, posterior in posteriors.items() if not posterior.converged]:
        warnings.warn(
            f"Sampling did not converge in {max_steps:,} steps for {format_models(unconverged)}, so the "
            "intervals may be wrong. See `scgrn.get.diagnostics`, and raise `max_steps`.",
            stacklevel=2,
        )
    arguments = {
        "key": key,
        "sampler": sampler,
        "priors": describe_priors(context.priors),
        "n_draws": n_draws,
        **criteria._asdict(),
        "rng": context.seed,
    }
    return write_posterior(adata, result_key, posteriors, arguments=arguments, copy=copy)
