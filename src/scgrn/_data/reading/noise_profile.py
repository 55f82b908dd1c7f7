"""Recognition of logarithms by their range and by how their noise depends on their level."""

import numpy as np
from scipy import sparse

from scgrn._data.reading.scale import MAX_LOG1P_VALUE
from scgrn._data.reading.summary import densify_detected_genes
from scgrn._utils.neighborhoods import estimate_noise_by_level

_MAX_NOISE_CELL_COUNT = 500
_MIN_PANEL_GENES = 10
_MIN_TRANSCRIPTOME_GENES = 50
_MIN_NON_DETECT_FRACTION = 0.02
# A logarithm below this is nearly proportional to the abundance.
_MIN_LOG_MAXIMUM = 1.5
# Bounds on `compute_noise_ratio` for logarithms. On the linear scale it is 1 for additive noise, and above 2 for
# counts. With few genes it is biased downwards, since neighbors are chosen by the gene itself.
_MAX_NOISE_RATIO = 0.4
_MAX_PANEL_NOISE_RATIO = 0.95
_MAX_TRANSCRIPTOME_NOISE_RATIO = 2.0


def _has_non_detects(sample: sparse.csr_array, min_gene_count: int) -> bool:
    zero_fraction = 1 - sample.nnz / max(np.prod(sample.shape), 1)
    return bool(sample.shape[1] >= min_gene_count and zero_fraction > _MIN_NON_DETECT_FRACTION)


def _is_in_log_range(sample: sparse.csr_array) -> bool:
    return bool(
        sample.data.min(initial=0) >= 0 and _MIN_LOG_MAXIMUM < sample.data.max(initial=0) <= MAX_LOG1P_VALUE
    )


def compute_noise_ratio(sample: sparse.csr_array) -> float:
    """Return the noise at high levels of a gene over that at low levels; NaN if unknown."""
    low_sd, high_sd = estimate_noise_by_level(densify_detected_genes(sample[:_MAX_NOISE_CELL_COUNT], 100))
    return high_sd / low_sd if low_sd > 0 else np.nan


def has_logarithmic_noise(sample: sparse.csr_array) -> bool:
    """Whether the values are in the range of logarithms, and their noise decreases with their level."""
    limit = _MAX_PANEL_NOISE_RATIO if _has_non_detects(sample, _MIN_PANEL_GENES) else _MAX_NOISE_RATIO
    return _is_in_log_range(sample) and compute_noise_ratio(sample) < limit


def is_logged_transcriptome(sample: sparse.csr_array) -> bool:
    """Whether many genes with non-detects lack the long upper tail that sequencing has on the linear scale."""
    is_candidate = _has_non_detects(sample, _MIN_TRANSCRIPTOME_GENES) and _is_in_log_range(sample)
    return is_candidate and compute_noise_ratio(sample) < _MAX_TRANSCRIPTOME_NOISE_RATIO
