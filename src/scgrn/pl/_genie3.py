"""GENIE3's edge weights as a ranking or a matrix."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from scgrn._anndata.results.genie3 import read_genie3_edges, read_genie3_threshold
from scgrn._utils.names import require_choice
from scgrn.get._edges import mask_unknown_signs
from scgrn.pl._arguments import validate_optional_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY, SIGN_COLORS, SIGN_LABELS
from scgrn.pl._drawing.labels import LITERAL_TEXT, format_truncation_note, set_row_labels, set_title
from scgrn.pl._drawing.legend_entries import make_line_entry, make_marker_entry
from scgrn.pl._drawing.panel_grid import MAX_VECTOR_POINT_COUNT, PanelGrid, PlotResult

_MAX_LABELED_EDGE_COUNT = 60
_MIN_DEFAULT_EDGE_COUNT = 30
_MAX_DEFAULT_EDGE_COUNT = 20_000
_MAX_MATRIX_GENE_COUNT = 60
_SIGN_SYMBOLS = {1: "→", -1: "⊣", 0: "→?"}


def _plot_ranking(
    edges: pd.DataFrame, threshold: float, edge_count: int | None, ax: Axes | None
) -> PanelGrid:
    selected_count = int(edges["selected"].sum())
    default_count = int(np.clip(2 * selected_count, _MIN_DEFAULT_EDGE_COUNT, _MAX_DEFAULT_EDGE_COUNT))
    top_edges = edges.head(edge_count or default_count)
    shown_count, signs = len(top_edges), mask_unknown_signs(top_edges)
    ranks, colors = np.arange(1, shown_count + 1), [SIGN_COLORS[sign] for sign in signs]
    has_labels = shown_count <= _MAX_LABELED_EDGE_COUNT
    grid = PanelGrid(ax, panel_size=(max(4.4, 1 + 0.15 * shown_count) if has_labels else 5, 3.8))
    if has_labels:
        grid.ax.bar(ranks, top_edges["score"], color=colors)
        labels = [
            f"{regulator} {_SIGN_SYMBOLS[sign]} {target}"
            for regulator, sign, target in zip(
                top_edges["regulator"], signs, top_edges["target"], strict=True
            )
        ]
        grid.ax.set_xticks(ranks, labels, rotation=90, fontsize="small", **LITERAL_TEXT)
        grid.ax.set_xlim(0.2, shown_count + 0.8)
    else:
        rasterized = shown_count > MAX_VECTOR_POINT_COUNT
        grid.ax.scatter(ranks, top_edges["score"], 10, colors, lw=0, rasterized=rasterized)
        grid.ax.set_xlabel("rank of edge")
    grid.ax.axhline(threshold, color=DARK_GRAY, linestyle="--", lw=1)
    grid.ax.set(ylabel="weight", ylim=(0, None))
    set_title(grid.ax, f"{selected_count:,} of {len(edges):,} edges selected")
    sign_entries = [
        make_marker_entry(label, SIGN_COLORS[sign], "s")
        for sign, label in SIGN_LABELS.items()
        if (signs == sign).any()
    ]
    threshold_entry = make_line_entry(f"threshold {threshold:.3g}", DARK_GRAY, linestyle="--", lw=1)
    grid.add_legend([*sign_entries, threshold_entry])
    return grid


def _plot_matrix(edges: pd.DataFrame, threshold: float, ax: Axes | None) -> PanelGrid:
    regulators = sorted(edges["regulator"].unique()[:_MAX_MATRIX_GENE_COUNT])
    targets = sorted(edges["target"].unique()[:_MAX_MATRIX_GENE_COUNT])
    shown_edges = edges[edges["regulator"].isin(regulators) & edges["target"].isin(targets)]
    if shown_edges.empty:
        raise ValueError("`kind='matrix'` requires an edge of positive weight, but all GENIE3 weights are 0.")
    rows = pd.Index(regulators).get_indexer(shown_edges["regulator"])
    columns = pd.Index(targets).get_indexer(shown_edges["target"])
    weights = np.zeros((len(regulators), len(targets)))
    weights[rows, columns] = shown_edges["score"]
    is_selected = shown_edges["selected"].to_numpy()

    grid = PanelGrid(ax, panel_size=(3.4 + 0.14 * len(targets), 2.2 + 0.14 * len(regulators)))
    grid.add_colorbar(grid.ax.imshow(weights, "viridis", vmin=0, aspect="auto"), "weight")
    grid.ax.scatter(columns[is_selected], rows[is_selected], 14, "white", edgecolors=DARK_GRAY, lw=0.6)
    set_row_labels(grid.ax, regulators)
    grid.ax.set_xticks(range(len(targets)), targets, rotation=90, fontsize="small", **LITERAL_TEXT)
    grid.ax.set(xlabel="target", ylabel="regulator", ylim=(len(regulators) - 0.5, -0.5))
    truncation_note = format_truncation_note(len(shown_edges), len(edges), "edges")
    set_title(grid.ax, f"Dots mark weights from {threshold:.3g}{truncation_note}")
    return grid


@fill_docstring
def genie3(
    adata: AnnData,
    *,
    kind: Literal["ranked", "matrix"] = "ranked",
    n_edges: int | None = None,
    key: str = "genie3",
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot GENIE3's edge weights, with the selection threshold.

    Parameters
    ----------
    adata, key
        The result of `tl.genie3`, and its key.
    kind
        `"ranked"` draws edges by rank, colored by sign and labeled if there are at most 60. `"matrix"` draws the
        60 regulators and 60 targets with the highest weights.
    n_edges
        The number of edges to rank; by default twice the number selected, and at least 30.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.genie3(adata, n_trees=10)
    >>> len(scgrn.pl.genie3(adata, show=False).patches)
    6
    """
    require_choice("kind", kind, ("ranked", "matrix"))
    validate_optional_count("n_edges", n_edges)
    edges, threshold = read_genie3_edges(adata, key), read_genie3_threshold(adata, key)
    if kind == "matrix":
        return _plot_matrix(edges, threshold, ax).finalize_plot(show, return_fig)
    return _plot_ranking(edges, threshold, n_edges, ax).finalize_plot(show, return_fig)
