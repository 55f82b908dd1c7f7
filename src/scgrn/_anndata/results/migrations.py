"""Results of earlier format versions, converted in memory to the current one.

A migration returns a new entry and modifies nothing. `params` still describes the call that stored the result.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from scgrn._anndata import keys
from scgrn._anndata.results.tables import make_long_table, to_plain_table

FORMAT_VERSION = 2
# Only on rows of evidence from format 1: the fraction of the log Bayes factor that the verdict omits.
DISCOUNT_COLUMN = "format_1_discount"

type Entry = Mapping[str, Any]


def _omit_fields(entry: Entry, *names: str) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name not in names}


def _merge_hill_priors(priors: pd.DataFrame) -> pd.DataFrame:
    """Replace the priors of activators and inhibitors by one with the moments of their equal mixture."""
    priors = to_plain_table(priors)
    is_hill = priors["parameter"].isin(["activation_hill", "inhibition_hill"])
    mean, sd, lower, upper = priors.loc[is_hill, ["mean", "sd", "lower", "upper"]].to_numpy().T
    merged = {
        "parameter": "hill",
        "mean": mean.mean(),
        "sd": np.sqrt(np.mean(sd**2) + mean.var()),
        "lower": lower.min(),
        "upper": upper.max(),
    }
    return make_long_table([*priors[~is_hill].to_dict("records"), merged])


def _migrate_format_1_fit(entry: Entry) -> Entry:
    """The hyperparameters that format 1 lacks stay absent, and are read as their defaults."""
    return _omit_fields(entry, "misfit", "trust", "counted", "pace_error") | {
        "genes": entry["genes"][["gene"]].assign(is_stimulus=False),
        "nodes": entry["nodes"].assign(tied_fraction=0.0),
        "priors": _merge_hill_priors(entry["priors"]),
        "basal_scale": float(entry["genes"]["basal"].any()),
        "rank_time_fraction": entry["counted"],
        # The sample size of format 1's BIC, which therefore keeps its value.
        "n_observations": entry["nodes"]["weight"].sum(),
    }


def _migrate_format_1_evidence(entry: Entry) -> Entry:
    """Format 1's likelihood overstates Bayes factors, so its verdicts keep the discount that they had."""
    models = entry["models"]
    ranking = to_plain_table(models).sort_values("log_evidence", ascending=False, kind="stable")
    best_models = ranking.drop_duplicates("target").set_index("target")["model"]
    twins = entry["twins"].itertuples() if "twins" in entry else ()
    chance_fractions = {(row.target, row.model, row.rival): row.chance_share for row in twins}
    discounts = [
        1 - entry["params"]["trust"] * (1 - chance_fractions.get((target, best_models[target], model), 0.0))
        for target, model in zip(models["target"], models["model"], strict=True)
    ]
    return _omit_fields(entry, "twins") | {"models": models.assign(**{DISCOUNT_COLUMN: discounts})}


# By call and format version, the conversion to the next version. Other results did not change.
_MIGRATIONS: dict[tuple[str, int], Callable[[Entry], Entry]] = {
    (keys.FIT_CALL, 1): _migrate_format_1_fit,
    (keys.EVIDENCE_CALL, 1): _migrate_format_1_evidence,
}


def migrate_entry(entry: Entry) -> Entry:
    """Return a result's `uns` entry with the fields of `FORMAT_VERSION`."""
    params = entry["params"]
    for version in range(params["format_version"], FORMAT_VERSION):
        if migrate := _MIGRATIONS.get((params["call"], version)):
            entry = migrate(entry)
    return entry
