"""The stored fields of `tl.model_evidence`. Readers take the key of the fit or of the evidence."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.migrations import DISCOUNT_COLUMN
from scgrn._anndata.results.per_model import EVIDENCE
from scgrn._anndata.results.tables import to_plain_table
from scgrn._model.gates import Gate

if TYPE_CHECKING:
    from scgrn._inference.mcmc.evidence import EvidenceEstimate
    from scgrn._inference.mcmc.models import ModelKey

MODEL_COLUMNS = [
    *("target", "model", "effective_model", "priors", "method"),
    *("log_evidence", "log_evidence_se", "discretisation_error", "n_temperatures"),
]


def write_evidence(
    adata: AnnData,
    key: str,
    estimates: Mapping[ModelKey, EvidenceEstimate],
    effective_gates: Mapping[ModelKey, Gate],
    *,
    arguments: Mapping[str, Any],
    copy: bool,
) -> AnnData | None:
    """Store each model's evidence."""
    model_rows = []
    for model, (log_evidence, standard_error, discretization_error, temperature_count) in estimates.items():
        method = "thermodynamic" if temperature_count else "laplace"
        labels = (*map(str, (*model, effective_gates[model])), arguments["priors"], method)
        model_rows.append((*labels, log_evidence, standard_error, discretization_error, temperature_count))
    tables = {"models": pd.DataFrame(model_rows, columns=MODEL_COLUMNS)}
    return EVIDENCE.write_tables(adata, key, tables, arguments, copy=copy)


def read_evidence_table(adata: AnnData, key: str = keys.FIT_KEY) -> pd.DataFrame:
    """The models, with the `discount` on the verdict against each. It is 0 except for evidence of format 1."""
    models = to_plain_table(EVIDENCE.read_entry(adata, key)["models"])
    discount = models[DISCOUNT_COLUMN].fillna(0.0) if DISCOUNT_COLUMN in models else 0.0
    return models[MODEL_COLUMNS].assign(discount=discount)


def read_current_evidence_table(adata: AnnData, key: str = keys.FIT_KEY) -> pd.DataFrame | None:
    """The models whose evidence has been computed since the fit, or None."""
    entry = EVIDENCE.find_entry(adata, key)
    return None if entry is None else to_plain_table(entry["models"])
