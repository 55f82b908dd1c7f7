"""The stored fields of `tl.genie3`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from scgrn._anndata import keys
from scgrn._anndata.results.gene_pairs import make_gene_pair_matrix
from scgrn._anndata.results.provenance import (
    commit_fields,
    compute_digest,
    get_producer,
    make_params,
    read_current_result,
    read_result,
)
from scgrn._anndata.results.tables import make_long_table, to_plain_table
from scgrn._anndata.source import ExpressionSource
from scgrn._genie3.significance import infer_edge_signs
from scgrn._utils.types import FloatArray


def _expand_to_all_genes(
    gene_names: pd.Index, values: FloatArray, regulators: list[str], targets: list[str]
) -> Any:
    entries = sparse.coo_array(values)
    rows = pd.Categorical.from_codes(entries.row, regulators)
    columns = pd.Categorical.from_codes(entries.col, targets)
    return make_gene_pair_matrix(gene_names, rows, columns, entries.data)


def _list_pairs(weights: Any, correlations: Any, regulators: ArrayLike, targets: ArrayLike) -> pd.DataFrame:
    """The pairs of positive weight, by descending weight and then by name."""
    rows, columns, scores = sparse.find(weights)
    regulators, targets = np.asarray(regulators, dtype=object), np.asarray(targets, dtype=object)
    regulator_ranks, target_ranks = (np.argsort(np.argsort(names)) for names in (regulators, targets))
    order = np.lexsort((target_ranks[columns], regulator_ranks[rows], -scores))
    rows, columns = rows[order], columns[order]
    return pd.DataFrame(
        {
            "regulator": regulators[rows],
            "target": targets[columns],
            "score": scores[order],
            "correlation": sparse.csr_array(correlations)[rows, columns] if len(rows) else np.zeros(0),
        }
    )


def _read_pairs(adata: AnnData, key: str, entry: Mapping[str, Any]) -> pd.DataFrame:
    if "edges" in entry:
        return to_plain_table(entry["edges"])
    correlation_key = keys.get_correlation_key(key)
    for varp_key in (key, correlation_key):
        if varp_key not in adata.varp:
            raise KeyError(f"`varp[{varp_key!r}]` is missing. Run `scgrn.{keys.GENIE3_CALL}` again.")
    genes = ExpressionSource.from_arguments(entry["params"]).get_varp_names(adata)
    return _list_pairs(adata.varp[key], adata.varp[correlation_key], genes, genes)


def write_genie3(
    adata: AnnData,
    key: str,
    weights: FloatArray,
    correlations: FloatArray,
    *,
    regulators: list[str],
    targets: list[str],
    cell_count: int,
    threshold: float,
    arguments: Mapping[str, Any],
    copy: bool,
) -> AnnData | None:
    """Store regulators x targets of `weights` and `correlations`, and the weight that selects an edge."""
    criteria = (threshold, arguments["min_correlation"], arguments["max_p_value"])
    params = make_params(
        adata,
        keys.GENIE3_CALL,
        {**arguments, "regulators": regulators, "targets": targets},
        result_id=compute_digest(weights, regulators, targets, criteria),
        depends_on_genes=True,
    )
    gene_names = ExpressionSource.from_arguments(arguments).get_varp_names(adata)
    varp = {
        key: _expand_to_all_genes(gene_names, weights, regulators, targets),
        keys.get_correlation_key(key): _expand_to_all_genes(gene_names, correlations, regulators, targets),
    }
    entry = {"params": params, "threshold": threshold, "n_cells": cell_count}
    if not {*regulators, *targets} <= set(gene_names):  # `varp` cannot hold the genes that only `.raw` has
        entry["edges"] = make_long_table(_list_pairs(weights, correlations, regulators, targets))
    return commit_fields(adata, copy=copy, varp=varp, uns={key: entry})


def is_genie3_key(adata: AnnData, key: str) -> bool:
    """Whether `key` refers to a result of GENIE3, present or not, as opposed to a fit."""
    return get_producer(adata, key) == keys.GENIE3_CALL or (key == keys.GENIE3_KEY and key not in adata.uns)


def read_genie3_threshold(adata: AnnData, key: str = keys.GENIE3_KEY) -> float:
    """The minimum weight of a selected edge."""
    return float(read_result(adata, key, keys.GENIE3_CALL)["threshold"])


def read_genie3_targets(adata: AnnData, key: str = keys.GENIE3_KEY) -> list[str]:
    """The genes whose regulators have weights."""
    return [str(name) for name in read_result(adata, key, keys.GENIE3_CALL)["params"]["targets"]]


def read_genie3_edges(adata: AnnData, key: str = keys.GENIE3_KEY) -> pd.DataFrame:
    """Every edge of positive weight among the genes still present, by descending weight."""
    entry = read_result(adata, key, keys.GENIE3_CALL)
    pairs, params = _read_pairs(adata, key, entry), entry["params"]
    # The format stores the correlations and the criteria, which determine the remaining columns.
    signs = infer_edge_signs(
        pairs["correlation"].to_numpy(),
        int(entry["n_cells"]),
        min_correlation=params["min_correlation"],
        max_p_value=params["max_p_value"],
    )
    pairs.insert(2, "sign", signs.sign)
    return pairs.assign(
        p_value=signs.p_value, selected=pairs["score"] >= entry["threshold"], sign_known=signs.is_known
    )


def read_current_genie3_edges(adata: AnnData, key: str = keys.GENIE3_KEY) -> pd.DataFrame:
    """As :func:`read_genie3_edges`, but raise a ValueError if the result is outdated."""
    read_current_result(adata, key, keys.GENIE3_CALL)
    return read_genie3_edges(adata, key)
