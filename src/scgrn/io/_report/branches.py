"""The report's section on the branches of the fit."""

import base64
from collections.abc import Mapping
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from scgrn._anndata.keys import UMAP_BASIS
from scgrn._anndata.results.display import Embedding, read_embedding
from scgrn._anndata.results.logic_models import read_cell_times
from scgrn._anndata.source import find_obsm_key
from scgrn._inference.network_fit import NetworkFit
from scgrn.pl._drawing.colors import LIGHT_GRAY
from scgrn.pl._drawing.embedding_view import EmbeddingView
from scgrn.pl._drawing.labels import format_time_label
from scgrn.pl._trajectory import draw_overlaid_branches

_FIGURE_SIZE, _FIGURE_DPI = (9.5, 3.9), 150


class BranchRow(NamedTuple):
    name: str
    color: str
    cell_count: int
    exclusive_cell_count: int
    end_time: float
    specific_genes: list[str]  # those of the fewest lineages first


def list_branches(
    adata: AnnData, key: str, network_fit: NetworkFit, peak_table: pd.DataFrame, colors: Mapping[str, str]
) -> list[BranchRow]:
    """Return a row for each branch. `peak_table` is that of `get.peaks`."""
    is_member, dataset = np.isfinite(read_cell_times(adata, key)), network_fit.dataset
    cell_counts, exclusive_counts = is_member.sum(axis=0), is_member[is_member.sum(axis=1) == 1].sum(axis=0)
    end_times = dataset.grid.time[dataset.grid.is_branch_end] * dataset.time_scale
    specific = peak_table[peak_table["specific"]]
    specific = specific.assign(
        lineage_count=specific.groupby("gene")["branch"].transform("size"),
        signal_to_noise=[dataset.genes[gene].signal_to_noise for gene in specific["gene"]],
    ).sort_values(["lineage_count", "signal_to_noise"], ascending=[True, False])
    return [
        BranchRow(
            name,
            colors[name],
            int(cell_counts[index]),
            int(exclusive_counts[index]),
            float(end_times[index]),
            list(specific.loc[specific["branch"] == name, "gene"]),
        )
        for index, name in enumerate(network_fit.branches)
    ]


def _find_embedding(adata: AnnData, key: str, basis: str | None) -> Embedding | None:
    """Return the requested embedding, or a default one if `adata` has any of two or more components."""
    if basis is not None:
        return read_embedding(adata, basis, key)
    try:
        embedding = read_embedding(adata, find_obsm_key(adata, UMAP_BASIS), key)
    except KeyError:
        return None
    return embedding if embedding.coordinates.shape[1] >= 2 else None


def render_embedding(
    adata: AnnData, key: str, basis: str | None, network_fit: NetworkFit, colors: Mapping[str, str]
) -> str | None:
    """Return a PNG of the cells by branch and by time as a data URL, or None without an embedding.

    The page has the legend of the branches, because the browser has fonts for names in any script.
    """
    if (embedding := _find_embedding(adata, key, basis)) is None:
        return None
    times = np.ma.masked_invalid(read_cell_times(adata, key))
    is_member = ~np.ma.getmaskarray(times)
    is_fitted = is_member.any(axis=1)
    figure = Figure(_FIGURE_SIZE, layout="constrained")  # not pyplot's, which a notebook would display
    view = EmbeddingView(
        embedding,
        np.isin(np.arange(adata.n_obs), times.argmax(axis=0) if adata.n_obs else []),
        2,
        components="auto" if embedding.name == "DC" else None,
        projection="2d",
        marker_size=None,
        clip=True,
        ncols=None,
        ax=figure.subplots(1, 2),
    )
    draw_overlaid_branches(view, network_fit.branches, is_member, colors)
    time_ax = view.grid.panels[1]
    view.draw_cells(time_ax, ~is_fitted, color=LIGHT_GRAY)
    scatter = view.draw_cells(time_ax, is_fitted, c=times[is_fitted].mean(axis=1), cmap="viridis")
    view.grid.add_colorbar(scatter, format_time_label(network_fit.time_unit))
    view.finalize_plot(show=False, return_fig=False)
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=_FIGURE_DPI)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
