"""Bayes factors between the models of a target."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.evidence import read_evidence_table
from scgrn._inference.mcmc.jeffreys import classify_bayes_factor, compute_error_margin
from scgrn.get._arguments import filter_by_target


def bayes_factors(adata: AnnData, target: str | None = None, *, key: str = "logic_models") -> pd.DataFrame:
    """Compare the model of highest evidence with each alternative, in order of increasing Bayes factor.

    `target` selects one target; by default all are included. `key` is the key of the fit,
    or the `key_added` of `tl.model_evidence`.

    Returns
    -------
    `target`, `model`, `rival`
        The gene and the two gates.
    `log_bayes_factor`, `log_bayes_factor_se`, `bayes_factor`
        The evidence of `model` over that of `rival`; logarithms are natural.
    `verdict`
        Jeffreys' `"decisive"` (above 100), `"strong"` (10) or `"substantial"` (3.2), after subtracting
        `margin`; else `"cannot be told apart"`.
    `margin`
        Two standard errors of `log_bayes_factor`. For evidence that scgrn 0.1 computed, it also holds the
        part of the log Bayes factor that its verdicts did not count, so that they stay as they were.
    `same_effective_model`
        Whether the two differ only in inputs that have no effect.
    `method`
        `"thermodynamic"`, or `"laplace"` if one of the two is `external`. Its evidence is the fit's
        approximation: the standard error is then missing, and the verdict allows it 1 nat.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.model_evidence(adata, models=["gX+", "none"])
    >>> scgrn.get.bayes_factors(adata).loc[0, ["model", "rival", "verdict"]].tolist()
    ['gX+', 'none', 'decisive']
    """
    evidences = read_evidence_table(adata, key)
    evidences = filter_by_target(evidences, target, "a target evaluated by `tl.model_evidence`")
    evidences = evidences.sort_values(["target", "log_evidence"], ascending=[True, False])
    is_alternative = evidences["target"].duplicated()
    alternatives = evidences[is_alternative].reset_index(drop=True)
    best = alternatives[["target"]].merge(evidences[~is_alternative], on="target", how="left")
    log_factor = best["log_evidence"] - alternatives["log_evidence"]
    standard_error = np.hypot(best["log_evidence_se"], alternatives["log_evidence_se"])
    discount = alternatives["discount"]
    margin = discount * log_factor + ((1 - discount) * standard_error).map(compute_error_margin)
    return best[["target", "model"]].assign(
        rival=alternatives["model"],
        log_bayes_factor=log_factor,
        log_bayes_factor_se=standard_error,
        bayes_factor=np.exp(log_factor.where(log_factor < np.log(np.finfo(float).max), np.inf)),
        verdict=list(map(classify_bayes_factor, log_factor, margin / 2, strict=True)),
        margin=margin,
        same_effective_model=best["effective_model"] == alternatives["effective_model"],
        method=alternatives["method"].where(best["method"] == "thermodynamic", best["method"]),
    )
