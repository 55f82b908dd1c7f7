"""The variance of cells about their branch, as system noise in the equations."""

from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.noise_models import make_noise_model
from scgrn._prediction.arguments import parse_gene_values
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._utils.types import FloatArray, IntArray

# Above it, Gaussian increments would often make levels negative, and so are a poor model of bursts.
_MAX_RELATIVE_SD = 0.5


class SystemNoise(NamedTuple):
    """Each gene has either a variance per unit of time from the user, or a stationary variance to reproduce."""

    given_variance_rate: FloatArray
    stationary_variance: FloatArray  # 2 x genes: the coefficients of :func:`estimate_cell_variance`

    def scale_estimate(self, fraction: float) -> SystemNoise:
        """The noise if only `fraction` of the estimated variance is system noise, and the rest measurement noise."""
        return self._replace(stationary_variance=fraction * self.stationary_variance)

    def compute_stationary_variance(
        self, decay: FloatArray, genes: IntArray | slice = slice(None)
    ) -> FloatArray:
        """The coefficients for `genes`: noise of variance `v` per unit of time sustains `v / (2 * decay)`."""
        constant, relative = self.stationary_variance[:, genes]
        return np.array([constant + self.given_variance_rate[genes] / (2 * decay), relative])


def estimate_cell_variance(statistics: GeneBinStatistics) -> FloatArray:
    """`(a, b)` such that cells of abundance `x` have variance `a + b * x**2`, excluding Poisson sampling."""
    if statistics.is_constant:
        return np.zeros(2)
    return make_noise_model(statistics.measurement).estimate_cell_variance(statistics)


def estimate_system_variance(statistics: GeneBinStatistics) -> FloatArray:
    """The part of :func:`estimate_cell_variance` that is attributed to system noise."""
    return np.minimum(estimate_cell_variance(statistics), [np.inf, _MAX_RELATIVE_SD**2])


def make_system_noise(
    reference: ReferenceTrajectories, given_sd: float | Mapping[str, float] | None
) -> SystemNoise:
    """`given_sd` is per square root of time. Genes without one get the noise that reproduces their variance."""
    sd_by_gene = dict.fromkeys(reference.genes, given_sd) if isinstance(given_sd, Real) else given_sd
    variance_rate = np.zeros(len(reference.genes))
    stationary_variance = np.array([estimate_system_variance(gene) for gene in reference.gene_statistics]).T
    for gene_index, sd in parse_gene_values(reference, "system_noise", sd_by_gene).items():
        variance_rate[gene_index], stationary_variance[:, gene_index] = sd**2, 0
    return SystemNoise(variance_rate, stationary_variance)
