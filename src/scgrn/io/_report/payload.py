"""The JSON data that the report's scripts draw: genes with their curves and models, and edges."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._utils.types import FloatArray
from scgrn.get._curves import compute_curve_columns
from scgrn.get._edge_selection import rank_edges
from scgrn.get._edges import edges
from scgrn.get._peaks import get_peak_times
from scgrn.get._stored_fit import get_measurement
from scgrn.pl._drawing.colors import SIGN_COLORS
from scgrn.pl._drawing.labels import format_expression_label, format_time_label
from scgrn.pl._drawing.network_colors import NEUTRAL_NODE_COLOR, color_by_lineage, color_by_peak_time

MAX_MODEL_COUNT = 5  # of each target
_MAX_REGULATOR_COUNT = 10  # of each target
# A less probable edge is omitted, and a less probable model has no curve unless it is the best gate.
_MIN_PROBABILITY = 0.01
# A curve has one byte for each bin, which resolves a pixel of its chart. The highest code means missing.
_MISSING_CODE = 255


def _round_number(value: float) -> float | None:
    """Keep four significant digits. JSON has no NaN or infinity."""
    return float(f"{value:.4g}") if np.isfinite(value) else None


def _encode_curve(values: FloatArray, lower: float, upper: float) -> str:
    codes = np.round(np.clip((values - lower) / (upper - lower), 0, 1) * (_MISSING_CODE - 1))
    return base64.b64encode(np.nan_to_num(codes, nan=_MISSING_CODE).astype(np.uint8)).decode()


def _solve_model_curves(
    adata: AnnData, key: str, network_fit: NetworkFit, target: str, models: Sequence[ModelFit]
) -> dict[int, FloatArray]:
    """Return the curves of `get.fit` by index into `models`, without that of `external`, which is the trend."""
    best_gate = next((model for model in models if model.gate.inputs), None)
    return {
        index: np.asarray(compute_curve_columns(adata, key, network_fit, target, model)["fitted"])
        for index, model in enumerate(models)
        if model.gate != EXTERNAL_GATE
        and (model.weight >= _MIN_PROBABILITY or model is best_gate or not index)
    }


def _make_gene_record(adata: AnnData, key: str, network_fit: NetworkFit, gene: str) -> dict[str, Any]:
    bins, models = network_fit.dataset.genes[gene], network_fit.models.get(gene, [])
    is_knocked_out = network_fit.dataset.grid.find_knocked_out_nodes([gene])[0]
    observed = bins.observed_mean
    curves = _solve_model_curves(adata, key, network_fit, gene, models)
    # Far below the limit of detection, a curve on a log scale would take up the whole chart.
    shown = np.concatenate([observed, bins.detectable_trend, *map(bins.clip_to_detectable, curves.values())])
    lower, upper = float(np.nanmin(shown)), float(np.nanmax(shown))
    upper = upper if upper > lower else lower + 1
    return {
        "name": gene,
        "range": [lower, upper],
        "observed": _encode_curve(observed, lower, upper),
        "trend": _encode_curve(np.where(is_knocked_out, np.nan, bins.trend), lower, upper),
        "models": [
            {"notation": str(model.gate), "weight": _round_number(model.weight)}
            | ({"effective": str(model.effective_gate)} if model.effective_gate != model.gate else {})
            | ({"curve": _encode_curve(curves[index], lower, upper)} if index in curves else {})
            for index, model in enumerate(models)
        ],
    }


def _make_edge_columns(edge_table: pd.DataFrame, genes: pd.Index) -> dict[str, list[Any]]:
    """Return the leading edges in the order of `pl.network`, with genes as indices into `genes`."""
    table = edge_table[edge_table["score"] >= _MIN_PROBABILITY].groupby("target").head(_MAX_REGULATOR_COUNT)
    table = table.loc[rank_edges(table.assign(in_gate=False), 0.0).index]
    numeric_columns = table.select_dtypes(["number", "bool"]).astype(float)
    # A kind of evidence that the fit did not have is 0 throughout.
    numeric_columns = numeric_columns.loc[:, numeric_columns.any() | (numeric_columns.columns == "score")]
    return {name: genes.get_indexer(table[name]).tolist() for name in ("regulator", "target")} | {
        str(name): list(map(_round_number, values)) for name, values in numeric_columns.items()
    }


def make_payload(
    adata: AnnData,
    key: str,
    network_fit: NetworkFit,
    peak_table: pd.DataFrame,
    quality: pd.DataFrame,
    branch_colors: Mapping[str, str],
) -> dict[str, Any]:
    """Return the data of `assets/data.js`. The tables are those of `get.peaks` and `get.fit_quality`."""
    dataset, measurement = network_fit.dataset, get_measurement(network_fit)
    times = dataset.grid.time * dataset.time_scale
    records = {gene: _make_gene_record(adata, key, network_fit, gene) for gene in dataset.genes}
    colorings = {
        "lineage": color_by_lineage(peak_table, branch_colors),
        "peakTime": color_by_peak_time(peak_table, times.max()),
    }
    peak_times = get_peak_times(peak_table).to_dict()
    is_specific = peak_table["specific"].to_numpy().reshape(len(records), -1)
    for (gene, record), lineages in zip(records.items(), is_specific, strict=True):
        record["lineages"] = np.flatnonzero(lineages).tolist()
        record["peakTime"] = _round_number(peak_times.get(gene, np.nan))
        record["colors"] = {mode: coloring.colors.get(gene, []) for mode, coloring in colorings.items()}
    quality_columns = quality[["target", "r_squared", "emulator_r_squared", "clear_trend"]]
    for target, r_squared, trend_r_squared, has_clear_trend in quality_columns.itertuples(index=False):
        records[target] |= {
            "rSquared": _round_number(r_squared),
            "trendRSquared": _round_number(trend_r_squared),
            "hasClearTrend": bool(has_clear_trend),
        }
    return {
        "timeLabel": format_time_label(network_fit.time_unit),
        "valueLabel": format_expression_label(measurement.scale, measurement.noise),
        "maxRegulatorCount": _MAX_REGULATOR_COUNT,
        "minProbability": _MIN_PROBABILITY,
        "missingCode": _MISSING_CODE,
        "colors": {"activates": SIGN_COLORS[1], "inhibits": SIGN_COLORS[-1], "neutral": NEUTRAL_NODE_COLOR},
        "legends": {mode: list(coloring.legend.items()) for mode, coloring in colorings.items()},
        "branches": [
            {
                "name": name,
                "color": branch_colors[name],
                "start": int(nodes.start),
                "times": times[nodes].tolist(),
            }
            for name, nodes in zip(network_fit.branches, dataset.grid.branch_slices, strict=True)
        ],
        "genes": list(records.values()),
        "edges": _make_edge_columns(edges(adata, resolve_fit_key(adata, key)), pd.Index(list(records))),
    }
