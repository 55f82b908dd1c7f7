"""`tl.branches`."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.inputs.endpoints import (
    CYCLE_MESSAGE,
    find_named_cells,
    find_root_cells,
    parse_root,
    require_early_root,
)
from scgrn._anndata.inputs.expression import MaskLike, select_cells
from scgrn._anndata.inputs.representation import read_representation, sort_cells, validate_branch_sizes
from scgrn._anndata.results.diffmap import (
    get_diffmap_id,
    get_diffmap_record_key,
    inherit_diffmap_source,
    read_diffmap,
)
from scgrn._anndata.results.tables import make_column_ids
from scgrn._anndata.results.trajectory import SHARED_LABEL, Branches, has_branches, write_branches
from scgrn._trajectory.branching import (
    BranchingOptions,
    CycleError,
    DisconnectedError,
    LineageTree,
    find_branches,
)
from scgrn._trajectory.diffusion import compute_slow_modes
from scgrn._trajectory.membership import normalize_membership
from scgrn._trajectory.neighbors import find_central_cell
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import format_names, to_name_list
from scgrn._utils.seeds import to_seed
from scgrn._utils.types import FloatArray, IntArray, RngLike
from scgrn._utils.validation import require_count

logger = logging.getLogger("scgrn")


@document_common_parameters
def branches(
    adata: AnnData,
    root: str | Iterable[str],
    *,
    tips: str | Sequence[str] | None = None,
    n_branches: int | None = None,
    groupby: str | None = None,
    paths: Mapping[str, Sequence[str]] | None = None,
    n_neighbors: int = 15,
    adjust_root: bool = True,
    collection_time: str | None = None,
    diffmap_key: str | None = None,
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
    """Split cells into branches that run from a root to each tip, sharing the cells before a fork.

    Parameters
    ----------
    adata
        Cells x genes, after :func:`diffmap` or :func:`scanpy.tl.diffmap` unless `paths` is given.
    root
        The name of an early cell, a label of `obs[groupby]`, or a list of either. No tip is detected among
        these cells.
    tips
        Where branches end: cell names, or labels of `obs[groupby]`. By default they are detected.
        Cells on a lineage that leads to none of them get no branch.
    n_branches
        The number of tips to detect; by default it is inferred.
    groupby
        The `obs` column that holds the labels.
    paths
        Each branch's labels from first to last, such as `{"CLP": ["HSC", "LMPP", "CLP"]}`.
        Membership is then taken from the labels alone.
    n_neighbors
        The number of neighbors at 1,000 cells. It scales with the square root of the number of cells, up
        to 2,000 cells. Fewer neighbors resolve shorter branches, and more are more robust to noise.
    adjust_root
        Move a root that lies near the start of the trajectory to that start.
    collection_time
        The `obs` column of sampling times, in a time course. A root among the late cells is then an error, and
        gaps of any length between the samples are bridged.
    diffmap_key
        The `key_added` of :func:`diffmap`.
    use_rep, layer, use_raw, gene_symbols, batch_key, scale, noise, size_factors
        The space in which lengths are measured, as in :func:`diffmap`; by default that of the diffusion map.
    {mask_obs}
        The other cells get no branch.
    key_added
        Replaces `branches` and `branch` in the stored fields' names.
    rng
        Has no effect: the step is deterministic, and independent of the order of the cells.
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `obsm["branches"]`
        Cells x branches, True for members, in the order of `tips` or `paths`.
    `obsm["branches_membership"]`
        Fate probabilities. A row sums to 1, or to 0 for a cell on no branch.
    `obs["branch"]`
        The branch's name, or `"shared"` for a cell on several.
    `uns["branches"]`
        The `root` cell that was used, the table `branches` of column ids, names and tip cells, and `params`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.diffmap(adata)
    >>> scgrn.tl.branches(adata, adata.uns["truth"]["root"])
    >>> adata.obsm["branches"].shape
    (400, 4)
    """
    key = resolve_result_key(adata, key_added, keys.BRANCHES_KEY, keys.BRANCHES_CALL)
    require_writable(adata, copy=copy)
    if n_branches is not None:
        require_count("n_branches", n_branches, 1)
    require_count("n_neighbors", n_neighbors, 2)
    root = parse_root(root)
    names = _resolve_branch_names(tips, n_branches, groupby, paths)
    seed, cells = to_seed(rng), select_cells(adata, mask_obs)
    source: dict[str, Any] = {
        "use_rep": use_rep,
        "layer": layer,
        "use_raw": use_raw,
        "gene_symbols": gene_symbols,
    }
    source |= {"scale": scale, "noise": noise, "size_factors": size_factors, "batch_key": batch_key}
    source = inherit_diffmap_source(adata, diffmap_key, source)
    arguments = {
        "root": root,
        "tips": None if tips is None else names,
        "groupby": groupby,
        "rng": seed,
        "n_branches": n_branches,
        "n_neighbors": n_neighbors,
        "adjust_root": adjust_root,
        "collection_time": collection_time,
        "is_masked": mask_obs is not None,
        **source,
    }
    with limit_blas_threads():
        if paths is None:
            components, eigenvalues = read_diffmap(adata, diffmap_key, current=True)
            cells = _select_mapped_cells(adata, key, cells, components, is_masked=mask_obs is not None)
            points, measurement = read_representation(adata, cells, **source, mask_obs=mask_obs)
            cells, points = sort_cells(adata, cells, points)
            root_cells = find_root_cells(adata, cells, root, groupby)
            tip_groups = [find_named_cells(adata, cells, tip, groupby, "tips") for tip in names]
            if collection_time is not None:
                require_early_root(adata, cells, points, root_cells, collection_time)
            root_index = find_central_cell(points, root_cells)
            _require_distinct_tips(points, root_index, dict(zip(names, tip_groups, strict=True)))
            options = BranchingOptions(n_branches, n_neighbors, adjust_root, collection_time is not None)
            slow_modes = compute_slow_modes(components[cells], eigenvalues)
            with _explain_topology_errors(adata, cells, groupby):
                tree = find_branches(points, slow_modes, root_cells, tip_groups, options, n_jobs=n_jobs)
            _log_adjustments(adata, cells, tree, root_index)
            arguments |= {"diffmap_key": diffmap_key, "diffmap_id": get_diffmap_id(adata, diffmap_key)}
        else:
            points, measurement = read_representation(adata, cells, **source, mask_obs=mask_obs)
            cells, points = sort_cells(adata, cells, points)
            tree = _build_tree_from_paths(adata, cells, points, root, groupby, paths)
    arguments["measurement"] = measurement
    names = names or [f"branch_{number}" for number in range(1, len(tree.tips) + 1)]
    membership = np.zeros((adata.n_obs, len(names)))
    membership[cells] = tree.membership
    validate_branch_sizes(names, membership)
    root_name, *tip_names = adata.obs_names[cells[[tree.root, *tree.tips]]]
    result = Branches(names, make_column_ids(names), membership > 0, membership, root_name, tip_names)
    record_key = get_diffmap_record_key(adata, diffmap_key) if paths is None else None
    return write_branches(
        adata, key, result, arguments, built_on=[record_key] if record_key else [], copy=copy
    )


def _resolve_branch_names(
    tips: str | Sequence[str] | None,
    n_branches: int | None,
    groupby: str | None,
    paths: Mapping[str, Sequence[str]] | None,
) -> list[str]:
    """The names from `tips` or `paths`; empty if the tips are to be detected."""
    if paths is not None and tips is not None:
        raise ValueError("Give `tips` or `paths`, not both.")
    if paths is not None and groupby is None:
        raise ValueError("`paths` holds labels, so name their column of `obs` with `groupby`.")
    requested = tips if paths is None else list(paths)
    if requested is None:
        return []
    names = to_name_list(requested)
    if not names or not all(len(labels) for labels in (paths or {}).values()):
        raise ValueError("`tips`, `paths` and each path cannot be empty. Omit them to detect the tips.")
    if not isinstance(requested, str) and len(names) < len(requested):
        raise ValueError("`tips` names the same tip twice.")
    if n_branches not in (None, len(names)):
        raise ValueError(f"`n_branches` is {n_branches}, but {len(names)} are named. Omit `n_branches`.")
    if SHARED_LABEL in names:
        raise ValueError(f"{SHARED_LABEL!r} marks the cells before a fork. Rename that branch.")
    return names


def _select_mapped_cells(
    adata: AnnData, key: str, cells: IntArray, components: FloatArray, *, is_masked: bool
) -> IntArray:
    """The `cells` that the diffusion map covers. Its mask is inherited, unless this call drops an earlier one's."""
    is_mapped = np.isfinite(components[cells]).all(axis=1)
    if not is_mapped.all():
        missing_count = np.count_nonzero(~is_mapped)
        cause = f"The diffusion map was computed with `mask_obs`, and lacks {missing_count} of {len(cells)} cells."
        if not is_masked and has_branches(adata, key) and adata.uns[key]["params"].get("is_masked"):
            raise ValueError(f"{cause} Run `scgrn.tl.diffmap` on all cells, or give the same `mask_obs`.")
        logger.warning("%s They get no branch.", cause)
    return cells[is_mapped]


