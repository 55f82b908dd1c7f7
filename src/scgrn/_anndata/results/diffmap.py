"""The stored diffusion map: scanpy's fields, plus the kernel and its width."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.provenance import (
    commit_fields,
    compute_digest,
    get_producer,
    get_result_id,
    make_params,
    read_current_result,
    read_result,
)
from scgrn._anndata.results.tables import make_long_table
from scgrn._utils.types import FloatArray, IntArray


class Diffmap(NamedTuple):
    """Cells x components as scanpy stores them (column 0 is trivial; NaN for masked cells), and eigenvalues."""

    components: FloatArray
    eigenvalues: FloatArray


class KernelWidth(NamedTuple):
    """The kernel's width, and the average dimensionality at each candidate width."""

    sigma: float
    sigmas: FloatArray
    dimensionality: FloatArray


def _find_diffmap(adata: AnnData, key: str | None) -> Diffmap | None:
    if key is None and keys.DIFFMAP_BASIS in adata.obsm and keys.DIFFMAP_EIGENVALUES_KEY in adata.uns:
        return Diffmap(adata.obsm[keys.DIFFMAP_BASIS], adata.uns[keys.DIFFMAP_EIGENVALUES_KEY])
    key = key or keys.SCANPY_2_DIFFMAP_KEY
    entry = adata.uns.get(key)
    if key in adata.obsm and isinstance(entry, Mapping) and "evals" in entry:
        return Diffmap(adata.obsm[key], entry["evals"])
    return None


def has_diffmap(adata: AnnData, key: str | None = None) -> bool:
    """Whether scgrn or scanpy has stored a diffusion map."""
    return _find_diffmap(adata, key) is not None


def covers_cells(adata: AnnData, key: str | None, cells: IntArray) -> bool:
    """Whether a diffusion map is stored, and none of `cells` was masked out of it."""
    diffmap = _find_diffmap(adata, key)
    return diffmap is not None and bool(np.isfinite(np.asarray(diffmap.components)[cells]).all())


def get_diffmap_id(adata: AnnData, key: str | None = None) -> str | None:
    """A digest of the map, whether scgrn or scanpy stored it."""
    diffmap = _find_diffmap(adata, key)
    return None if diffmap is None else compute_digest(np.asarray(diffmap.eigenvalues, dtype=np.float32))


def get_diffmap_record_key(adata: AnnData, key: str | None = None) -> str | None:
    """The `uns` key of the map's provenance; None if scanpy computed the map or has since replaced it."""
    record_key = key or keys.DIFFMAP_KEY
    if get_producer(adata, record_key) != keys.DIFFMAP_CALL:
        return None
    return record_key if get_result_id(adata, record_key) == get_diffmap_id(adata, key) else None


def read_diffmap(adata: AnnData, key: str | None = None, *, current: bool) -> Diffmap:
    """The map of `tl.diffmap` or `sc.tl.diffmap`. With `current`, raise a ValueError if it is outdated."""
    diffmap = _find_diffmap(adata, key)
    if diffmap is None:
        location = f" under {key!r}" if key else ""
        raise KeyError(
            f"There is no diffusion map{location}. Run `scgrn.tl.diffmap` or `sc.tl.diffmap` first."
        )
    if current and (record_key := get_diffmap_record_key(adata, key)):
        read_current_result(adata, record_key, keys.DIFFMAP_CALL)
    return Diffmap(*(np.asarray(array, dtype=float) for array in diffmap))


def _names_matrix(source: Mapping[str, Any]) -> bool:
    return any(source[name] is not None for name in ("use_rep", "layer", "use_raw"))


def inherit_diffmap_source(adata: AnnData, key: str | None, source: dict[str, Any]) -> dict[str, Any]:
    """`source` (`use_rep`, `layer` and so on), completed from the map's unless it names a matrix."""
    if record_key := get_diffmap_record_key(adata, key):
        return inherit_record_source(adata, record_key, source)
    use_rep = adata.uns.get(keys.NEIGHBORS_KEY, {}).get("params", {}).get("use_rep")
    if has_diffmap(adata, key) and use_rep in adata.obsm and not _names_matrix(source):
        return source | {"use_rep": use_rep}
    return source


def inherit_record_source(adata: AnnData, key: str, source: dict[str, Any]) -> dict[str, Any]:
    """As :func:`inherit_diffmap_source`, from the result of any trajectory step."""
    if _names_matrix(source):
        return source
    return {name: value or adata.uns[key]["params"].get(name) for name, value in source.items()}


def read_kernel_width(adata: AnnData, key: str | None = None) -> KernelWidth:
    """The width that `tl.diffmap` used, and the curve that it is selected from."""
    entry = read_result(adata, key or keys.DIFFMAP_KEY, keys.DIFFMAP_CALL)
    curve = entry["width_curve"]
    return KernelWidth(float(entry["sigma"]), curve["sigma"].to_numpy(), curve["dimensionality"].to_numpy())


def write_diffmap(
    adata: AnnData,
    key: str | None,
    diffmap: Diffmap,
    kernel: Any,
    distances: Any,
    width: KernelWidth,
    arguments: Mapping[str, Any],
    *,
    copy: bool,
) -> AnnData | None:
    """Store the map. Its `uns` entry is also a valid `neighbors_key` for scanpy's graph tools."""
    record_key = key or keys.DIFFMAP_KEY
    eigenvalues = diffmap.eigenvalues.astype(np.float32)
    arguments = {**arguments, "method": "gauss", "n_neighbors": kernel.nnz // kernel.shape[0]}
    entry = {
        "params": make_params(adata, keys.DIFFMAP_CALL, arguments, result_id=compute_digest(eigenvalues)),
        "connectivities_key": keys.get_connectivities_key(record_key),
        "distances_key": keys.get_distances_key(record_key),
        "evals": eigenvalues,
        "sigma": width.sigma,
        "width_curve": make_long_table({"sigma": width.sigmas, "dimensionality": width.dimensionality}),
    }
    return commit_fields(
        adata,
        copy=copy,
        obsm={key or keys.DIFFMAP_BASIS: diffmap.components.astype(np.float32)},
        obsp={keys.get_connectivities_key(record_key): kernel, keys.get_distances_key(record_key): distances},
        uns={record_key: entry} | ({} if key else {keys.DIFFMAP_EIGENVALUES_KEY: eigenvalues}),
    )
