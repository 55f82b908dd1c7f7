"""The inferred network in the input formats of networkx and decoupler."""

import networkx as nx
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.logic_models import read_model_table
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import EXTERNAL_NAME
from scgrn._utils.validation import require_count
from scgrn.get._arguments import validate_min_score
from scgrn.get._coregulators import MIN_PROBABLE_SCORE
from scgrn.get._edges import edges

_DEFAULT_MIN_TARGETS = 10


def read_top_ranked_models(adata: AnnData, key: str) -> pd.DataFrame:
    """Return the first row of each target in the model table, indexed by target."""
    return read_model_table(adata, key).drop_duplicates("target").set_index("target")


def get_best_models(adata: AnnData, key: str) -> pd.DataFrame:
    """Return each gene's best `model`, `effective_model` and `weight`. Unfitted regulators are `external`."""
    top_models = read_top_ranked_models(adata, key)
    regulators = {name for model in top_models["effective_model"] for name in parse_gate(model).regulators}
    table = top_models[["model", "effective_model", "weight"]].reindex(
        sorted({*top_models.index, *regulators})
    )
    return table.fillna({"model": EXTERNAL_NAME, "effective_model": EXTERNAL_NAME})


def select_network_edges(adata: AnnData, key: str, min_score: float | None) -> pd.DataFrame:
    """Return the rows of `get.edges` that reach `min_score`, or for None those of the best network."""
    table = edges(adata, key)
    validate_min_score(min_score)
    if min_score is not None:
        return table[table["score"] >= min_score].reset_index(drop=True)
    if "selected" in table:
        return table[table["selected"]].reset_index(drop=True)
    gates = get_best_models(adata, key)["effective_model"].map(parse_gate)
    signs_by_pair = {
        (gate_input.regulator, target): gate_input.sign
        for target, gate in gates.items()
        for gate_input in gate.inputs
    }
    pairs = zip(table["regulator"], table["target"], strict=True)
    signs = pd.Series([signs_by_pair.get(pair, 0) for pair in pairs], dtype=int)
    has_gate = table["target"].isin({target for _, target in signs_by_pair})
    signs = signs.mask(~has_gate & (table["score"] > MIN_PROBABLE_SCORE), table["sign"])
    # The best model's sign can differ from the model-averaged sign that `sign_probability` refers to.
    probability = table["sign_probability"].where(signs == table["sign"], 1 - table["sign_probability"])
    return table.assign(sign=signs, sign_probability=probability)[signs != 0].reset_index(drop=True)


def graph(adata: AnnData, key: str = "logic_models", *, min_score: float | None = None) -> nx.DiGraph:
    """Return the network as a networkx graph, with edges from regulator to target.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models` or of `tl.genie3`.
    min_score
        Include every edge of at least this score. By default the edges are those of each target's best effective
        model, with those above 0.5 where that is `external` or `none`; or those that GENIE3 selected.

    Returns
    -------
    A graph whose nodes are gene names. Edges have the columns of :func:`edges`, and an `interaction`:
    `"activates"` or `"inhibits"`. Fitted targets have their best `model`, `effective_model` and its `weight`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.get.graph(adata).edges["gX", "gY"]["interaction"]
    'activates'
    """
    table, network = select_network_edges(adata, key, min_score), nx.DiGraph()
    if "selected" not in table:
        network.add_nodes_from(get_best_models(adata, key).dropna().to_dict("index").items())
    for edge in table.to_dict("records"):
        interaction = "activates" if edge["sign"] > 0 else "inhibits"
        network.add_edge(edge.pop("regulator"), edge.pop("target"), **edge, interaction=interaction)
    return network


def regulons(
    adata: AnnData,
    key: str = "logic_models",
    *,
    min_score: float | None = None,
    min_targets: int | None = None,
) -> pd.DataFrame:
    """Return the network as the `net` of decoupler's methods.

    Parameters
    ----------
    adata, key, min_score
        As in :func:`graph`.
    min_targets
        Extend each regulator's edges to this many, by decreasing score, since decoupler drops regulators with
        fewer than 5 targets. By default 10, or 0 if `min_score` is given or there are at most 10 targets.

    Returns
    -------
    `source`, `target` and `weight`, which is the edge's sign times its score.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> list(scgrn.get.regulons(adata).columns)
    ['source', 'target', 'weight']
    """
    table, all_edges = select_network_edges(adata, key, min_score), edges(adata, key)
    if min_targets is None:
        is_extended = min_score is None and all_edges["target"].nunique() > _DEFAULT_MIN_TARGETS
        min_targets = _DEFAULT_MIN_TARGETS if is_extended else 0
    require_count("min_targets", min_targets, 0)
    candidates = pd.concat([table, all_edges], ignore_index=True).drop_duplicates(["regulator", "target"])
    is_kept = (candidates.index < len(table)) | (candidates.groupby("regulator").cumcount() < min_targets)
    table = candidates[is_kept].sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return pd.DataFrame(
        {"source": table["regulator"], "target": table["target"], "weight": table["sign"] * table["score"]}
    )
