"""The predicted effects, curves, initial conditions and fates of `tl.perturb`."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.keys import PERTURBATION_CALL, PERTURBATION_KEY
from scgrn._anndata.results.perturbation import read_prediction_measurement, read_prediction_table
from scgrn._utils.names import require_choice

_LEVEL_COLUMNS = ["mean", "lower", "upper", "unperturbed", "model_average", "best", "best_unperturbed"]


def effects(adata: AnnData, key: str = PERTURBATION_KEY) -> pd.DataFrame:
    """Return the effect that `tl.perturb` predicted on each gene, by decreasing absolute `log2_fold_change`.

    Returns
    -------
    `gene`, `before`, `after`
        The gene's mean linear abundance over the whole population, without and with the perturbation.
    `log2_fold_change`
        That of `after` over `before`, within -10 and 10 so that it is finite for a gene that is knocked out.
    `lower`, `upper`
        Its central 95% interval over draws of the network and its parameters.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.perturb(adata, {"gX": 0.0})
    >>> bool(scgrn.get.effects(adata).set_index("gene")["log2_fold_change"]["gY"] < -1)
    True
    """
    return read_prediction_table(adata, key, PERTURBATION_CALL, "effects")


def perturbation(
    adata: AnnData, key: str = PERTURBATION_KEY, *, scale: Literal["abundance", "measured"] = "abundance"
) -> pd.DataFrame:
    """Return the curves that `tl.perturb` predicted.

    Parameters
    ----------
    adata, key
        The result of `tl.perturb`, and its key.
    scale
        `"measured"` converts the levels to the scale of the fitted data, such as log2, clipped at the
        lowest level that the assay resolves.

    Returns
    -------
    `branch`, `time`, `gene`
        Time is the fit's, in `attrs["time_unit"]`. Each branch's first time is the start of its run.
    `mean`, `unperturbed`
        The mean abundance of the branch's cells with the perturbation and without it, averaged over draws of the
        network and its parameters. With `n_draws=0`, they are `best` and `best_unperturbed`.
    `lower`, `upper`, `model_average`
        The central 95% interval and the mean of the draws; NaN without draws.
    `best`, `best_unperturbed`
        The curves of each target's best model at its best parameters, without calibration, as `io.write_sbml`
        exports them.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.perturb(adata, {"gY": 0.0})
    >>> list(scgrn.get.perturbation(adata).columns[:6])
    ['branch', 'time', 'gene', 'mean', 'lower', 'upper']
    """
    require_choice("scale", scale, ("abundance", "measured"))
    curves = read_prediction_table(adata, key, PERTURBATION_CALL, "curves")
    if scale == "measured":
        gene_table = read_prediction_table(adata, key, PERTURBATION_CALL, "genes").set_index("gene")
        lower_limits = curves["gene"].map(gene_table["lowest"]).to_numpy()
        columns = curves.columns.intersection(_LEVEL_COLUMNS)  # format 1 has no `best`
        levels = read_prediction_measurement(adata, key).from_abundance(curves[columns].to_numpy())
        curves[columns] = np.maximum(levels, lower_limits[:, None])
    return curves


def perturbation_setup(adata: AnnData, key: str = PERTURBATION_KEY) -> pd.DataFrame:
    """Return the initial conditions of each run of `tl.perturb`, and the applied perturbation.

    Returns
    -------
    `branch`, `gene`, `time`, `level`
        The start on each branch, and each gene's abundance there before the perturbation.
    `onset`
        The time at which the perturbation starts.
    `held_at`, `synthesis`, `decay`
        The level at which the gene was clamped, else NaN; and the factors on its rates, else 1.
    `system_noise`
        The SD per square root of time in stochastic runs, at the gene's mean level. NaN if none is simulated.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.perturb(adata, {"gY": 0.0})
    >>> scgrn.get.perturbation_setup(adata)["held_at"].tolist()
    [nan, 0.0, nan]
    """
    initial_states = read_prediction_table(adata, key, PERTURBATION_CALL, "start")
    gene_table = read_prediction_table(adata, key, PERTURBATION_CALL, "genes").set_index("gene")
    return initial_states.join(gene_table[["held_at", "synthesis", "decay", "system_noise"]], on="gene")


def fates(adata: AnnData, key: str = PERTURBATION_KEY) -> pd.DataFrame:
    """Return the proportions of the stochastic runs of `tl.perturb` that reached each branch's tip.

    Returns
    -------
    `fate`
        The branch, or `"none"` for the runs that approached no tip.
    `observed`
        The branch's fraction of the snapshot. If `unperturbed` is far from it, the shift is unreliable.
    `unperturbed`, `perturbed`, `shift`
        The two proportions, from 0 to 1, and their difference.
    `shift_se`, `lower`, `upper`
        The SD and the central 95% interval of the shift, over draws of the network and its parameters. They
        include the error from the finite number of runs.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"])
    >>> scgrn.tl.perturb(adata, {"gA": 0.0})
    >>> round(float(scgrn.get.fates(adata)["perturbed"].sum()), 6)
    1.0
    """
    return read_prediction_table(adata, key, PERTURBATION_CALL, "fates")
