"""The single-cell measurements behind a fit, on its time axis."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.inputs.expression import read_dense_expression, read_numeric_column, select_genes
from scgrn._anndata.inputs.measurement import read_failed_mask
from scgrn._anndata.inputs.observations import divide_abundances, read_stored_observations
from scgrn._anndata.results.batch_offsets import read_batch_correction
from scgrn._anndata.results.logic_models import read_cell_times, read_fit_arguments, read_fit_source
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._data.measurement import Measurement
from scgrn._data.noise_models import make_noise_model
from scgrn._utils.names import to_name_list
from scgrn._utils.types import BoolArray, FloatArray, IntArray
from scgrn.get._stored_fit import get_measurement, get_unit_attrs, read_fit


def _read_measurements(
    adata: AnnData,
    genes: list[str],
    cell_indices: IntArray,
    fit_arguments: Mapping[str, Any],
    measurement: Measurement,
) -> tuple[FloatArray, BoolArray, BoolArray]:
    """Return three cells x genes arrays: normalized values, and the masks of valid and of detected values."""
    layer, noise_model = fit_arguments.get("layer"), make_noise_model(measurement)
    values = read_dense_expression(adata, genes, cell_indices, layer=layer)
    is_valid, is_detected = np.ones((2, *values.shape), dtype=bool)
    if not len(cell_indices):
        return values, is_valid, is_detected
    # Format 1 has no `size_factor_column`.
    if column := fit_arguments.get("size_factor_column", fit_arguments.get("size_factors")):
        divisors = read_numeric_column(adata, column, "size_factors")[cell_indices]
        is_valid &= divisors[:, None] > 0
        values = divide_abundances(values, measurement, np.where(divisors > 0, divisors, 1))
    is_failed = read_failed_mask(adata, cell_indices, adata.var_names.get_indexer(genes))
    if is_failed is not None:
        is_valid &= ~is_failed
    if noise_model.needs_detection_limits:
        chunks = read_stored_observations(
            adata, genes, cell_indices, measurement, layer=layer
        ).iterate_chunks()
        is_detected = ~np.hstack([np.asarray(chunk.undetected) for chunk in chunks])
    return values, is_valid, is_detected


def cells(
    adata: AnnData, genes: str | Iterable[str], *, max_cells: int | None = None, key: str = "logic_models"
) -> pd.DataFrame:
    """Return the pseudo time-series: the fitted cells that are still in `adata`, at their assigned times.

    Values are read from the current contents of the fitted layer. `max_cells` limits the table to a random
    subsample of that size, which is the same at each call.

    Returns
    -------
    `gene`, `cell`, `branch`, `time`
        A cell before a branch point has one row for each of its branches. Failed measurements are omitted,
        and so is a gene in the cells in which it is knocked out.
    `value`
        The measurement; a count is divided by the cell's size factor. The offsets that the fit estimated
        for `batch_key` are removed.
    `detected`
        False for a non-detect of censored data.

    `attrs` holds the `time_unit`, `scale` and `noise`, and `n_cells`, the cell count before subsampling.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> len(scgrn.get.cells(adata, "gY"))
    300
    """
    key, genes = resolve_fit_key(adata, key), to_name_list(genes)
    network_fit, times = read_fit(adata, key), read_cell_times(adata, key)
    view = read_fit_source(adata, key).open_view(adata)
    select_genes(view, genes, "genes")
    cell_indices = np.flatnonzero(np.isfinite(times).any(axis=1))
    cell_count = len(cell_indices)
    values, is_valid, is_detected = _read_measurements(
        view, genes, cell_indices, read_fit_arguments(adata, key), get_measurement(network_fit)
    )
    if correction := read_batch_correction(adata, read_fit_arguments(adata, key), genes, cell_indices):
        values = correction.correct_values(values, get_measurement(network_fit))
    sample_size = cell_count if max_cells is None else max_cells
    is_sampled = np.random.default_rng(0).permutation(cell_count) < sample_size

    # One row for each gene and each (cell, branch) pair at which that gene's value is valid.
    grid = network_fit.dataset.grid
    is_knocked_out = grid.find_knocked_out_nodes(genes)[:, grid.is_branch_start]
    rows, branch_indices = np.nonzero(np.isfinite(times[cell_indices]) & is_sampled[:, None])
    gene_indices, pair_indices = np.nonzero(is_valid[rows].T & ~is_knocked_out[:, branch_indices])
    rows, branch_indices = rows[pair_indices], branch_indices[pair_indices]
    columns = {
        "gene": pd.Index(genes)[gene_indices],
        "cell": adata.obs_names[cell_indices[rows]],
        "branch": pd.Index(network_fit.branches)[branch_indices],
        "time": times[cell_indices[rows], branch_indices],
        "value": values[rows, gene_indices],
        "detected": is_detected[rows, gene_indices],
    }
    table = pd.DataFrame(columns, copy=False)
    table.attrs = get_unit_attrs(network_fit) | {"n_cells": cell_count}
    return table
