"""Correlations of genes over cells, within and across stages. They are computed once, for all pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scgrn._data.bin_moments import BinAggregator
from scgrn._data.binning import CellBinning
from scgrn._data.noise_models import make_noise_model
from scgrn._data.observations import Observations
from scgrn._utils.types import Float32Array, FloatArray

# With fewer genes, their mean residual is the signal of a few regulators, and no property of the cell.
MIN_GENES_FOR_DEPTH = 30
_MIN_SD = 1e-6  # relative to the root mean square of the values


class StageResiduals(NamedTuple):
    """A chunk of genes, in units of their SD within stages."""

    residuals: FloatArray  # cells x genes: the deviation from the stage's mean, 0 if the value is not usable
    means: FloatArray  # genes x nodes, centered


class CellCorrelations(NamedTuple):
    """Regulators x genes."""

    within_stages: Float32Array
    overall: Float32Array  # over all cells, so mostly that of the trends


def _normalize_columns(matrix: FloatArray) -> FloatArray:
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-12))


def iterate_stage_residuals(observations: Observations, binning: CellBinning) -> Iterator[StageResiduals]:
    """Yield the genes in chunks. The cells in which a gene is knocked out say nothing about that gene."""
    aggregator, bins = BinAggregator(binning.grid, binning.bins), binning.bins
    cell_weights, node_weights = bins.sum(axis=0)[:, None], binning.grid.weight / binning.grid.weight.sum()
    noise_model, start = make_noise_model(observations.measurement), 0
    for chunk in observations.iterate_chunks():
        values = noise_model.stabilize_variance(chunk)
        genes, start = observations.genes[start : start + values.shape[1]], start + values.shape[1]
        is_knocked_out = binning.grid.find_knocked_out_nodes(genes)
        usable = (cell_weights > 0) & (True if chunk.usable is None else chunk.usable)
        usable = usable & (bins.T @ is_knocked_out.T == 0)
        weights, means, _ = aggregator.compute_moments(values, usable)
        expected = bins.T @ means.T / np.maximum(cell_weights, 1e-12)
        residuals = np.where(usable, values - expected, 0) * np.sqrt(cell_weights)
        sd = np.sqrt(np.square(residuals).sum(axis=0) / cell_weights.sum())
        resolution = _MIN_SD * np.sqrt(np.square(means) @ node_weights) + 1e-300
        centers = np.vecdot(weights, means) / np.maximum(weights.sum(axis=1), 1e-300)
        deviations = np.where(weights > 0, means - centers[:, None], 0)
        yield StageResiduals(
            residuals * (sd > resolution) / np.maximum(sd, resolution),
            deviations / np.maximum(sd, resolution)[:, None],
        )


@dataclass(frozen=True)
class CellRegressors:
    """The regulators' residuals, and the properties of a cell that move many genes at once."""

    binning: CellBinning
    residuals: Float32Array  # cells x regulators, with columns of norm 1
    means: FloatArray  # regulators x nodes
    depth_basis: FloatArray  # cells x factors, orthonormal
    # The sums over all genes from which a cell's error in time is estimated by least squares.
    slope_products: FloatArray
    squared_slopes: FloatArray

    def _remove_ordering_error(self, chunk: StageResiduals, *, is_in_sums: bool) -> FloatArray:
        """Regress each gene on its slope times the error in time that the other genes show."""
        slopes, residuals = _interpolate_slopes(self.binning, chunk.means), chunk.residuals
        products = self.slope_products[:, None] - is_in_sums * slopes * residuals
        squares = np.maximum(self.squared_slopes[:, None] - is_in_sums * slopes**2, 0)
        shifts = _normalize_columns(slopes * products / (squares + 1))
        return np.asarray(residuals - shifts * (shifts * residuals).sum(axis=0))

    def correlate_genes(self, observations: Observations, *, are_regressors: bool = True) -> CellCorrelations:
        """`are_regressors` says that `observations` are those from which this object was made."""
        node_weights = self.binning.grid.weight / self.binning.grid.weight.sum()
        regulator_variances = np.square(self.means) @ node_weights + self.residuals.any(axis=0)
        within_stages, overall = [], []
        for chunk in iterate_stage_residuals(observations, self.binning):
            residuals = chunk.residuals
            if self.binning.rank_time_fraction:
                residuals = self._remove_ordering_error(chunk, is_in_sums=are_regressors)
            residuals = _normalize_columns(residuals - self.depth_basis @ (self.depth_basis.T @ residuals))
            within_stages.append(self.residuals.T @ residuals.astype(np.float32))
            variances = np.square(chunk.means) @ node_weights + residuals.any(axis=0)
            covariances = within_stages[-1] + (self.means * node_weights) @ chunk.means.T
            overall.append(covariances / np.sqrt(np.outer(regulator_variances, variances) + 1e-300))
        return CellCorrelations(np.hstack(within_stages), np.hstack(overall, dtype=np.float32))


def _interpolate_slopes(binning: CellBinning, means: FloatArray) -> FloatArray:
    """Return cells x genes: the slope of the trend at each cell."""
    grid = binning.grid
    slopes = grid.differentiate(grid.smooth_over_neighbors(means.T))
    return np.asarray(binning.bins.T @ slopes)


def make_cell_regressors(
    observations: Observations, binning: CellBinning, regulators: Sequence[str]
) -> CellRegressors:
    """`regulators` are in the order of `observations.genes`."""
    is_regulator, start = np.isin(observations.genes, regulators), 0
    residual_sum, slope_products, squared_slopes = np.zeros((3, binning.bins.shape[1]))
    residuals, means = [], []
    for chunk in iterate_stage_residuals(observations, binning):
        is_selected, start = is_regulator[start : start + len(chunk.means)], start + len(chunk.means)
        residuals.append(chunk.residuals[:, is_selected].astype(np.float32))
        means.append(chunk.means[is_selected])
        slopes = _interpolate_slopes(binning, chunk.means)
        residual_sum += chunk.residuals.sum(axis=1)
        slope_products += np.vecdot(slopes, chunk.residuals)
        squared_slopes += np.vecdot(slopes, slopes)
    factors = [residual_sum] if len(observations.genes) >= MIN_GENES_FOR_DEPTH else []
    if observations.size_factors is not None and np.ptp(observations.size_factors):
        log_sizes = np.log(observations.size_factors)
        bins = binning.bins
        cell_weights = bins.sum(axis=0)
        expected = bins.T @ (bins @ log_sizes / binning.grid.weight) / np.maximum(cell_weights, 1e-12)
        factors.append((log_sizes - expected) * np.sqrt(cell_weights))
    basis = np.linalg.qr(np.reshape(factors, (len(factors), len(residual_sum))).T).Q
    for block in residuals:
        block[:] = _normalize_columns(block - basis @ (basis.T @ block))
    return CellRegressors(
        binning, np.hstack(residuals), np.vstack(means), basis, slope_products, squared_slopes
    )
