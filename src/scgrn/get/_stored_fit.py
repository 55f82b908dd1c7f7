"""Access to a stored fit, for the accessors and plots that evaluate its models."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from anndata import AnnData

from scgrn._anndata.results.logic_models import read_fit_targets, read_network_fit
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.measurement import Measurement
from scgrn._inference.network_fit import NetworkFit
from scgrn._utils.names import require_known


def list_fitted_targets(adata: AnnData, key: str) -> list[str]:
    """Return the targets of the fit that `key` resolves to."""
    return read_fit_targets(adata, resolve_fit_key(adata, key))


def read_fit(adata: AnnData, key: str, targets: Iterable[str] = (), *, best_only: bool = False) -> NetworkFit:
    """Read the fit that `key` resolves to, even if outdated, with the models of `targets` only."""
    targets, fitted_targets = list(targets), dict.fromkeys(list_fitted_targets(adata, key))
    for target in targets:
        require_known(target, fitted_targets, "a fitted target")
    return read_network_fit(
        adata, resolve_fit_key(adata, key), current=False, targets=targets, best_only=best_only
    )


def get_bin_statistics(network_fit: NetworkFit, *, unspliced: bool) -> Mapping[str, GeneBinStatistics]:
    if unspliced and not network_fit.dataset.unspliced:
        raise ValueError("`unspliced=True` needs a fit with `unspliced_layer`.")
    return network_fit.dataset.unspliced if unspliced else network_fit.dataset.genes


def get_measurement(network_fit: NetworkFit, *, unspliced: bool = False) -> Measurement:
    return next(iter(get_bin_statistics(network_fit, unspliced=unspliced).values())).measurement


def get_unit_attrs(network_fit: NetworkFit, *, unspliced: bool = False) -> dict[Hashable, Any]:
    """Return the `DataFrame.attrs` that give the units of a table of expression over time."""
    measurement = get_measurement(network_fit, unspliced=unspliced)
    return {"time_unit": network_fit.time_unit, "scale": measurement.scale, "noise": measurement.noise} | (
        {"unspliced": True} if unspliced else {}
    )
