"""The report's sections on the data as they were read, and on the quality of the fits."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.keys import FIT_CALL
from scgrn._anndata.results.logic_models import read_fit_arguments
from scgrn._anndata.results.provenance import read_current_result
from scgrn._inference.network_fit import NetworkFit
from scgrn._model.gates import EXTERNAL_NAME, NONE_NAME
from scgrn._utils.names import format_names
from scgrn.get._stored_fit import get_measurement

_PROVENANCE_FIELDS = (
    "built_on",
    "call",
    "cells_id",
    "format_version",
    "genes_id",
    "measurement",
    "result_id",
)
_OPTIONAL_LABELS = {
    "unspliced_layer": "Unspliced layer",
    "perturbation_key": "Column of knock-outs",
    "collection_time": "Column of collection times",
}
_R_SQUARED_EDGES = np.linspace(0, 1, 11)


class QualityGroup(NamedTuple):
    """The targets with one kind of best model. The last two fields cover those with a clear trend."""

    kind: str  # "gate", "external" or "none"
    target_count: int
    clear_trend_count: int
    median_r_squared: float
    histogram: list[int]  # over tenths of R squared; the first includes negative values


def find_outdated_message(adata: AnnData, key: str) -> str | None:
    """Return why the fit no longer matches `adata`, or None if it does."""
    try:
        read_current_result(adata, key, FIT_CALL)
    except ValueError as error:
        return str(error)
    return None


def describe_data(adata: AnnData, key: str, network_fit: NetworkFit) -> dict[str, str]:
    """Return labeled statements of what the fit read."""
    arguments = read_fit_arguments(adata, key)
    dataset = network_fit.dataset
    measurement = get_measurement(network_fit)
    source = f"layers[{arguments['layer']!r}]" if "layer" in arguments else "X"
    flat_count = sum(bins.is_flat for bins in dataset.genes.values())
    rows = {
        "Cells": f"{dataset.grid.weight.sum():,.0f} fitted; the object has {adata.n_obs:,}",
        "Genes": f"{len(dataset.genes):,} in the fit: {len(network_fit.models):,} are targets, and {flat_count:,} have "
        f"no trend; the object has {adata.n_vars:,}",
        "Values": "raw.X" if arguments.get("use_raw") else source,
        # Format 1 stored no description.
        "Read as": arguments.get("measurement", f"scale {measurement.scale!r}, noise {measurement.noise!r}"),
        "Gene names": f"var[{arguments['gene_symbols']!r}]" if "gene_symbols" in arguments else "var_names",
        "Batches": f"offsets removed for obs[{arguments['batch_key']!r}]"
        if "batch_key" in arguments
        else "not corrected",
        **{label: arguments[name] for name, label in _OPTIONAL_LABELS.items() if name in arguments},
        "Ordering": arguments["pseudotime"],
        "Unit of time": network_fit.time_unit,
        "Fitted with": f"scgrn {arguments['version']}",
    }
    return {label: str(text).replace("`", "") for label, text in rows.items()}


def _format_argument(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return f"a table of {len(value):,} rows"
    return format_names(value, 8) if np.ndim(value) else str(value)


def list_arguments(adata: AnnData, key: str) -> dict[str, str]:
    """Return the fit's stored arguments as short texts."""
    arguments = read_fit_arguments(adata, key)
    return {
        name: _format_argument(arguments[name])
        for name in sorted(arguments)
        if name not in _PROVENANCE_FIELDS
    }


def summarize_quality(quality: pd.DataFrame) -> list[QualityGroup]:
    """Summarize the table of `get.fit_quality` for each kind of best model."""
    kinds = quality["model"].where(quality["model"].isin([EXTERNAL_NAME, NONE_NAME]), "gate")
    groups = []
    for kind in ("gate", EXTERNAL_NAME, NONE_NAME):
        rows = quality[kinds == kind]
        r_squared = rows.loc[rows["clear_trend"], "r_squared"].dropna()
        histogram = np.histogram(r_squared.clip(0, 1), _R_SQUARED_EDGES)[0].tolist()
        groups.append(QualityGroup(kind, len(rows), len(r_squared), float(r_squared.median()), histogram))
    return groups
