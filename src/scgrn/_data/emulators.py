"""Smooth estimates of genes' trends (supplement 1.5.2.2). They take bin means, so cost is linear in cells."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from scgrn._data.time_grid import TimeGrid
from scgrn._utils.types import FloatArray

# Maps bin means (genes x nodes) and each gene's between-cell variance to the trend and its SD.
type Emulator = Callable[[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]

LENGTH_SCALES = np.geomspace(0.06, 1.5, 7)
_SIGNAL_TO_NOISE_RATIOS = np.concatenate([[0], np.geomspace(1e-2, 1e7, 28)])
# Half of the prior mass is on a constant, and the rest is uniform over the other ratios.
_LOG_RATIO_PRIOR = np.log(np.where(_SIGNAL_TO_NOISE_RATIOS > 0, 1 / (len(_SIGNAL_TO_NOISE_RATIOS) - 1), 1))
_KNOT_COUNTS = (2, 3, 4, 5, 7, 9, 13)


def compute_squared_exponential(position: FloatArray, length_scale: float) -> FloatArray:
    return np.asarray(np.exp(-0.5 * ((position[:, None] - position) / length_scale) ** 2))


def _make_smoother(kernels: FloatArray, cell_counts: FloatArray) -> Emulator:
    """Gaussian-process regression on one branch, averaged over the posterior of each gene's kernel and amplitude.

    The noise variances of all genes are proportional, so one eigendecomposition per kernel serves all genes.
    """
    whitening = np.sqrt(cell_counts)
    constant_mode = whitening / np.linalg.norm(whitening)
    centering = np.eye(len(whitening)) - np.outer(constant_mode, constant_mode)  # the mean has a flat prior
    eigenvalues, vectors = np.linalg.eigh(centering @ (kernels * whitening * whitening[:, None]) @ centering)
    # Kernels x amplitudes x modes.
    signal = _SIGNAL_TO_NOISE_RATIOS[:, None] * np.maximum(eigenvalues, 0)[:, None, :]
    log_prior = _LOG_RATIO_PRIOR - 0.5 * np.log1p(signal).sum(axis=2)
    gains, residual_fractions = signal / (1 + signal), (1 / (1 + signal)).transpose(0, 2, 1)
    inverse_vectors = vectors.transpose(0, 2, 1)

    def smooth_means(means: FloatArray, variance: FloatArray) -> tuple[FloatArray, FloatArray]:
        deviations = means - means[:, :1]  # keeps a constant gene exact
        center = (deviations @ cell_counts / cell_counts.sum())[:, None]
        projections = ((deviations - center) * whitening) @ vectors  # kernels x genes x modes
        chi_squared = (projections**2 / variance[:, None]) @ residual_fractions
        weights = softmax(log_prior[:, None, :] - chi_squared / 2, axis=(0, 2))
        mean_gains = weights @ gains
        trend = ((mean_gains * projections) @ inverse_vectors).sum(axis=0)
        relative_variance = (mean_gains @ inverse_vectors**2).sum(axis=0) + constant_mode**2
        return means[:, :1] + center + trend / whitening, np.sqrt(
            relative_variance * variance[:, None]
        ) / whitening

    return smooth_means


def _make_matern_kernels(position: FloatArray) -> FloatArray:
    """Matern 5/2 kernels, which follow a sharp switch without the ringing of the paper's squared exponential."""
    distances = np.sqrt(5) * np.abs(position[:, None] - position) / LENGTH_SCALES[:, None, None]
    return np.asarray((1 + distances + distances**2 / 3) * np.exp(-distances))


def _make_piecewise_linear_kernels(position: FloatArray) -> FloatArray:
    """Return the kernels of regression on hat functions with equally spaced knots (supplement 2.3.2)."""
    knot_sets = [np.linspace(position[0], position[-1], count) for count in _KNOT_COUNTS]
    bases = [np.array([np.interp(position, knots, hat) for hat in np.eye(len(knots))]) for knots in knot_sets]
    return np.array([basis.T @ basis for basis in bases])


EMULATOR_KINDS = {"gp": _make_matern_kernels, "linear": _make_piecewise_linear_kernels}


def make_emulator(grid: TimeGrid, kind: str) -> Emulator:
    """Return an emulator that smooths each branch of `grid` independently."""
    smoothers = [
        (nodes, _make_smoother(EMULATOR_KINDS[kind](grid.position[nodes]), grid.n_effective[nodes]))
        for nodes in grid.branch_slices
    ]

    def emulate_trends(means: FloatArray, variance: FloatArray) -> tuple[FloatArray, FloatArray]:
        trends, sds = zip(
            *[smoother(means[:, nodes], variance) for nodes, smoother in smoothers], strict=True
        )
        return np.hstack(trends), np.hstack(sds)

    return emulate_trends
