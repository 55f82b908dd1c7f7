"""`tl.wanderlust`."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.inputs.endpoints import find_root_cells, parse_root
from scgrn._anndata.inputs.expression import MaskLike, select_cells
from scgrn._anndata.inputs.representation import read_representation, sort_cells, validate_branch_sizes
from scgrn._anndata.results.diffmap import inherit_record_source
from scgrn._anndata.results.tables import expand_to_all_cells
from scgrn._anndata.results.trajectory import (
    SINGLE_BRANCH_NAME,
    Ordering,
    has_branches,
    read_branches,
    write_ordering,
)
from scgrn._trajectory.neighbors import find_central_cell
from scgrn._trajectory.ordering import order_cells, scale_to_unit_range
from scgrn._trajectory.wanderlust import METRICS, WanderlustOptions
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import require_choice
from scgrn._utils.seeds import to_seed
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count


@document_common_parameters
def wanderlust(
    adata: AnnData,
    *,
    root: str | Iterable[str] | None = None,
    groupby: str | None = None,
    metric: str = "euclidean",
    n_neighbors: int = 18,
    n_graphs: int = 24,
    n_waypoints: int = 20,
    branches_key: str | None = None,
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
    """Order the cells of each branch by Wanderlust.

    Parameters
    ----------
    adata
        Cells x genes, after :func:`branches` unless `root` is given.
    root
        The first cell, several cells, or a label of `obs[groupby]`; by default the root of the branches.
        Where there are no branches, all cells are ordered as one.
    groupby
        The `obs` column in which `root` is a label.
    metric
        `"euclidean"`, `"cosine"` (the original's, suited to cytometry) or `"correlation"`.
    n_neighbors
        The number of neighbors of each cell, of which each graph keeps a third.
    n_graphs
        The number of graphs in the ensemble.
    n_waypoints
        The number of waypoints in each graph.
    branches_key
        The `key_added` of :func:`branches`.
    use_rep, layer, use_raw, gene_symbols, batch_key, scale, noise, size_factors
        The space in which cells are compared, as in :func:`diffmap`; by default that of the branches.
    {mask_obs}
        The other cells get NaN.
    key_added
        Replaces `wanderlust` in the stored fields' names.
    rng
        Has no effect: the step is deterministic, and independent of the order of the cells.
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `obsm["wanderlust"]`
        Cells x branches, from 0 to 1 on each branch and NaN off it.
    `obsm["wanderlust_membership"]`
        The fate probabilities of the ordered cells.
    `obs["wanderlust_pseudotime"]`
        One ordering of all cells, from 0 to 1, with which every branch's agrees.
    `uns["wanderlust"]`
        The table `branches` of column ids and display names, and `params`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.wanderlust(adata, root=adata.uns["truth"]["root"])
    >>> bool(adata.obs["wanderlust_pseudotime"].corr(adata.obs["true_time"], method="spearman") > 0.99)
    True
    """
    key = resolve_result_key(adata, key_added, keys.WANDERLUST_KEY, keys.WANDERLUST_CALL)
    require_writable(adata, copy=copy)
    require_choice("metric", metric, METRICS)
    require_count("n_neighbors", n_neighbors, 2)
    require_count("n_graphs", n_graphs, 1)
    require_count("n_waypoints", n_waypoints, 1)
    root = None if root is None else parse_root(root)
    seed, cells = to_seed(rng), select_cells(adata, mask_obs)
    source: dict[str, Any] = {
        "use_rep": use_rep,
        "layer": layer,
        "use_raw": use_raw,
        "gene_symbols": gene_symbols,
    }
    source |= {"scale": scale, "noise": noise, "size_factors": size_factors, "batch_key": batch_key}
    tip_names: Sequence[str | None]
    if root is not None and branches_key is None and not has_branches(adata):
        built_on, default_root, tip_names = [], root, [None]
        names = ids = [SINGLE_BRANCH_NAME]
        unmasked_membership = np.ones((adata.n_obs, 1))
    else:
        branches_key = branches_key or keys.BRANCHES_KEY
        names, ids, _, unmasked_membership, default_root, tip_names = read_branches(
            adata, branches_key, current=True
        )
        built_on, source = [branches_key], inherit_record_source(adata, branches_key, source)
    cells = cells[unmasked_membership[cells].any(axis=1)]
    membership = np.zeros_like(unmasked_membership)
    membership[cells] = unmasked_membership[cells]
    validate_branch_sizes(names, membership)
    options = WanderlustOptions(metric, n_neighbors, n_graphs, n_waypoints)
    with limit_blas_threads():
        points, measurement = read_representation(adata, cells, **source, mask_obs=mask_obs)
        cells, points = sort_cells(adata, cells, points)
        root_index = find_central_cell(
            points, find_root_cells(adata, cells, default_root if root is None else root, groupby)
        )
        # A tip is the far end only as seen from the root of its branch.
        cell_names = adata.obs_names[cells]
        tips = [
            next(map(int, np.flatnonzero(cell_names == name)), None) if root is None else None
            for name in tip_names
        ]
        positions = order_cells(points, membership[cells], root_index, tips, options, n_jobs=n_jobs)
    positions = expand_to_all_cells(adata, cells, positions)
    pseudotime = scale_to_unit_range(np.where(membership > 0, positions[:, None], np.nan))
    arguments = {
        "root": root,
        "groupby": groupby,
        "rng": seed,
        "metric": metric,
        "n_neighbors": n_neighbors,
        "n_graphs": n_graphs,
        "n_waypoints": n_waypoints,
        "measurement": measurement,
        **source,
    }
    ordering = Ordering(names, ids, pseudotime, membership)
    return write_ordering(
        adata, key, ordering, scale_to_unit_range(positions), arguments, built_on=built_on, copy=copy
    )
