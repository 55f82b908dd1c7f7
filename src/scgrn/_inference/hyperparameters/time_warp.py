"""A smooth stretch of the time steps, common to all genes.

Rank is proportional to time only where cells were sampled evenly. Together the genes' ODEs show where it is not:
across gaps, through sorted populations, and on branches of unequal length. The log stretch has a Gaussian-process
prior, whose amplitude is averaged over.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from scgrn._data.time_grid import TimeGrid
from scgrn._inference.hyperparameters.panel import Panel
from scgrn._inference.linearization import LinearizedFit
from scgrn._model.priors import MEAN, SD
from scgrn._utils.types import FloatArray

WARP_LENGTH_SCALE = 0.15
WARP_AMPLITUDES = np.array([0.02, 0.1, 0.2, 0.4, 0.8])  # SDs of the log stretch
WARP_AMPLITUDE_PRIOR = np.array([0.3, 0.1, 0.1, 0.2, 0.3])
_KNOT_COUNT = 11  # on each branch
_FINITE_DIFFERENCE_STEP = 0.02
_MAX_LOG_STRETCH_STEP = 1.0
_MAX_ROUNDS = 6
# A linearization at no warp cannot see a large one, so the first rounds use the largest amplitude.
_EXPLORATION_ROUNDS = 3
_WIDEST_PRIOR = 1.0 * (WARP_AMPLITUDES.max() == WARP_AMPLITUDES)
_LOG_STRETCH_TOLERANCE = 0.05


class TimeWarp:
    """The log stretch is linear between knots. Coefficients are its values there, as branches x knots."""

    def __init__(self, grid: TimeGrid) -> None:
        self.grid, self.knots = grid, np.linspace(0, 1, _KNOT_COUNT)
        self.basis = np.column_stack(
            [np.interp(grid.position, self.knots, hat) for hat in np.eye(_KNOT_COUNT)]
        )
        self._steps = np.where(grid.is_branch_start, grid.time, grid.time_steps)

    @cached_property
    def prior_factor(self) -> FloatArray:
        """A square root of the prior correlation. Branches share their stretch where they share their cells."""
        grid = self.grid
        fates = np.vstack(
            [
                np.column_stack(
                    [np.interp(self.knots, grid.position[nodes], fate[nodes]) for fate in grid.fates.T]
                )
                for nodes in grid.branch_slices
            ]
        )
        fates /= np.linalg.norm(fates, axis=1, keepdims=True)
        positions = np.tile(self.knots, len(grid.branch_slices))
        correlation = np.exp(-np.abs(positions[:, None] - positions) / WARP_LENGTH_SCALE) * (fates @ fates.T)
        variances, vectors = np.linalg.eigh(correlation)
        return np.asarray(vectors * np.sqrt(np.maximum(variances, 0)))

    def _compute_raw_times(self, coefficients: FloatArray) -> FloatArray:
        steps = self._steps * np.exp(np.sum(self.basis * coefficients[self.grid.branch], axis=1))
        return np.concatenate([np.cumsum(steps[nodes]) for nodes in self.grid.branch_slices])

    def compute_times(self, coefficients: FloatArray, knot_step: FloatArray | float = 0.0) -> FloatArray:
        """Return the nodes' times. Branches keep their mean length, apart from the effect of `knot_step`."""
        is_end = self.grid.is_branch_end
        scale = self.grid.time[is_end].sum() / self._compute_raw_times(coefficients)[is_end].sum()
        return np.asarray(self._compute_raw_times(coefficients + knot_step) * scale)

    def linearize_evidence(
        self, fit: LinearizedFit, coefficients: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the precision and shift of the gene's evidence in the coefficients, with `theta` integrated out."""
        regulators, shape = fit.problem.regulators, coefficients.shape
        residuals = fit.compute_residuals(regulators.trajectories)
        # Given `theta` the branches are independent, so one pass gives a knot's derivative on all of them.
        stepped = [
            fit.compute_residuals(regulators.make_trajectories(self.compute_times(coefficients, step)))
            for step in _FINITE_DIFFERENCE_STEP * np.eye(_KNOT_COUNT)
        ]
        slopes = np.zeros((len(residuals), *shape))
        slopes[np.arange(len(residuals)), self.grid.branch] = (
            np.array(stepped) - residuals
        ).T / _FINITE_DIFFERENCE_STEP
        slopes = slopes.reshape(len(residuals), -1)
        # The normalization of the mean length undoes a uniform stretch.
        steps = np.diff(self.compute_times(coefficients), prepend=0) * ~self.grid.is_branch_start
        length_gradient = np.concatenate(
            [steps[nodes] @ self.basis[nodes] for nodes in self.grid.branch_slices]
        )
        slopes -= np.outer(slopes.sum(axis=1), length_gradient / length_gradient.sum())
        mean, sd = fit.prior[[MEAN, SD]][:, fit.free_indices]
        loadings = fit.jacobian * sd
        projection = np.linalg.solve(np.eye(len(sd)) + loadings.T @ loadings, loadings.T @ slopes)
        weighted_slopes = (slopes - loadings @ projection).T
        response = (
            slopes @ coefficients.ravel() - residuals - fit.jacobian @ (mean - fit.theta[fit.free_indices])
        )
        return weighted_slopes @ slopes, weighted_slopes @ response


def _solve_posterior(
    prior_factor: FloatArray, precision: FloatArray, shift: FloatArray, amplitude_prior: FloatArray
) -> tuple[FloatArray, float]:
    """Return the posterior means of the coefficients and of the amplitude."""
    eigenvalues, vectors = np.linalg.eigh(prior_factor.T @ precision @ prior_factor)
    projections = shift @ prior_factor @ vectors
    precisions = np.maximum(eigenvalues, 0) + WARP_AMPLITUDES[:, None] ** -2
    log_evidence = 0.5 * (
        projections**2 / precisions - np.log(precisions * WARP_AMPLITUDES[:, None] ** 2)
    ).sum(axis=1)
    weights = amplitude_prior * softmax(log_evidence) + 1e-300 * (amplitude_prior > 0)
    weights /= weights.sum()
    return prior_factor @ vectors @ (weights @ (projections / precisions)), float(weights @ WARP_AMPLITUDES)


def fit_time_warp(panel: Panel, *, is_required: bool) -> Panel:
    """Return the panel on its warped time axis, by Gauss-Newton steps. `is_required` excludes a negligible warp."""
    warp = TimeWarp(panel.dataset.grid)
    amplitude_prior = WARP_AMPLITUDE_PRIOR * (WARP_AMPLITUDES[0] < WARP_AMPLITUDES if is_required else 1)
    coefficients = np.zeros((len(warp.grid.branch_slices), _KNOT_COUNT))
    for round_index in range(_MAX_ROUNDS):
        is_exploring = round_index < _EXPLORATION_ROUNDS
        precision, shift = np.zeros((coefficients.size, coefficients.size)), np.zeros(coefficients.size)
        # Genes count equally, since a distorted time axis is itself a reason for a gene to seem `external`.
        for gene in panel.shortlists:
            fit = gene.linearize_fit(panel.dataset, int(gene.log_joints.argmax()))
            gene_precision, gene_shift = warp.linearize_evidence(fit, coefficients)
            precision += gene_precision
            shift += gene_shift
        optimum, amplitude = _solve_posterior(
            warp.prior_factor, precision, shift, _WIDEST_PRIOR if is_exploring else amplitude_prior
        )
        step = optimum.reshape(coefficients.shape) - coefficients
        coefficients += step / max(1, np.abs(step).max() / _MAX_LOG_STRETCH_STEP)
        dataset = panel.dataset.replace_hyperparameters(warp_amplitude=amplitude)
        panel = panel.replace_dataset(
            replace(dataset, grid=replace(warp.grid, time=warp.compute_times(coefficients)))
        )
        if not is_exploring and np.abs(step).max() < _LOG_STRETCH_TOLERANCE:
            break
    return panel