@contextmanager
def _explain_topology_errors(adata: AnnData, cells: IntArray, groupby: str | None) -> Iterator[None]:
    try:
        yield
    except CycleError:
        raise ValueError(CYCLE_MESSAGE) from None
    except DisconnectedError as error:
        labels = adata.obs_names if groupby is None else pd.Index(adata.obs[groupby])
        raise ValueError(
            f"The cells form disconnected clusters: no cells lie between the root and "
            f"{format_names(labels[cells[error.tips]].unique())}, so there is no trajectory to order. Exclude "
            "unrelated cell types with `mask_obs`. For a time course give `collection_time`, and for known "
            "lineages `paths`."
        ) from None


def _require_distinct_tips(points: FloatArray, root_index: int, tip_groups: Mapping[str, IntArray]) -> None:
    endpoints = {"the root": points[root_index]}
    for name, group in tip_groups.items():
        tip_point = points[find_central_cell(points, group)]
        for description, point in endpoints.items():
            if np.array_equal(tip_point, point):
                raise ValueError(f"The tip {name!r} is the same as {description}. Choose another cell.")
        endpoints[f"the tip {name!r}"] = tip_point


def _build_tree_from_paths(
    adata: AnnData,
    cells: IntArray,
    points: FloatArray,
    root: str | list[str],
    groupby: str | None,
    paths: Mapping[str, Sequence[str]],
) -> LineageTree:
    members = np.zeros((len(cells), len(paths)))
    tip_indices = []
    for column, labels in enumerate(paths.values()):
        groups = [find_named_cells(adata, cells, label, groupby, "paths") for label in to_name_list(labels)]
        members[np.concatenate(groups), column] = 1
        tip_indices.append(find_central_cell(points, groups[-1]))
    root_index = find_central_cell(points, find_root_cells(adata, cells, root, groupby))
    if unrooted := [name for name, has_root in zip(paths, members[root_index], strict=True) if not has_root]:
        raise ValueError(
            f"The root {root!r} is not on {format_names(unrooted)}. Start each path with its label."
        )
    return LineageTree(root_index, tip_indices, normalize_membership(members))


def _log_adjustments(adata: AnnData, cells: IntArray, tree: LineageTree, requested_root: int) -> None:
    if tree.root != requested_root:
        root_names = adata.obs_names[cells[[requested_root, tree.root]]]
        logger.info("The root was moved from %r to %r. `adjust_root=False` prevents this.", *root_names)
    if unassigned_count := np.count_nonzero(~tree.membership.any(axis=1)):
        logger.warning(
            "%d of %d cells lead to none of the tips, or are disconnected from the root, and are on no branch.",
            unassigned_count,
            len(cells),
        )
