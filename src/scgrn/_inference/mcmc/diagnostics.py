"""Convergence diagnostics: rank-normalized split R-hat and bulk effective sample size (Vehtari et al. 2021).

arviz-stats gives the same values but takes 3 times as long, which slows `tl.sample_posterior` by over 10%.
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from scgrn._utils.types import FloatArray


def _normalize_ranks(chains: FloatArray) -> FloatArray:
    """Replace each parameter's draws by the normal quantiles of their ranks."""
    draws = chains.reshape(len(chains), -1)
    quantiles = ndtri((np.arange(draws.shape[1]) + 5 / 8) / (draws.shape[1] + 1 / 4))
    scores = np.empty(draws.shape)
    np.put_along_axis(scores, draws.argsort(axis=1), quantiles, axis=1)
    return scores.reshape(chains.shape)


def _compute_variances(chains: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The within-chain and the total variance, from parameters x chains x steps."""
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / chains.shape[2]) + chains.mean(axis=2).var(axis=1, ddof=1)


def _compute_r_hat(chains: FloatArray) -> FloatArray:
    within, total = _compute_variances(chains)
    return np.asarray(np.sqrt(total / within))


def _compute_ess(chains: FloatArray) -> FloatArray:
    """Autocorrelations are summed by Geyer's initial monotone sequence."""
    _, chain_count, step_count = chains.shape
    within, total = _compute_variances(chains)
    spectrum = fft.rfft(chains - chains.mean(axis=2, keepdims=True), 2 * step_count)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    autocovariance = fft.irfft(power)[:, :step_count] / step_count
    autocorrelation = 1 - (within[:, None] - autocovariance) / total[:, None]
    autocorrelation[:, 0] = 1
    pair_sums = autocorrelation[:, : step_count - 1 : 2] + autocorrelation[:, 1::2]
    autocorrelation_time = 2 * np.minimum.accumulate(np.maximum(pair_sums, 0), axis=1).sum(axis=1) - 1
    return np.asarray(chain_count * step_count / np.maximum(autocorrelation_time, 1))


def compute_diagnostics(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each parameter's bulk effective sample size and R-hat, from steps x chains x parameters."""
    half_length = len(points) // 2
    chains = np.ascontiguousarray(np.concatenate([points[:half_length], points[-half_length:]], axis=1).T)
    scores = _normalize_ranks(chains)
    folded_scores = _normalize_ranks(np.abs(chains - np.median(chains, axis=(1, 2), keepdims=True)))
    return _compute_ess(scores), np.maximum(_compute_r_hat(scores), _compute_r_hat(folded_scores))
