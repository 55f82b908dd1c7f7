"""The scale of a matrix, from its values, the argument `scale` and the records in `uns`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.sampled_matrix import SampledMatrix
from scgrn._anndata.inputs.slicing import RowReader, get_matrix
from scgrn._anndata.results.scale import LOG1P_SCALE, LOG2_SCALE, get_log1p_base, get_recorded_scale
from scgrn._data.reading.logarithms import is_renormalized_logarithm, is_signed_logarithm
from scgrn._data.reading.noise_profile import has_logarithmic_noise, is_logged_transcriptome
from scgrn._data.reading.scale import MAX_LOG1P_VALUE, MAX_LOG_VALUE, ValueScale, find_exact_scale
from scgrn._data.reading.standardization import find_negative_genes, has_unit_variance, is_centered
from scgrn._data.reading.summary import replace_entries
from scgrn._utils.counts import is_count_data

# The maximum of log1p(1e6), for values normalized to a million.
MAX_NATURAL_LOG1P_VALUE = 13.82
PROBED_CELL_COUNT = 50
_PLAIN_VALUES = ValueScale("abundances")


class AmbiguousScaleError(ValueError):
    """Neither the values nor the records show whether the values are logarithms."""


def _describe_excess(maximum: float, scale: str) -> str:
    return f"The values reach {maximum:g}, too high for the {scale} scale. Set `scale`."


def _is_linear_form_of_x(adata: AnnData, sampled: SampledMatrix) -> bool:
    """Whether `X` is the log1p of the sampled layer."""
    if (matrix := get_matrix(adata, None)) is None:
        return False
    logged = RowReader(matrix).read_rows(sampled.sample_cells[:PROBED_CELL_COUNT], sampled.gene_order)
    linear = replace_entries(
        logged, ValueScale("abundances", (get_log1p_base(adata),)).to_linear(logged.data)
    )
    return bool(abs(linear - sampled.sample[:PROBED_CELL_COUNT]).sum() < 1e-2 * abs(linear).sum())


def _infer_inexact_scale(adata: AnnData, sampled: SampledMatrix, layer: str | None) -> ValueScale:
    """The scale of continuous values that hold no trace of counts or of a normalization."""
    sample = sampled.sample
    maximum = sample.data.max(initial=0)
    if is_signed_logarithm(sample):
        raise AmbiguousScaleError(
            "The scale of the values is ambiguous: their negative entries are those of logarithms that are "
            "centered in each cell or have a pseudocount below 1. Give `scale='log2'` if they are in base 2, or "
            f"`scale='linear'` if they are abundances. {suggest_other_matrices(adata, layer)}"
        )
    if get_recorded_scale(adata, None) == LOG1P_SCALE:
        # Beyond `MAX_LOG_VALUE`, the record is certainly stale.
        if layer is None and MAX_LOG1P_VALUE < maximum <= MAX_LOG_VALUE:
            raise AmbiguousScaleError(_describe_excess(maximum, LOG1P_SCALE))
        if maximum > MAX_LOG1P_VALUE or (layer is not None and _is_linear_form_of_x(adata, sampled)):
            return _PLAIN_VALUES
        logged = ValueScale("abundances", (get_log1p_base(adata),))
        is_twice = has_logarithmic_noise(replace_entries(sample, logged.to_linear(sample.data)))
        return logged._replace(log1p_bases=logged.log1p_bases * 2) if is_twice else logged
    if is_logged_transcriptome(sample):
        base = np.e if maximum <= MAX_NATURAL_LOG1P_VALUE else 2.0
        return ValueScale("abundances", (base,), is_base_assumed=True)
    if has_logarithmic_noise(sample):
        raise AmbiguousScaleError(
            f"The scale of the values is ambiguous: they are at most {maximum:.3g} and their noise decreases with "
            "their level, as for logarithms, but no logarithm is recorded. Give `scale='log1p'`, `scale='log2'` "
            "or `scale='linear'`."
        )
    return _PLAIN_VALUES


def resolve_scale(
    adata: AnnData, sampled: SampledMatrix, layer: str | None, scale: str | None
) -> tuple[str, ValueScale]:
    """The name of the scale and what the values are. A given `scale` is only checked against their range."""
    entries = sampled.sample.data
    maximum = entries.max(initial=0)
    if get_recorded_scale(adata, None) == LOG2_SCALE:
        is_converted = layer is None or (maximum <= MAX_LOG_VALUE and not is_count_data(entries))
        if is_converted and scale == "linear":  # the equations then run on the logarithms
            return scale, _PLAIN_VALUES
        scale = scale or (LOG2_SCALE if is_converted else None)
    if scale not in (None, "linear") and maximum > MAX_LOG_VALUE:
        raise ValueError(_describe_excess(maximum, str(scale)))
    if scale == LOG2_SCALE:
        return scale, _PLAIN_VALUES
    value_scale = find_exact_scale(sampled.sample, scale, get_log1p_base(adata))
    if value_scale is None and scale == LOG1P_SCALE:
        value_scale = ValueScale("abundances", (get_log1p_base(adata),))
    elif value_scale is None:
        is_open = scale is None and _find_standardization(adata, sampled, layer, None) is None
        value_scale = _infer_inexact_scale(adata, sampled, layer) if is_open else _PLAIN_VALUES
    return LOG1P_SCALE if value_scale.log1p_bases else "linear", value_scale


def _find_standardization(
    adata: AnnData, sampled: SampledMatrix, layer: str | None, scale: str | None
) -> str | None:
    """A sentence on how the genes were standardized, if they were. A given linear `scale` accepts any unit."""
    means, sds = sampled.summary.gene_means, sampled.summary.gene_sds
    if sampled.sample.data.min(initial=0) < 0 and is_centered(means, sds, is_log2=scale == LOG2_SCALE):
        return "The genes' means are near 0, as after `sc.pp.scale` or `sc.pp.regress_out`"
    column = adata.var.get(keys.SCALING_SD_COLUMN) if layer is None else None
    recorded_sds = column.to_numpy(dtype=float) if column is not None and column.dtype.kind == "f" else None
    if scale != "linear" and has_unit_variance(means, sds, recorded_sds):
        return "The genes' SDs are 1, as after `sc.pp.scale(zero_center=False)`"
    return None


def iterate_other_matrices(adata: AnnData, layer: str | None) -> Iterator[tuple[str, Any]]:
    """The argument that selects each other matrix, and that matrix."""
    if adata.raw is not None:
        yield "`use_raw=True`", adata.raw.X
    if layer is not None and (matrix := get_matrix(adata, None)) is not None:
        yield "`layer=None`", matrix
    for name in adata.layers:
        if name not in (None, layer, keys.CT_LAYER) and adata.layers[name].dtype != bool:
            yield f"`layer={name!r}`", adata.layers[name]


def suggest_other_matrices(adata: AnnData, layer: str | None) -> str:
    """A sentence that names the other matrices without negative values, those with counts first."""
    suggestions = []
    for argument, matrix in iterate_other_matrices(adata, layer):
        rows = np.arange(min(adata.n_obs, PROBED_CELL_COUNT))
        entries = next(RowReader(matrix).iterate_blocks(rows)).data
        if len(entries) and (entries < 0).mean() < 0.25:
            suggestions.append(f"{argument} (counts)" if is_count_data(entries) else argument)
    if not suggestions:
        return "No other matrix is stored: keep a copy in a layer or in `.raw` before that step."
    return f"Try {' or '.join(sorted(suggestions, key=lambda text: not text.endswith(')')))}."


def find_scale_error(
    adata: AnnData, sampled: SampledMatrix, value_scale: ValueScale, *, layer: str | None, scale: str | None
) -> str | None:
    """The message for values that are no longer abundances. `scale` is the argument, or log2 if that is recorded."""
    cause = None
    if len(value_scale.log1p_bases) > 1:
        cause = "The logarithm was taken twice, as by a second `sc.pp.log1p`"
    elif value_scale.quantity == "normalized abundances":
        if scale != "linear" and is_renormalized_logarithm(sampled.sample, value_scale):
            cause = "Logarithms were normalized again, as by `sc.pp.normalize_total` after `sc.pp.log1p`"
    elif value_scale.quantity == "abundances":
        cause = _find_standardization(adata, sampled, layer, scale)
    if cause is None:
        return None
    return (
        f"{cause}, so the values are no longer abundances. Name a layer of unscaled values with `layer`, or use "
        f"`.raw`. {suggest_other_matrices(adata, layer)}"
    )


def find_negative_gene_names(adata: AnnData, sampled: SampledMatrix) -> frozenset[str]:
    return frozenset(
        adata.var_names[find_negative_genes(sampled.summary.gene_means, sampled.summary.gene_sds)]
    )
