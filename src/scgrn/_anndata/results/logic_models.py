"""The stored fields of `tl.fit_logic_models` and `tl.refine_network`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.binned_dataset import read_dataset, serialize_dataset
from scgrn._anndata.results.gene_pairs import make_gene_pair_matrix
from scgrn._anndata.results.parameter_columns import read_parameters, serialize_parameters
from scgrn._anndata.results.provenance import commit_fields, compute_digest, make_params, read_result
from scgrn._anndata.results.tables import (
    expand_to_all_cells,
    make_branch_table,
    make_column_ids,
    make_long_table,
    read_branch_column,
    read_branch_table,
    to_plain_table,
)
from scgrn._anndata.source import ExpressionSource
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import from_natural_units
from scgrn._inference.pipeline import EdgeStability, FitResult
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gate_parser import parse_gate
from scgrn._utils.types import FloatArray, IntArray

MODEL_NAME_COLUMNS = ["target", "model", "effective_model"]
# From each stored column to the attribute of `ModelFit`.
SCORE_COLUMNS = {
    "log_likelihood": "log_likelihood",
    "n_params": "n_params",
    "log_laplace": "log_laplace",
    "log_prior": "log_prior",
    "weight": "weight",
}


def _make_model_table(network_fit: NetworkFit) -> pd.DataFrame:
    models = [(target, model) for target, ranking in network_fit.models.items() for model in ranking]
    names = [(target, model.gate, model.effective_gate) for target, model in models]
    scores = [[getattr(model, attribute) for attribute in SCORE_COLUMNS.values()] for _, model in models]
    parameters = [network_fit.compute_natural_parameters(target, model) for target, model in models]
    table = make_long_table(names, MODEL_NAME_COLUMNS)
    table[list(SCORE_COLUMNS)] = np.array(scores, dtype=float)
    return table.assign(**serialize_parameters(np.array(parameters)))


def _make_edge_table(result: FitResult) -> pd.DataFrame:
    table = result.edges
    if result.stability is not None:
        pairs = zip(table["regulator"], table["target"], strict=True)
        table = table.assign(stability=np.array([result.stability.get(pair, 0.0) for pair in pairs]))
    return make_long_table(table)


def write_network_fit(
    adata: AnnData,
    key: str,
    result: FitResult,
    *,
    cells: IntArray,
    size_factors: FloatArray | None = None,
    arguments: Mapping[str, Any],
    built_on: Iterable[str],
    copy: bool,
) -> AnnData | None:
    """Store a fit. `cells` are the indices of the rows of `result.cell_times` and `size_factors`.

    The size factors go to a column of `obs`, whose name is stored in `params` as `size_factor_column`.
    """
    network_fit = result.network_fit
    models, edges = _make_model_table(network_fit), _make_edge_table(result)
    obs = {}
    if size_factors is not None:
        obs[keys.get_size_factor_column(key)] = expand_to_all_cells(adata, cells, size_factors)
        column = keys.get_size_factor_column(key)
        arguments = {
            **arguments,
            "size_factors": arguments.get("size_factors") or column,
            "size_factor_column": column,
        }
    result_id = compute_digest(models)
    entry = {
        "params": make_params(
            adata, keys.FIT_CALL, arguments, result_id=result_id, built_on=built_on, depends_on_genes=True
        ),
        "models": models,
        "edges": edges,
        "time_unit": network_fit.time_unit,
        **serialize_dataset(network_fit.dataset, network_fit.branches),
    }
    if network_fit.pairs is not None:
        entry["pairs"] = make_long_table(network_fit.pairs)
    gene_names = ExpressionSource.from_arguments(arguments).get_varp_names(adata)
    varp = {
        varp_key: make_gene_pair_matrix(
            gene_names, edges["regulator"], edges["target"], edges[column].to_numpy()
        )
        for varp_key, column in ((key, "score"), (keys.get_sign_key(key), "sign"))
    }
    times = expand_to_all_cells(adata, cells, result.cell_times)
    obsm = {keys.get_time_key(key): make_branch_table(adata, times, make_column_ids(network_fit.branches))}
    return commit_fields(adata, copy=copy, obs=obs, uns={key: entry}, varp=varp, obsm=obsm)


def read_network_fit(
    adata: AnnData,
    key: str = keys.FIT_KEY,
    *,
    current: bool,
    targets: Iterable[str] | None = None,
    best_only: bool = False,
) -> NetworkFit:
    """The stored fit, optionally for some `targets` or with each target's best model only.

    With `current`, raise a ValueError if it is outdated.
    """
    entry = read_result(adata, key, keys.FIT_CALL, current=current)
    table = entry["models"]
    if targets is not None:
        # A Series as the mask would make pandas hash the whole string index.
        table = table[table["target"].isin(list(targets)).to_numpy()]
    if best_only:
        table = table.drop_duplicates("target")
    return _make_network_fit(entry, table)


def read_leading_models(adata: AnnData, key: str, model_count: int) -> NetworkFit:
    """The stored fit, even if outdated, with the best `model_count` models of each target."""
    entry = read_result(adata, key, keys.FIT_CALL)
    ranks = entry["models"].groupby("target").cumcount().to_numpy()
    return _make_network_fit(entry, entry["models"][ranks < model_count])


def read_probable_models(adata: AnnData, key: str, omitted_weight: float) -> NetworkFit:
    """The current fit, without each target's last models, whose weights sum to less than `omitted_weight`."""
    entry = read_result(adata, key, keys.FIT_CALL, current=True)
    tail_weights = entry["models"][::-1].groupby("target")["weight"].cumsum().to_numpy()[::-1]
    return _make_network_fit(entry, entry["models"][tail_weights >= omitted_weight])


