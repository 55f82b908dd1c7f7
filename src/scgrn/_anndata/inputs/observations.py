"""The expression values for inferring edges, in the form that the reading of their measurement calls for."""

from copy import replace
from typing import Any

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.expression import read_expression
from scgrn._anndata.inputs.measurement import read_censoring_limits, read_failure_masks, read_mask_layer
from scgrn._data.measurement import Measurement
from scgrn._data.noise_models import make_noise_model
from scgrn._data.observations import Observations
from scgrn._data.reading.conversion import map_entries, zero_constant_genes
from scgrn._data.reading.result import Reading
from scgrn._utils.types import FloatArray, IntArray

# The SD of the log ratio between the cells' totals and their size factors, above which logarithms are renormalized.
MAX_NORMALIZATION_ERROR = 0.2


def require_fittable(reading: Reading, genes: list[str], *, has_size_factors: bool) -> None:
    """Raise a ValueError unless the values of `genes` are abundances of independent cells."""
    if message := reading.scale_error or reading.dependence_error:
        raise ValueError(message)
    if negative_genes := sorted(reading.negative_genes.intersection(genes)):
        raise ValueError(
            f"Gene {negative_genes[0]!r} is mostly below 0, so it is not an abundance. Name a layer of "
            "unscaled values with `layer`, or give `scale='log2'` for logarithms such as -dCt."
        )
    measurement = reading.measurement
    needs_counts = make_noise_model(measurement).needs_counts
    if needs_counts and measurement.scale != "linear":
        raise ValueError(
            f"`noise={measurement.noise!r}` needs counts on the linear scale. Name their layer with `layer`."
        )
    if has_size_factors and not needs_counts:
        raise ValueError(
            f"`size_factors` apply to counts, but these values have {measurement.noise} noise on "
            f"{measurement.scale} scale."
        )


def compute_abundance_divisors(reading: Reading, cells: IntArray) -> FloatArray | None:
    """The divisor of each cell's stored abundances that gives the fitted ones; None if they are fitted as stored."""
    if reading.size_factors is None and reading.count_units is None:
        return None
    divisors = reading.get_size_factors(cells) * (
        1 if reading.count_units is None else reading.count_units[cells]
    )
    if make_noise_model(reading.measurement).needs_counts:
        return np.asarray(divisors)
    # Logarithms keep their normalization, unless there was none or a few genes dominated its totals.
    is_replaceable = reading.is_total_normalized or reading.value_scale.quantity == "counts"
    if (
        reading.measurement.scale == "linear"
        or not is_replaceable
        or np.log(divisors).std() < MAX_NORMALIZATION_ERROR
    ):
        return None
    return np.asarray(divisors / np.median(divisors))


def divide_abundances(values: Any, measurement: Measurement, divisors: FloatArray) -> Any:
    """`values` on the same linear or log1p scale, with each cell's abundances divided."""
    return map_entries(
        values,
        lambda entries, divisor: np.where(
            entries == 0, 0, measurement.from_abundance(measurement.to_abundance(entries) / divisor)
        ),
        divisors,
    )


def read_stored_observations(
    adata: AnnData, genes: list[str], cells: IntArray, measurement: Measurement, *, layer: str | None
) -> Observations:
    """Copy the values of `cells` x `genes` as stored, and their masks. Sparse matrices stay sparse."""
    columns = adata.var_names.get_indexer(genes)
    is_censored = make_noise_model(measurement).needs_detection_limits
    return Observations(
        genes=genes,
        values=read_expression(adata, genes, cells, layer=layer),
        measurement=measurement,
        failure_masks=read_failure_masks(adata, cells, columns),
        detected=read_mask_layer(adata, keys.DETECTED_LAYER, cells, columns) if is_censored else None,
        limits=read_censoring_limits(adata, cells, columns) if is_censored else None,
        is_layer=layer is not None,
    )


def read_observations(
    adata: AnnData, genes: list[str], cells: IntArray, reading: Reading, *, layer: str | None
) -> Observations:
    """As :func:`read_stored_observations`, with counts recovered and depth accounted for."""
    observations = read_stored_observations(adata, genes, cells, reading.measurement, layer=layer)
    if not reading.has_counts:
        return observations
    values, counts = observations.values, reading.recover_counts(observations.values, cells)
    if make_noise_model(reading.measurement).needs_counts:
        if reading.size_factors is None:
            return replace(observations, values=counts)
        return replace(
            observations, values=zero_constant_genes(counts), size_factors=reading.size_factors[cells]
        )
    divisors = compute_abundance_divisors(reading, cells)
    if divisors is not None:
        values = divide_abundances(values, reading.measurement, divisors)
    if divisors is not None or reading.value_scale.quantity == "normalized counts":
        values = zero_constant_genes(values, counts)
    return replace(observations, values=values)


def read_regression_values(
    adata: AnnData, genes: list[str], cells: IntArray, reading: Reading, *, layer: str | None
) -> Any:
    """Cells x genes for a regression between genes: counts at equal depth, and other values as they are fitted."""
    if reading.dependence_error:
        raise ValueError(reading.dependence_error)
    if make_noise_model(reading.measurement).needs_counts and reading.size_factors is not None:
        # Not their logarithms, whose mean depends on the depth where counts are low.
        return reading.normalize_counts(read_expression(adata, genes, cells, layer=layer), cells)
    if reading.count_units is None:
        return read_expression(adata, genes, cells, layer=layer)
    return read_observations(adata, genes, cells, reading, layer=layer).values
