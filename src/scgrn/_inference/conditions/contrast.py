"""The likelihood of the difference between two conditions' bin means.

The errors of the model and of the ordering that both conditions have cancel in it. What remains is the sampling
of cells, and the errors that are specific to a condition. At the nodes that only one condition has, nothing cancels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from scgrn._data.dataset import BinnedDataset
from scgrn._data.noise_models import make_noise_model
from scgrn._data.time_grid import TimeGrid
from scgrn._inference.conditions.gaussian import GaussianDensity
from scgrn._likelihood.trend_data import DISCREPANCY_LENGTH_SCALE, make_trend_data
from scgrn._utils.types import BoolArray, FloatArray, IntArray


class ErrorScales(NamedTuple):
    """The SDs of smooth errors."""

    level_error: float  # relative to the gene's range
    time_error: float  # in the position on a branch


# The values of the errors that are specific to a condition, with equal prior probability. They are those of all
# genes: one sample differs from another, and is ordered slightly differently.
_SPECIFIC_ERRORS = [
    ErrorScales(*values) for values in product(np.geomspace(0.01, 0.16, 5), np.geomspace(0.003, 0.08, 4))
]
_OUTLIER_FRACTION = 0.3  # of the genes from which they are estimated
# The errors of a curve at stages that the condition to which it was fitted does not reach.
EXTRAPOLATION_ERRORS = ErrorScales(level_error=0.15, time_error=0.08)
# The amplitudes of a function of any shape, relative to the gene's range. They have equal prior probability.
_FREE_AMPLITUDES = (0.1, 0.3, 1.0)


@dataclass(frozen=True)
class NodeSupport:
    """Which nodes of the pooled fit's `grid` each condition has."""

    grid: TimeGrid
    masks: BoolArray  # conditions x nodes

    @cached_property
    def shared_nodes(self) -> IntArray:
        return np.flatnonzero(self.masks.all(axis=0))

    @cached_property
    def exclusive_nodes(self) -> list[IntArray]:
        """For each condition, the nodes that the other lacks."""
        return [np.flatnonzero(mask & ~self.masks.all(axis=0)) for mask in self.masks]

    @cached_property
    def kernel(self) -> FloatArray:
        """The correlation of a smooth error between nodes. Branches share it as far as they share cells."""
        distances = np.abs(self.grid.position[:, None] - self.grid.position)
        return np.asarray(np.exp(-distances / DISCREPANCY_LENGTH_SCALE) * self.grid.fate_overlap)

    def expand_nodes(self, values: FloatArray, index: int) -> FloatArray:
        """Return `values`, whose last axis is the nodes of the condition `index`, with 0 at all other nodes."""
        expanded = np.zeros((*values.shape[:-1], self.masks.shape[1]))
        expanded[..., self.masks[index]] = values
        return expanded


@dataclass(frozen=True)
class GeneContrast:
    """One gene on the fit's link scale. Arrays are conditions x nodes, and 0 where a condition lacks the node."""

    support: NodeSupport
    offset: float
    trends: FloatArray
    responses: FloatArray
    variances: FloatArray  # of `responses`, from the sampling of cells
    slopes: FloatArray  # of `trends`, over position
    dynamic_range: float

    def apply_link(self, abundance: FloatArray) -> FloatArray:
        return np.log1p(np.maximum(abundance, 0) / self.offset)

    @property
    def trend_difference(self) -> FloatArray:
        """The second condition minus the first, at the shared nodes."""
        return np.diff(self.trends[:, self.support.shared_nodes], axis=0)[0]

    def _make_covariance(
        self, nodes: IntArray, errors: ErrorScales, free_amplitude: float = 0.0
    ) -> FloatArray:
        slope = self.slopes[:, nodes].sum(axis=0) / self.support.masks[:, nodes].sum(axis=0)
        level_variance = (errors.level_error**2 + free_amplitude**2) * self.dynamic_range**2
        amplitudes = level_variance + errors.time_error**2 * np.outer(slope, slope)
        return self.support.kernel[np.ix_(nodes, nodes)] * amplitudes + np.diag(
            self.variances[:, nodes].sum(axis=0)
        )

    def make_shared_covariance(self, errors: ErrorScales) -> FloatArray:
        return self._make_covariance(self.support.shared_nodes, errors)

    def make_exclusive_covariance(self, index: int) -> FloatArray:
        return self._make_covariance(self.support.exclusive_nodes[index], EXTRAPOLATION_ERRORS)

    def compute_log_density(self, errors: ErrorScales, free_amplitude: float = 0.0) -> float:
        """Return that of the difference at the shared nodes, if nothing else is predicted."""
        nodes = self.support.shared_nodes
        density = GaussianDensity(self._make_covariance(nodes, errors, free_amplitude))
        return density.compute_log_density(np.diff(self.responses[:, nodes], axis=0)[0])

    def compute_free_log_evidence(self, errors: ErrorScales) -> float:
        """Return the log density of the difference at the shared nodes, if it may have any shape."""
        return _average_over_amplitudes(partial(self.compute_log_density, errors))

    def compute_exclusive_log_evidence(self, index: int) -> float:
        """Return the log density of the nodes that only the condition `index` has, if its trend may have any shape."""
        nodes = self.support.exclusive_nodes[index]
        residual = self.responses[index, nodes] - self.trends[index, self.support.shared_nodes].mean()

        def compute_log_density(amplitude: float) -> float:
            covariance = (
                self._make_covariance(nodes, EXTRAPOLATION_ERRORS, amplitude) + (self.dynamic_range / 2) ** 2
            )
            return GaussianDensity(covariance).compute_log_density(residual)

        return _average_over_amplitudes(compute_log_density) if len(nodes) else 0.0


