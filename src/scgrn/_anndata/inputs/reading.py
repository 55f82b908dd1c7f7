"""The one reading of a matrix's scale, noise and size factors that every step uses."""

import logging
import math
import re
from copy import replace
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from scgrn._anndata import keys
from scgrn._anndata.inputs.expression import require_expression_matrix
from scgrn._anndata.inputs.sampled_matrix import SampledMatrix, sample_matrix
from scgrn._anndata.inputs.shared_readings import compute_shared
from scgrn._anndata.inputs.size_factors import (
    estimate_matrix_size_factors,
    explains_totals,
    find_size_factor_column,
    read_given_size_factors,
    recover_count_units,
)
from scgrn._anndata.inputs.slicing import RowReader
from scgrn._anndata.inputs.value_scale import (
    AmbiguousScaleError,
    find_negative_gene_names,
    find_scale_error,
    iterate_other_matrices,
    resolve_scale,
    suggest_other_matrices,
)
from scgrn._anndata.results.scale import LOG2_SCALE
from scgrn._data.measurement import SCALE_NAMES, Measurement
from scgrn._data.noise_models import NOISE_MODELS, NOISE_NAMES
from scgrn._data.reading.result import Reading
from scgrn._data.reading.scale import ValueScale, has_equal_totals
from scgrn._data.reading.size_factors import MIN_GENES_FOR_LIBRARY_SIZES
from scgrn._data.reading.smoothing import has_smooth_noise, has_sub_poisson_noise
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.names import format_names, require_choice
from scgrn._utils.types import BoolArray, FloatArray, IntArray

# The layers of MAGIC, scVelo, scVI, DCA, SAVER and ALRA. The name is a hint that the values must confirm.
SMOOTHED_LAYER_PATTERN = re.compile(r"(?i:magic|imput|smooth|denois|scvi|saver|alra|dca|knn)|^M[su]$")
MAX_AVERAGED_COUNT_UNIT = 0.01
MAX_STRAY_NEGATIVE_FRACTION = 1e-3

logger = logging.getLogger("scgrn")


def read_measurement(
    adata: AnnData,
    cells: IntArray,
    *,
    layer: str | None,
    scale: str | None,
    noise: str | None,
    size_factors: str | ArrayLike | None,
) -> Reading:
    """Infer whichever of `scale`, `noise` and `size_factors` is None from all genes of `cells`, and log it."""
    if scale is not None:
        require_choice("scale", scale, SCALE_NAMES)
    if noise is not None:
        require_choice("noise", noise, NOISE_NAMES)
    matrix = require_expression_matrix(adata, layer)
    given_factors = None if size_factors is None else read_given_size_factors(adata, size_factors, cells)

    def list_inputs() -> tuple[Any, ...]:
        # Each step has its own view of the matrix, so the first cells identify it.
        first_values = next(RowReader(matrix).iterate_blocks(cells[:10])).data
        return "reading", first_values, adata.n_vars, cells, layer, scale, noise, given_factors

    def make_reading() -> Reading:
        with limit_blas_threads():
            sampled = sample_matrix(adata, matrix, cells)
            reading = _infer_reading(adata, sampled, layer, scale, noise, size_factors)
        logger.info("The values are read as %s.", reading.description)
        _log_warnings(adata, sampled, reading)
        return reading

    return compute_shared(make_reading, list_inputs)


