"""The sufficient statistics of one gene's bins."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from scgrn._data.measurement import Measurement
from scgrn._utils.types import FloatArray

_LINEAR_FLOOR = 0.05
_LOG2_FLOOR_OFFSET = 4  # PCR cycles below the minimum of the trend


@dataclass(frozen=True)
class GeneBinStatistics:
    """One gene at every node, on the measurement's scale. Fitting needs nothing else of the cells."""

    measurement: Measurement
    weight: FloatArray  # of the cells with a usable measurement
    mean: FloatArray  # of the detected values
    sd: FloatArray  # between cells
    trend: FloatArray  # the emulator's posterior mean
    trend_sd: FloatArray
    undetected: FloatArray  # the weight of the non-detects
    limit: FloatArray  # their mean detection limit
    exposure: FloatArray  # for counts, `mean` has variance `abundance / exposure + excess * abundance**2`
    excess: FloatArray

    @cached_property
    def abundance(self) -> FloatArray:
        """The trend as linear abundance."""
        return np.maximum(self.measurement.to_abundance(self.trend), 0)

    @cached_property
    def abundance_sd(self) -> FloatArray:
        """The uncertainty of `abundance`, by the delta method."""
        return self.trend_sd * self.measurement.compute_abundance_slope(self.abundance)

    @cached_property
    def undetected_fraction(self) -> FloatArray:
        return self.undetected / np.maximum(self.weight, 1e-300)

    @property
    def observed_mean(self) -> FloatArray:
        """`mean`, with NaN in the bins that have no detected value."""
        return np.where(self.weight - self.undetected > 1e-9, self.mean, np.nan)

    @cached_property
    def detectable_trend(self) -> FloatArray:
        return self.clip_to_detectable(self.trend)

    @cached_property
    def noise_sd(self) -> float:
        """The between-cell SD, pooled over the bins."""
        return float(np.sqrt(np.average(self.sd**2, weights=self.weight + 1e-12)))

    @cached_property
    def dynamic_range(self) -> float:
        """The range of the detectable trend, but at least `noise_sd`."""
        return max(float(np.ptp(self.detectable_trend)), self.noise_sd)

    @cached_property
    def signal_to_noise(self) -> float:
        """The SD of the detectable trend over `noise_sd`."""
        return float(np.std(self.detectable_trend)) / self.noise_sd

    @cached_property
    def is_flat(self) -> bool:
        """Whether the range of the trend is within its uncertainty."""
        return bool(
            np.ptp(self.detectable_trend) <= 4 * np.median(self.trend_sd) or self.abundance.max() == 0
        )

    @cached_property
    def is_constant(self) -> bool:
        """Whether every cell has the same value, or none has a detected one."""
        is_detected = self.weight - self.undetected > 1e-9 * self.weight.max()
        return not is_detected.any() or not np.ptp(self.mean[is_detected]) + np.ptp(self.detectable_trend) > 0

    @cached_property
    def unit(self) -> float:
        """The abundance that is scaled to 1 in the kernels."""
        return max(float(self.abundance.max()), self.noise_sd if self.measurement.scale != "log2" else 1e-30)

    @cached_property
    def floor(self) -> float:
        """A negligible abundance, relative to `unit`."""
        if self.measurement.scale == "log2":
            return max(float(self.abundance.min()) / self.unit / 2**_LOG2_FLOOR_OFFSET, 1e-12)
        return min(_LINEAR_FLOOR, 1 / self.unit) if self.measurement.scale == "log1p" else _LINEAR_FLOOR

    @cached_property
    def linear_fraction(self) -> float:
        """The fraction of the peak below which abundance is compared on a linear scale, and not as a logarithm.

        Precise log2 values resolve fractions of the peak, as linear values do. Noisy ones resolve only its decades.
        """
        return float(2 ** (-2 * self.noise_sd)) if self.measurement.scale == "log2" else np.inf

    def clip_to_detectable(self, values: FloatArray) -> FloatArray:
        """Clip `values` at 1.5 SDs below the detection limit, under which the assay cannot distinguish them."""
        if not self.undetected.any():
            return values
        return np.maximum(values, np.average(self.limit - 1.5 * self.sd, weights=self.undetected))


# The fields that have one value for each node.
BIN_COLUMNS = [field.name for field in fields(GeneBinStatistics) if field.name != "measurement"]
