"""The stored fields of the steps of `pp`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.provenance import commit_fields, compute_digest, get_producer, make_params
from scgrn._anndata.results.scale import LOG2_SCALE, is_converted
from scgrn._utils.types import BoolArray, FloatArray, IntArray


class HousekeeperNormalization(NamedTuple):
    """The housekeeping genes and, for each cell, their mean Ct, their detected count and whether it is kept."""

    genes: list[str]
    mean_ct: FloatArray
    detected_counts: IntArray
    is_kept: BoolArray


class ConvertedExpression(NamedTuple):
    """Cells x genes of log2 expression. A detection limit is `floor[gene] + limit_above_floor[cell]`."""

    values: FloatArray
    ct: FloatArray
    detected: BoolArray
    ct_limit: FloatArray
    floor: FloatArray
    limit_above_floor: FloatArray


def _list_stale_fields(adata: AnnData, *, is_normalized: bool) -> list[tuple[str, str]]:
    """The attribute and key of each field that derives from a previous conversion and is not overwritten."""
    fields = [("layers", keys.IMPUTED_LAYER), ("layers", keys.OUTLIER_LAYER)]
    fields += [("uns", key) for key in (keys.OUTLIERS_KEY, keys.IMPUTATION_KEY) if get_producer(adata, key)]
    if not is_normalized and is_converted(adata):
        fields += [
            ("obs", keys.HOUSEKEEPER_CT_COLUMN),
            ("obs", keys.HOUSEKEEPER_COUNT_COLUMN),
            ("var", keys.HOUSEKEEPER_COLUMN),
        ]
    return [(attribute, key) for attribute, key in fields if key in getattr(adata, attribute)]


def _subset_cells_in_place(adata: AnnData, mask: BoolArray) -> None:
    """Overwrites `X`: the only public in-place subsetting is scanpy's filter, which selects by `X`."""
    import scanpy as sc  # slow to import and rarely needed

    obs = adata.obs[mask].copy()
    adata.X = np.outer(mask, np.ones(adata.n_vars))
    sc.pp.filter_cells(adata, min_counts=1)
    adata.obs = obs


def write_expression(
    adata: AnnData,
    expression: ConvertedExpression,
    normalization: HousekeeperNormalization | None,
    arguments: Mapping[str, Any],
    *,
    copy: bool,
) -> AnnData | None:
    """Store the result of `pp.ct_to_expression`, and remove the fields of a previous conversion."""
    stale_fields = _list_stale_fields(adata, is_normalized=normalization is not None)
    obs: dict[str, np.ndarray] = {keys.LIMIT_ABOVE_FLOOR_COLUMN: expression.limit_above_floor}
    var: dict[str, np.ndarray] = {
        keys.CT_LIMIT_COLUMN: expression.ct_limit,
        keys.FLOOR_COLUMN: expression.floor,
    }
    is_kept = np.ones(adata.n_obs, dtype=bool)
    if normalization is not None:
        housekeepers, mean_ct, detected_counts, is_kept = normalization
        obs |= {keys.HOUSEKEEPER_CT_COLUMN: mean_ct, keys.HOUSEKEEPER_COUNT_COLUMN: detected_counts}
        var[keys.HOUSEKEEPER_COLUMN] = adata.var_names.isin(housekeepers)
    result_id = compute_digest(expression.values)
    entry = {
        "scale": LOG2_SCALE,
        "dropped_cells": adata.obs_names[~is_kept].to_numpy(dtype=object),
        "params": make_params(adata, keys.CONVERSION_CALL, arguments, result_id=result_id),
    }
    layers = {keys.CT_LAYER: expression.ct, keys.DETECTED_LAYER: expression.detected}
    # Committing detaches a view, so it must precede the assignment to `X`, which would modify the parent.
    result = commit_fields(
        adata, copy=copy, obs=obs, var=var, layers=layers, uns={keys.MEASUREMENT_KEY: entry}
    )
    output = adata if result is None else result
    for attribute, key in stale_fields:
        del getattr(output, attribute)[key]
    if not is_kept.all():
        _subset_cells_in_place(output, is_kept)
    output.X = expression.values[is_kept]
    return result


def write_outliers(
    adata: AnnData, outliers: BoolArray, arguments: Mapping[str, Any], *, copy: bool
) -> AnnData | None:
    """Store the result of `pp.mask_outliers`."""
    params = make_params(adata, keys.OUTLIERS_CALL, arguments, result_id=compute_digest(outliers))
    layers = {keys.OUTLIER_LAYER: outliers}
    return commit_fields(adata, copy=copy, layers=layers, uns={keys.OUTLIERS_KEY: {"params": params}})


def write_imputation(
    adata: AnnData, values: FloatArray, imputed: BoolArray, arguments: Mapping[str, Any], *, copy: bool
) -> AnnData | None:
    """Store the result of `pp.impute_non_detects`."""
    params = make_params(adata, keys.IMPUTATION_CALL, arguments, result_id=compute_digest(values))
    layers = {keys.IMPUTED_LAYER: imputed}
    result = commit_fields(adata, copy=copy, layers=layers, uns={keys.IMPUTATION_KEY: {"params": params}})
    (adata if result is None else result).X = values
    return result
