"""One class for each distribution of a measurement given the abundance.

Other modules use the methods and flags of `NoiseModel`, and never compare `Measurement.noise` with a name.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, override

import numpy as np
from scipy.optimize import nnls
from scipy.special import erfcx

from scgrn._data.bin_moments import BinAggregator
from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.emulators import Emulator
from scgrn._data.measurement import CellMeasurements, Measurement
from scgrn._utils.types import BoolArray, FloatArray

_EM_ITERATION_COUNT = 25
_REWEIGHTING_COUNT = 3
_MAX_RESPONSE_Z_SCORE = 3
# The SD of the abundance of a wholly undetected bin, relative to the detection limit: that of a uniform variable.
_CENSORED_SD = 0.3

# Fields of `GeneBinStatistics`, each of which broadcasts to genes x nodes. Omitted fields are 0.
type BinColumns = dict[str, FloatArray]


class AbundanceMoments(NamedTuple):
    """One gene's bins on the scale of abundance, by the delta method at its emulator."""

    mean: FloatArray
    cell_variance: FloatArray
    censoring_variance: FloatArray | float = 0.0  # of `mean`; more cells do not reduce it
    detection_limit: float = 0.0


@dataclass(frozen=True)
class NoiseModel(ABC):
    """The binning, between-cell variance and sampling of one distribution."""

    measurement: Measurement

    name: ClassVar[str]  # the value of `Measurement.noise`
    needs_counts: ClassVar[bool] = False  # non-negative values on the linear scale, with size factors
    needs_detection_limits: ClassVar[bool] = False

    @abstractmethod
    def summarize_bins(
        self, cells: CellMeasurements, usable: BoolArray, aggregator: BinAggregator, emulator: Emulator
    ) -> BinColumns:
        """Reduce the `usable` measurements (cells x genes) to bin statistics and trends."""

    def compute_abundance_moments(self, statistics: GeneBinStatistics) -> AbundanceMoments:
        slope = self.measurement.compute_abundance_slope(statistics.abundance)
        deviation = self.compute_bin_means(statistics) - statistics.trend
        return AbundanceMoments(
            self.measurement.to_abundance(statistics.trend) + slope * deviation, (slope * statistics.sd) ** 2
        )

    def stabilize_variance(self, cells: CellMeasurements) -> FloatArray:
        """Return the values on a scale on which cells of any abundance vary about equally."""
        return cells.values

    def compute_bin_means(self, statistics: GeneBinStatistics) -> FloatArray:
        """Return the mean of all cells of each bin, detected or not, on the measurement's scale."""
        return statistics.mean

    @abstractmethod
    def estimate_cell_variance(self, statistics: GeneBinStatistics) -> FloatArray:
        """Return `(a, b)` such that cells of mean abundance `x` have variance `a + b * x**2`.

        The gene must not be constant. Poisson sampling is excluded: `sample_measurements` adds it.
        """

    @abstractmethod
    def sample_measurements(
        self, abundance: FloatArray, genes: Sequence[GeneBinStatistics], rng: np.random.Generator
    ) -> FloatArray:
        """Return uncensored measurements of `abundance` (cells x genes), which includes between-cell variance."""


class GaussianNoise(NoiseModel):
    """Normal on the measurement's scale, with a variance that is smooth along each branch."""

    name = "gaussian"

    @override
    def summarize_bins(
        self, cells: CellMeasurements, usable: BoolArray, aggregator: BinAggregator, emulator: Emulator
    ) -> BinColumns:
        measurement = self.measurement
        if measurement.scale == "log1p":
            # Dropouts leave the mean abundance unbiased, but would bias a mean of logarithms downwards.
            weight, abundance, squares = aggregator.compute_moments(
                measurement.to_abundance(cells.values), usable
            )
            mean = measurement.from_abundance(abundance)
            squares /= measurement.compute_abundance_slope(np.maximum(abundance, 0)) ** 2
        else:
            weight, mean, squares = aggregator.compute_moments(cells.values, usable)
        pooled_variance, local_variance = aggregator.estimate_variances(weight, mean, squares)
        trend, trend_sd = emulator(mean, pooled_variance)
        sd = np.sqrt(local_variance)
        return {"weight": weight, "mean": mean, "sd": sd, "trend": trend, "trend_sd": trend_sd}

    @override
    def estimate_cell_variance(self, statistics: GeneBinStatistics) -> FloatArray:
        if self.measurement.scale == "log2":
            return np.array([0, (statistics.noise_sd * np.log(2)) ** 2])
        abundance, sd, unit = statistics.abundance, statistics.sd, statistics.unit
        sd = sd * self.measurement.compute_abundance_slope(abundance)
        design = np.column_stack([np.ones_like(abundance), (abundance / unit) ** 2])
        row_weights = np.sqrt(statistics.weight) * (sd.mean() / sd) ** 2
        coefficients = nnls(design * row_weights[:, None], (sd / unit) ** 2 * row_weights)[0]
        return np.asarray(coefficients * [unit**2, 1])

    @override
    def sample_measurements(
        self, abundance: FloatArray, genes: Sequence[GeneBinStatistics], rng: np.random.Generator
    ) -> FloatArray:
        return self.measurement.from_abundance(abundance)


