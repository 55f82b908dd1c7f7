"""Removal of the offsets between batches from the cells' features, before any pseudotime is known.

Each batch is translated onto the stages of the batches before it. Every stage that both occupy gives one
estimate of the offset, however many cells the batch has there, so its composition does not move it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scgrn._data.batches import Batches, make_confounding_error
from scgrn._data.stages import assign_stages, find_stage_centers
from scgrn._utils.types import FloatArray

MIN_ALIGNED_CELLS = 10  # a smaller batch cannot form a branch, and its offset would be mostly noise
_ITERATION_COUNT = 20
_REWEIGHTING_COUNT = 5
# Squared residuals of a stage's mean, in units of their sampling variance.
_ZERO_WEIGHT_MISFIT = 5.0
_MAX_MATCHED_MISFIT = 3.0
# An offset is established if the stages that roughly match, with a squared residual below a fraction of the
# noise variance, hold enough of the variance of all stages. Otherwise the stages that match within sampling
# error must extend beyond the noise, and the offset must not have moved their cells to distant stages.
_MAX_RELATIVE_RESIDUAL = 0.5
_MIN_MATCHED_VARIANCE_FRACTION = 0.5
_MIN_MATCHED_STAGES = 3
_MIN_MATCHED_STAGE_FRACTION = 0.4  # of the stages that the batch occupies
_MIN_EXTENT_OVER_NOISE = 3.0
_MAX_RELATIVE_DISPLACEMENT = 0.25


def _compute_covariance(points: FloatArray, weights: FloatArray) -> FloatArray:
    deviations = points - np.average(points, axis=0, weights=weights)
    return np.asarray(deviations.T * weights @ deviations / weights.sum())


@dataclass(frozen=True)
class _ReferenceStages:
    centers: FloatArray
    sizes: FloatArray
    noise_covariance: FloatArray  # of the cells around their centers

    @classmethod
    def from_points(cls, points: FloatArray) -> Self:
        centers = find_stage_centers(points)
        stages = assign_stages(points, centers)
        residuals = points - stages.T @ centers
        return cls(centers, stages.sum(axis=1), residuals.T @ residuals / max(len(points) - len(centers), 1))

    def compare_cells(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For each stage: the mean residual of the `points` nearest to it, and its precision in cells."""
        stages = assign_stages(points, self.centers)
        sizes = stages.sum(axis=1)
        residuals = stages @ points / np.maximum(sizes, 1)[:, None] - self.centers
        return residuals, sizes * self.sizes / np.maximum(sizes + self.sizes, 1)

    def compute_misfits(self, residuals: FloatArray, precisions: FloatArray) -> FloatArray:
        noise_variance = max(np.trace(self.noise_covariance), 1e-12 * self.centers.var(axis=0).sum(), 1e-30)
        return np.asarray(precisions * (residuals**2).sum(axis=1) / noise_variance)

    def average_residuals(self, residuals: FloatArray, precisions: FloatArray) -> FloatArray:
        """Tukey's biweight mean, starting from the median.

        The last common stage collects all cells beyond it. With any positive weight it would pull the batch
        along the trajectory, a direction in which the other stages have no residual to oppose it.
        """
        residuals, precisions = residuals[precisions > 0], precisions[precisions > 0]
        mean = np.median(residuals, axis=0)
        for _ in range(_REWEIGHTING_COUNT):
            misfits = self.compute_misfits(residuals - mean, precisions)
            cutoff = _ZERO_WEIGHT_MISFIT * max(1.0, float(np.median(misfits)))
            mean = np.average(residuals, axis=0, weights=precisions * (1 - misfits / cutoff).clip(0) ** 2)
        return np.asarray(mean)

    def estimate_offset(self, points: FloatArray) -> FloatArray:
        """Iterative closest point registration."""
        offset = np.zeros(points.shape[1])
        for _ in range(_ITERATION_COUNT):
            residuals, precisions = self.compare_cells(points - offset)
            step = self.average_residuals(residuals, precisions)
            offset += step
            # Steps within the sampling error would only accumulate as drift along the trajectory.
            if self.compute_misfits(step[None], precisions.sum(keepdims=True))[0] < 1:
                break
        return offset

    def is_offset_established(self, points: FloatArray, offset: FloatArray) -> bool:
        """Whether the batches share a part of the process. Any two clusters could be made to coincide."""
        residuals, precisions = self.compare_cells(points - offset)
        misfits = self.compute_misfits(residuals, precisions)
        total_variance = np.trace(_compute_covariance(self.centers, self.sizes))
        weights = precisions * (misfits < _MAX_MATCHED_MISFIT + _MAX_RELATIVE_RESIDUAL * precisions)
        min_variance = _MIN_MATCHED_VARIANCE_FRACTION * total_variance
        if weights.any() and np.trace(_compute_covariance(self.centers, weights)) >= min_variance:
            return True
        weights = precisions * (misfits < _MAX_MATCHED_MISFIT)
        min_count = max(_MIN_MATCHED_STAGES, _MIN_MATCHED_STAGE_FRACTION * np.count_nonzero(precisions))
        if np.count_nonzero(weights) < min_count:
            return False
        covariance = _compute_covariance(self.centers, weights)
        before, after = (assign_stages(cells, self.centers).T for cells in (points, points - offset))
        displacement = np.average(
            (((after - before) @ self.centers) ** 2).sum(axis=1), weights=after @ weights
        )
        extent, noise = (np.linalg.eigvalsh(matrix)[-1] for matrix in (covariance, self.noise_covariance))
        is_near = displacement <= _MAX_RELATIVE_DISPLACEMENT * total_variance
        return bool(is_near and extent > _MIN_EXTENT_OVER_NOISE * noise)


def align_batches(points: FloatArray, batches: Batches) -> FloatArray:
    """Cells x features, with each batch translated onto the largest, directly or through other batches."""
    sizes = np.bincount(batches.codes)
    largest, *others = np.argsort(-sizes, kind="stable").tolist()
    aligned, pending = [largest], [code for code in others if sizes[code] >= MIN_ALIGNED_CELLS]
    points = points.copy()
    while pending:
        reference = _ReferenceStages.from_points(points[np.isin(batches.codes, aligned)])
        for code in pending:
            is_member = batches.codes == code
            offset = reference.estimate_offset(points[is_member])
            if reference.is_offset_established(points[is_member], offset):
                points[is_member] -= offset
                aligned.append(code)
                pending.remove(code)
                break
        else:
            raise make_confounding_error(
                *([batches.names[code] for code in codes] for codes in (aligned, pending))
            )
    return points
