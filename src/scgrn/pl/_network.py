"""The signed network, with its gates."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from scgrn import get
from scgrn._anndata.results.genie3 import is_genie3_key
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._inference.network_fit import NetworkFit
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import Gate
from scgrn._utils.names import format_names, require_choice
from scgrn._utils.types import FloatArray
from scgrn._utils.validation import require_count
from scgrn.get._arguments import validate_min_score
from scgrn.get._edge_selection import (
    compute_edge_distances,
    list_genie3_edges,
    list_logic_edges,
    rank_edges,
    truncate_edges,
)
from scgrn.get._gate_graph import GateGraph, build_gate_graph, get_node_gene
from scgrn.get._network import read_top_ranked_models
from scgrn.get._peaks import make_peak_table
from scgrn.get._stored_fit import read_fit
from scgrn.pl._arguments import select_names, validate_optional_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY, GRAY, SIGN_COLORS, SIGN_LABELS
from scgrn.pl._drawing.labels import format_truncation_note, set_title
from scgrn.pl._drawing.legend_entries import LegendEntry, make_line_entry
from scgrn.pl._drawing.network_colors import COLOR_MODES, NO_COLORING, NodeColoring, color_genes
from scgrn.pl._drawing.network_diagram import NetworkDiagram, compute_spacing_factor, make_edge_style
from scgrn.pl._drawing.panel_grid import PanelGrid, PlotResult

_MAX_GENE_COUNT = 300
_MAX_GENE_COUNT_WITH_ISOLATED = 60
_MAX_LABELED_EDGE_COUNT = 24
_MAX_TITLE_GENE_COUNT = 5
_SIGN_MARKER_STYLES: dict[int, dict[str, Any]] = {
    1: {"marker": ">"},
    -1: {"marker": "|", "ms": 9, "mew": 2},
    0: {},
}


class _Network(NamedTuple):
    """All that could be drawn of one result. GENIE3 has no `gates` and no `network_fit`."""

    edges: pd.DataFrame  # as in `get._edge_selection`
    targets: list[str]
    genes: Collection[str]
    gates: Mapping[str, Gate]
    network_fit: NetworkFit | None


def _read_network(
    adata: AnnData, key: str, targets: str | Iterable[str] | None, min_score: float | None
) -> _Network:
    edge_table = get.edges(adata, key)
    if is_genie3_key(adata, key):
        gates, network_fit, description = {}, None, "a target of GENIE3"
        edges = list_genie3_edges(edge_table, min_score)
        all_targets = dict.fromkeys(edge_table["target"].unique())
        genes: Collection[str] = all_targets | dict.fromkeys(edge_table["regulator"].unique())
    else:
        gates = read_top_ranked_models(adata, key)["effective_model"].map(cache(parse_gate)).to_dict()
        network_fit, description = read_fit(adata, key), "a fitted target"
        edges = list_logic_edges(edge_table, gates, min_score)
        all_targets = gates
        genes = network_fit.dataset.genes
    targets = select_names(targets, all_targets, description)
    return _Network(edges[edges["target"].isin(targets)], targets, genes, gates, network_fit)


def _list_lineage_genes(network_fit: NetworkFit, edges: pd.DataFrame, fates: list[str]) -> list[str]:
    """Return the genes of `edges` that are specific to any of `fates`."""
    peak_table = make_peak_table(network_fit, sorted({*edges["regulator"], *edges["target"]}))
    return list(peak_table.loc[peak_table["specific"] & peak_table["branch"].isin(fates), "gene"])


def _select_genes(graph: GateGraph, requested_genes: Collection[str]) -> list[str]:
    """Return the genes with an edge, and in a small graph the isolated ones of `requested_genes` too."""
    connected_genes = {get_node_gene(node) for edge in graph.edges for node in edge.endpoints}
    all_genes = connected_genes.union(requested_genes)
    genes = all_genes if len(all_genes) <= _MAX_GENE_COUNT_WITH_ISOLATED else connected_genes
    if len(genes) > _MAX_GENE_COUNT:
        raise ValueError(
            f"{len(genes):,} genes exceed the limit of {_MAX_GENE_COUNT} in one diagram. Lower `max_edges`."
        )
    return sorted(genes)


def _stack_positions(positions: Mapping[str, Sequence[float]] | None, genes: list[str]) -> FloatArray | None:
    """Return `positions` as a genes x 2 array, or None for the automatic layout."""
    if positions is None or not genes:
        return None
    if missing := [gene for gene in genes if gene not in positions]:
        raise KeyError(f"`positions` lacks {format_names(missing)}.")
    return np.array([positions[gene] for gene in genes], float)


def _make_legend_entries(
    graph: GateGraph, genes: list[str], coloring: NodeColoring, score_name: str, max_score: float
) -> list[LegendEntry]:
    edges = graph.regulatory_edges
    entries = [
        make_line_entry(label, SIGN_COLORS[sign], markevery=[-1], **_SIGN_MARKER_STYLES[sign])
        for sign, label in SIGN_LABELS.items()
        if any(edge.sign == sign for edge in edges)
    ]
    if edges:
        entries += [
            make_line_entry(
                f"{score_name} {round(max_score * strength, 2):g}", **make_edge_style(DARK_GRAY, strength)
            )
            for strength in (1, 0.5, 0.1)
        ]
    if any(edge.is_alternative for edge in edges):
        entries.append(make_line_entry("not in best model", GRAY, linestyle=":"))
    if not set(genes).isdisjoint(graph.external_genes):
        entries.append(
            (Patch(facecolor="white", edgecolor=DARK_GRAY, linestyle="--", linewidth=0.8), "external")
        )
    return entries + [
        (Patch(facecolor=color, edgecolor=GRAY, linewidth=0.5), label)
        for label, color in coloring.legend.items()
    ]


def _format_title(focus_genes: list[str], fates: list[str], edge_count: int, total_edge_count: int) -> str:
    names = (
        ", ".join(focus_genes) if len(focus_genes) <= _MAX_TITLE_GENE_COUNT else f"{len(focus_genes)} genes"
    )
    subject = " and ".join(filter(None, [names, f"the fate {', '.join(fates)}" if fates else ""]))
    if not total_edge_count:
        return f"No edges around {subject}" if subject else "No edges"
    note = format_truncation_note(edge_count, total_edge_count, "edges")
    return f"Around {subject}{note}" if subject else note and f"The core of the network{note}"


@fill_docstring
def network(
    adata: AnnData,
    targets: str | Iterable[str] | None = None,
    *,
    around: str | Iterable[str] | None = None,
    fate: str | Iterable[str] | None = None,
    depth: int = 1,
    color: Literal["auto", "lineage", "peak_time"] | None = "auto",
    min_score: float | None = None,
    max_edges: int | None = 50,
    numbers: bool | None = None,
    positions: Mapping[str, Sequence[float]] | None = None,
    key: str = "logic_models",
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the signed network: arrowheads activate, bars inhibit, and AND and OR nodes combine inputs.

    Each target has the gate of its best model, without collapsed inputs, and its other probable edges from
    `get.edges`. Those are dotted if the target has a gate. An edge's width, saturation and arrowhead show its
    probability.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models` or `tl.genie3`, and its key. GENIE3 has weights and no gates.
    targets
        Draw only these genes and their regulators.
    around
        Draw the neighborhood of these genes: their regulators and their targets.
    fate
        Draw the neighborhood of the genes that are specific to these branches, according to `get.peaks`.
    depth
        The number of steps upstream and downstream that a neighborhood spans.
    color
        Fill each gene by its lineages or by the time of its peak, from `get.peaks`. `"auto"` is the lineage if
        the fit has several branches, else the time. GENIE3's genes have no color.
    min_score
        The minimum probability of an edge; a gate is drawn whole if any input reaches it. By default every gate
        is drawn, other edges from 0.5, and those into a target without a gate from 0.1. For GENIE3, the minimum
        weight; by default its threshold.
    max_edges
        The maximum number of edges, or None. Probable edges come first, and among them each regulator's best six,
        with a preference for those into another regulator. The title reports any truncation.
    numbers
        Whether to label each edge with its score; by default for up to 24 edges.
    positions
        `(x, y)` for each gene, in any unit, instead of the automatic layout.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, models={"gZ": "or(gX+,gY-)"}, pseudotime="true_time")
    >>> [text.get_text() for text in scgrn.pl.network(adata, numbers=False, show=False).texts]
    ['gX', 'gY', 'gZ', 'OR']
    """
    validate_optional_count("max_edges", max_edges)
    require_count("depth", depth, 1)
    require_choice("color", color, (*COLOR_MODES, None))
    validate_min_score(min_score)
    key = resolve_fit_key(adata, key)
    edges, targets, all_genes, gates, network_fit = _read_network(adata, key, targets, min_score)
    if network_fit is None and (fate is not None or color not in ("auto", None)):
        raise ValueError(f"`fate` and `color` need the key of a fit, but {key!r} is a result of GENIE3.")

    focus_genes = [] if around is None else select_names(around, all_genes, "a gene of the network")
    fates, centers = [], focus_genes
    if fate is not None and network_fit is not None:
        fates = select_names(fate, network_fit.branches, "a branch of the fit")
        centers = [*focus_genes, *_list_lineage_genes(network_fit, edges, fates)]
    is_neighborhood = bool(focus_genes or fates)
    distances = compute_edge_distances(edges, centers, depth) if is_neighborhood else 0.0
    ranked_edges = rank_edges(edges, distances, focus_genes)
    shown_edges = truncate_edges(ranked_edges, max_edges)
    graph = build_gate_graph(shown_edges, gates)
    genes = _select_genes(graph, focus_genes if is_neighborhood else targets)
    gene_positions = _stack_positions(positions, genes)
    if network_fit is None:
        coloring, score_name, max_score = NO_COLORING, "weight", max(shown_edges["score"], default=1)
    else:
        coloring = color_genes(adata, key, network_fit, genes, color) if color else NO_COLORING
        score_name, max_score = "probability", 1

    height = max(3.6, 1.45 * np.sqrt(len(genes)) * compute_spacing_factor(genes, len(graph.gate_nodes)))
    grid = PanelGrid(ax, panel_size=(1.35 * height, height))
    if grid.owns_figure:
        # The diagram is sized from the axes, which constrained layout will expand to the whole figure.
        grid.ax.set_position((0, 0, 1, 1))
        grid.ax.set_in_layout(True)
    diagram = NetworkDiagram(grid.ax, graph, genes, gene_positions)
    diagram.draw_graph(max_score, coloring.colors, focus_genes)
    if numbers or (numbers is None and len(shown_edges) <= _MAX_LABELED_EDGE_COUNT):
        diagram.draw_score_labels()
    set_title(grid.ax, _format_title(focus_genes, fates, len(shown_edges), len(ranked_edges)))
    grid.add_legend(_make_legend_entries(graph, genes, coloring, score_name, max_score))
    return grid.finalize_plot(show, return_fig)
