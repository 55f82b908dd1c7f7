"""The size factors of counts, and each cell's unit if the counts were normalized."""

import re
from collections.abc import Iterator

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from scgrn._anndata.inputs.expression import align_to_cells, read_numeric_column
from scgrn._anndata.inputs.sampled_matrix import SampledMatrix
from scgrn._data.reading.conversion import convert_to_counts
from scgrn._data.reading.counts import find_lowest_levels, fit_count_units
from scgrn._data.reading.scale import ValueScale
from scgrn._data.reading.size_factors import MIN_GENES_FOR_LIBRARY_SIZES, estimate_size_factors
from scgrn._data.reading.summary import replace_entries
from scgrn._utils.types import FloatArray, IntArray

# scanpy's and scran's `size_factors`, SingleCellExperiment's and DESeq2's `sizeFactor`, Monocle's `Size_Factor`.
SIZE_FACTOR_COLUMN_PATTERN = re.compile(r"size[_. ]?factors?", re.IGNORECASE)


def find_size_factor_column(adata: AnnData) -> str | None:
    """The column of `obs` with a conventional name; of several, `size_factors` and then `size_factor`."""
    columns = [name for name in adata.obs.columns if SIZE_FACTOR_COLUMN_PATTERN.fullmatch(str(name))]
    return max(columns, key=lambda name: (name.startswith("size_factor"), name), default=None)


def read_given_size_factors(adata: AnnData, size_factors: str | ArrayLike, cells: IntArray) -> FloatArray:
    """The validated factors of `cells`, from a column of `obs` or an array."""
    if isinstance(size_factors, str):
        factors = read_numeric_column(adata, size_factors, "size_factors")
    else:
        factors = align_to_cells(adata, size_factors).astype(float)
    is_valid = factors.shape == (adata.n_obs,) and (np.isfinite(factors) & (factors >= 0))[cells].all()
    if not is_valid or not factors[cells].any():
        source = f" They were read from `obs[{size_factors!r}]`." if isinstance(size_factors, str) else ""
        raise ValueError(
            f"`size_factors` must hold a finite number of at least 0 for all {adata.n_obs} cells, and not only "
            f"zeros.{source}"
        )
    return np.asarray(factors[cells])


def explains_totals(adata: AnnData, column: str, sampled: SampledMatrix, value_scale: ValueScale) -> bool:
    """Whether the cells' total abundances vary less once they are divided by `obs[column]`."""
    factors = read_given_size_factors(adata, column, sampled.sample_cells)
    totals = replace_entries(sampled.sample, value_scale.to_linear(sampled.sample.data)).sum(axis=1)
    totals, factors = totals[factors > 0], factors[factors > 0]
    return bool(np.log(totals / factors).var() <= np.log(totals).var())


def recover_count_units(sampled: SampledMatrix, value_scale: ValueScale) -> FloatArray | None:
    """The linear value of one count in each of `sampled.cells`; None if the values are counts as stored."""
    if value_scale.quantity == "counts":
        return np.ones(len(sampled.cells)) if value_scale.log1p_bases else None
    levels = np.vstack([find_lowest_levels(block) for block in sampled.reader.iterate_blocks(sampled.cells)])
    levels = value_scale.to_linear(levels)
    units = fit_count_units(levels).units
    median_unit = np.nanmedian(units)
    if len(sampled.gene_order) >= MIN_GENES_FOR_LIBRARY_SIZES:
        units = np.where(np.isnan(units), levels[:, 0], units)
    else:
        # Among few genes, a cell's only level can be any count.
        has_one_level = np.isnan(levels[:, 1])
        units[has_one_level] /= np.maximum(np.round(units[has_one_level] / median_unit), 1)
    return np.where(np.isnan(units), median_unit, units)


def estimate_matrix_size_factors(
    sampled: SampledMatrix, value_scale: ValueScale, count_units: FloatArray | None
) -> FloatArray | None:
    """The factors of `sampled.cells` in an arbitrary unit, from all genes. None means equal factors."""

    def get_units(indices: slice | IntArray) -> FloatArray | None:
        return None if count_units is None else count_units[indices]

    def iterate_counts() -> Iterator[sparse.csr_array]:
        start = 0
        for block in sampled.reader.iterate_blocks(sampled.cells):
            counts = convert_to_counts(block, value_scale, get_units(slice(start, start + block.shape[0])))
            start += block.shape[0]
            yield counts[:, sampled.gene_order]

    sample_units = get_units(np.searchsorted(sampled.cells, sampled.sample_cells))
    sample = convert_to_counts(sampled.sample, value_scale, sample_units)
    return estimate_size_factors(iterate_counts(), sample[sample.sum(axis=1) > 0])
