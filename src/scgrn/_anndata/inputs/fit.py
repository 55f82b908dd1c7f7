"""From the arguments of `tl.fit_logic_models` to a `FitConfig`, and from `adata` to `FitData`."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from scgrn._anndata import keys
from scgrn._anndata.inputs.batches import read_batches
from scgrn._anndata.inputs.candidates import (
    CANDIDATE_SOURCES,
    NameLists,
    Names,
    PerTarget,
    SearchSpace,
    read_search_space,
    select_targets,
    to_name_lists,
)
from scgrn._anndata.inputs.expression import MaskLike, select_cells
from scgrn._anndata.inputs.observations import read_observations, require_fittable
from scgrn._anndata.inputs.perturbations import read_knockouts, split_by_knockout
from scgrn._anndata.inputs.prior_network import PriorNetwork, read_prior_edges
from scgrn._anndata.inputs.reading import read_measurement
from scgrn._anndata.inputs.regulators import find_rare_regulators
from scgrn._anndata.inputs.single_lineage import require_single_lineage
from scgrn._anndata.inputs.time_axis import Duration, read_time_axis, resolve_time_source
from scgrn._anndata.inputs.unspliced import read_unspliced
from scgrn._anndata.source import ExpressionSource
from scgrn._data.batches import BatchDesign
from scgrn._data.reading.result import Reading
from scgrn._inference.config import FitConfig
from scgrn._inference.edges.evidence import PriorEdge
from scgrn._inference.pipeline import FitData
from scgrn._model.gates import MAX_INPUTS
from scgrn._utils.names import require_choice
from scgrn._utils.seeds import to_seed
from scgrn._utils.types import IntArray, RngLike


@dataclass(frozen=True, kw_only=True)
class FitSelection:
    """The arguments of `tl.fit_logic_models` that determine what is read from `adata`."""

    targets: list[str]
    regulators: NameLists
    models: NameLists
    prior_network: PriorNetwork | None = None
    candidates: str = "all"
    genie3_key: str = keys.GENIE3_KEY
    max_inputs: int = 3
    pseudotime: str = keys.WANDERLUST_KEY
    branches: str | Sequence[str] | None = None
    fate_probabilities: str | None = None
    duration: Duration = None
    collection_time: str | None = None
    scale: str | None = None
    noise: str | None = None
    size_factors: str | ArrayLike | None = None
    layer: str | None = None
    use_raw: bool | None = None
    gene_symbols: str | None = None
    batch_key: str | None = None
    unspliced_layer: str | None = None
    perturbation_key: str | None = None
    mask_obs: MaskLike = None

    def __post_init__(self) -> None:
        require_choice("max_inputs", self.max_inputs, range(1, MAX_INPUTS + 1))
        require_choice("candidates", self.candidates, CANDIDATE_SOURCES)

    @property
    def source(self) -> ExpressionSource:
        return ExpressionSource.from_arguments(vars(self))


class FitInput(NamedTuple):
    """The data of a fit, and their origin in `adata`."""

    data: FitData
    cell_indices: IntArray
    built_on: list[str]
    uses_genie3: bool
    reading: Reading


def parse_fit_arguments(
    adata: AnnData,
    targets: Names | None = None,
    *,
    regulators: PerTarget | None = None,
    models: PerTarget | None = None,
    rng: RngLike = 0,
    **options: Any,
) -> tuple[FitSelection, FitConfig]:
    """Validate the arguments without reading expression values. `options` are fields of either result."""
    selection_options = {
        field.name: options.pop(field.name) for field in fields(FitSelection) if field.name in options
    }
    regulators, models = to_name_lists(regulators), to_name_lists(models)
    view = ExpressionSource.from_arguments(selection_options).open_view(adata)
    targets = select_targets(view, targets, models, regulators)
    selection = FitSelection(targets=targets, regulators=regulators, models=models, **selection_options)
    time_source = resolve_time_source(adata, selection.duration, selection.collection_time)
    return selection, FitConfig(time_source=time_source, seed=to_seed(rng), **options)


def read_fit_input(adata: AnnData, selection: FitSelection) -> FitInput:
    """Read all that a fit needs. The result holds no reference to `adata`."""
    search_space, prior_edges, knockouts = _read_selected_search_space(adata, selection)
    reading = _read_selected_measurement(adata, selection, search_space.genes)
    time_axis = read_time_axis(
        adata,
        pseudotime=selection.pseudotime,
        branches=selection.branches,
        fate_probabilities=selection.fate_probabilities,
        duration=selection.duration,
        collection_time=selection.collection_time,
        mask_obs=reading.is_usable,
    )
    cells, cell_indices, built_on = (
        time_axis if knockouts is None else split_by_knockout(time_axis, knockouts)
    )
    view, genes = selection.source.open_view(adata), search_space.genes
    unspliced = read_unspliced(adata, selection.source, selection.unspliced_layer, genes, cell_indices)
    observations = read_observations(view, genes, cell_indices, reading, layer=selection.layer)
    make_stages, regulators = cache(lambda: cells.make_binning().bins), search_space.regulators
    regulator_values = observations.values[:, np.searchsorted(observations.genes, regulators)]
    search_space = search_space.exclude_regulators(
        find_rare_regulators(regulators, regulator_values, make_stages)
    )
    if (batches := read_batches(adata, selection.batch_key, cell_indices)) is not None:
        design = BatchDesign(batches, make_stages())
        observations = observations.correct_batches(design)
        unspliced = unspliced and unspliced.correct_batches(design)
    # Conditions differ as fates do, and each has its own copy of the lineage.
    if selection.branches is None and selection.fate_probabilities is None and knockouts is None:
        require_single_lineage(
            view,
            selection.pseudotime,
            time_axis,
            genes,
            reading,
            layer=selection.layer,
            correction=observations.batch_correction,
        )
    if search_space.uses_genie3:
        built_on.append(selection.genie3_key)
    data = FitData(
        observations, cells, search_space.target_specs, search_space.pilot_specs, unspliced, prior_edges
    )
    return FitInput(data, cell_indices, built_on, search_space.uses_genie3, reading)


def validate_fit_genes(adata: AnnData, selection: FitSelection) -> list[str]:
    """Run the checks of :func:`read_fit_input` that need no earlier result; return the candidate regulators."""
    search_space, *_ = _read_selected_search_space(adata, replace(selection, candidates="all"))
    genes, cells = search_space.genes, select_cells(adata, selection.mask_obs)
    reading = _read_selected_measurement(adata, selection, genes)
    read_observations(selection.source.open_view(adata), genes, cells, reading, layer=selection.layer)
    read_unspliced(adata, selection.source, selection.unspliced_layer, genes, cells)
    read_batches(adata, selection.batch_key, cells)
    return search_space.regulators or genes


def _read_selected_search_space(
    adata: AnnData, selection: FitSelection
) -> tuple[SearchSpace, list[PriorEdge], pd.Series | None]:
    """The search space, and what adds default regulators to it: the prior network and each cell's knock-out."""
    view = selection.source.open_view(adata)
    network = selection.prior_network
    key = selection.perturbation_key
    prior_edges = [] if network is None else read_prior_edges(view, network)
    knockouts = None if key is None else read_knockouts(view, key)
    added_regulators = {edge.regulator for edge in prior_edges}.union(
        () if knockouts is None else knockouts
    ) - {""}
    search_space = read_search_space(
        adata,
        selection.targets,
        source=selection.source,
        regulators=selection.regulators,
        models=selection.models,
        added_regulators=added_regulators,
        candidates=selection.candidates,
        genie3_key=selection.genie3_key,
        max_inputs=int(selection.max_inputs),
        allows_self_activation=key is not None or selection.unspliced_layer is not None,
    )
    return search_space, prior_edges, knockouts


def _read_selected_measurement(adata: AnnData, selection: FitSelection, genes: list[str]) -> Reading:
    reading = read_measurement(
        selection.source.open_view(adata),
        select_cells(adata, selection.mask_obs),
        layer=selection.layer,
        scale=selection.scale,
        noise=selection.noise,
        size_factors=selection.size_factors,
    )
    require_fittable(reading, genes, has_size_factors=selection.size_factors is not None)
    return reading
