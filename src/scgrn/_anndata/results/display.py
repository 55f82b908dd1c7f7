"""What plots read in addition to results: embeddings, and the colors that scanpy stores in `uns`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.diffmap import has_diffmap, read_diffmap
from scgrn._anndata.results.provenance import get_producer
from scgrn._anndata.results.tables import read_branch_column
from scgrn._anndata.results.trajectory import has_branches
from scgrn._anndata.source import find_obsm_key
from scgrn._utils.names import require_known
from scgrn._utils.types import FloatArray

AXIS_PREFIXES = {"pca": "PC", "umap": "UMAP", "tsne": "tSNE", "draw_graph_fa": "FA", "draw_graph_fr": "FR"}


class Embedding(NamedTuple):
    """Cells x components, and the prefix of the axis labels."""

    coordinates: FloatArray
    name: str


def _iterate_dependencies(adata: AnnData, key: str) -> Iterator[str]:
    """The keys of the result and of its transitive dependencies, breadth first."""
    queue = [key]
    for result_key in queue:
        if get_producer(adata, result_key) is not None:
            yield result_key
            queue += [name for name in adata.uns[result_key]["params"]["built_on"] if name not in queue]


def _find_branches_key(adata: AnnData, key: str) -> str | None:
    return next((name for name in _iterate_dependencies(adata, key) if has_branches(adata, name)), None)


def get_branch_order(adata: AnnData, key: str) -> list[str]:
    """The names of all the branches that a result depends on, including those that it did not use."""
    branches_key = _find_branches_key(adata, key)
    return [] if branches_key is None else read_branch_column(adata.uns[branches_key], "name")


def _read_category_colors(adata: AnnData, column: str) -> dict[str, str]:
    if column not in adata.obs or not isinstance(adata.obs[column].dtype, pd.CategoricalDtype):
        return {}
    labels = map(str, adata.obs[column].cat.categories)
    return dict(zip(labels, adata.uns.get(keys.get_colors_key(column), ()), strict=False))


def get_branch_colors(adata: AnnData, key: str, names: Sequence[str]) -> dict[str, str]:
    """The colors of the column of branch labels, else of any column whose categories include all `names`."""
    label_column = keys.get_label_column(_find_branches_key(adata, key) or keys.BRANCHES_KEY)
    label_colors = _read_category_colors(adata, label_column)
    if label_colors.keys() & set(names):
        return label_colors
    palettes = (_read_category_colors(adata, column) for column in adata.obs)
    palette = next((colors for colors in palettes if colors.keys() >= set(names)), {})
    return {name: palette[name] for name in names if palette}


def _find_default_basis(adata: AnnData, key: str) -> str:
    for result_key in _iterate_dependencies(adata, key):
        if diffmap_key := adata.uns[result_key]["params"].get("diffmap_key"):
            return str(diffmap_key)
    fallbacks = () if has_diffmap(adata) else (keys.UMAP_BASIS, keys.PCA_BASIS)
    return next((basis for basis in fallbacks if find_obsm_key(adata, basis)), keys.DIFFMAP_BASIS)


def read_embedding(adata: AnnData, basis: str | None, key: str) -> Embedding:
    """`obsm[basis]`, with or without `X_`; by default the diffusion map that the result `key` depends on."""
    basis = _find_default_basis(adata, key) if basis is None else basis
    name = basis.removeprefix("X_")
    prefixed_key = f"X_{name}"
    diffmap_key = None if prefixed_key == keys.DIFFMAP_BASIS else basis
    if diffmap_key is None or has_diffmap(adata, diffmap_key):
        return Embedding(read_diffmap(adata, diffmap_key, current=False).components[:, 1:], "DC")
    obsm_key = find_obsm_key(adata, basis) or basis
    require_known(obsm_key, list(adata.obsm), "an embedding in `obsm`")
    coordinates = np.asarray(adata.obsm[obsm_key], dtype=float).reshape(adata.n_obs, -1)
    return Embedding(coordinates, AXIS_PREFIXES.get(name, f"{name} "))
