"""Each gene's offset between batches, estimated from cells at the same stage.

The mean of a gene in stage `s` and batch `b` is `level[s] + offset[b]`, or `level[s] * exp(offset[b])`. The
levels are free, so a difference in the batches' composition is not taken for an offset.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from scgrn._utils.names import format_names
from scgrn._utils.types import BoolArray, FloatArray, IntArray

# The information on any contrast of batches, relative to fully mixed batches and in cells. Batches that only
# meet at a boundary share one bin of 40, which is below the fraction.
MIN_OVERLAP_FRACTION = 0.03
MIN_OVERLAP_CELLS = 8
_ITERATION_COUNT = 12
_LOG_FACTOR_PRIOR_SD = 2.0  # keeps the factor finite for a gene without counts in a batch
_OUTLIER_CHI_SQUARE = 4.0  # per degree of freedom; a stage with this misfit has half of its weight
_SIGNIFICANCE_LEVEL = 1e-3
_TINY = 1e-30


class Batches(NamedTuple):
    names: list[str]
    codes: IntArray  # for each cell, an index into `names`

    @classmethod
    def from_labels(cls, labels: ArrayLike) -> Self:
        """The names are sorted, so that no result depends on the order of the cells or categories."""
        names, codes = np.unique(np.asarray(labels, dtype=object).astype(str), return_inverse=True)
        return cls(names.tolist(), codes)


def make_confounding_error(first_names: list[str], second_names: list[str]) -> ValueError:
    return ValueError(
        f"In `batch_key`, {format_names(first_names)} and {format_names(second_names)} have too few cells at the "
        "same stage: the batches are confounded with branches, cell types or time, so their offsets cannot be "
        "separated from regulation. Analyze each batch alone with `mask_obs`, or omit `batch_key` if the "
        "differences are not technical."
    )


class GroupMoments(NamedTuple):
    """Genes x stages x batches, except for the sums over all groups, which have one value for each gene."""

    exposure: FloatArray
    mean: FloatArray
    additive_variance: FloatArray  # of a cell
    relative_variance: FloatArray  # of a cell, divided by its mean
    group_count: FloatArray  # effective, since a cell may be split among stages


class OffsetFit(NamedTuple):
    offsets: FloatArray  # genes x batches, with a mean of 0 over the cells
    squared_error: FloatArray  # for each gene, of the groups' means


@dataclass(frozen=True)
class BatchDesign:
    """The batch of each cell, and its weight at each stage (stages x cells)."""

    batches: Batches
    stages: sparse.csr_array

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return self.stages.shape[0], len(self.batches.names)

    @cached_property
    def _groups(self) -> sparse.csr_array:
        """The weight of each cell in each pair of stage and batch."""
        entries, (stage_count, batch_count) = self.stages.tocoo(), self._shape
        rows = entries.row * batch_count + self.batches.codes[entries.col]
        return sparse.csr_array(
            (entries.data, (rows, entries.col)), (stage_count * batch_count, entries.shape[1])
        )

    @cached_property
    def cell_counts(self) -> FloatArray:
        """Stages x batches."""
        return np.asarray(self._groups.sum(axis=1)).reshape(self._shape)

    def require_overlap(self) -> None:
        """Raise a ValueError if some set of batches shares too few stages with the others."""
        present = np.flatnonzero(self.cell_counts.any(axis=0))
        if len(present) < 2:
            return
        counts = self.cell_counts[:, present]
        scales = counts.sum(axis=0) ** -0.5
        # The eigenvalues are 1 minus the squared canonical correlations of batch and stage; the first is 0.
        overlaps, contrasts = np.linalg.eigh(_compute_information(counts[None])[0] * np.outer(scales, scales))
        if overlaps[1] < max(MIN_OVERLAP_FRACTION, MIN_OVERLAP_CELLS / counts.sum()):
            # If the second eigenvalue is also 0, either of the first two eigenvectors may be constant.
            contrast = max((contrasts[:, :2] * scales[:, None]).T, key=np.ptp)
            names, is_high = np.array(self.batches.names)[present], contrast > contrast.mean()
            raise make_confounding_error(*sorted([list(names[is_high]), list(names[~is_high])]))

    def compute_moments(self, values: FloatArray, exposures: FloatArray) -> GroupMoments:
        """`values` and `exposures` are cells x genes. An exposure is a size factor, or 0 to ignore the value."""

        def sum_groups(groups: sparse.csr_array, terms: FloatArray) -> FloatArray:
            return np.asarray(groups @ terms).T.reshape(-1, *self._shape)

        values = np.where(exposures > 0, values, 0.0)
        exposure = sum_groups(self._groups, exposures)
        divisor = np.maximum(exposure, _TINY)
        mean = sum_groups(self._groups, values) / divisor
        squares = sum_groups(self._groups, values**2 / np.maximum(exposures, _TINY)) - exposure * mean**2
        self_weights = sum_groups(self._groups.power(2), exposures) / divisor
        degrees_of_freedom = sum_groups(self._groups, (exposures > 0).astype(float)) - self_weights
        # The floor is the rounding error of `squares`, so that a constant gene has a positive variance.
        total = np.maximum(squares.sum(axis=(1, 2)), 1e-12 * (exposure * mean**2).sum(axis=(1, 2))) + _TINY
        return GroupMoments(
            exposure,
            mean,
            total / np.maximum(degrees_of_freedom.sum(axis=(1, 2)), 1),
            total / np.maximum((degrees_of_freedom * np.abs(mean)).sum(axis=(1, 2)), _TINY),
            self_weights.sum(axis=(1, 2)),
        )

    def fit_offsets(self, moments: GroupMoments, *, is_multiplicative: bool) -> OffsetFit:
        """Compare cells of the same stage; but for a gene without a trend, all cells, which is more precise."""
        model = _OffsetModel(moments, is_multiplicative)
        offsets, information = model.fit_within_stages()
        pooled_offsets, is_flat = model.fit_pooled()
        difference = pooled_offsets - offsets
        chi_square = np.einsum("gb,gbc,gc->g", difference, information, difference)
        is_consistent = special.chdtrc(self._shape[1] - 1, np.maximum(chi_square, 0)) > _SIGNIFICANCE_LEVEL
        offsets = np.where((is_flat & is_consistent)[:, None], pooled_offsets, offsets)
        residuals = moments.mean - model.predict_means(offsets)
        batch_sizes = self.cell_counts.sum(axis=0)
        offsets = offsets - np.average(offsets, axis=1, weights=batch_sizes, keepdims=True)
        offsets = np.where(moments.exposure.any(axis=1), offsets, 0.0)
        return OffsetFit(offsets, (moments.exposure * residuals**2).sum(axis=(1, 2)))


def _compute_information(weights: FloatArray) -> FloatArray:
    """Genes x batches x batches: Fisher's information on the offsets once the stages' levels are profiled out."""
    fractions = weights / np.maximum(weights.sum(axis=2, keepdims=True), _TINY)
    return np.asarray(weights.sum(axis=1)[:, :, None] * np.eye(weights.shape[2]) - weights.mT @ fractions)


@dataclass(frozen=True)
class _OffsetModel:
    """A generalized linear model of the groups' means: Gaussian, or quasi-Poisson with a log link."""

    moments: GroupMoments
    is_multiplicative: bool

    @cached_property
    def _means(self) -> FloatArray:
        return np.maximum(self.moments.mean, 0) if self.is_multiplicative else self.moments.mean

    @cached_property
    def _precisions(self) -> FloatArray:
        moments = self.moments
        variance = moments.relative_variance if self.is_multiplicative else moments.additive_variance
        return moments.exposure / variance[:, None, None]

    def _average(self, values: FloatArray, axis: int) -> FloatArray:
        exposure = self.moments.exposure
        totals = np.maximum(exposure.sum(axis=axis, keepdims=True), _TINY)
        return np.asarray((exposure * values).sum(axis=axis, keepdims=True) / totals)

    def _get_variance_function(self, means: FloatArray) -> FloatArray:
        return np.maximum(means, _TINY) if self.is_multiplicative else np.ones(means.shape)

    def predict_means(self, offsets: FloatArray) -> FloatArray:
        """The groups' means at `offsets` (genes x batches) and the best level of each stage."""
        if not self.is_multiplicative:
            return self._average(self._means - offsets[:, None], 2) + offsets[:, None]
        factors = np.exp(offsets[:, None])
        return np.asarray(
            factors * self._average(self._means, 2) / np.maximum(self._average(factors, 2), _TINY)
        )

    def fit_within_stages(self) -> tuple[FloatArray, FloatArray]:
        """The offsets and their information, by Fisher scoring with Cauchy weights on the stages.

        The weights discount stages whose batches differ in more than the offset, as cells do around a fork.
        """
        gene_count, _, batch_count = self._means.shape
        offsets = np.zeros((gene_count, batch_count))
        degrees_of_freedom = np.maximum(np.count_nonzero(self.moments.exposure, axis=2, keepdims=True) - 1, 1)
        for iteration in range(_ITERATION_COUNT):
            predicted = self.predict_means(offsets)
            residuals, variance_function = self._means - predicted, self._get_variance_function(predicted)
            chi_square = (self._precisions * residuals**2 / variance_function).sum(axis=2, keepdims=True)
            # The first steps are unweighted, since every stage misfits until the offsets are roughly known.
            misfit = chi_square / (_OUTLIER_CHI_SQUARE * degrees_of_freedom) if iteration > 2 else 0
            precisions = self._precisions / (1 + misfit)
            information = _compute_information(precisions * variance_function)
            # The information is singular, since the levels absorb an offset that all batches share.
            ridge = 1e-9 * (precisions * variance_function).sum(axis=(1, 2))[:, None] + _TINY
            ridge += _LOG_FACTOR_PRIOR_SD**-2 if self.is_multiplicative else 0
            score = (precisions * residuals).sum(axis=1) - ridge * offsets
            step = np.linalg.solve(information + ridge[..., None] * np.eye(batch_count), score[..., None])[
                ..., 0
            ]
            offsets += step.clip(-1, 1) if self.is_multiplicative else step
        return offsets, information

    def fit_pooled(self) -> tuple[FloatArray, BoolArray]:
        """The offsets if all stages have one level, and whether each gene is consistent with that."""
        batch_means = self._average(self._means, 1)
        terms = self._precisions * (self._means - batch_means) ** 2 / self._get_variance_function(batch_means)
        degrees_of_freedom = np.maximum(self.moments.group_count - batch_means.shape[2], 1)
        is_flat = special.chdtrc(degrees_of_freedom, terms.sum(axis=(1, 2))) > _SIGNIFICANCE_LEVEL
        if not self.is_multiplicative:
            return batch_means[:, 0], is_flat
        # A prior count, at the level of the whole gene, bounds the factor as the prior above does.
        precisions = self._precisions.sum(axis=1)
        totals = precisions * batch_means[:, 0]
        expected = (
            precisions * totals.sum(axis=1, keepdims=True) / (precisions.sum(axis=1, keepdims=True) + _TINY)
        )
        prior_count = _LOG_FACTOR_PRIOR_SD**-2
        return np.log((totals + prior_count) / (expected + prior_count)), is_flat
