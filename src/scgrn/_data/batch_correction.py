"""The form that offsets between batches take on each scale, and their removal from the values."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scgrn._data.batches import BatchDesign, Batches
from scgrn._data.measurement import CellMeasurements, Measurement
from scgrn._data.noise_models import NegativeBinomialNoise, make_noise_model
from scgrn._utils.arrays import to_dense
from scgrn._utils.types import BoolArray, FloatArray, IntArray

_VALUES_PER_BLOCK = 2_000_000
# The other form of offset replaces a gene's default one if it has less than this fraction of its squared error.
_MAX_ERROR_RATIO = 0.8


class BatchCorrection(NamedTuple):
    """A batch measures `factor * abundance` on the log1p scale, and `factor * value + shift` on the others."""

    batches: Batches
    shifts: FloatArray  # batches x genes
    factors: FloatArray  # batches x genes

    def select_cells(self, rows: IntArray) -> BatchCorrection:
        return self._replace(batches=self.batches._replace(codes=self.batches.codes[rows]))

    def correct_values(
        self, values: FloatArray, measurement: Measurement, columns: slice = slice(None)
    ) -> FloatArray:
        """Cells x `columns` of `values`, as the average batch would measure them."""
        factors = self.factors[:, columns][self.batches.codes]
        if measurement.scale == "log1p":
            return np.log1p(np.maximum(measurement.to_abundance(values), 0) / factors) / np.log(
                measurement.log1p_base
            )
        return np.asarray((values - self.shifts[:, columns][self.batches.codes]) / factors)

    def correct_cells(
        self, cells: CellMeasurements, measurement: Measurement, columns: slice
    ) -> CellMeasurements:
        """Counts stay as they are, and their exposure changes, so that their sampling noise stays right."""
        if make_noise_model(measurement).needs_counts:
            return cells._replace(batch_factors=self.factors[:, columns][self.batches.codes])
        limits = None if cells.limits is None else self.correct_values(cells.limits, measurement, columns)
        return cells._replace(values=self.correct_values(cells.values, measurement, columns), limits=limits)


def _iterate_blocks(design: BatchDesign, gene_count: int) -> Iterator[slice]:
    width = max(1, _VALUES_PER_BLOCK // max(design.cell_counts.size, design.stages.shape[1]))
    return (slice(start, start + width) for start in range(0, gene_count, width))


def _estimate_block(
    design: BatchDesign, values: FloatArray, exposures: FloatArray, is_multiplicative: bool | None
) -> tuple[FloatArray, FloatArray]:
    """Genes x batches of shifts and factors. With `is_multiplicative=None`, each gene's values decide."""
    moments = design.compute_moments(values, exposures)
    uses_factor: BoolArray
    if is_multiplicative is None:
        additive, multiplicative = (
            design.fit_offsets(moments, is_multiplicative=form) for form in (False, True)
        )
        # Values that are bounded by 0 are normalized counts, whose zeros a shift would not preserve.
        error_ratios = np.where(values.min(axis=0) == 0, 1 / _MAX_ERROR_RATIO, _MAX_ERROR_RATIO)
        uses_factor = multiplicative.squared_error <= error_ratios * additive.squared_error
        offsets = np.where(uses_factor[:, None], multiplicative.offsets, additive.offsets)
    else:
        uses_factor = np.full(values.shape[1], is_multiplicative)
        offsets = design.fit_offsets(moments, is_multiplicative=is_multiplicative).offsets
    # Rounding errors must not turn a constant gene into an indicator of the batch.
    offsets = offsets * (np.ptp(values, axis=0) > 0)[:, None]
    return np.where(uses_factor[:, None], 0.0, offsets), np.exp(np.where(uses_factor[:, None], offsets, 0.0))


def estimate_batch_correction(
    chunks: Iterable[CellMeasurements], measurement: Measurement, design: BatchDesign
) -> BatchCorrection:
    """The offsets of all genes in `chunks`: factors for counts and log1p values, and shifts for log2 values."""
    design.require_overlap()
    is_counts = make_noise_model(measurement).needs_counts
    is_multiplicative = True if is_counts else {"log1p": True, "log2": False}.get(measurement.scale)
    blocks = []
    for cells in chunks:
        values = measurement.to_abundance(cells.values) if measurement.scale == "log1p" else cells.values
        exposures = np.broadcast_to(cells.exposures, values.shape)
        if cells.usable is not None:
            exposures = exposures * cells.usable
        if cells.undetected is not None:  # a non-detect has the same value in every batch
            exposures = exposures * ~cells.undetected
        blocks += [
            _estimate_block(design, values[:, columns], exposures[:, columns], is_multiplicative)
            for columns in _iterate_blocks(design, values.shape[1])
        ]
    shifts, factors = (np.vstack(parts).T for parts in zip(*blocks, strict=True))
    return BatchCorrection(design.batches, shifts, factors)


def remove_batch_offsets(
    values: Any, design: BatchDesign, undetected: Any = None, *, is_counts: bool = False
) -> Any:
    """Cells x genes on any scale, with equal means in all batches at each stage. Sparse stays sparse.

    The entries that `undetected` flags are left unchanged. With `is_counts`, values are only rescaled.
    """
    blocks, measurement = [], Measurement(noise=NegativeBinomialNoise.name) if is_counts else Measurement()
    for columns in _iterate_blocks(design, values.shape[1]):
        block = np.ascontiguousarray(to_dense(values[:, columns]), dtype=float)
        mask = None if undetected is None else to_dense(undetected[:, columns])
        correction = estimate_batch_correction(
            [CellMeasurements(block, undetected=mask)], measurement, design
        )
        corrected = correction.correct_values(block, measurement)
        corrected = corrected if mask is None else np.where(mask, block, corrected)
        blocks.append(sparse.csc_array(corrected) if sparse.issparse(values) else corrected)
    return sparse.hstack(blocks, format="csc") if sparse.issparse(values) else np.hstack(blocks)
