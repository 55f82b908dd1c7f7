"""The argument `prior_network`."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.inputs.expression import get_all_genes, log_gene_matches, make_unknown_genes_error
from scgrn._anndata.inputs.gene_names import match_gene_names
from scgrn._inference.edges.evidence import PriorEdge
from scgrn._utils.names import format_names, to_name_list

type PriorNetwork = pd.DataFrame | Mapping[str, str | Iterable[str]]

_REGULATOR_COLUMNS = ("regulator", "source", "tf")
_SIGN_COLUMNS = ("sign", "mor", "weight")
# As in BEELINE and TRRUST.
_SIGN_LABELS = {"+": 1, "activation": 1, "-": -1, "repression": -1, "inhibition": -1, "unknown": 0, "": 0}


def _read_signs(column: pd.Series) -> pd.Series:
    labels = column.astype(object).fillna("").astype(str).str.strip().str.lower()
    signs = pd.to_numeric(labels, errors="coerce").fillna(labels.map(_SIGN_LABELS))
    if signs.isna().any():
        raise ValueError(
            f"The column {column.name!r} of `prior_network` must hold numbers, whose sign is that of the edge, but "
            f"has {format_names(column[signs.isna()].unique())}. Convert the column, or drop it."
        )
    # Weights that are all positive and vary are confidences of unsigned edges.
    is_unsigned = (
        str(column.name).strip().lower() == "weight" and signs.min() >= 0 and not signs.isin([0, 1]).all()
    )
    return np.sign(signs) * (not is_unsigned)


def _tabulate_edges(network: PriorNetwork) -> pd.DataFrame:
    if isinstance(network, Mapping):
        edges = [(name, str(target), 0) for target, names in network.items() for name in to_name_list(names)]
        return pd.DataFrame(edges, columns=list(PriorEdge._fields))
    if not isinstance(network, pd.DataFrame):
        raise TypeError(f"`prior_network` must be a DataFrame or a dict, not a {type(network).__name__}.")
    columns = {str(name).strip().lower(): name for name in network.columns}
    source, sign = (
        next((columns[name] for name in names if name in columns), None)
        for names in (_REGULATOR_COLUMNS, _SIGN_COLUMNS)
    )
    if source is None or "target" not in columns:
        raise ValueError(
            "`prior_network` needs the columns `target` and one of `regulator`, `source` and `tf`, "
            f"but has {format_names(network.columns)}."
        )
    network = network.dropna(subset=[source, columns["target"]]).reset_index(drop=True)
    return pd.DataFrame(
        {
            "regulator": network[source].astype(str).str.strip(),
            "target": network[columns["target"]].astype(str).str.strip(),
            "sign": 0 if sign is None else _read_signs(network[sign]),
        }
    )


def read_prior_edges(adata: AnnData, network: PriorNetwork) -> list[PriorEdge]:
    """The edges between measured genes. A pair that is listed with both signs has an unknown one."""
    edges, pair = _tabulate_edges(network), ["regulator", "target"]
    genes = sorted({*edges["regulator"], *edges["target"]})
    if not genes:
        raise ValueError("`prior_network` is empty.")
    matches = match_gene_names(genes, get_all_genes(adata))
    if not matches:
        raise make_unknown_genes_error(adata, genes, "prior_network")
    log_gene_matches(matches, len(genes), "prior_network")
    edges = edges.assign(**{column: edges[column].map(matches) for column in pair}).dropna()
    if edges.empty:
        raise ValueError("No edge of `prior_network` joins two measured genes. Check its gene names.")
    signs = edges.drop_duplicates().groupby(pair)["sign"].sum()
    return [PriorEdge(regulator, target, int(sign)) for (regulator, target), sign in signs.items()]
