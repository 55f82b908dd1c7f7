"""The expression values of a fit, kept in their storage format and densified in chunks of genes."""

from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scgrn._data.batch_correction import BatchCorrection, estimate_batch_correction
from scgrn._data.batches import BatchDesign
from scgrn._data.measurement import CellMeasurements, Measurement
from scgrn._data.noise_models import make_noise_model
from scgrn._data.reading.scale import MAX_LOG_VALUE
from scgrn._utils.arrays import to_dense
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.extremes import find_extreme_values
from scgrn._utils.types import BoolArray, FloatArray

VALUES_PER_CHUNK = 4_000_000
MIN_COUNT_RANGE = 5  # a burst of a rarely detected gene is no extreme value

type Matrix = np.ndarray | sparse.csc_array


class DetectionLimits(NamedTuple):
    """The limit of a measurement is the sum of its cell's offset and its gene's floor."""

    cell_offsets: FloatArray
    gene_floors: FloatArray  # the value that is stored for a non-detect

    def to_matrix(self, columns: slice = slice(None)) -> FloatArray:
        return self.cell_offsets[:, None] + self.gene_floors[columns]


@dataclass(frozen=True, kw_only=True)
class Observations:
    """Cells x genes of values, and what is known about their measurement."""

    genes: list[str]
    values: Matrix
    measurement: Measurement
    size_factors: FloatArray | None = None
    failure_masks: tuple[Matrix, ...] = ()  # a value is ignored if any of them flags it
    detected: Matrix | None = None
    limits: DetectionLimits | None = None
    is_layer: bool = False  # `limits` were recorded for `X`, so they may not apply to a layer
    batch_correction: BatchCorrection | None = None  # applied to each chunk

    def correct_batches(self, design: BatchDesign) -> Observations:
        """A copy whose chunks are free of the offsets between the batches."""
        with limit_blas_threads():
            correction = estimate_batch_correction(self.iterate_chunks(), self.measurement, design)
        return replace(self, batch_correction=correction)

    def iterate_chunks(self) -> Iterator[CellMeasurements]:
        """Dense blocks of consecutive genes, of about `VALUES_PER_CHUNK` values each."""
        chunk_width = max(1, VALUES_PER_CHUNK // self.values.shape[0])
        for start in range(0, len(self.genes), chunk_width):
            columns = slice(start, start + chunk_width)
            chunk, correction = self._make_chunk(columns), self.batch_correction
            yield chunk if correction is None else correction.correct_cells(chunk, self.measurement, columns)

    def _make_chunk(self, columns: slice) -> CellMeasurements:
        values = np.ascontiguousarray(to_dense(self.values[:, columns]), dtype=float)
        failures = [to_dense(mask[:, columns]) for mask in self.failure_masks]
        if (is_extreme := self._find_extreme_values(values)).any():
            failures.append(is_extreme)
            values = np.where(is_extreme, np.median(values, axis=0), values)  # prevents overflow
        usable = ~np.logical_or.reduce(failures) if failures else None
        chunk = CellMeasurements(values, usable, size_factors=self.size_factors)
        if not make_noise_model(self.measurement).needs_detection_limits:
            return chunk
        detected = None if self.detected is None else to_dense(self.detected[:, columns])
        # Without a detection mask, each gene's minimum is assumed to encode its non-detects.
        undetected = values <= values.min(axis=0) if detected is None else ~detected
        return chunk._replace(undetected=undetected, limits=self._get_limits(values, undetected, columns))

    def _find_extreme_values(self, values: FloatArray) -> BoolArray:
        """Flag single values that would dominate the mean and variance of their bin."""
        if make_noise_model(self.measurement).needs_counts:
            sizes = 1 if self.size_factors is None else self.size_factors[:, None]
            return find_extreme_values(values / np.maximum(sizes, 1), min_range=MIN_COUNT_RANGE)
        if self.measurement.scale == "log1p":  # bins average the abundance
            return find_extreme_values(self.measurement.to_abundance(np.minimum(values, MAX_LOG_VALUE)))
        return find_extreme_values(values)

    def _get_limits(self, values: FloatArray, undetected: BoolArray, columns: slice) -> FloatArray:
        """The recorded limits if the non-detects equal the recorded floors, else the lowest detected values."""
        if self.limits is not None and (
            not self.is_layer
            or np.isclose(values, self.limits.gene_floors[columns], atol=1e-5)[undetected].all()
        ):
            return self.limits.to_matrix(columns)
        lowest_detected = np.where(undetected, values.max(axis=0), values).min(axis=0)
        return np.broadcast_to(lowest_detected, values.shape)
