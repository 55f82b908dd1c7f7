"""The report's sections on the stored results that are based on the fit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from scgrn import get
from scgrn._anndata import keys
from scgrn._anndata.results.provenance import get_producer, get_result_id
from scgrn.pl._conditions import describe_difference
from scgrn.pl._perturbation import describe_interventions

_MAX_DRIVER_COUNT = 8  # of each fate
_MAX_EFFECT_COUNT = _MAX_DIFFERENCE_COUNT = 20

type Rows = list[dict[Any, Any]]


class StoredResults[Content](NamedTuple):
    """The contents of one call's results by key, and the keys of those that belong to an earlier fit."""

    current: dict[str, Content]
    outdated_keys: list[str]


class Perturbation(NamedTuple):
    description: str
    fates: Rows
    effects: Rows


def _collect_results[Content](
    adata: AnnData, fit_key: str, call: str, read_content: Callable[[AnnData, str], Content]
) -> StoredResults[Content]:
    results = StoredResults[Content]({}, [])
    for key in sorted(key for key in adata.uns if get_producer(adata, key) == call):
        fit_id = adata.uns[key]["params"]["built_on"].get(fit_key)
        if fit_id == get_result_id(adata, fit_key):
            results.current[key] = read_content(adata, key)
        elif fit_id is not None:
            results.outdated_keys.append(key)
    return results


def _describe_perturbation(setup: pd.DataFrame) -> str:
    """Describe the table of `get.perturbation_setup`, as in "gA knocked out, gB synthesis x 0.5"."""
    return ", ".join(map(" ".join, describe_interventions(setup).items())) or "No perturbation"


def _read_perturbation(adata: AnnData, key: str) -> Perturbation:
    # A result without stochastic runs has no fates, and one of scgrn 0.1 has no effects.
    fates = get.fates(adata, key).to_dict("records") if "fates" in adata.uns[key] else []
    effects = (
        get.effects(adata, key).head(_MAX_EFFECT_COUNT).to_dict("records")
        if "effects" in adata.uns[key]
        else []
    )
    return Perturbation(_describe_perturbation(get.perturbation_setup(adata, key)), fates, effects)


def _read_drivers(adata: AnnData, key: str) -> dict[str, Rows]:
    groups = get.drivers(adata, key).groupby("fate", sort=False)
    return {str(fate): rows.head(_MAX_DRIVER_COUNT).to_dict("records") for fate, rows in groups}


def _read_differences(adata: AnnData, key: str) -> Rows:
    table = get.condition_differences(adata, key)
    rows = table.head(_MAX_DIFFERENCE_COUNT).to_dict("records")
    return [
        row | {"description": describe_difference(row), "reference": table.attrs["reference"]} for row in rows
    ]


def collect_predictions(adata: AnnData, fit_key: str) -> dict[str, StoredResults[Any]]:
    """Return the results that `assets/predictions.html.jinja` shows."""
    return {
        "drivers": _collect_results(adata, fit_key, keys.DRIVERS_CALL, _read_drivers),
        "comparisons": _collect_results(adata, fit_key, keys.COMPARISON_CALL, _read_differences),
        "perturbations": _collect_results(adata, fit_key, keys.PERTURBATION_CALL, _read_perturbation),
    }
