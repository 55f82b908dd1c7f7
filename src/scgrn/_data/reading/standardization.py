"""Detection of genes that were centered or divided by their SD."""

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray

# Gene means in units of the gene's SD. Additive noise around an abundance of 0 never reaches the minimum.
_MAX_CENTERED_MEAN = 0.1
_MIN_ABUNDANCE_MEAN = -1.0
_EXACT_SD_TOLERANCE = 2e-3
_UNIT_SD_TOLERANCE = 0.1
_SUBSET_SD_TOLERANCE = 0.3
# Clipping at `max_value` lowers the SD of the rarely detected genes.
_MIN_EXACT_FRACTION = 0.25


def is_centered(means: FloatArray, sds: FloatArray, *, is_log2: bool) -> bool:
    """Centering log2 values only changes the unit of abundance, so they count only if their SD is 1 too."""
    is_gene_centered = np.abs(means) < _MAX_CENTERED_MEAN * sds
    if is_log2:
        is_gene_centered &= np.abs(sds - 1) < _UNIT_SD_TOLERANCE
    return bool(is_gene_centered.sum() > (sds > 0).sum() / 2)


def has_unit_variance(means: FloatArray, sds: FloatArray, recorded_sds: FloatArray | None) -> bool:
    """Whether the genes were divided by their SD or, as in R, their root mean square.

    With `recorded_sds`, the divisors that `sc.pp.scale` stored, a subset of the cells is recognized too.
    """
    is_varying = sds > 0
    means, sds = means[is_varying], sds[is_varying]
    for spread in (sds, np.hypot(means, sds)):
        if (np.abs(spread - 1) < _EXACT_SD_TOLERANCE).sum() >= max(2, _MIN_EXACT_FRACTION * len(sds)):
            return True
    if recorded_sds is None or not len(sds):
        return False
    deviation = np.median(np.abs(sds - 1))
    return bool(deviation < min(_SUBSET_SD_TOLERANCE, np.median(np.abs(sds - recorded_sds[is_varying]))))


def find_negative_genes(means: FloatArray, sds: FloatArray) -> BoolArray:
    """Flag the genes that are too far below 0 to be an abundance with additive noise."""
    return means < _MIN_ABUNDANCE_MEAN * sds