def _compute_mills_ratio(z_score: FloatArray) -> FloatArray:
    """Return the normal density over its CDF, in a form that stays finite in the tails."""
    return np.asarray(np.sqrt(2 / np.pi) / erfcx(-z_score / np.sqrt(2)))


class CensoredNoise(GaussianNoise):
    """Normal and left-censored: a non-detect shows only that the value is below its detection limit."""

    name = "censored"
    needs_detection_limits = True

    @override
    def summarize_bins(
        self, cells: CellMeasurements, usable: BoolArray, aggregator: BinAggregator, emulator: Emulator
    ) -> BinColumns:
        """Expectation-maximization, which imputes each non-detect by its expectation below the limit."""
        if cells.undetected is None or cells.limits is None:
            raise ValueError("Censored noise needs the `undetected` mask and the detection `limits`.")
        detected, mean, squares = aggregator.compute_moments(cells.values, usable & ~cells.undetected)
        undetected, limit, _ = aggregator.compute_moments(cells.limits, usable & cells.undetected)
        weight, imputed_mean, _ = aggregator.compute_moments(
            np.where(cells.undetected, cells.limits, cells.values), usable
        )
        variance, _ = aggregator.estimate_variances(detected, mean, squares)
        undetected_fraction = undetected / np.maximum(weight, 1e-300)
        for _ in range(_EM_ITERATION_COUNT):
            trend, trend_sd = emulator(imputed_mean, variance)
            sd = np.sqrt(variance)[:, None]
            limit_z_score = (limit - trend) / sd
            mills_ratio = _compute_mills_ratio(limit_z_score)
            imputed_mean = np.where(
                weight > 0, mean + undetected_fraction * (trend - sd * mills_ratio - mean), imputed_mean
            )
            imputed_squares = squares + detected * (mean - trend) ** 2 + weight * trend_sd**2
            # Where the trend is far below the limit, a non-detect has no information on the variance,
            # so it contributes to neither sum.
            informative_weight = detected + undetected * np.maximum(limit_z_score * mills_ratio, 0)
            imputed_squares += undetected * sd**2 * np.maximum(-limit_z_score * mills_ratio, 0)
            total_squares = (imputed_squares - undetected * trend_sd**2).sum(axis=1)
            variance = np.sqrt(variance * (total_squares + variance) / (informative_weight.sum(axis=1) + 1))
        columns = {"weight": weight, "mean": mean, "sd": sd, "trend": trend, "trend_sd": trend_sd}
        return columns | {"undetected": undetected, "limit": limit}

    @override
    def compute_bin_means(self, statistics: GeneBinStatistics) -> FloatArray:
        trend, sd, mean = statistics.trend, statistics.sd, statistics.mean
        undetected_mean = trend - sd * _compute_mills_ratio((statistics.limit - trend) / sd)
        return np.asarray(mean + statistics.undetected_fraction * (undetected_mean - mean))

    @override
    def compute_abundance_moments(self, statistics: GeneBinStatistics) -> AbundanceMoments:
        moments = super().compute_abundance_moments(statistics)
        if not statistics.undetected.any():
            return moments
        limits = self.measurement.to_abundance(statistics.limit)
        limit = max(float(np.average(limits, weights=statistics.undetected)), 0.0)
        censoring_variance = statistics.undetected_fraction * (_CENSORED_SD * limit) ** 2
        return moments._replace(censoring_variance=censoring_variance, detection_limit=limit)


