"""The stored form of a fit's time grid, bin statistics and hyperparameters.

Each dict maps a stored name, which is part of the format, to the attribute that holds its value. The fields of
`Hyperparameters` are stored under their own names, so renaming one needs a migration.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from scgrn._anndata.results.tables import make_column_ids, make_long_table, read_branch_column
from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.dataset import BinnedDataset
from scgrn._data.measurement import Measurement
from scgrn._data.time_grid import TimeGrid
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._model.priors import LogNormal

# Of `TimeGrid`.
NODE_COLUMNS = {
    "position": "position",
    "time": "time",
    "weight": "weight",
    "n_effective": "n_effective",
    "tied_fraction": "tied_fraction",
}
# Of `GeneBinStatistics`.
BIN_COLUMNS = {
    "weight": "weight",
    "mean": "mean",
    "sd": "sd",
    "trend": "trend",
    "trend_sd": "trend_sd",
    "undetected": "undetected",
    "limit": "limit",
    "exposure": "exposure",
    "excess": "excess",
}
# Of `LogNormal`.
PRIOR_COLUMNS = {"mean": "mean", "sd": "sd", "lower": "lower", "upper": "upper"}


def get_stored_attributes(source: object, attributes: Mapping[str, str]) -> dict[str, Any]:
    """The attributes of `source` by their stored names."""
    return {name: getattr(source, attribute) for name, attribute in attributes.items()}


def serialize_measurement(genes: Mapping[str, GeneBinStatistics]) -> dict[str, Any]:
    """The scale and noise model, which are the same for all `genes`."""
    measurement = next(iter(genes.values())).measurement
    return {"scale": measurement.scale, "noise": measurement.noise, "log1p_base": measurement.log1p_base}


def read_measurement(entry: Mapping[str, Any]) -> Measurement:
    """The scale and noise model in the `uns` entry of a fit or a prediction."""
    stored = entry["measurement"]
    return Measurement(str(stored["scale"]), str(stored["noise"]), float(stored["log1p_base"]))


def _serialize_hyperparameters(hyperparameters: Hyperparameters) -> dict[str, Any]:
    """A row of the table `priors` for each distribution, and a field for each scalar."""
    values = {field.name: getattr(hyperparameters, field.name) for field in fields(hyperparameters)}
    priors = [
        {"parameter": name, **get_stored_attributes(value, PRIOR_COLUMNS)}
        for name, value in values.items()
        if isinstance(value, LogNormal)
    ]
    scalars = {name: value for name, value in values.items() if not isinstance(value, LogNormal)}
    return {"priors": make_long_table(priors), **scalars}


def _serialize_bin_statistics(genes: Mapping[str, GeneBinStatistics]) -> dict[str, Any]:
    bins = {
        column: np.concatenate([getattr(statistics, attribute) for statistics in genes.values()])
        for column, attribute in BIN_COLUMNS.items()
    }
    names = np.repeat(list(genes), len(bins["mean"]) // len(genes))
    return {"bins": make_long_table({"gene": names, **bins}), "measurement": serialize_measurement(genes)}


def serialize_dataset(dataset: BinnedDataset, branch_names: Sequence[str]) -> dict[str, Any]:
    """The fields that `dataset` contributes to a fit's `uns` entry."""
    grid, genes = dataset.grid, list(dataset.genes)
    nodes = get_stored_attributes(grid, NODE_COLUMNS)
    branches = {"id": make_column_ids(branch_names), "name": list(branch_names)}
    return {
        "branches": make_long_table(
            branches | ({"knockout": list(grid.knockouts)} if grid.knockouts else {})
        ),
        "nodes": make_long_table({"branch": np.array(branch_names)[grid.branch], **nodes}),
        "fates": grid.fates,
        **_serialize_bin_statistics(dataset.genes),
        "genes": make_long_table({"gene": genes, "is_stimulus": [gene in dataset.stimuli for gene in genes]}),
        "n_observations": grid.observation_count,
        **({"unspliced": _serialize_bin_statistics(dataset.unspliced)} if dataset.unspliced else {}),
        "time_scale": dataset.time_scale,
        **_serialize_hyperparameters(dataset.hyperparameters),
    }


def _read_grid(entry: Mapping[str, Any]) -> TimeGrid:
    nodes, branch_names = entry["nodes"], pd.Index(read_branch_column(entry, "name"))
    return TimeGrid(
        branch=branch_names.get_indexer(nodes["branch"].astype(str)).astype(np.int64),
        fates=np.asarray(entry["fates"]),
        knockouts=tuple(map(str, entry["branches"].get("knockout", ()))),
        **{attribute: nodes[column].to_numpy() for column, attribute in NODE_COLUMNS.items()},
    )


def _read_bin_statistics(entry: Mapping[str, Any], genes: pd.Series) -> dict[str, GeneBinStatistics]:
    measurement = read_measurement(entry)
    bins = entry["bins"][list(BIN_COLUMNS)].to_numpy(dtype=float).reshape(len(genes), -1, len(BIN_COLUMNS))
    return {
        str(gene): GeneBinStatistics(
            measurement, **dict(zip(BIN_COLUMNS.values(), np.ascontiguousarray(values.T), strict=True))
        )
        for gene, values in zip(genes, bins, strict=True)
    }


def _read_hyperparameters(entry: Mapping[str, Any]) -> Hyperparameters:
    """A hyperparameter that is newer than the entry takes its default."""
    priors = entry["priors"].rename(columns=PRIOR_COLUMNS).set_index("parameter").to_dict("index")
    values: dict[str, Any] = {name: LogNormal(**columns) for name, columns in priors.items()}
    values |= {
        field.name: float(entry[field.name]) for field in fields(Hyperparameters) if field.name in entry
    }
    return Hyperparameters(**values)


def read_dataset(entry: Mapping[str, Any]) -> BinnedDataset:
    """The inverse of :func:`serialize_dataset`."""
    genes = entry["genes"]["gene"]
    return BinnedDataset(
        _read_grid(entry),
        _read_bin_statistics(entry, genes),
        _read_hyperparameters(entry),
        float(entry["time_scale"]),
        frozenset(map(str, genes[entry["genes"]["is_stimulus"].to_numpy()])),
        _read_bin_statistics(entry["unspliced"], genes) if "unspliced" in entry else {},
    )
