"""Branches and pseudotime on an embedding."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata.results.display import read_embedding
from scgrn._anndata.results.trajectory import SHARED_LABEL, read_branches, read_ordering
from scgrn._utils.types import BoolArray
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY, LIGHT_GRAY, assign_branch_colors
from scgrn.pl._drawing.embedding_view import Components, EmbeddingView
from scgrn.pl._drawing.labels import set_title
from scgrn.pl._drawing.legend_entries import LegendEntry, make_marker_entry
from scgrn.pl._drawing.panel_grid import AxesLike, PlotResult


def draw_overlaid_branches(
    view: EmbeddingView, names: Sequence[str], membership: BoolArray, colors: Mapping[str, str]
) -> list[LegendEntry]:
    """Draw each cell once: unassigned, shared between branches, or in the color of its only branch."""
    branch_counts = membership.sum(axis=1)
    exclusive_masks = membership.T & (branch_counts == 1)
    groups = [
        ("on no branch", branch_counts == 0, LIGHT_GRAY),
        (SHARED_LABEL, branch_counts > 1, colors[SHARED_LABEL]),
        *((name, mask, colors[name]) for name, mask in zip(names, exclusive_masks, strict=True)),
    ]
    legend_entries = []
    for label, cell_mask, color in groups:
        if cell_mask.any():
            view.draw_cells(view.grid.ax, cell_mask, color=color)
            legend_entries.append(make_marker_entry(label, color))
    return legend_entries


@fill_docstring
def branches(
    adata: AnnData,
    basis: str | None = None,
    *,
    components: Components = None,
    projection: Literal["2d", "3d"] = "2d",
    split: bool = False,
    size: float | None = None,
    clip: bool = True,
    ncols: int | None = None,
    key: str = "branches",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the cells of each branch on an embedding, with the root and the tips.

    Parameters
    ----------
    adata, key
        The result of `tl.branches`, and its key.
    split
        Whether each branch has its own panel, with all its cells, including those before a branch point.
    $embedding_parameters
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.diffmap(adata)
    >>> scgrn.tl.branches(adata, adata.uns["truth"]["root"])
    >>> scgrn.pl.branches(adata, show=False).get_xlabel()
    'DC1'
    """
    result = read_branches(adata, key, current=False)
    landmark_cells = [*result.tips, result.root] if len(result.tips) < 3 else result.tips
    colors = assign_branch_colors(adata, key, result.names)
    view = EmbeddingView(
        read_embedding(adata, basis, key),
        adata.obs_names.isin(landmark_cells),
        len(result.names) if split else 1,
        components=components,
        projection=projection,
        marker_size=size,
        clip=clip,
        ncols=ncols,
        ax=ax,
    )
    legend_entries = [] if split else draw_overlaid_branches(view, result.names, result.members, colors)
    for index, (name, tip) in enumerate(zip(result.names, result.tips, strict=True)):
        panel = view.grid.panels[index if split else 0]
        if split:
            view.draw_cells(panel, ~result.members[:, index], color=LIGHT_GRAY)
            view.draw_cells(panel, result.members[:, index], color=colors[name])
            set_title(panel, name)
        view.highlight_cell(panel, adata.obs_names == tip, "D", 7, colors[name])
    for panel in view.grid.panels:
        view.highlight_cell(panel, adata.obs_names == result.root, "*", 13, DARK_GRAY)
    if result.root in adata.obs_names:
        legend_entries.append(make_marker_entry("root", DARK_GRAY, "*", ms=10))
    if adata.obs_names.isin(result.tips).any():
        legend_entries.append(make_marker_entry("tip", DARK_GRAY, "D", mfc="white"))
    view.grid.add_legend(legend_entries)
    return view.finalize_plot(show, return_fig)


@fill_docstring
def wanderlust(
    adata: AnnData,
    basis: str | None = None,
    *,
    components: Components = None,
    projection: Literal["2d", "3d"] = "2d",
    size: float | None = None,
    clip: bool = True,
    ncols: int | None = None,
    key: str = "wanderlust",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the pseudotime of `tl.wanderlust` on an embedding, with one panel for each branch.

    Parameters
    ----------
    adata, key
        The result of `tl.wanderlust`, and its key.
    $embedding_parameters
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.diffmap(adata)
    >>> scgrn.tl.wanderlust(adata, root=adata.uns["truth"]["root"])
    >>> figure = scgrn.pl.wanderlust(adata, return_fig=True)
    """
    ordering = read_ordering(adata, key, current=False)
    terminal_indices = np.argsort(-ordering.pseudotime, axis=0)[:1]  # NaN sorts last
    view = EmbeddingView(
        read_embedding(adata, basis, key),
        np.isin(np.arange(adata.n_obs), terminal_indices),
        len(ordering.names),
        components=components,
        projection=projection,
        marker_size=size,
        clip=clip,
        ncols=ncols,
        ax=ax,
    )
    for panel, name, pseudotime in zip(view.grid.panels, ordering.names, ordering.pseudotime.T, strict=True):
        is_member = np.isfinite(pseudotime)
        view.draw_cells(panel, ~is_member, color=LIGHT_GRAY)
        scatter = view.draw_cells(panel, is_member, c=pseudotime[is_member], cmap="viridis", vmin=0, vmax=1)
        set_title(panel, name)
    view.grid.add_colorbar(scatter, "pseudotime")
    return view.finalize_plot(show, return_fig)
