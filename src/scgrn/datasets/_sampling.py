"""The collection times of simulated cells (supplement 2.2.7), their conditions, and their measurement."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.truth import CONTROL_LABEL
from scgrn._simd.lanes import LANE_COUNT
from scgrn._utils.names import require_choice, require_known, to_name_list
from scgrn._utils.types import BoolArray, FloatArray, IntArray

type Sampling = str | Callable[[FloatArray], FloatArray]


class CellBatch(NamedTuple):
    """At most `LANE_COUNT` consecutive cells of one condition."""

    knockout: str  # "" for controls
    cells: IntArray
    quantile: float  # the batch's position among those of its condition, from 0 to 1


def _make_peak_density(centers: tuple[float, ...], width: float) -> Callable[[FloatArray], FloatArray]:
    return lambda fraction: np.exp(-0.5 * ((fraction[:, None] - centers) / width) ** 2).sum(axis=1)


# The supplement gives no parameters for its three mixtures, so these follow its description.
_SAMPLING_DENSITIES: dict[str, Callable[[FloatArray], FloatArray]] = {
    "uniform": np.ones_like,
    "three_peaks": _make_peak_density((0.1, 0.5, 0.9), 0.11),
    "two_peaks": _make_peak_density((0.25, 0.75), 0.14),
    "gaps": _make_peak_density((0.1, 0.5, 0.9), 0.045),
}


def draw_time_fractions(sampling: Sampling, cell_count: int, rng: np.random.Generator) -> FloatArray:
    """For each cell, the fraction of its run that has elapsed when it is collected."""
    if isinstance(sampling, str):
        require_choice("sampling", sampling, _SAMPLING_DENSITIES)
        sampling = _SAMPLING_DENSITIES[sampling]
    edges = np.linspace(0, 1, 2001)
    density = np.asarray(sampling((edges[1:] + edges[:-1]) / 2), dtype=float)
    if not (np.isfinite(density).all() and density.min() >= 0 and density.max() > 0):
        raise ValueError("`sampling` must give a density on 0 to 1: finite, not negative, and not all zero.")
    cumulative = np.concatenate([[0], np.cumsum(density)])
    return np.interp(rng.uniform(0, cumulative[-1], cell_count), cumulative, edges)


def make_cell_batches(
    knockouts: str | Iterable[str] | None, genes: Collection[str], cell_count: int
) -> list[CellBatch]:
    """Divide the cells evenly among the controls and the `knockouts`, and each of those into batches."""
    conditions = ["", *sorted(set(to_name_list(knockouts or ())))]
    for gene in conditions[1:]:
        require_known(gene, genes, "a gene of the network, yet is in `knockouts`")
    if len(conditions) > 1 and CONTROL_LABEL in genes:
        raise ValueError(
            f"With `knockouts`, {CONTROL_LABEL!r} labels the controls. Rename the gene of that name."
        )
    if cell_count < len(conditions):
        raise ValueError(
            f"`n_cells` must be at least {len(conditions)}, for the controls and each of `knockouts`."
        )
    batches = []
    for condition, cells in zip(
        conditions, np.array_split(np.arange(cell_count), len(conditions)), strict=True
    ):
        offsets = range(0, len(cells), LANE_COUNT)
        batches += [
            CellBatch(condition, cells[offset : offset + LANE_COUNT], (index + 0.5) / len(offsets))
            for index, offset in enumerate(offsets)
        ]
    return batches


def list_cell_knockouts(batches: Iterable[CellBatch]) -> list[str]:
    return [batch.knockout for batch in batches for _ in batch.cells]


def add_noise(values: FloatArray, sd: float | FloatArray, kind: str, rng: np.random.Generator) -> FloatArray:
    errors = rng.normal(0, sd, values.shape)
    return values + errors if kind == "additive" else values * (1 + errors)


def make_snapshot(values: FloatArray | BoolArray, genes: list[str], gene_order: list[str]) -> AnnData:
    """Cells x `genes` as an AnnData, with the genes in `gene_order`."""
    cells = pd.Index([f"cell_{index}" for index in range(len(values))])
    # From an array, since the values of a DataFrame are read-only.
    ordered = values.take(pd.Index(genes).get_indexer(gene_order), axis=1)
    return AnnData(ordered, obs=pd.DataFrame(index=cells), var=pd.DataFrame(index=gene_order))
