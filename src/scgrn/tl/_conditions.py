"""`tl.compare_conditions`."""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.conditions import read_conditions, read_fitted_observations, recover_target_specs
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.results.conditions import write_comparison
from scgrn._anndata.results.logic_models import (
    read_cell_times,
    read_edge_table,
    read_fit_arguments,
    read_fit_targets,
    read_network_fit,
)
from scgrn._data.binning import MIN_NODES, CellBinning
from scgrn._inference.conditions.comparison import ComparisonData, compare_fits, fit_condition
from scgrn._inference.conditions.contrast import NodeSupport
from scgrn._inference.conditions.covariation import ConditionCovariation
from scgrn._inference.conditions.datasets import assign_cells, find_occupied_nodes, select_binning
from scgrn._inference.network_fit import NetworkFit
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import require_known, to_name_list
from scgrn._utils.tasks import get_worker_count, run_tasks
from scgrn._utils.types import BoolArray

# A less probable difference is stored only if it is the target's most probable one.
_MIN_STORED_PROBABILITY = 1e-4
_MIN_SHARED_FRACTION = 0.25
_OVERLAP_ADVICE = (
    "Fit the conditions on common branches: order the cells on an embedding that integrates them, with `use_rep` "
    "or `batch_key`, or give as `branches` a column of `obs` that does not separate them."
)


def _find_support(binning: CellBinning, conditions: pd.Categorical, names: tuple[str, str]) -> NodeSupport:
    """Return the nodes of both conditions. Raise if they share too few, and warn if most cells lie elsewhere."""
    cell_masks = [conditions == name for name in names]
    support = NodeSupport(binning.grid, np.array([find_occupied_nodes(binning, mask) for mask in cell_masks]))
    if len(support.shared_nodes) < MIN_NODES:
        raise ValueError(
            f"The conditions {names[0]!r} and {names[1]!r} share no stretch of any branch. {_OVERLAP_ADVICE}"
        )
    shared_weights = binning.bins[support.shared_nodes].sum(axis=0)
    fraction, name = min(
        (shared_weights[mask].mean(), name) for name, mask in zip(names, cell_masks, strict=True)
    )
    if fraction < _MIN_SHARED_FRACTION:
        message = f"Only {fraction:.0%} of the cells of {name!r} are at stages that both conditions reach."
        warnings.warn(f"{message} {_OVERLAP_ADVICE}", stacklevel=3)
    return support


@document_common_parameters
def compare_conditions(
    adata: AnnData,
    groupby: str,
    *,
    groups: str | Iterable[str] | None = None,
    reference: str | None = None,
    targets: str | Iterable[str] | None = None,
    key: str = "logic_models",
    key_added: str | None = None,
    n_jobs: int | None = None,
    client: Any = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the edges and rates that differ between conditions, on the trajectory of their pooled fit.

    A target differs if its regulators' levels do not explain how it differs, so a gene that only responds to a
    changed regulator is not reported. The targets are fitted again in each condition, so two conditions take two
    to three times as long as the pooled fit.

    Parameters
    ----------
    adata
        With a result of :func:`fit_logic_models` on the cells of all conditions.
    groupby
        The column of `obs` that names each cell's condition. Cells with a missing value are left out.
    groups
        The conditions to compare with `reference`; by default all others.
    reference
        The control condition; by default the first category.
    targets
        The genes to compare; by default all targets of the fit.
    key
        The key of the fit.
    key_added
        The key of the result, by default `"condition_differences"`.
    {n_jobs}
    {client}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `uns["condition_differences"]`
        The table of `get.condition_differences`, and the hyperparameters of each comparison.

    Examples
    --------
    >>> import anndata, scgrn
    >>> network = {"a": "none", "b": "a+", "c": "and(a+,b-)"}
    >>> networks = {"control": network, "mutant": network | {"c": "a+"}}
    >>> samples = {name: scgrn.datasets.simulate(networks[name], noise=0.03, rng=len(name)) for name in networks}
    >>> adata = anndata.concat(samples, label="genotype", index_unique="-")
    >>> scgrn.tl.fit_logic_models(adata, "c", regulators=["a", "b"], pseudotime="true_time", branches="true_fate")
    >>> scgrn.tl.compare_conditions(adata, "genotype")
    >>> scgrn.get.condition_differences(adata).loc[0, ["regulator", "target", "parameter"]].tolist()
    ['b', 'c', 'edge']
    """
    result_key = resolve_result_key(adata, key_added, keys.COMPARISON_KEY, keys.COMPARISON_CALL)
    require_writable(adata, copy=copy)
    get_worker_count(n_jobs, client)  # validates both
    fitted_targets = dict.fromkeys(read_fit_targets(adata, key))
    targets = sorted(to_name_list(fitted_targets if targets is None else targets))
    if not targets:
        raise ValueError("`targets` is empty.")
    for target in targets:
        require_known(target, fitted_targets, "a fitted target")
    arguments = read_fit_arguments(adata, key)
    network_fit = read_network_fit(
        adata, key, current=True, targets=targets, best_only="models" not in arguments
    )
    pooled, cell_times = network_fit.dataset, read_cell_times(adata, key)
    cells = np.flatnonzero(np.isfinite(cell_times).any(axis=1))
    conditions = read_conditions(adata, groupby, groups, reference, cells)
    reference, *groups = conditions.categories

    cell_times = cell_times[cells] / pooled.time_scale
    bins = assign_cells(pooled.grid, cell_times)
    binning = CellBinning(
        pooled.grid, bins, cell_times, pooled.time_scale, pooled.hyperparameters.rank_time_fraction
    )
    supports = {group: _find_support(binning, conditions, (reference, group)) for group in groups}
    data = ComparisonData(
        pooled,
        read_fitted_observations(adata, arguments, list(pooled.genes), cells, conditions),
        recover_target_specs(network_fit, arguments, read_edge_table(adata, key)),
        str(arguments["emulator"]),
        arguments.get("screen"),
    )
    task_runner, tables, rows = partial(run_tasks, n_jobs=n_jobs, client=client), [], []

    def fit_cells(name: str, node_mask: BoolArray) -> tuple[NetworkFit, ConditionCovariation]:
        return fit_condition(data, select_binning(binning, node_mask, conditions == name), task_runner)

    with limit_blas_threads():
        reference_fit = fit_cells(reference, next(iter(supports.values())).masks[0])
        for group, support in supports.items():
            fitted = [reference_fit, fit_cells(group, support.masks[1])]
            differences, errors, changed_fraction = compare_fits(data, fitted, support, task_runner)
            tables.append(differences.assign(condition=group))
            rows.append({"condition": group, **errors._asdict(), "changed_fraction": changed_fraction})
    table = pd.concat(tables).sort_values("probability", ascending=False, kind="stable")
    table = table[
        (table["probability"] >= _MIN_STORED_PROBABILITY) | ~table.duplicated(["condition", "target"])
    ]
    arguments = {"key": key, "groupby": groupby, "reference": reference, "groups": groups, "targets": targets}
    return write_comparison(adata, result_key, table, pd.DataFrame(rows), arguments=arguments, copy=copy)
