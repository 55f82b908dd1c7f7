"""The measured regulators that act on a target whose model is `external` or `none`."""

import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.provenance import read_result
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE, GateInput

MIN_PROBABLE_SCORE = 0.5
_COLUMN_TYPES = {"target": str, "model": str, "regulator": str, "sign": int, "probability": float}


def read_coregulators(adata: AnnData, key: str, min_probability: float = 0) -> pd.DataFrame:
    """Return the `probability` of each `regulator` and `sign`, given the `target` and its `model`.

    Given the model, regulators are independent, and the two signs of one regulator exclude each other.
    """
    pairs = read_result(adata, key, keys.FIT_CALL).get("pairs")
    if pairs is None:
        return pd.DataFrame(columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)
    tables = []
    for gate in (EXTERNAL_GATE, NONE_GATE):
        for sign, name in ((1, "activation"), (-1, "inhibition")):
            probabilities = pairs[f"{name}_given_{gate}"].to_numpy()
            is_kept = probabilities > min_probability
            rows = pairs.loc[is_kept, ["target", "regulator"]]
            tables.append(rows.assign(model=str(gate), sign=sign, probability=probabilities[is_kept]))
    return pd.concat(tables, ignore_index=True)[list(_COLUMN_TYPES)].astype(_COLUMN_TYPES)


def format_coregulators(adata: AnnData, key: str, models: pd.DataFrame) -> pd.Series:
    """Return, for each `target` and `model` of `models`, its probable co-regulators in model notation."""
    table = read_coregulators(adata, key, MIN_PROBABLE_SCORE).sort_values(
        ["probability", "regulator"], ascending=[False, True]
    )
    inputs = map(GateInput, table["regulator"], table["sign"], strict=True)
    table["coregulators"] = pd.array(list(map(str, inputs)), dtype=str)
    notations = table.groupby(["target", "model"])["coregulators"].agg(",".join)
    return models.join(notations, on=["target", "model"])["coregulators"].fillna("").astype(str)
