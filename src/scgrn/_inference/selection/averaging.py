"""Model averaging: from each target's weighted models to edges with a probability and a sign."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import logit

from scgrn._inference.network_fit import NetworkFit
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE

# The fraction of a model's weight that goes to a regulator without a trend, and to the inputs of a gate that is
# in effect `none` or `external`: they are listed, but rank last.
_INACTIVE_INPUT_FRACTION = 1e-9
# A pseudo-weight for the sign of the trends' correlation. It decides only for edges of negligible probability.
_CORRELATION_WEIGHT = 1e-4
_PAIR, _SIGNS = ["regulator", "target"], ["activation", "inhibition"]
# The columns that sum to the log odds of `score`. The trend's is what the others leave.
CONTRIBUTION_COLUMNS = [
    f"log_odds_{kind}" for kind in ("prior", "prior_network", "trend", "covariation", "unspliced", "knockout")
]


def _sum_gate_weights(fit: NetworkFit) -> pd.DataFrame:
    weights: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
    genes = fit.dataset.genes
    for target, ranking in fit.models.items():
        for model in ranking:
            for regulator, sign in model.gate.inputs:
                is_active = model.effective_gate.inputs and not genes[regulator].is_flat
                fraction = 1 if is_active else _INACTIVE_INPUT_FRACTION * (not genes[regulator].is_constant)
                weights[regulator, target][sign < 0] += model.weight * fraction
    return pd.DataFrame([(*pair, *values) for pair, values in weights.items()], columns=_PAIR + _SIGNS)


def _weight_coregulators(fit: NetworkFit, pairs: pd.DataFrame) -> pd.DataFrame:
    table = pairs[_PAIR].assign(activation=0.0, inhibition=0.0)
    for gate in (EXTERNAL_GATE, NONE_GATE):
        weights = {
            target: sum(model.weight for model in ranking if model.gate == gate)
            for target, ranking in fit.models.items()
        }
        for sign in _SIGNS:
            table[sign] += pairs[f"{sign}_given_{gate}"] * pairs["target"].map(weights).astype(float)
    return table


def average_edges(fit: NetworkFit) -> pd.DataFrame:
    """Score each edge by the weight of the gates that hold it, and of the models in which it is a co-regulator.

    Returns the table of `get.edges`, best first.
    """
    pairs = None if fit.pairs is None else fit.pairs.astype(dict.fromkeys(_PAIR, str))
    parts = [_sum_gate_weights(fit), *([] if pairs is None else [_weight_coregulators(fit, pairs)])]
    edges = pd.concat(parts).astype(dict.fromkeys(_SIGNS, float)).groupby(_PAIR, as_index=False).sum()
    edges = edges[edges[_SIGNS].sum(axis=1) > 0]
    total = edges[_SIGNS].sum(axis=1)
    correlations = fit.dataset.correlate_trends(edges["regulator"], edges["target"])
    activation_probability = (edges["activation"] + _CORRELATION_WEIGHT * (1 + correlations) / 2) / (
        total + _CORRELATION_WEIGHT
    )
    edges = edges[_PAIR].assign(
        sign=np.where(activation_probability >= 0.5, 1, -1),
        score=total.clip(upper=1),
        sign_probability=np.maximum(activation_probability, 1 - activation_probability),
    )
    if pairs is not None:
        edges = edges.merge(pairs.filter(_PAIR + CONTRIBUTION_COLUMNS), "left", _PAIR)
        contributions = edges.reindex(columns=CONTRIBUTION_COLUMNS).fillna(0)
        contributions["log_odds_trend"] = logit(edges["score"].clip(upper=1 - 1e-15)) - contributions.sum(
            axis=1
        )
        edges = edges.iloc[:, :5].join(contributions.astype(np.float32))
    return edges.sort_values(["score", *_PAIR], ascending=[False, True, True], ignore_index=True)
