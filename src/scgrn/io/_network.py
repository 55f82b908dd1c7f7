"""`io.write_network`."""

from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from anndata import AnnData

from scgrn._model.gate_parser import parse_gate
from scgrn._utils.atomic_write import write_atomically
from scgrn.get._network import get_best_models, graph, select_network_edges
from scgrn.io._bnet import serialize_bnet
from scgrn.io._edge_table import serialize_delimited, serialize_xlsx
from scgrn.io._xml import validate_xml_names

if TYPE_CHECKING:
    from networkx import DiGraph

_SUFFIXES = (".graphml", ".csv", ".tsv", ".xlsx", ".bnet")


def write_network(
    adata: AnnData, path: str | PathLike[str], *, key: str = "logic_models", min_score: float | None = None
) -> None:
    """Write the network in the format that the file extension specifies.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`; or, except for `.bnet`, of `tl.genie3`.
    path
        `.graphml` is `get.graph`, for Cytoscape. `.csv`, `.tsv` and `.xlsx` are its edges; only `.xlsx`
        prevents a spreadsheet from converting `SEPT2` to a date. `.bnet` is each best effective model as a
        Boolean rule, in which a gene without regulators keeps its value.
    min_score
        As in `get.graph`. Not allowed for `.bnet`.

    Returns
    -------
    None. An existing file is replaced, and stays intact if writing fails.

    Examples
    --------
    >>> import pathlib, tempfile, scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, models={"gY": "gX+"}, pseudotime="true_time")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "ffl.bnet")
    ...     scgrn.io.write_network(adata, path)
    ...     path.read_text().splitlines()
    ['targets, factors', 'gX, gX', 'gY, gX']
    """
    match suffix := Path(path).suffix.lower():
        case ".graphml":
            content = _serialize_graphml(graph(adata, key, min_score=min_score))
        case ".csv" | ".tsv":
            separator = "," if suffix == ".csv" else "\t"
            content = serialize_delimited(select_network_edges(adata, key, min_score), separator)
        case ".xlsx":
            content = serialize_xlsx(select_network_edges(adata, key, min_score))
        case ".bnet":
            if min_score is not None:
                raise ValueError("Boolean rules are whole gates, so `min_score` does not apply to .bnet.")
            models = get_best_models(adata, key)["effective_model"]
            content = serialize_bnet({gene: parse_gate(model) for gene, model in models.items()})
        case _:
            raise ValueError(
                f"The extension of {str(path)!r} must be one of {', '.join(_SUFFIXES)}. For SBML use "
                "`scgrn.io.write_sbml`."
            )
    write_atomically(path, content)


def _serialize_graphml(network: DiGraph) -> bytes:
    import networkx as nx

    validate_xml_names(network)
    # Cytoscape labels each node with its "name" attribute.
    nx.set_node_attributes(network, {gene: gene for gene in network}, "name")
    buffer = BytesIO()
    nx.write_graphml_xml(network, buffer, named_key_ids=True)
    return buffer.getvalue()
