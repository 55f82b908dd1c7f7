"""Weighted sums, means and variances of the cells in each bin. Results are genes x nodes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scgrn._data.emulators import compute_squared_exponential
from scgrn._data.time_grid import TimeGrid
from scgrn._utils.types import BoolArray, FloatArray

_VARIANCE_LENGTH_SCALE = 0.05
_POOLED_VARIANCE_PSEUDOCOUNT = 10  # cells; shrinks the local variance towards the pooled one


@dataclass(frozen=True)
class BinAggregator:
    grid: TimeGrid
    bins: sparse.csr_array  # nodes x cells

    def sum_cells(self, values: FloatArray | BoolArray) -> FloatArray:
        return np.asarray((self.bins @ values).T, dtype=float)

    def compute_moments(
        self, values: FloatArray, mask: BoolArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each bin's weight, mean and sum of squared deviations. An empty bin's mean is interpolated."""
        origin = values[mask.argmax(axis=0), np.arange(values.shape[1])]  # keeps a constant gene exact
        shifted = np.where(mask, values - origin, 0.0)
        weight = self.sum_cells(mask)
        mean = self.sum_cells(shifted) / np.maximum(weight, 1e-300)
        sum_of_squares = np.maximum(self.sum_cells(shifted * shifted) - weight * mean**2, 0)
        for gene in np.flatnonzero((weight == 0).any(axis=1) & weight.any(axis=1)):
            occupied_nodes = np.flatnonzero(weight[gene])
            mean[gene] = np.interp(np.arange(mean.shape[1]), occupied_nodes, mean[gene, occupied_nodes])
        return weight, mean + origin[:, None], sum_of_squares

    def estimate_variances(
        self, weight: FloatArray, mean: FloatArray, sum_of_squares: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the between-cell variance: pooled for each gene, and local, since noise grows with the level."""
        degrees_of_freedom = weight * (1 - 1 / self.grid.n_effective)
        # Differences of adjacent bins add one degree of freedom, in case no bin has two cells.
        difference_variance = np.mean(np.diff(mean, axis=1) ** 2, axis=1) / 2
        pooled = (sum_of_squares.sum(axis=1) + difference_variance) / (degrees_of_freedom.sum(axis=1) + 1)
        pooled = np.where(pooled > 0, pooled, (1e-3 * np.where(mean[:, 0] == 0, 1, mean[:, 0])) ** 2)
        kernel = (
            compute_squared_exponential(self.grid.position, _VARIANCE_LENGTH_SCALE) * self.grid.fate_overlap
        )
        local = (sum_of_squares @ kernel + _POOLED_VARIANCE_PSEUDOCOUNT * pooled[:, None]) / (
            degrees_of_freedom @ kernel + _POOLED_VARIANCE_PSEUDOCOUNT
        )
        return pooled, local
