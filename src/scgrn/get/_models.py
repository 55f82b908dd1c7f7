"""The ranked models of a fit."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.evidence import read_current_evidence_table
from scgrn._anndata.results.logic_models import read_model_table
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn.get._arguments import filter_by_target
from scgrn.get._coregulators import format_coregulators


def models(adata: AnnData, target: str | None = None, *, key: str = "logic_models") -> pd.DataFrame:
    """Return the models of `target`, by default of all targets, best first within each target.

    `key` is the key of the fit, or the `key_added` of `tl.model_evidence`.

    Returns
    -------
    `target`, `model`
        The gene, and its gate in model notation.
    `effective_model`
        The gate without the inputs whose Hill term is constant over the data.
    `log_likelihood`, `n_params`, `aic`, `bic`
        At the posterior mode; lower AIC and BIC are better. BIC's sample size is the number of time bins,
        with those before a branch point counted once.
    `weight`
        The model's posterior probability, given its trend (by Laplace's approximation) and the evidence on its edges.
    `effective_weight`
        The summed weight of the target's models with the same effective model.
    `coregulators`
        For `external` and `none`, the measured regulators that have a probability above 0.5 given that model, such
        as `gA+,gB-`; otherwise empty. They act by an unknown logic, and count in :func:`edges`.
    `log_evidence`, `log_evidence_se`
        After `tl.model_evidence` on this fit; NaN for the models that it did not evaluate.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.get.models(adata, "gY")["model"][0]
    'gX+'
    """
    evidences = read_current_evidence_table(adata, key)
    fit_key = resolve_fit_key(adata, key)
    table = filter_by_target(read_model_table(adata, fit_key), target, "a fitted target")
    deviance = -2 * table["log_likelihood"]
    effective_weight = table.groupby(["target", "effective_model"])["weight"].transform("sum")
    table = table[["target", "model", "effective_model", "log_likelihood", "n_params"]].assign(
        aic=deviance + 2 * table["n_params"],
        bic=deviance + np.log(table["n_observations"]) * table["n_params"],
        weight=table["weight"],
        effective_weight=effective_weight.clip(upper=1),
        coregulators=format_coregulators(adata, fit_key, table),
    )
    if evidences is None:
        return table
    return table.merge(evidences[["target", "model", "log_evidence", "log_evidence_se"]], how="left")