def _emulate_counts(
    mean: FloatArray,
    weight: FloatArray,
    exposure: FloatArray,
    excess: FloatArray,
    cell_counts: FloatArray,
    emulator: Emulator,
) -> tuple[FloatArray, FloatArray]:
    """Smooth on the scale that stabilizes the variance of counts, by iterated linearization as in a GLM."""
    total_weight = np.maximum(weight.sum(axis=1, keepdims=True), 1e-9)
    size_factor = np.maximum(exposure.sum(axis=1, keepdims=True) / total_weight, 1e-9)
    # One cell has variance `level / size_factor + dispersion * level**2`, and variance 1 after the transform.
    dispersion = np.maximum((excess * weight**2).sum(axis=1, keepdims=True) / total_weight, 1e-6)
    shape, scale = size_factor * dispersion, 2 / np.sqrt(dispersion)
    pseudocount = 0.5 / (size_factor * cell_counts.mean())  # half a count in a bin

    def compute_cell_sd(level: FloatArray) -> FloatArray:
        return np.asarray(np.sqrt((level + pseudocount) / size_factor * (1 + shape * (level + pseudocount))))

    def transform_level(level: FloatArray) -> FloatArray:
        return np.asarray(scale * np.arcsinh(np.sqrt(shape * (level + pseudocount))))

    # Linearized at a trend far below its bin's mean, the response would overshoot that mean exponentially.
    max_response = transform_level(mean) + _MAX_RESPONSE_Z_SCORE / np.sqrt(cell_counts)
    trend = mean
    for _ in range(_REWEIGHTING_COUNT):
        response = np.minimum(transform_level(trend) + (mean - trend) / compute_cell_sd(trend), max_response)
        smoothed, smoothed_sd = emulator(response, np.ones(len(mean)))
        trend = np.maximum(np.sinh(np.maximum(smoothed, 0) / scale) ** 2 / shape - pseudocount, 0)
    is_constant = np.ptp(mean, axis=1, keepdims=True) == 0
    return np.where(is_constant, mean, trend), smoothed_sd * compute_cell_sd(trend)


class NegativeBinomialNoise(NoiseModel):
    """Counts with one dispersion for each gene. A bin's total count is again close to negative binomial."""

    name = "nb"
    needs_counts = True

    @override
    def summarize_bins(
        self, cells: CellMeasurements, usable: BoolArray, aggregator: BinAggregator, emulator: Emulator
    ) -> BinColumns:
        """The dispersion is estimated by the method of moments within bins."""
        sum_cells, counts = aggregator.sum_cells, cells.values * usable
        sizes = np.where(usable, cells.exposures, 0.0)
        weight, exposure = sum_cells(usable), np.maximum(sum_cells(sizes), 1e-9)
        mean, size_squares = sum_cells(counts) / exposure, sum_cells(sizes**2)
        squares = sum_cells(counts**2) - 2 * mean * sum_cells(counts * sizes) + mean**2 * size_squares
        bessel_factor = 1 - 1 / aggregator.grid.n_effective
        extra_poisson_squares = (squares - bessel_factor * mean * exposure).sum(axis=1)
        dispersion = np.maximum(extra_poisson_squares, 0) / np.maximum(
            (bessel_factor * mean**2 * size_squares).sum(axis=1), 1e-9
        )
        excess = dispersion[:, None] * size_squares / exposure**2
        trend, trend_sd = _emulate_counts(
            mean, weight, exposure, excess, aggregator.grid.n_effective, emulator
        )
        level = np.maximum(trend, 1 / np.maximum(exposure, 1))  # the resolution is one count in a bin
        sd = np.sqrt(np.maximum(weight, 1e-9) * (level / exposure + excess * level**2))
        columns = {"weight": weight, "mean": mean, "sd": sd, "trend": trend, "trend_sd": trend_sd}
        return columns | {"exposure": exposure, "excess": excess}

    @override
    def stabilize_variance(self, cells: CellMeasurements) -> FloatArray:
        return np.asarray(np.sqrt(np.maximum(cells.values, 0) / cells.exposures))

    @override
    def estimate_cell_variance(self, statistics: GeneBinStatistics) -> FloatArray:
        return np.array([0, np.average(statistics.excess * statistics.weight, weights=statistics.weight)])

    @override
    def sample_measurements(
        self, abundance: FloatArray, genes: Sequence[GeneBinStatistics], rng: np.random.Generator
    ) -> FloatArray:
        mean_size_factors = [gene.exposure[gene.weight > 0].sum() / gene.weight.sum() for gene in genes]
        return rng.poisson(np.maximum(abundance, 0) * mean_size_factors).astype(float)


NOISE_MODELS: dict[str, type[NoiseModel]] = {
    model.name: model for model in (GaussianNoise, CensoredNoise, NegativeBinomialNoise)
}
NOISE_NAMES = tuple(NOISE_MODELS)


def make_noise_model(measurement: Measurement) -> NoiseModel:
    return NOISE_MODELS[measurement.noise](measurement)
