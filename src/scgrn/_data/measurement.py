"""Measured values of cells, and their relation to abundance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray

SCALE_NAMES = ("linear", "log2", "log1p")


@dataclass(frozen=True)
class Measurement:
    """The scale of the values and the name of their noise model. The ODE is always in linear abundance."""

    scale: str = "linear"
    noise: str = "gaussian"
    log1p_base: float = float(np.e)

    def to_abundance(self, values: FloatArray) -> FloatArray:
        if self.scale == "linear":
            return values
        return np.exp2(values) if self.scale == "log2" else np.expm1(values * np.log(self.log1p_base))

    def compute_abundance_slope(self, abundance: FloatArray) -> FloatArray:
        """Return the derivative of `to_abundance` at the values that correspond to `abundance`."""
        if self.scale == "linear":
            return np.ones_like(abundance)
        return abundance * np.log(2) if self.scale == "log2" else (1 + abundance) * np.log(self.log1p_base)

    def from_abundance(self, abundance: FloatArray) -> FloatArray:
        if self.scale == "linear":
            return abundance
        positive = np.maximum(abundance, 1e-30)
        return np.log2(positive) if self.scale == "log2" else np.log1p(positive) / np.log(self.log1p_base)


class CellMeasurements(NamedTuple):
    """Values, masks and detection limits (cells x genes), and each cell's size factor."""

    values: FloatArray
    usable: BoolArray | None = None
    undetected: BoolArray | None = None
    limits: FloatArray | None = None
    size_factors: FloatArray | None = None
    batch_factors: FloatArray | None = None  # cells x genes, for counts

    @property
    def exposures(self) -> FloatArray:
        """The expected count for an abundance of 1. It broadcasts to cells x genes."""
        sizes = np.ones((1, 1)) if self.size_factors is None else self.size_factors[:, None]
        return sizes if self.batch_factors is None else sizes * self.batch_factors
