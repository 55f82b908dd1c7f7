"""The stored fields of `tl.perturb` and of the other predictions."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scgrn._anndata import keys
from scgrn._anndata.results.binned_dataset import read_measurement, serialize_measurement
from scgrn._anndata.results.provenance import commit_fields, compute_digest, make_params, read_result
from scgrn._anndata.results.tables import make_long_table, to_plain_table
from scgrn._data.measurement import Measurement
from scgrn._inference.network_fit import NetworkFit

NO_FATE = "none"


def write_prediction(
    adata: AnnData,
    key: str,
    call: str,
    network_fit: NetworkFit,
    tables: Mapping[str, pd.DataFrame],
    *,
    arguments: Mapping[str, Any],
    built_on: Iterable[str],
    transitions: sparse.csr_matrix | None,
    copy: bool,
) -> AnnData | None:
    """Store the tables that `call` produced, with the fit's time unit and measurement scale."""
    long_tables = {name: make_long_table(table) for name, table in tables.items()}
    result_id = compute_digest(*long_tables.values())
    entry = {
        "params": make_params(adata, call, arguments, result_id=result_id, built_on=built_on),
        "time_unit": network_fit.time_unit,
        "measurement": serialize_measurement(network_fit.dataset.genes),
        **long_tables,
    }
    obsp = {} if transitions is None else {keys.get_transitions_key(key): transitions}
    return commit_fields(adata, copy=copy, uns={key: entry}, obsp=obsp)


def read_prediction_table(adata: AnnData, key: str, call: str, name: str) -> pd.DataFrame:
    """The stored table `name`. Its `attrs` hold the `time_unit` and the call's scalar arguments."""
    entry = read_result(adata, key, call)
    if name not in entry:
        condition = " with `n_runs` above 0" if name == "fates" else ""
        raise KeyError(f"`uns[{key!r}]` holds no {name}. Run `scgrn.{call}` again{condition}.")
    table = to_plain_table(entry[name])
    scalars = {argument: value for argument, value in entry["params"].items() if np.isscalar(value)}
    table.attrs = {"time_unit": str(entry["time_unit"]), **scalars}
    return table


def read_prediction_measurement(adata: AnnData, key: str) -> Measurement:
    """The scale and noise model of the fit that a result of `tl.perturb` is based on."""
    return read_measurement(read_result(adata, key, keys.PERTURBATION_CALL))


def read_cell_transitions(adata: AnnData, key: str) -> sparse.csr_array:
    """Cells x cells of a result of `tl.perturb`. After a subset of the cells, rows sum to less than 1."""
    read_result(adata, key, keys.PERTURBATION_CALL)
    if (obsp_key := keys.get_transitions_key(key)) not in adata.obsp:
        raise KeyError(f"`obsp[{obsp_key!r}]` is missing. Run `scgrn.{keys.PERTURBATION_CALL}` again.")
    return sparse.csr_array(adata.obsp[obsp_key])
