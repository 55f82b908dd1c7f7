"""Mixtures of Student's t distributions, fitted to draws and used as independence proposals."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import poch

from scgrn._simd.compilation import compile_kernel
from scgrn._utils.types import FloatArray

# The tails must be heavier than the posterior's, or a walker there would reject every proposal.
DEGREES_OF_FREEDOM = 12
_MIN_DENSITY = 1e-300


@compile_kernel
def _evaluate_student_densities(
    means: FloatArray, whitening: FloatArray, peak_densities: FloatArray, coordinates: FloatArray
) -> FloatArray:
    """Components x points, from dimensions x points. To vectorize, inner loops run over points and take no log."""
    dimension, point_count = coordinates.shape
    densities = np.empty((len(means), point_count))
    buffer, squared_distances = np.empty(point_count), np.empty(point_count)
    for component in range(len(means)):
        for point in range(point_count):
            squared_distances[point] = DEGREES_OF_FREEDOM
        for row in range(dimension):
            for point in range(point_count):
                buffer[point] = 0.0
            for column in range(row + 1):
                factor, mean = whitening[component, row, column], means[component, column]
                for point in range(point_count):
                    buffer[point] += factor * (coordinates[column, point] - mean)
            for point in range(point_count):
                squared_distances[point] += buffer[point] * buffer[point]
        peak_density = peak_densities[component]
        for point in range(point_count):
            buffer[point] = np.sqrt(DEGREES_OF_FREEDOM / squared_distances[point])
            densities[component, point] = peak_density
        for _ in range(DEGREES_OF_FREEDOM + dimension):
            for point in range(point_count):
                densities[component, point] *= buffer[point]
    return densities


@dataclass(frozen=True)
class Mixture:
    weights: FloatArray
    means: FloatArray
    covariances: FloatArray

    @cached_property
    def _cholesky_factors(self) -> FloatArray:
        return np.asarray(np.linalg.cholesky(self.covariances))

    @cached_property
    def _whitening(self) -> FloatArray:
        return np.ascontiguousarray(np.linalg.inv(self._cholesky_factors))

    @cached_property
    def _peak_densities(self) -> FloatArray:
        half_dimension = self.means.shape[1] / 2
        constant = (
            poch(DEGREES_OF_FREEDOM / 2, half_dimension) / (np.pi * DEGREES_OF_FREEDOM) ** half_dimension
        )
        determinants = np.diagonal(self._cholesky_factors, axis1=1, axis2=2).prod(axis=1)
        return np.asarray(constant * self.weights / determinants)

    def _evaluate_components(self, points: FloatArray) -> FloatArray:
        means, coordinates = np.ascontiguousarray(self.means), np.ascontiguousarray(points.T)
        return _evaluate_student_densities(means, self._whitening, self._peak_densities, coordinates)

    def compute_log_density(self, points: FloatArray) -> FloatArray:
        return np.asarray(np.log(self._evaluate_components(points).sum(axis=0) + _MIN_DENSITY))

    def draw_points(self, rng: np.random.Generator, point_count: int) -> FloatArray:
        components = np.searchsorted(np.cumsum(self.weights[:-1]), rng.random(point_count))
        normals = rng.standard_normal((point_count, self.means.shape[1], 1))
        offsets = (self._cholesky_factors[components] @ normals)[..., 0]
        scales = np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, (point_count, 1)))
        return np.asarray(self.means[components] + offsets * scales)

    def refit_components(self, points: FloatArray, iteration_count: int) -> Mixture:
        """Expectation-maximization. Components with fewer than two points per dimension are dropped."""
        mixture, dimension, center = self, points.shape[1], points.mean(axis=0)
        centered = points - center
        outer_products = np.einsum("ni,nj->nij", centered, centered).reshape(len(points), -1)
        jitter = np.diag(points.var(axis=0) * 1e-8 + 1e-14)
        for _ in range(iteration_count):
            responsibilities = mixture._evaluate_components(points)
            responsibilities /= responsibilities.sum(axis=0) + _MIN_DENSITY
            counts = responsibilities.sum(axis=1)
            is_kept = counts >= min(2 * dimension, counts.max())
            counts, sums = counts[is_kept, None, None], (responsibilities @ centered)[is_kept, None]
            second_moments = (responsibilities @ outer_products)[is_kept].reshape(-1, dimension, dimension)
            scatter = second_moments - sums * sums.swapaxes(1, 2) / counts
            # Shrinkage toward the previous covariance keeps a small component from becoming singular.
            covariances = (scatter + dimension * mixture.covariances[is_kept]) / (counts + dimension) + jitter
            mixture = Mixture(counts.ravel() / counts.sum(), center + (sums / counts)[:, 0], covariances)
        return mixture

    def recenter_components(self, points: FloatArray) -> Mixture:
        """A component at each point, with the covariance of the component that is densest there."""
        densest = self._evaluate_components(points).argmax(axis=0)
        return make_uniform_mixture(points, self.covariances[densest])

    def interpolate_components(self, other: Mixture, fraction: float) -> Mixture:
        """Each component to the power `1 - fraction`, times the one component of `other` to the power `fraction`."""
        precisions = (1 - fraction) * np.linalg.inv(self.covariances)
        other_precision = fraction * np.linalg.inv(other.covariances)
        covariances = np.linalg.inv(precisions + other_precision)
        means = covariances @ (precisions @ self.means[..., None] + other_precision @ other.means[..., None])
        return Mixture(self.weights, means[..., 0], covariances)

    def scale_covariances(self, factor: float) -> Mixture:
        return replace(self, covariances=factor * self.covariances)

    def temper_weights(self, exponent: float) -> Mixture:
        """An `exponent` below 1 moves weight to the small components."""
        weights = self.weights**exponent
        return replace(self, weights=weights / weights.sum())


def make_uniform_mixture(means: FloatArray, covariances: FloatArray) -> Mixture:
    return Mixture(np.full(len(means), 1 / len(means)), means, covariances)


def fit_single_component(points: FloatArray) -> Mixture:
    """One component with the mean and covariance of `points`."""
    covariance = np.atleast_2d(np.cov(points.T))
    covariance += 1e-12 * np.eye(len(covariance))
    return make_uniform_mixture(points.mean(axis=0)[None], covariance[None])


def fit_mixture(
    points: FloatArray, component_count: int, iteration_count: int, rng: np.random.Generator
) -> Mixture:
    """Each component is initialized at one of the `points`, with half of their covariance."""
    covariances = np.repeat(fit_single_component(points).covariances, component_count, axis=0)
    means = points[rng.choice(len(points), component_count, replace=False)]
    return make_uniform_mixture(means, covariances / 2).refit_components(points, iteration_count)


def join_mixtures(mixtures: Sequence[Mixture], proportions: Sequence[float]) -> Mixture:
    weights = np.concatenate(
        [mixture.weights * proportion for mixture, proportion in zip(mixtures, proportions, strict=True)]
    )
    return Mixture(
        weights / weights.sum(),
        np.concatenate([mixture.means for mixture in mixtures]),
        np.concatenate([mixture.covariances for mixture in mixtures]),
    )
