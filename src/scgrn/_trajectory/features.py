"""The feature space in which cells are compared: normalization, gene selection and PCA."""

from typing import Any, Literal

import numpy as np
from scipy import linalg, sparse

from scgrn._trajectory.dropouts import impute_dropouts
from scgrn._trajectory.gene_dependence import find_dependent_genes
from scgrn._trajectory.log_scale import convert_to_abundances, estimate_log2_noise, flatten_low_abundances
from scgrn._utils.arrays import to_dense
from scgrn._utils.extremes import find_extreme_values
from scgrn._utils.neighborhoods import find_sample_neighbors
from scgrn._utils.sampling import make_key_weights, sample_by_key
from scgrn._utils.types import BoolArray, FloatArray, IntArray

MAX_GENES_WITHOUT_PCA = 100
_MAX_PCA_GENES = 2000
_SAMPLE_SIZE = 5000
_COMPONENT_COUNT = 30
# Stabilizes the variance of low counts; with 1, the difference between counts 0 and 2 would dominate.
_PSEUDOCOUNT = 4
_UNIT_COUNT_QUANTILE = 0.05  # the quantile of positive normalized values that estimates one count
_NOISE_SAMPLE_SIZE = 500
# Noise SDs, in doublings.
_MAX_PRECISE_NOISE = 0.45  # logarithms with less noise are compared as abundances
_MAX_LINEAR_NOISE = 0.7  # abundances with more noise are compared as logarithms

# "counts" are at equal depth. "abundances" are proportional to counts in an unknown unit.
type ValueKind = Literal["counts", "abundances", "log2", "censored", "other"]


def compute_features(values: Any, kind: ValueKind, is_usable: BoolArray) -> FloatArray:
    """Return the informative genes if there are few, else principal components.

    A cell that is not usable has no effect on the others, and gets the features of the nearest usable cell.
    """
    is_wide = values.shape[1] > MAX_GENES_WITHOUT_PCA
    # One storage format, so that sparse and dense input give identical rounding.
    if is_wide:
        values = sparse.csr_array(values.astype(np.float32))
        values.eliminate_zeros()
    else:
        values = np.ascontiguousarray(to_dense(values), dtype=float)
    keys = (
        values @ make_key_weights(values.shape[1])
        if is_wide
        else (values * make_key_weights(values.shape[1])).sum(axis=1)
    )
    if not is_wide and kind not in ("counts", "abundances"):
        is_usable = is_usable & ~find_extreme_values(values).any(axis=1)
    if not is_usable.any():
        is_usable = ~is_usable
    sample = np.flatnonzero(is_usable)[sample_by_key(keys[is_usable], _SAMPLE_SIZE)]
    if is_wide:
        if kind in ("counts", "abundances"):
            values.data /= np.float32(_get_count_unit(values[sample].data, kind))
            np.log1p(values.data, out=values.data)
        features = _compute_principal_components(values, sample)
    else:
        features = _compute_gene_features(values, kind, sample)
    if not is_usable.all():
        features[~is_usable] = features[
            sample[find_sample_neighbors(features[sample], 1, features[~is_usable])[:, 0]]
        ]
    return features


def _get_count_unit(values: np.ndarray, kind: ValueKind) -> float:
    positive = values[values > 0]
    return (
        float(np.quantile(positive, _UNIT_COUNT_QUANTILE)) if kind == "abundances" and len(positive) else 1.0
    )


def _compute_gene_features(values: FloatArray, kind: ValueKind, sample: IntArray) -> FloatArray:
    if kind in ("counts", "abundances"):
        values = np.log1p(values / (_PSEUDOCOUNT * _get_count_unit(values[sample], kind)))
    values = values.compress(find_dependent_genes(values[sample]), axis=1)
    if kind == "log2":
        noise = estimate_log2_noise(values[sample[:_NOISE_SAMPLE_SIZE]])
        if noise > _MAX_PRECISE_NOISE:
            return flatten_low_abundances(values, sample, noise)
        values = convert_to_abundances(values, sample)
    elif kind == "other" and values.min() >= 0 and values[sample].any():
        lowest = np.min(values[sample], where=values[sample] > 0, initial=np.inf)
        logarithms = np.log2(np.maximum(values, lowest / 2))
        if (noise := estimate_log2_noise(logarithms[sample[:_NOISE_SAMPLE_SIZE]])) > _MAX_LINEAR_NOISE:
            return flatten_low_abundances(logarithms, sample, noise)
    return values if kind in ("counts", "censored") else impute_dropouts(values, sample)


def _compute_principal_components(values: sparse.csr_array, sample: IntArray) -> FloatArray:
    """Fit the axes to the `sample` cells and the most variable genes, so that only this block is densified."""
    rows = values[sample].astype(float)
    variance = rows.power(2).mean(axis=0) - rows.mean(axis=0) ** 2
    gene_count = np.clip(np.count_nonzero(variance > 0), _COMPONENT_COUNT, _MAX_PCA_GENES)
    genes = np.sort(np.argsort(-variance, kind="stable")[:gene_count])
    block = rows[:, genes].toarray()
    block -= block.mean(axis=0)
    # scikit-learn's exact `PCA` solvers take at least 1.8 times as long on 5,000 cells x 2,000 genes.
    _, axes = linalg.eigh(block.T @ block, subset_by_index=(len(genes) - _COMPONENT_COUNT, len(genes) - 1))
    scores = (values[:, genes] @ axes[:, ::-1].astype(np.float32)).astype(float)
    return np.asarray(scores - scores[sample].mean(axis=0))
