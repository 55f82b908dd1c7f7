"""The parameter estimates of one model, with units and credible intervals."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.posterior import read_model_posterior
from scgrn._data.dataset import BinnedDataset
from scgrn._inference.mcmc.intervals import CREDIBLE_QUANTILES
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import Parameter, list_parameters
from scgrn._inference.selection.ranking import ModelFit
from scgrn._likelihood.unspliced import has_unspliced_trend
from scgrn._prediction.splicing import compute_splicing_rate
from scgrn._utils.types import FloatArray
from scgrn.get._stored_fit import read_fit


def _format_unit(parameter: Parameter, target: str, time_unit: str, scale: str) -> str:
    units = {
        "kappa": f"{parameter.regulator} abundance",
        "hill": "1",
        "decay": f"1 / {time_unit}",
        "delay": time_unit,
        "initial": f"{target} abundance",
        "noise": f"{target} abundance" if scale == "linear" else f"{scale} expression",
        "discrepancy": "share of range",
    }
    synthesis_rate_unit = f"{target} abundance / {time_unit}"
    return units.get(parameter.name, synthesis_rate_unit)


def compute_estimates(
    adata: AnnData, key: str, network_fit: NetworkFit, target: str, model_fit: ModelFit
) -> FloatArray:
    """Return the posterior median in natural units if the model was sampled, else the posterior mode."""
    if (posterior := read_model_posterior(adata, key, target, model_fit.gate)) is None:
        return network_fit.compute_natural_parameters(target, model_fit)
    return np.asarray(np.median(posterior[0], axis=0))


def _append_splicing_rate(table: pd.DataFrame, dataset: BinnedDataset, target: str) -> pd.DataFrame:
    """The splicing rate increases with `decay`, so its quantiles are those of that row, transformed."""
    if table.empty or not has_unspliced_trend(dataset, target):
        return table
    row = table[table["parameter"] == "decay"].assign(parameter="splicing")
    columns = row.columns.intersection(["estimate", "lower", "upper"])
    row[columns] = row[columns].map(lambda decay: compute_splicing_rate(dataset, target, decay))
    return pd.concat([table, row], ignore_index=True)


def parameters(
    adata: AnnData, target: str, model: str | None = None, *, key: str = "logic_models"
) -> pd.DataFrame:
    """Return the parameters of the target's best model, or of `model`. `external` has none.

    `key` is the key of the fit, or the `key_added` of `tl.sample_posterior`.

    Returns
    -------
    `parameter`
        `alpha`, the synthesis rate (with `alpha_2` for the inputs beside an AND under an OR); `decay`;
        `kappa` and `hill` for each input; `basal` and `delay` if fitted; the `initial` value; the `noise`
        between cells; and the `discrepancy`, the model error between the curve and the trend.
        With `unspliced_layer`, `splicing` is the rate that converts synthesis to the unspliced abundance. It is
        computed from `decay` and the two layers' totals, and assumes that both are captured equally well.
    `regulator`
        The input that a `kappa` or `hill` belongs to, else empty.
    `estimate`, `unit`
        Abundance is expression on the linear scale. Time is the unit of `duration`, `collection_time` or
        `decay_prior`; without them it is the length of a branch. The estimate is the posterior mode, or its
        median once the model has been sampled.
    `lower`, `upper`
        After `tl.sample_posterior` on this model and fit, the central 95% interval of `get.draws`. The `delay` is
        shared by all targets, is not sampled, and has no interval.
    `bounded_below`, `bounded_above`
        Whether the data exclude values beyond that bound of the interval. If not, the prior determines the bound.
    `converged`
        If False, the interval is unreliable.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> list(scgrn.get.parameters(adata, "gY")["parameter"][:4])
    ['alpha', 'decay', 'kappa', 'hill']
    """
    network_fit = read_fit(adata, key, [target])
    dataset, model_fit = network_fit.dataset, network_fit.get_model(target, model)
    values = compute_estimates(adata, key, network_fit, target, model_fit)
    scale = dataset.genes[target].measurement.scale
    fitted_parameters = [
        parameter
        for parameter in list_parameters(model_fit.gate)
        if not np.isnan(values[parameter.theta_index])
    ]
    rows = [
        (
            parameter.name,
            parameter.regulator,
            values[parameter.theta_index],
            _format_unit(parameter, target, network_fit.time_unit, scale),
        )
        for parameter in fitted_parameters
    ]
    table = pd.DataFrame(rows, columns=["parameter", "regulator", "estimate", "unit"])
    table = table.astype({"estimate": float})
    if (posterior := read_model_posterior(adata, key, target, model_fit.gate)) is None:
        return _append_splicing_rate(table, dataset, target)

    draws, diagnostics = posterior
    indices = [parameter.theta_index for parameter in fitted_parameters]
    lower, upper = np.quantile(draws[:, indices], CREDIBLE_QUANTILES, axis=0)
    row_diagnostics = table[["parameter", "regulator"]].merge(diagnostics, how="left")
    is_sampled = row_diagnostics["ess"].notna()
    table = table.assign(
        lower=np.where(is_sampled, lower, np.nan),
        upper=np.where(is_sampled, upper, np.nan),
        bounded_below=row_diagnostics["bounded_below"].eq(True),
        bounded_above=row_diagnostics["bounded_above"].eq(True),
        converged=diagnostics["converged"].all(),
    )
    return _append_splicing_rate(table, dataset, target)
