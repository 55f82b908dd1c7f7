"""The arguments of `tl.compare_conditions`, and the cells of a stored fit."""

from collections.abc import Iterable, Mapping
from copy import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.inputs.candidates import make_signed_inputs
from scgrn._anndata.inputs.expression import read_numeric_column, require_label_column
from scgrn._anndata.inputs.observations import read_observations
from scgrn._anndata.inputs.reading import read_measurement
from scgrn._anndata.results.batch_offsets import read_batch_correction
from scgrn._anndata.source import ExpressionSource
from scgrn._data.noise_models import NOISE_MODELS
from scgrn._data.observations import Observations
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.target_fit import TargetSpec
from scgrn._model.gates import EXTERNAL_GATE
from scgrn._utils.names import format_names, require_known, to_name_list
from scgrn._utils.types import IntArray

MIN_CONDITION_CELL_COUNT = 24


def read_conditions(
    adata: AnnData, groupby: str, groups: str | Iterable[str] | None, reference: str | None, cells: IntArray
) -> pd.Categorical:
    """The condition of each of `cells`. The categories are `reference` and then `groups`; other cells are missing."""
    require_label_column(adata, groupby, "groupby")
    labels = pd.Categorical(adata.obs[groupby].iloc[cells]).remove_unused_categories().rename_categories(str)
    available = list(labels.categories)
    if len(available) < 2:
        raise ValueError(
            f"`obs[{groupby!r}]` must have two or more conditions among the fitted cells, but has "
            f"{format_names(available) or 'none'}. Fit the cells of all conditions together."
        )
    reference = available[0] if reference is None else str(reference)
    groups = (
        available if groups is None else to_name_list(groups if isinstance(groups, Iterable) else [groups])
    )
    names = list(dict.fromkeys([reference, *groups]))
    cell_counts = labels.value_counts()
    for name in names:
        require_known(name, available, f"a condition of the fitted cells in `obs[{groupby!r}]`")
        if cell_counts[name] < MIN_CONDITION_CELL_COUNT:
            raise ValueError(
                f"The condition {name!r} has {cell_counts[name]} fitted cells, and a comparison needs "
                f"{MIN_CONDITION_CELL_COUNT}. Select other conditions with `groups` and `reference`."
            )
    if len(names) < 2:
        raise ValueError(f"`groups` must name a condition other than the reference, {reference!r}.")
    return labels.set_categories(names)


def read_fitted_observations(
    adata: AnnData,
    arguments: Mapping[str, Any],
    genes: list[str],
    cells: IntArray,
    conditions: pd.Categorical,
) -> Observations:
    """The values of `cells` as the fit with these stored `arguments` read them.

    Its batch offsets apply only if every batch has every condition. Otherwise they hold the conditions' differences.
    """
    view, layer = ExpressionSource.from_arguments(arguments).open_view(adata), arguments.get("layer")
    reading = read_measurement(
        view, cells, layer=layer, scale=arguments["scale"], noise=arguments["noise"], size_factors=None
    )
    column = arguments.get("size_factor_column", arguments.get("size_factors"))
    if column and NOISE_MODELS[arguments["noise"]].needs_counts:
        count_units = 1 if reading.count_units is None else reading.count_units
        reading = replace(
            reading, size_factors=read_numeric_column(adata, column, "size_factors") / count_units
        )
    observations = read_observations(view, genes, cells, reading, layer=layer)
    correction = read_batch_correction(adata, arguments, genes, cells)
    if correction is None:
        return observations
    cell_counts = pd.crosstab(
        adata.obs[arguments["batch_key"]].iloc[cells].to_numpy(), np.asarray(conditions)
    )
    return replace(observations, batch_correction=correction) if cell_counts.all(axis=None) else observations


def recover_target_specs(
    network_fit: NetworkFit, arguments: Mapping[str, Any], edges: pd.DataFrame
) -> list[TargetSpec]:
    """The search space of each target of a stored fit: the gates that the user named, or its candidate regulators."""
    named_models = arguments.get("models")
    named_targets = named_models["name"] if isinstance(named_models, pd.DataFrame) else network_fit.models
    has_named_gates = set() if named_models is None else set(named_targets)
    regulators = edges.groupby("target")["regulator"].agg(sorted).to_dict()
    specs = []
    for target, models in network_fit.models.items():
        spec = TargetSpec(target, [], int(arguments["max_inputs"]))
        if target in has_named_gates:
            specs.append(spec._replace(gates=[model.gate for model in models if model.gate != EXTERNAL_GATE]))
        else:
            specs.append(spec._replace(inputs=make_signed_inputs(regulators.get(target, ()))))
    return specs
