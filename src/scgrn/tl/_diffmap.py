"""`tl.diffmap`."""

import logging
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.inputs.expression import MaskLike, select_cells
from scgrn._anndata.inputs.representation import read_representation, sort_cells
from scgrn._anndata.results.diffmap import Diffmap, KernelWidth, write_diffmap
from scgrn._anndata.results.tables import expand_to_all_cells
from scgrn._trajectory.canonical_order import choose_landmarks
from scgrn._trajectory.diffusion import (
    build_connected_kernel,
    decompose_kernel,
    extend_components,
    select_kernel_width,
)
from scgrn._trajectory.neighbors import compute_squared_distances
from scgrn._trajectory.stored_graphs import build_distance_graph, expand_graph, extend_graphs
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.seeds import to_seed
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count

logger = logging.getLogger("scgrn")


@document_common_parameters
def diffmap(
    adata: AnnData,
    *,
    sigma: float | Literal["auto"] = "auto",
    n_comps: int = 10,
    use_rep: str | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    batch_key: str | None = None,
    scale: Literal["linear", "log2", "log1p"] | None = None,
    noise: Literal["gaussian", "censored", "nb"] | None = None,
    size_factors: str | None = None,
    mask_obs: MaskLike = None,
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Embed cells by a diffusion map with one Gaussian kernel width, chosen from the data.

    The kernel is decomposed as in :func:`scanpy.tl.diffmap`. Above 2,000 cells, the components are computed on 2,000
    landmarks and extended to the other cells. An existing neighbor graph is left unchanged.

    Parameters
    ----------
    adata
        Cells x genes.
    sigma
        Width of the kernel. `"auto"` takes the first maximum of the average dimensionality.
    n_comps
        The number of components, including the trivial first one.
    use_rep
        A key of `obsm`, or `"X"`. By default up to 100 genes are used as they are. With more, `X_pca` is
        used, or else principal components of the (highly variable) genes. Counts, even if normalized or logged,
        are first divided by size factors and log-transformed.
    {layer}
    {use_raw}
    {gene_symbols}
    {batch_key}
    {scale}
    {noise}
    {size_factors}
    {mask_obs}
        The other cells get NaN.
    key_added
        Store the map in `obsm[key_added]` and the rest in `uns[key_added]`.
    rng
        Has no effect: the step is deterministic, and independent of the order of the cells.
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `obsm["X_diffmap"]`, `uns["diffmap_evals"]`
        Components and eigenvalues, as scanpy stores them.
    `obsp["scgrn_diffmap_connectivities"]`, `obsp["scgrn_diffmap_distances"]`
        The kernel, and the distances to each cell's nearest neighbors.
    `uns["scgrn_diffmap"]`
        A `neighbors_key` for these graphs, with `sigma`, the `width_curve` and `params`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.diffmap(adata)
    >>> adata.obsm["X_diffmap"].shape
    (300, 10)
    """
    resolve_result_key(adata, key_added, keys.DIFFMAP_KEY, keys.DIFFMAP_CALL)
    require_writable(adata, copy=copy)
    if sigma != "auto" and (isinstance(sigma, str) or not 0 < sigma < np.inf):
        raise ValueError(f"`sigma` must be 'auto' or a positive width, not {sigma!r}.")
    require_count("n_comps", n_comps, 3)
    seed, cells = to_seed(rng), select_cells(adata, mask_obs)
    source: dict[str, Any] = {
        "use_rep": use_rep,
        "layer": layer,
        "use_raw": use_raw,
        "gene_symbols": gene_symbols,
    }
    source |= {"scale": scale, "noise": noise, "size_factors": size_factors, "batch_key": batch_key}
    with limit_blas_threads():
        points, measurement = read_representation(adata, cells, **source, mask_obs=mask_obs)
        cells, points = sort_cells(adata, cells, points)
        automatic_sigma, width_curve = select_kernel_width(points)
        width = KernelWidth(automatic_sigma if sigma == "auto" else float(sigma), *width_curve)
        landmarks = choose_landmarks(len(cells))
        squared_distances = compute_squared_distances(points[landmarks], points[landmarks])
        kernel, disconnected_count = build_connected_kernel(squared_distances, width.sigma)
        distances = build_distance_graph(squared_distances)
        if disconnected_count:
            logger.warning(
                "The kernel leaves %d of %d cells disconnected. They were connected to the nearest other cells.",
                round(disconnected_count * len(cells) / len(landmarks)),
                len(cells),
            )
        components, eigenvalues = decompose_kernel(kernel, n_comps)
        if len(landmarks) < len(cells):
            components, to_landmarks = extend_components(
                points, landmarks, kernel, width.sigma, components, eigenvalues, n_jobs=n_jobs
            )
            kernel, distances = extend_graphs(kernel, distances, to_landmarks, landmarks, width.sigma)
    result = Diffmap(expand_to_all_cells(adata, cells, components), eigenvalues)
    kernel, distances = (expand_graph(graph, cells, adata.n_obs) for graph in (kernel, distances))
    arguments = {"sigma": sigma, "n_comps": n_comps, "rng": seed, "measurement": measurement, **source}
    return write_diffmap(adata, key_added, result, kernel, distances, width, arguments, copy=copy)
