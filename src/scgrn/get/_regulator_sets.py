"""Credible sets of regulators, from the stored weights of the models and their co-regulators."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.logic_models import read_model_table
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._inference.selection.regulator_sets import find_regulator_sets
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE, GateInput
from scgrn._utils.types import FloatArray
from scgrn.get._arguments import filter_by_target
from scgrn.get._coregulators import read_coregulators
from scgrn.get._stored_fit import read_fit

_COLUMN_TYPES = {"target": str, "set_id": int, "regulator": str, "sign": int, "score": float}
# Most stored models are below this weight, and parsing them would dominate the run time.
_NEGLIGIBLE_WEIGHT = 1e-10
# Dozens of co-regulators at their prior probability would form a set that says nothing about the target.
_MIN_COREGULATOR_PROBABILITY = 0.02


def _iterate_members(
    model_inputs: Sequence[Mapping[GateInput, float]], weights: FloatArray
) -> Iterator[tuple[int, str, int, float]]:
    """Yield the `set_id`, `regulator`, `sign` and `score` of each member of one target's sets.

    `model_inputs` holds, for each model, the probability of each input given that model.
    """
    inputs = sorted({gate_input for probabilities in model_inputs for gate_input in probabilities})
    columns = {gate_input: column for column, gate_input in enumerate(inputs)}
    incidence = np.zeros((len(model_inputs), len(inputs)))
    for row, probabilities in enumerate(model_inputs):
        for gate_input, probability in probabilities.items():
            incidence[row, columns[gate_input]] = probability
    scores = np.minimum(weights @ incidence, 1)
    regulator_ids = np.unique([gate_input.regulator for gate_input in inputs], return_inverse=True)[1]
    for set_id, members in enumerate(find_regulator_sets(incidence, weights, regulator_ids)):
        for column in sorted(members, key=lambda column: -scores[column]):
            yield set_id, *inputs[column], scores[column]


def _group_coregulators(adata: AnnData, key: str) -> dict[tuple[str, str], dict[GateInput, float]]:
    """Return the co-regulators' probabilities by target and model."""
    table = read_coregulators(adata, key, _MIN_COREGULATOR_PROBABILITY)
    groups: dict[tuple[str, str], dict[GateInput, float]] = {}
    for target, model, regulator, sign, probability in table.itertuples(index=False):
        groups.setdefault((target, model), {})[GateInput(regulator, sign)] = probability
    return groups


def regulator_sets(adata: AnnData, target: str | None = None, *, key: str = "logic_models") -> pd.DataFrame:
    """Return the smallest sets of regulators that each hold a true one with 95% posterior probability.

    The probability of a set is that at least one member is an input of the target's gate, or a co-regulator
    of `external` or `none`. Co-regulators with a probability under 0.02, given their model, are not counted.
    A target has a set for each input of its gate that the data support, such as `{gD-}` and `{gA+, gB-}` where
    gA and gB mirror each other. Its sets share no regulator. It may have none.

    Members of a set are alternatives: each has most of its weight in models without the others. That condition
    is dropped where no set meets it. Among dozens of alternatives, a set may be larger than the minimum.

    `target` selects one target; by default all are included. `key` is the key of the fit.

    Returns
    -------
    `target`, `set_id`
        One row for each member. A target's sets are numbered from 0.
    `regulator`, `sign`
        The member: +1 activates, -1 inhibits.
    `score`
        The probability of this regulator with this sign, in descending order within a set. The two signs
        sum to the score in :func:`edges`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.infer_grn(adata, root=adata.uns["truth"]["root"])
    >>> "gD" in scgrn.get.regulator_sets(adata, "gC")["regulator"].tolist()
    True
    """
    key = resolve_fit_key(adata, key)
    table = filter_by_target(read_model_table(adata, key), target, "a fitted target")
    # As in `get.edges`, a gate that is in effect `external` or `none` has neither inputs nor co-regulators.
    is_inactive = table["effective_model"].isin([str(EXTERNAL_GATE), str(NONE_GATE)])
    is_inactive &= table["model"] != table["effective_model"]
    table = table[(table["weight"] > _NEGLIGIBLE_WEIGHT) & ~is_inactive]
    coregulators, genes = _group_coregulators(adata, key), read_fit(adata, key).dataset.genes
    flat_genes = {name for name, statistics in genes.items() if statistics.is_flat}

    @cache
    def get_gate_inputs(notation: str) -> dict[GateInput, float]:
        return {entry: 1.0 for entry in parse_gate(notation).inputs if entry.regulator not in flat_genes}

    rows = []
    for name, models in table.groupby("target", sort=False):
        model_inputs = [
            coregulators.get((name, model)) or get_gate_inputs(model) for model in models["model"]
        ]
        rows += [(name, *member) for member in _iterate_members(model_inputs, models["weight"].to_numpy())]
    return pd.DataFrame(rows, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)
