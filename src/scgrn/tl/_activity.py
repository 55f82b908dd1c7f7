"""Scoring each regulator's activity in each cell."""

from collections.abc import Iterator
from itertools import batched

import numpy as np
from anndata import AnnData
from scipy import sparse

from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.inputs.expression import select_genes
from scgrn._anndata.inputs.observations import read_regression_values
from scgrn._anndata.inputs.reading import read_measurement
from scgrn._anndata.keys import ACTIVITY_CALL, ACTIVITY_KEY, FIT_CALL
from scgrn._anndata.results.activity import write_activities
from scgrn._anndata.results.batch_offsets import read_batch_correction
from scgrn._anndata.results.logic_models import read_cell_times, read_edge_table, read_fit_source
from scgrn._anndata.results.provenance import read_current_result
from scgrn._data.noise_models import NOISE_MODELS
from scgrn._prediction.activity import compute_activities
from scgrn._utils.arrays import to_dense
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.types import FloatArray

_MAX_CHUNK_VALUE_COUNT = 10_000_000


def _iterate_target_values(adata: AnnData, key: str, targets: list[str]) -> Iterator[FloatArray]:
    """Chunks of all cells x `targets`, read as the fit read them. Counts are normalized and logged."""
    arguments, source = read_current_result(adata, key, FIT_CALL)["params"], read_fit_source(adata, key)
    view, cells = source.open_view(adata), np.arange(adata.n_obs)
    select_genes(view, targets, "targets")
    fitted_cells = np.flatnonzero(np.isfinite(read_cell_times(adata, key)).any(axis=1))
    is_counts = NOISE_MODELS[arguments["noise"]].needs_counts
    # The stored size factors are NaN for cells that the fit left out. Then all are estimated again.
    column = arguments.get("size_factors")
    has_size_factors = is_counts and column in adata.obs and adata.obs[column].notna().all()
    options = {
        "scale": arguments["scale"],
        "noise": arguments["noise"],
        "size_factors": column if has_size_factors else None,
    }
    reading = read_measurement(view, cells, layer=source.layer, **options)
    for genes in map(list, batched(targets, max(_MAX_CHUNK_VALUE_COUNT // len(cells), 1), strict=False)):
        values = to_dense(read_regression_values(view, genes, cells, reading, layer=source.layer)).astype(
            float
        )
        if correction := read_batch_correction(adata, arguments, genes, fitted_cells):
            values[fitted_cells] = correction.correct_values(values[fitted_cells], reading.measurement)
        yield np.log1p(np.maximum(values, 0)) if is_counts else values


@document_common_parameters
def score_regulators(
    adata: AnnData, *, key: str = "logic_models", key_added: str | None = None, copy: bool = False
) -> AnnData | None:
    """Score the activity of each regulator in each cell, from the expression of its targets.

    The activity is a weighted sum of the targets' z-scores, in which an edge has the weight of its posterior mean
    sign. The regulator's own expression is not used.

    Parameters
    ----------
    adata
        With the result of `tl.fit_logic_models`, and the values that it was fitted to.
    key, key_added
        The key of the fit, and of the result (by default `"regulator_activity"`).
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `obsm["regulator_activity"]`
        A table of cells x regulators. `get.regulator_activity` wraps it for scanpy's plots.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.score_regulators(adata)
    >>> bool(adata.obsm["regulator_activity"]["gX"].corr(adata.obs["true_time"]) > 0.8)
    True
    """
    key_added = resolve_result_key(adata, key_added, ACTIVITY_KEY, ACTIVITY_CALL)
    require_writable(adata, copy=copy)
    read_current_result(adata, key, FIT_CALL)
    edges = read_edge_table(adata, key)
    if edges.empty:
        raise ValueError(f"The fit {key!r} has no edge, so no regulator has an activity.")
    (rows, targets), (columns, regulators) = (
        edges[name].factorize(sort=True) for name in ("target", "regulator")
    )
    mean_signs = edges["sign"] * (2 * edges["sign_probability"] - 1)
    weights = sparse.csr_array(((edges["score"] * mean_signs).to_numpy(), (rows, columns)))
    activities = compute_activities(weights, _iterate_target_values(adata, key, list(targets)), adata.n_obs)
    return write_activities(adata, key_added, activities, list(regulators), fit_key=key, copy=copy)