def _average_over_amplitudes(compute_log_density: Callable[[float], float]) -> float:
    return float(logsumexp(list(map(compute_log_density, _FREE_AMPLITUDES)), b=1 / len(_FREE_AMPLITUDES)))


def make_contrast(
    pooled: BinnedDataset, datasets: list[BinnedDataset], support: NodeSupport, gene: str
) -> GeneContrast:
    """Linearize the pooled fit's link at each condition's emulator, as `make_trend_data` does."""
    offset = float(make_trend_data(pooled, gene).offset[0]) * pooled.genes[gene].unit
    columns = []
    for index, dataset in enumerate(datasets):
        bins, grid = dataset.genes[gene], dataset.grid
        moments = make_noise_model(bins.measurement).compute_abundance_moments(bins)
        trend, link_slope = np.log1p(bins.abundance / offset), 1 / (bins.abundance + offset)
        # Dividing by the weight, and not by the number of cells, counts a common trunk once.
        variance = moments.cell_variance / np.maximum(bins.weight, 1e-9) + moments.censoring_variance
        rows = [
            trend,
            trend + link_slope * (moments.mean - bins.abundance),
            variance * link_slope**2,
            grid.smooth_over_neighbors(grid.differentiate(trend)),
            moments.cell_variance * link_slope**2,
        ]
        columns.append(support.expand_nodes(np.array(rows), index))
    trends, responses, variances, slopes, cell_variances = np.stack(columns, axis=1)
    is_present = support.masks.any(axis=0)
    mean_trend = trends.sum(axis=0)[is_present] / support.masks.sum(axis=0)[is_present]
    dynamic_range = max(float(np.ptp(mean_trend)), float(np.sqrt(cell_variances[support.masks].mean())), 1e-6)
    variances += (1e-3 * dynamic_range) ** 2  # keeps the covariance regular without noise
    return GeneContrast(support, offset, trends, responses, variances, slopes, dynamic_range)


def estimate_specific_errors(panel: list[GeneContrast]) -> ErrorScales:
    """Return the geometric posterior means, given genes of which some have errors of their own or differ freely."""
    log_likelihoods = np.zeros(len(_SPECIFIC_ERRORS))
    for contrast in panel:
        log_densities = np.array([contrast.compute_log_density(errors) for errors in _SPECIFIC_ERRORS])
        outlier_log_density = np.logaddexp(
            logsumexp(log_densities, b=1 / len(log_densities)),
            contrast.compute_free_log_evidence(_SPECIFIC_ERRORS[0]),
        )
        log_likelihoods += np.logaddexp(
            np.log1p(-_OUTLIER_FRACTION) + log_densities, np.log(_OUTLIER_FRACTION / 2) + outlier_log_density
        )
    return ErrorScales(*np.exp(softmax(log_likelihoods) @ np.log(_SPECIFIC_ERRORS)).tolist())
