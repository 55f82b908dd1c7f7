"""A normal density to which each of many hypotheses adds a few directions of variance."""

from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from scgrn._utils.types import FloatArray


class GaussianDensity:
    """Centered. Log densities omit the constant that depends only on the dimension."""

    def __init__(self, covariance: FloatArray) -> None:
        self._factor = np.linalg.cholesky(covariance)
        self._log_normalizer = -np.log(self._factor.diagonal()).sum()

    @cached_property
    def _whitening(self) -> FloatArray:
        return np.asarray(solve_triangular(self._factor, np.eye(len(self._factor)), lower=True).T)

    def compute_log_density(self, residual: FloatArray) -> float:
        return float(
            self._log_normalizer - np.square(solve_triangular(self._factor, residual, lower=True)).sum() / 2
        )

    def integrate_directions(
        self, residuals: FloatArray, directions: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the log density of each of `residuals`, and the posterior means of its standard normal coefficients.

        `residuals` is hypotheses x nodes, and `directions` hypotheses x coefficients x nodes.
        """
        residuals = residuals @ self._whitening
        directions = (directions.reshape(-1, residuals.shape[1]) @ self._whitening).reshape(directions.shape)
        precisions = directions @ directions.mT + np.eye(len(directions[0]))
        projections = np.matvec(directions, residuals)
        coefficients = np.linalg.solve(precisions, projections[..., None])[..., 0]
        chi_squared = np.vecdot(residuals, residuals) - np.vecdot(projections, coefficients)
        return self._log_normalizer - (
            chi_squared + np.linalg.slogdet(precisions).logabsdet
        ) / 2, coefficients
