"""Posterior draws and their diagnostics."""

from typing import Any

import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.parameter_columns import COLUMN_BY_THETA_INDEX
from scgrn._anndata.results.posterior import read_chains, read_diagnostics
from scgrn._inference.parameter_transforms import list_parameters
from scgrn._model.gates import Gate
from scgrn.get._arguments import filter_by_target

_DIAGNOSTIC_COLUMNS = [
    "target",
    "model",
    "parameter",
    "regulator",
    "ess",
    "r_hat",
    "converged",
    "n_steps",
    "sampler",
    "priors",
]


def format_parameter_name(parameter: str, regulator: str) -> str:
    """Return the name of a parameter's column in `draws`, such as `decay` or `kappa[gA]`."""
    return f"{parameter}[{regulator}]" if regulator else parameter


def _read_sampled_columns(
    adata: AnnData, target: str, model: str | None, key: str
) -> tuple[Gate, pd.DataFrame]:
    """Read the chains without their constant columns: the parameters that are absent or fixed."""
    gate, chains = read_chains(adata, target, model, key)
    return gate, chains.loc[:, chains.nunique() > 1]


def draws(
    adata: AnnData, target: str, model: str | None = None, *, key: str = "logic_models"
) -> pd.DataFrame:
    """Return the posterior draws of the target's best sampled model, or of `model`.

    `key` is the key of the fit, or the `key_added` of `tl.sample_posterior`.

    Returns
    -------
    One row for each draw: its `chain` and `step`, and a column for each parameter, such as `decay` or
    `kappa[gA]`, in the units of :func:`parameters`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.sample_posterior(adata)
    >>> list(scgrn.get.draws(adata, "gY").columns[:6])
    ['chain', 'step', 'alpha', 'decay', 'kappa[gX]', 'hill[gX]']
    """
    gate, chains = _read_sampled_columns(adata, target, model, key)
    names = {
        COLUMN_BY_THETA_INDEX[index]: format_parameter_name(name, regulator)
        for name, regulator, index in list_parameters(gate)
    }
    return chains[["chain", "step", *(column for column in names if column in chains)]].rename(columns=names)


def diagnostics(adata: AnnData, target: str | None = None, *, key: str = "logic_models") -> pd.DataFrame:
    """Return the convergence diagnostics of each parameter of `target`, by default of all targets.

    Returns
    -------
    `target`, `model`, `parameter`, `regulator`
        As in :func:`parameters`.
    `ess`, `r_hat`
        Bulk effective sample size and rank-normalised split R-hat over all walkers, not just the stored ones.
    `converged`
        Whether all the model's parameters met `min_ess` and `max_r_hat`.
    `n_steps`, `sampler`, `priors`
        The length of each walker's last run, and how the model was sampled.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.sample_posterior(adata)
    >>> bool(scgrn.get.diagnostics(adata)["converged"].all())
    True
    """
    description = "a target that `tl.sample_posterior` has sampled"
    return filter_by_target(read_diagnostics(adata, key), target, description)[_DIAGNOSTIC_COLUMNS]


def to_arviz(adata: AnnData, target: str, model: str | None = None, *, key: str = "logic_models") -> Any:
    """Convert the table of :func:`draws` for ArviZ, which the extra `scgrn[arviz]` installs.

    Returns
    -------
    An `xarray.DataTree`. In its `posterior` group, `kappa` and `hill` have the dimension `regulator`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.sample_posterior(adata)
    >>> scgrn.get.to_arviz(adata, "gY").posterior["kappa"].dims
    ('chain', 'draw', 'regulator')
    """
    try:
        import arviz
    except ImportError as error:
        raise ImportError("`to_arviz` requires ArviZ: `pip install 'scgrn[arviz]'`.") from error
    gate, chains = _read_sampled_columns(adata, target, model, key)
    columns_by_variable: dict[str, list[str]] = {}
    for name, _, index in list_parameters(gate):
        if COLUMN_BY_THETA_INDEX[index] in chains:
            columns_by_variable.setdefault(name, []).append(COLUMN_BY_THETA_INDEX[index])
    dims = {name: ["regulator"] for name, regulator, _ in list_parameters(gate) if regulator}
    shape = chains["chain"].nunique(), chains["step"].nunique()
    posterior = {
        name: chains[columns].to_numpy().reshape((*shape, -1) if name in dims else shape)
        for name, columns in columns_by_variable.items()
    }
    return arviz.from_dict({"posterior": posterior}, coords={"regulator": list(gate.regulators)}, dims=dims)
