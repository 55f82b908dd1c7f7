"""Resolving the arguments of `sample_posterior` and `model_evidence` to models of a fit and their priors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import replace
from typing import Any

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.candidates import Names, PerTarget
from scgrn._anndata.keys import FIT_CALL
from scgrn._anndata.results.logic_models import read_fit_arguments, read_fit_targets, read_network_fit
from scgrn._anndata.results.provenance import read_current_result
from scgrn._inference.mcmc.models import ModelKey, SamplingContext
from scgrn._inference.mcmc.priors import PRIOR_FAMILIES, Distribution, ModelPrior, PriorSpec
from scgrn._inference.parameter_transforms import list_parameters
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._utils.checkpoints import Checkpoint, CheckpointDirectory, open_checkpoint
from scgrn._utils.names import format_names, require_choice, require_known, to_name_list
from scgrn._utils.seeds import to_seed
from scgrn._utils.types import RngLike

type Priors = str | Mapping[Any, Distribution]

MAX_MODEL_COUNT = 10_000


def _validate_distribution(name: object, distribution: Distribution) -> None:
    has_interface = all(hasattr(distribution, method) for method in ("logpdf", "cdf", "ppf"))
    if not has_interface or callable(distribution):  # a scipy distribution is callable until it is frozen
        raise ValueError(
            f"The prior of {name!r} must be a frozen continuous distribution, such as "
            f"`scipy.stats.gamma(2, scale=5)`, not {distribution!r}."
        )
    with np.errstate(all="ignore"):  # invalid arguments give NaN
        mass_above_zero = 1 - distribution.cdf(0.0)
    if not mass_above_zero > 1e-9:
        raise ValueError(f"The prior of {name!r} gives no weight to positive values. Check its arguments.")


def _parse_priors(priors: Priors, keeps_decay: bool) -> PriorSpec:
    if isinstance(priors, str):
        require_choice("priors", priors, PRIOR_FAMILIES)
        return PriorSpec(priors, {}, keeps_decay)
    if not isinstance(priors, Mapping):
        raise ValueError(
            "`priors` must be 'default', 'flat', 'paper', or a dict of distributions by parameter."
        )
    for name, distribution in priors.items():
        _validate_distribution(name, distribution)
    overrides = {name if isinstance(name, tuple) else (name, ""): prior for name, prior in priors.items()}
    return PriorSpec("default", overrides, keeps_decay)


def _format_parameter(key: tuple[str, ...]) -> str:
    return " of ".join(str(part) for part in key if part)


def _require_known_parameters(context: SamplingContext, models: Sequence[ModelKey]) -> None:
    """Reject an override that matches no free parameter of `models`, since it is probably misspelled."""
    if not context.priors.overrides:
        return
    labels: set[str] = set()
    for target, gate in models:
        if gate != EXTERNAL_GATE:
            prior = ModelPrior(context.network_fit.make_problem(target, [gate]), gate, context.priors)
            for name, regulator, theta_index in list_parameters(gate):
                if theta_index in prior.free_indices:
                    labels |= {name, _format_parameter((name, regulator))}
    for key in context.priors.overrides:
        require_known(_format_parameter(key), sorted(labels), "a parameter of the chosen models")


def describe_priors(priors: PriorSpec) -> str:
    """The stored text that distinguishes results under different priors."""
    descriptions = [
        f"{_format_parameter(key)}: median {prior.ppf(0.5):.6g}, "
        f"95% in {prior.ppf(0.025):.6g} to {prior.ppf(0.975):.6g}"
        for key, prior in priors.overrides.items()
    ]
    return "; ".join(sorted(descriptions)) or priors.family


def open_model_checkpoint(
    directory: CheckpointDirectory, step: str, context: SamplingContext, *options: object
) -> Checkpoint:
    """Priors enter by their description: a scipy distribution refers to numpy's global random state."""
    dataset = context.network_fit.dataset
    # The order of a frozenset, and so its digest, differs between processes.
    network_fit = replace(context.network_fit, dataset=replace(dataset, stimuli=frozenset()))
    return open_checkpoint(
        directory,
        step,
        network_fit,
        sorted(dataset.stimuli),
        describe_priors(context.priors),
        context.seed,
        options,
    )


def format_models(models: Iterable[ModelKey]) -> str:
    return format_names([f"{target}: {gate}" for target, gate in models])


def choose_models(
    adata: AnnData,
    key: str,
    targets: Names | None,
    models: PerTarget | None,
    select_defaults: Callable[[Sequence[ModelFit]], Sequence[ModelFit]],
    priors: Priors,
    rng: RngLike,
) -> tuple[SamplingContext, list[ModelKey]]:
    """The named `models` of each target, or those that `select_defaults` takes from its ranking.

    Constant genes are omitted: they have no likelihood.
    """
    read_current_result(adata, key, FIT_CALL)
    fitted_targets = dict.fromkeys(read_fit_targets(adata, key))
    models_by_target = dict(models) if isinstance(models, Mapping) else {}
    targets = sorted((models_by_target or fitted_targets) if targets is None else to_name_list(targets))
    for target in [*targets, *models_by_target]:
        require_known(target, fitted_targets, "a fitted target")
    if models is not None and not isinstance(models, Mapping):
        models_by_target = dict.fromkeys(targets, to_name_list(models))
    network_fit = read_network_fit(adata, key, current=True, targets=targets)

    def select_models(target: str) -> Sequence[ModelFit]:
        if network_fit.dataset.genes[target].is_constant:
            return []
        if target in models_by_target:
            return [network_fit.get_model(target, text) for text in to_name_list(models_by_target[target])]
        return select_defaults(network_fit.models[target])

    chosen = list(
        dict.fromkeys((target, model.gate) for target in targets for model in select_models(target))
    )
    if len(chosen) > MAX_MODEL_COUNT:
        raise ValueError(
            f"{len(chosen):,} models exceed the limit of {MAX_MODEL_COUNT:,}. Narrow `targets` or `models`."
        )
    prior_spec = _parse_priors(priors, keeps_decay="decay_prior" in read_fit_arguments(adata, key))
    context = SamplingContext(network_fit, prior_spec, to_seed(rng))
    _require_known_parameters(context, chosen)
    return context, chosen
