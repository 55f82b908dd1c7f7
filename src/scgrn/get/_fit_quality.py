"""How much of the variance of each target's bin means its fitted curve explains."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import ndtr

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._utils.types import FloatArray
from scgrn.get._curves import compute_curve_columns, read_selected_models
from scgrn.get._parameters import compute_estimates

_MIN_CLEAR_TREND_R_SQUARED = 0.5


def _censor_bin_means(bins: GeneBinStatistics, curve: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the observed and the expected bin means, if each non-detect counts as its detection limit."""
    if not bins.undetected.any():
        return bins.mean, curve
    limit = np.where(bins.undetected > 0, bins.limit, np.average(bins.limit, weights=bins.undetected))
    z_score = (curve - limit) / bins.sd
    expected_excess = bins.sd * (z_score * ndtr(z_score) + np.exp(-(z_score**2) / 2) / np.sqrt(2 * np.pi))
    return bins.mean + bins.undetected_fraction * (limit - bins.mean), limit + expected_excess


def _compute_r_squared(bins: GeneBinStatistics, curve: FloatArray) -> float:
    if bins.is_constant:
        return np.nan
    observed, expected = _censor_bin_means(bins, curve)
    variance = np.cov(observed, aweights=bins.weight, ddof=0)
    # The curve is NaN where the gene is knocked out.
    errors = np.where(bins.weight > 0, observed - expected, 0)
    return float(1 - np.average(errors**2, weights=bins.weight) / variance)


def fit_quality(
    adata: AnnData,
    targets: str | Iterable[str] | None = None,
    model: str | Iterable[str] | None = None,
    *,
    key: str = "logic_models",
) -> pd.DataFrame:
    """Return how well each target's best model, or each in `model`, follows the data.

    `key` is the key of the fit, or the `key_added` of `tl.sample_posterior`.

    Returns
    -------
    `target`, `r_squared`
        The fraction of the variance of the bin means (`observed` in :func:`trends`) that the curve of
        :func:`fit` explains, weighted by cells, over all branches but those of the target's own knock-out.
        A non-detect counts as its detection limit, in the data and in the curve's expectation. It is negative for
        a curve that is worse than the mean, and NaN for a constant gene.
    `model`, `weight`
        The model and its posterior probability. The curve of `external` is the emulator.
    `emulator_r_squared`
        The same fraction for the emulator. It is about the most that a model can reach: the rest is noise.
    `discrepancy`
        The model error of :func:`parameters`; NaN for `external` and for a constant gene.
    `clear_trend`
        Whether the emulator's range exceeds its uncertainty and `emulator_r_squared` is above 0.5. Without a
        clear trend, a low `r_squared` is no fault of the model.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> bool(scgrn.get.fit_quality(adata)["r_squared"][0] > 0.9)
    True
    """
    network_fit, models = read_selected_models(adata, key, targets, model)
    rows = []
    for target, model_fit in models:
        bins = network_fit.dataset.genes[target]
        curve = np.asarray(compute_curve_columns(adata, key, network_fit, target, model_fit)["fitted"])
        estimates = compute_estimates(adata, key, network_fit, target, model_fit)
        emulator_r_squared = _compute_r_squared(bins, bins.trend)
        rows.append(
            {
                "target": target,
                "r_squared": _compute_r_squared(bins, curve),
                "model": str(model_fit.gate),
                "weight": model_fit.weight,
                "emulator_r_squared": emulator_r_squared,
                "discrepancy": np.nan
                if bins.is_constant
                else estimates[PARAMETER_LAYOUT.get_index("discrepancy")],
                "clear_trend": not bins.is_flat and emulator_r_squared > _MIN_CLEAR_TREND_R_SQUARED,
            }
        )
    return pd.DataFrame(rows)