def _make_network_fit(entry: Mapping[str, Any], table: pd.DataFrame) -> NetworkFit:
    """`table` holds rows of the entry's `models`."""
    dataset, pairs = read_dataset(entry), entry.get("pairs")
    if pairs is not None:
        pairs = pairs[pairs["target"].isin(table["target"].unique()).to_numpy()]
    rows = zip(
        table[MODEL_NAME_COLUMNS].itertuples(index=False),
        table[list(SCORE_COLUMNS)].to_numpy().tolist(),
        read_parameters(table),
        strict=True,
    )
    rankings: dict[str, list[ModelFit]] = {}
    for (target, model, effective_model), scores, parameters in rows:
        gate = parse_gate(model)
        theta = from_natural_units(dataset, target, gate, parameters)
        attributes = dict(zip(SCORE_COLUMNS.values(), scores, strict=True))
        rankings.setdefault(target, []).append(
            ModelFit(gate, parse_gate(effective_model), theta, **attributes)
        )
    return NetworkFit(dataset, rankings, read_branch_column(entry, "name"), str(entry["time_unit"]), pairs)


def read_fit_arguments(adata: AnnData, key: str = keys.FIT_KEY) -> Mapping[str, Any]:
    """The arguments of the call that produced the fit, without those that were None."""
    params: Mapping[str, Any] = read_result(adata, key, keys.FIT_CALL)["params"]
    return params


def read_fit_source(adata: AnnData, key: str = keys.FIT_KEY) -> ExpressionSource:
    """Where the fit's values and gene names came from."""
    return ExpressionSource.from_arguments(read_fit_arguments(adata, key))


def read_fit_targets(adata: AnnData, key: str = keys.FIT_KEY) -> list[str]:
    """The genes that were fitted."""
    return [str(name) for name in read_result(adata, key, keys.FIT_CALL)["models"]["target"].unique()]


def read_model_table(adata: AnnData, key: str = keys.FIT_KEY) -> pd.DataFrame:
    """Each target's models, best first, with their scores and the likelihood's number of observations."""
    entry = read_result(adata, key, keys.FIT_CALL)
    table = to_plain_table(entry["models"][[*MODEL_NAME_COLUMNS, *SCORE_COLUMNS]])
    return table.assign(n_observations=float(entry["n_observations"]))


def read_edge_table(adata: AnnData, key: str = keys.FIT_KEY) -> pd.DataFrame:
    """Every edge of positive probability, by descending probability."""
    return to_plain_table(read_result(adata, key, keys.FIT_CALL)["edges"])


def read_edge_stability(adata: AnnData, key: str = keys.FIT_KEY) -> EdgeStability | None:
    """The stability of each edge, or None if the fit had no resamples."""
    edges = read_edge_table(adata, key).set_index(["regulator", "target"])
    return edges["stability"].to_dict() if "stability" in edges else None


def read_cell_times(adata: AnnData, key: str = keys.FIT_KEY) -> FloatArray:
    """Cells x branches of the fitted times, NaN off the branch."""
    ids = read_branch_column(read_result(adata, key, keys.FIT_CALL), "id")
    return np.asarray(read_branch_table(adata, keys.get_time_key(key), ids, keys.FIT_CALL), dtype=float)
