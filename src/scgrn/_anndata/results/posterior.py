"""The stored fields of `tl.sample_posterior`. Readers take the key of the fit or of the posterior."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.logic_models import read_model_table
from scgrn._anndata.results.parameter_columns import read_parameters, serialize_parameters
from scgrn._anndata.results.per_model import POSTERIOR, resolve_fit_key
from scgrn._anndata.results.tables import to_plain_table
from scgrn._inference.parameter_transforms import list_parameters
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import Gate
from scgrn._utils.names import format_names, require_known
from scgrn._utils.types import FloatArray

if TYPE_CHECKING:
    from scgrn._inference.mcmc.models import ModelKey, ModelPosterior

MODEL_COLUMNS = ["target", "model", "priors", "sampler", "n_steps", "converged"]
DIAGNOSTIC_COLUMNS = [
    *("target", "model", "parameter", "regulator"),
    *("ess", "r_hat", "bounded_below", "bounded_above"),
]


def _make_diagnostic_rows(target: str, gate: Gate, posterior: ModelPosterior) -> list[tuple[Any, ...]]:
    diagnostics = (posterior.ess, posterior.r_hat, posterior.bounded_below, posterior.bounded_above)
    return [
        (target, str(gate), name, regulator, *(values[index] for values in diagnostics))
        for name, regulator, index in list_parameters(gate)
        if not np.isnan(posterior.ess[index])
    ]


def _make_draw_table(target: str, gate: Gate, posterior: ModelPosterior) -> pd.DataFrame:
    chain_count, step_count, column_count = posterior.draws.shape
    return pd.DataFrame(
        {
            "target": target,
            "model": str(gate),
            "chain": np.repeat(np.arange(chain_count), step_count),
            "step": np.tile(posterior.steps, chain_count),
            **serialize_parameters(posterior.draws.reshape(-1, column_count)),
        }
    )


def write_posterior(
    adata: AnnData,
    key: str,
    posteriors: Mapping[ModelKey, ModelPosterior],
    *,
    arguments: Mapping[str, Any],
    copy: bool,
) -> AnnData | None:
    """Store each model's draws and convergence diagnostics."""
    settings = (arguments["priors"], arguments["sampler"])
    model_rows, diagnostic_rows, draw_tables = [], [], []
    for (target, gate), posterior in posteriors.items():
        model_rows.append((target, str(gate), *settings, posterior.steps[-1], posterior.converged))
        diagnostic_rows += _make_diagnostic_rows(target, gate, posterior)
        draw_tables.append(_make_draw_table(target, gate, posterior))
    tables = {
        "models": pd.DataFrame(model_rows, columns=MODEL_COLUMNS),
        "parameters": pd.DataFrame(diagnostic_rows, columns=DIAGNOSTIC_COLUMNS),
        "draws": pd.concat(draw_tables),
    }
    return POSTERIOR.write_tables(adata, key, tables, arguments, copy=copy)


def read_draws(
    adata: AnnData, key: str = keys.FIT_KEY, *, current: bool
) -> dict[tuple[str, Gate], FloatArray]:
    """Draws x parameters, in natural units, of each sampled model of this fit; empty if there is none.

    Draws of a fit that has since been rerun raise a ValueError with `current`, and are omitted without it.
    """
    entry = POSTERIOR.find_entry(adata, key, current=current)
    if entry is None:
        return {}
    groups = entry["draws"].groupby(["target", "model"], sort=False)
    return {(target, parse_gate(model)): read_parameters(rows) for (target, model), rows in groups}


def _select_model_rows(table: pd.DataFrame, target: str, gate: Gate) -> pd.DataFrame:
    return to_plain_table(table[(table["target"] == target) & (table["model"] == str(gate))])


def read_chains(
    adata: AnnData, target: str, model: str | None = None, key: str = keys.FIT_KEY
) -> tuple[Gate, pd.DataFrame]:
    """The named model, or the target's best sampled one, and its `chain`, `step` and `PARAMETER_COLUMNS`."""
    entry = POSTERIOR.read_entry(adata, key)
    models = to_plain_table(entry["models"])
    require_known(target, list(models["target"].unique()), "a target that `tl.sample_posterior` has sampled")
    sampled = list(models["model"][models["target"] == target])
    if model is None:
        fits = read_model_table(adata, resolve_fit_key(adata, key))
        ranking = fits["model"][fits["target"] == target]
        model = next((name for name in ranking if name in sampled), sampled[0])
    gate = parse_gate(model)
    if str(gate) not in sampled:
        raise KeyError(
            f"{str(gate)!r} is not among the models sampled for {target!r}: {format_names(sampled)}. "
            "Run `scgrn.tl.sample_posterior(models=...)`."
        )
    return gate, _select_model_rows(entry["draws"], target, gate).drop(columns=["target", "model"])


def _join_diagnostics(entry: Mapping[str, Any]) -> pd.DataFrame:
    return to_plain_table(entry["parameters"]).merge(to_plain_table(entry["models"]), on=["target", "model"])


def read_diagnostics(adata: AnnData, key: str = keys.FIT_KEY) -> pd.DataFrame:
    """One row for each sampled parameter."""
    return _join_diagnostics(POSTERIOR.read_entry(adata, key))


def read_model_posterior(
    adata: AnnData, key: str, target: str, gate: Gate
) -> tuple[FloatArray, pd.DataFrame] | None:
    """The draws and diagnostics of one model, if it has been sampled since the fit."""
    entry = POSTERIOR.find_entry(adata, key)
    if entry is None or not len(draws := _select_model_rows(entry["draws"], target, gate)):
        return None
    diagnostics = _select_model_rows(_join_diagnostics(entry), target, gate)
    return read_parameters(draws), diagnostics
