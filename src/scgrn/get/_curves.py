"""The emulators and fitted curves of a fit, evaluated at its time bins."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import ndtri

from scgrn._anndata.results.posterior import read_model_posterior
from scgrn._inference.mcmc.intervals import CREDIBLE_QUANTILES
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import from_natural_units
from scgrn._inference.selection.ranking import ModelFit
from scgrn._likelihood.unspliced import has_unspliced_trend
from scgrn._model.gates import EXTERNAL_GATE, Gate
from scgrn._prediction.splicing import solve_unspliced_curves
from scgrn._utils.names import require_known, to_name_list
from scgrn._utils.types import FloatArray
from scgrn.get._stored_fit import (
    get_bin_statistics,
    get_measurement,
    get_unit_attrs,
    list_fitted_targets,
    read_fit,
)


def _make_bin_columns(network_fit: NetworkFit) -> dict[str, np.ndarray]:
    """Return the `branch` and `time` of each bin."""
    dataset = network_fit.dataset
    return {
        "branch": np.array(network_fit.branches)[dataset.grid.branch],
        "time": dataset.grid.time * dataset.time_scale,
    }


def _drop_knocked_out_bins(network_fit: NetworkFit, gene: str, table: pd.DataFrame) -> pd.DataFrame:
    return table[~network_fit.dataset.grid.find_knocked_out_nodes([gene])[0]]


def _concatenate_tables(
    network_fit: NetworkFit, tables: Sequence[pd.DataFrame], unspliced: bool
) -> pd.DataFrame:
    if not tables:
        raise ValueError("The list of genes is empty.")
    table = pd.concat(tables, ignore_index=True)
    table.attrs = get_unit_attrs(network_fit, unspliced=unspliced)
    return table


def trends(
    adata: AnnData,
    genes: str | Iterable[str] | None = None,
    *,
    unspliced: bool = False,
    key: str = "logic_models",
) -> pd.DataFrame:
    """Return the smooth trends (emulators) of `genes`, by default of all in the fit, on the scale of the data.

    With `unspliced`, they are those of the fit's `unspliced_layer`.

    Returns
    -------
    `gene`, `branch`, `time`
        One row for each bin of cells, except on the branches where the gene is knocked out.
    `trend`, `lower`, `upper`
        The emulator and its 95% band.
    `observed`, `n_cells`
        The mean of the bin's cells (with censored noise, of the detected ones), and their count. The weight of
        a cell before a branch point is divided among its branches.

    `attrs` holds the `time_unit`, `scale` and `noise`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> list(scgrn.get.trends(adata, "gX").columns[:6])
    ['gene', 'branch', 'time', 'trend', 'lower', 'upper']
    """
    network_fit, tables = read_fit(adata, key), []
    bin_statistics = get_bin_statistics(network_fit, unspliced=unspliced)
    for gene in bin_statistics if genes is None else to_name_list(genes):
        require_known(gene, bin_statistics, "a gene of the fit")
        bins = bin_statistics[gene]
        lower, upper = bins.trend + ndtri(CREDIBLE_QUANTILES)[:, None] * bins.trend_sd
        columns = {
            "gene": gene,
            **_make_bin_columns(network_fit),
            "trend": bins.trend,
            "lower": lower,
            "upper": upper,
            "observed": bins.observed_mean,
            "n_cells": bins.weight,
        }
        tables.append(_drop_knocked_out_bins(network_fit, gene, pd.DataFrame(columns)))
    return _concatenate_tables(network_fit, tables, unspliced)


def read_selected_models(
    adata: AnnData, key: str, targets: str | Iterable[str] | None, model: str | Iterable[str] | None
) -> tuple[NetworkFit, list[tuple[str, ModelFit]]]:
    """Return the fit, and each of `targets` (by default all) with each of `model` (by default its best)."""
    targets = list_fitted_targets(adata, key) if targets is None else to_name_list(targets)
    network_fit = read_fit(adata, key, targets, best_only=model is None)
    names = [None] if model is None else [*to_name_list(model)]
    if not (targets and names):
        raise ValueError(f"The list of {'models' if targets else 'genes'} is empty.")
    return network_fit, [
        (target, network_fit.get_model(target, name)) for target in targets for name in names
    ]


def _solve_curves(
    network_fit: NetworkFit, target: str, gate: Gate, thetas: FloatArray, unspliced: bool
) -> FloatArray:
    """Return draws x nodes of abundance, with NaN where the target is knocked out."""
    dataset = network_fit.dataset
    if gate == EXTERNAL_GATE or (unspliced and not has_unspliced_trend(dataset, target)):
        curves = get_bin_statistics(network_fit, unspliced=unspliced)[target].abundance[None]
    elif unspliced:
        curves = solve_unspliced_curves(network_fit, target, gate, thetas)
    else:
        curves = network_fit.make_problem(target, [gate]).solve_curves([gate], thetas[None])[0]
    return np.where(dataset.grid.find_knocked_out_nodes([target]), np.nan, curves)


def compute_curve_columns(
    adata: AnnData,
    key: str,
    network_fit: NetworkFit,
    target: str,
    model_fit: ModelFit,
    *,
    unspliced: bool = False,
) -> dict[str, FloatArray | float | bool]:
    """Return the posterior median and credible band if the model was sampled, else the curve at the mode."""
    gate = model_fit.gate
    to_data_scale = get_measurement(network_fit, unspliced=unspliced).from_abundance
    if (posterior := read_model_posterior(adata, key, target, gate)) is None:
        curve = to_data_scale(_solve_curves(network_fit, target, gate, model_fit.theta[None], unspliced)[0])
        return {"fitted": curve, "lower": np.nan, "upper": np.nan, "converged": True}
    draws, diagnostics = posterior
    thetas = from_natural_units(network_fit.dataset, target, gate, draws)
    curves = _solve_curves(network_fit, target, gate, thetas, unspliced)
    median, lower, upper = to_data_scale(np.quantile(curves, [0.5, *CREDIBLE_QUANTILES], axis=0))
    return {"fitted": median, "lower": lower, "upper": upper, "converged": diagnostics["converged"].all()}


def fit(
    adata: AnnData,
    targets: str | Iterable[str] | None = None,
    model: str | Iterable[str] | None = None,
    *,
    unspliced: bool = False,
    key: str = "logic_models",
) -> pd.DataFrame:
    """Return the curve of each target's best model, or of each in `model`, on the scale of the data.

    With `unspliced`, the curve is that of the fit's `unspliced_layer`: synthesis over the splicing rate. It is NaN
    in the first bin of a branch. `key` is the key of the fit, or the `key_added` of `tl.sample_posterior`.

    Returns
    -------
    `target`, `model`, `branch`, `time`
        One row for each bin of cells, except on the branches where the target is knocked out.
    `fitted`
        The ODE solution at the posterior mode, or the posterior median once the model has been sampled.
    `lower`, `upper`
        The central 95% credible band of the curve; NaN before sampling. It excludes the variance between cells.
    `converged`
        False if the model was sampled without converging, in which case the band is unreliable.

    `attrs` holds the `time_unit`, `scale` and `noise`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> list(scgrn.get.fit(adata, "gY").columns[:5])
    ['target', 'model', 'branch', 'time', 'fitted']
    """
    network_fit, models = read_selected_models(adata, key, targets, model)
    tables = []
    for target, model_fit in models:
        columns = {
            "target": target,
            "model": str(model_fit.gate),
            **_make_bin_columns(network_fit),
            **compute_curve_columns(adata, key, network_fit, target, model_fit, unspliced=unspliced),
        }
        tables.append(_drop_knocked_out_bins(network_fit, target, pd.DataFrame(columns)))
    return _concatenate_tables(network_fit, tables, unspliced)