def _infer_reading(
    adata: AnnData,
    sampled: SampledMatrix,
    layer: str | None,
    scale: str | None,
    noise: str | None,
    size_factors: str | ArrayLike | None,
) -> Reading:
    ambiguity = None
    try:
        scale_name, value_scale = resolve_scale(adata, sampled, layer, scale)
    except AmbiguousScaleError as error:
        if noise == "nb" or size_factors is not None:  # both apply only on the linear scale
            raise
        # Cells and genes can be compared as stored. Only the fit needs abundances, and raises `scale_error`.
        scale_name, value_scale, ambiguity = "linear", ValueScale("abundances"), str(error)
    scale_hint = LOG2_SCALE if scale_name == LOG2_SCALE else scale
    scale_error = ambiguity or find_scale_error(adata, sampled, value_scale, layer=layer, scale=scale_hint)
    noise_name = noise or _infer_noise(
        adata, scale_name, value_scale, has_size_factors=size_factors is not None
    )
    has_inferred_counts = value_scale.quantity in ("counts", "normalized counts")
    if NOISE_MODELS[noise_name].needs_counts and not has_inferred_counts:
        if scale_name != "linear" or _has_negative_noise(sampled.sample.data):
            raise ValueError(
                f"`noise={noise_name!r}` needs counts on the linear scale. Name their layer with `layer`."
            )
        value_scale = ValueScale("counts")
    description = (
        f"{_describe_values(scale_name, value_scale)} (scale {scale_name!r}, noise {noise_name!r})"
        if ambiguity is None
        else f"stored (scale unknown, noise {noise_name!r})"
    )
    reading = Reading(
        measurement=Measurement(scale_name, noise_name, *value_scale.log1p_bases[:1]),
        value_scale=value_scale,
        is_usable=_expand_to_all_cells(adata, sampled, ~sampled.is_extreme, False),
        description=description,
        is_total_normalized=has_equal_totals(sampled.sample[:100], value_scale),
        scale_error=scale_error,
        negative_genes=frozenset() if scale_name == LOG2_SCALE else find_negative_gene_names(adata, sampled),
    )
    if value_scale.quantity != "abundances" or len(sampled.gene_order) >= MIN_GENES_FOR_LIBRARY_SIZES:
        reading.is_usable[sampled.cells[sampled.find_empty_cells()]] = False
    if reading.has_counts:
        reading = _add_size_factors(adata, sampled, reading, size_factors)
    if (
        noise is None
        and scale_name != LOG2_SCALE
        and _is_smoothed(adata, sampled, reading, layer, has_inferred_counts)
    ):
        message = (
            "Neighboring cells share their noise, as after smoothing or imputation. The cells are then not "
            f"independent, and unrelated genes would get regulators. {suggest_other_matrices(adata, layer)} "
            f"If the values were not smoothed, give `noise={noise_name!r}`."
        )
        reading = replace(reading, dependence_error=message)
    return reading


def _has_negative_noise(entries: FloatArray) -> bool:
    """Whether more entries are negative than stray errors explain, as under additive noise."""
    return bool(np.count_nonzero(entries < 0) > max(1, MAX_STRAY_NEGATIVE_FRACTION * len(entries)))


def _infer_noise(adata: AnnData, scale: str, value_scale: ValueScale, *, has_size_factors: bool) -> str:
    if keys.DETECTED_LAYER in adata.layers and keys.IMPUTED_LAYER not in adata.layers:
        return "censored"
    is_counts = has_size_factors or value_scale.quantity in ("counts", "normalized counts")
    return "nb" if scale == "linear" and is_counts else "gaussian"


def _describe_values(scale: str, value_scale: ValueScale) -> str:
    description: str = "log2 of abundances" if scale == LOG2_SCALE else value_scale.quantity
    for base in reversed(value_scale.log1p_bases):
        base_name = "e" if base == math.e else f"{base:g}"
        description = f"log1p in {'assumed ' * value_scale.is_base_assumed}base {base_name} of {description}"
    return description


def _expand_to_all_cells[Array: (FloatArray, BoolArray)](
    adata: AnnData, sampled: SampledMatrix, values: Array, fill_value: float
) -> Array:
    expanded = np.full(adata.n_obs, fill_value, dtype=values.dtype)
    expanded[sampled.cells] = values
    return expanded


