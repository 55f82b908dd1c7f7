"""The input of the trajectory steps: the features by which cells are compared."""

from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from scgrn._anndata import keys
from scgrn._anndata.inputs.batches import read_batches
from scgrn._anndata.inputs.expression import (
    MaskLike,
    get_all_genes,
    get_highly_variable_genes,
    read_expression,
    select_cells,
)
from scgrn._anndata.inputs.reading import read_measurement
from scgrn._anndata.inputs.shared_readings import compute_shared
from scgrn._anndata.results.diffmap import has_diffmap, read_diffmap
from scgrn._anndata.results.scale import LOG2_SCALE
from scgrn._anndata.source import ExpressionSource, find_obsm_key
from scgrn._data.batch_alignment import align_batches
from scgrn._data.batch_features import compute_corrected_features
from scgrn._data.batches import Batches
from scgrn._data.reading.conversion import map_entries
from scgrn._data.reading.result import Reading
from scgrn._trajectory.canonical_order import compute_canonical_order
from scgrn._trajectory.diffusion import compute_diffusion_coordinates
from scgrn._trajectory.features import MAX_GENES_WITHOUT_PCA, compute_features
from scgrn._utils.names import require_known
from scgrn._utils.types import FloatArray, IntArray

MIN_TRAJECTORY_CELLS = 10


def validate_branch_sizes(names: list[str], membership: FloatArray) -> None:
    """Raise a ValueError if a branch has too few cells to be ordered."""
    for name, cell_count in zip(names, np.count_nonzero(membership, axis=0), strict=True):
        if cell_count < MIN_TRAJECTORY_CELLS:
            raise ValueError(
                f"Branch {name!r} has {cell_count} cells, and ordering needs at least {MIN_TRAJECTORY_CELLS}. "
                "Omit that branch in `scgrn.tl.branches`, or use more cells."
            )


def read_representation(
    adata: AnnData,
    cells: IntArray,
    *,
    use_rep: str | None,
    layer: str | None,
    size_factors: str | None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    batch_key: str | None = None,
    scale: str | None,
    noise: str | None,
    mask_obs: MaskLike,
) -> tuple[FloatArray, str | None]:
    """Cells x features, finite and not constant, and the description of the measurement if genes were read.

    `cells` are among those of `mask_obs`, from all of which the measurement is read.
    """
    if len(cells) < MIN_TRAJECTORY_CELLS:
        raise ValueError(
            f"A trajectory needs at least {MIN_TRAJECTORY_CELLS} cells, not {len(cells)}. "
            "If cells are in the columns, use `adata.T`."
        )
    if (layer is not None or use_raw) and use_rep not in (None, "X"):
        raise ValueError(f"Give `use_rep` or `{'use_raw' if use_raw else 'layer'}`, not both.")
    adata = ExpressionSource(layer=layer, use_raw=use_raw, gene_symbols=gene_symbols).open_view(adata)
    needs_pca = adata.n_vars > MAX_GENES_WITHOUT_PCA
    if use_rep is None and layer is None and not use_raw and needs_pca:
        use_rep = find_obsm_key(adata, keys.PCA_BASIS)
    description, batches = None, read_batches(adata, batch_key, cells)
    if use_rep is None or use_rep == "X":
        genes = get_highly_variable_genes(adata) if needs_pca else get_all_genes(adata)
        reading = read_measurement(
            adata,
            select_cells(adata, mask_obs),
            layer=layer,
            scale=scale,
            noise=noise,
            size_factors=size_factors,
        )

        def compute_points() -> FloatArray:
            values = read_expression(adata, genes, cells, layer=layer)
            return compute_gene_features(
                values, cells, reading, batches, is_censored=keys.DETECTED_LAYER in adata.layers
            )

        # A shared reading stays alive, so its identity stands for the matrix and the measurement.
        points = compute_shared(
            compute_points, lambda: ("features", id(reading), genes, cells, batch_key)
        ).copy()
        description = reading.description
    else:
        points = _read_obsm_features(adata, cells, find_obsm_key(adata, use_rep) or use_rep)
        points = points if batches is None else align_batches(points, batches)
    if not np.ptp(points, axis=0).any():
        raise ValueError(
            "All cells have the same values, so there is no trajectory. Check `layer` and `use_rep`."
        )
    return points, description


def sort_cells(adata: AnnData, cells: IntArray, points: FloatArray) -> tuple[IntArray, FloatArray]:
    """`cells` and their `points` in canonical order, so that no result depends on the order of `adata`."""
    order = compute_canonical_order(points, adata.obs_names.to_numpy()[cells])
    return cells[order], points[order]


def compute_gene_features(
    values: Any, cells: IntArray, reading: Reading, batches: Batches | None, *, is_censored: bool
) -> FloatArray:
    is_usable, value_scale = reading.is_usable[cells], reading.value_scale
    if reading.has_counts:
        return compute_corrected_features(
            reading.normalize_counts(values, cells), "counts", is_usable, batches
        )
    if reading.measurement.scale == LOG2_SCALE and reading.scale_error is None:
        return compute_corrected_features(values, "log2", is_usable, batches)
    is_wide = values.shape[1] > MAX_GENES_WITHOUT_PCA
    if value_scale.log1p_bases:
        is_abundance = not is_wide and values.min() == 0
    else:
        is_abundance = value_scale.quantity == "normalized abundances" and is_wide
    if is_abundance:
        abundances = map_entries(
            values, lambda entries, _: value_scale.to_linear(entries), np.ones(len(cells))
        )
        return compute_corrected_features(abundances, "abundances", is_usable, batches)
    return compute_corrected_features(values, "censored" if is_censored else "other", is_usable, batches)


def _read_obsm_features(adata: AnnData, cells: IntArray, key: str) -> FloatArray:
    require_known(key, list(adata.obsm), "a key of `obsm`")
    diffmap_key = None if key == keys.DIFFMAP_BASIS else key
    if has_diffmap(adata, diffmap_key):
        components, eigenvalues = read_diffmap(adata, diffmap_key, current=True)
        points = compute_diffusion_coordinates(components[cells], eigenvalues)
    elif sparse.issparse(stored := adata.obsm[key]):
        values = sparse.csr_array(stored)[cells]
        points = compute_features(values, "censored", np.ones(len(cells), dtype=bool))
    else:
        points = np.asarray(stored, dtype=float)[cells].reshape(len(cells), -1)
    if not (is_finite := np.isfinite(points).all(axis=1)).all():
        raise ValueError(
            f"`obsm[{key!r}]` is not finite for cell {adata.obs_names[cells[is_finite.argmin()]]!r}. "
            "Exclude such cells with `mask_obs`."
        )
    return np.ascontiguousarray(points)