def _add_size_factors(
    adata: AnnData, sampled: SampledMatrix, reading: Reading, size_factors: str | ArrayLike | None
) -> Reading:
    units = recover_count_units(sampled, reading.value_scale)
    if units is not None:
        reading = replace(reading, count_units=_expand_to_all_cells(adata, sampled, units, 1))
    if size_factors is None and (column := find_size_factor_column(adata)) is not None:
        # Logarithms of whole counts can be at equal depth already, as after SCTransform.
        may_be_corrected = reading.value_scale.quantity == "counts" and units is not None
        if not may_be_corrected or explains_totals(adata, column, sampled, reading.value_scale):
            size_factors = column
    is_normalized_panel = (
        reading.value_scale.quantity == "normalized counts"
        and len(sampled.gene_order) < MIN_GENES_FOR_LIBRARY_SIZES
    )
    factors: FloatArray | None
    if size_factors is not None:
        factors = read_given_size_factors(adata, size_factors, sampled.cells)
        source = f"`obs[{size_factors!r}]`" if isinstance(size_factors, str) else "the argument"
    elif units is not None and is_normalized_panel and not reading.is_total_normalized:
        # That normalization probably used more genes than remain.
        factors, source = 1 / units, "the normalization"
    else:
        factors, source = estimate_matrix_size_factors(sampled, reading.value_scale, units), "the counts"
    if factors is None:
        return replace(reading, description=f"{reading.description}, with equal size factors")
    is_usable = reading.is_usable & _expand_to_all_cells(adata, sampled, factors > 0, False)
    if not is_usable.any():
        raise ValueError("`size_factors` is 0 for every cell that has counts.")
    factors = np.where(factors > 0, factors / np.median(factors[is_usable[sampled.cells]]), 1)
    # Single precision removes the rounding error that depends on the factors' unit.
    factors = factors.astype(np.float32).astype(float)
    return replace(
        reading,
        is_usable=is_usable,
        size_factors=_expand_to_all_cells(adata, sampled, factors, 1),
        description=f"{reading.description}, with size factors from {source}",
    )


def _is_smoothed(
    adata: AnnData, sampled: SampledMatrix, reading: Reading, layer: str | None, is_counts: bool
) -> bool:
    if is_counts:
        if has_sub_poisson_noise(reading.recover_counts(sampled.sample, sampled.sample_cells)):
            return True
        units = None if reading.count_units is None else reading.count_units[sampled.sample_cells]
        # A mean over neighbors leaves multiples of one small unit, in which the noise is not sub-Poisson.
        if units is None or np.quantile(units, 0.9) > MAX_AVERAGED_COUNT_UNIT:
            return False
    matrices = (matrix for _, matrix in iterate_other_matrices(adata, layer) if matrix.shape == adata.shape)
    matrix = next(matrices, None)
    other = None if matrix is None else RowReader(matrix).read_rows(sampled.sample_cells, sampled.gene_order)
    is_named_smooth = layer is not None and SMOOTHED_LAYER_PATTERN.search(layer) is not None
    return has_smooth_noise(sampled.sample, is_named_smooth=is_named_smooth, other=other)


def _log_warnings(adata: AnnData, sampled: SampledMatrix, reading: Reading) -> None:
    if len(ignored := sampled.cells[~reading.is_usable[sampled.cells]]):
        logger.warning(
            "%d cells are empty or far outside the range of the others: %s. Each is ordered as its nearest other "
            "cell, and is not used to infer edges.",
            len(ignored),
            format_names(adata.obs_names[ignored]),
        )
    if reading.value_scale.is_base_assumed:
        logger.warning(
            "No logarithm is recorded, but the values have the range and the zeros of one. Give `scale='linear'` if "
            "they are not logarithms, or record another base as `uns['log1p'] = {'base': 2}`."
        )
    if reading.has_counts and sampled.summary.minimum < 0:
        logger.warning("Negative counts, down to %g, are read as 0.", sampled.summary.minimum)
