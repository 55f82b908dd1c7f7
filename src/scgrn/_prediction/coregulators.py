"""Draws of the measured regulators that act beside a target's unmeasured one."""

from typing import NamedTuple

import numpy as np

from scgrn._inference.network_fit import NetworkFit
from scgrn._model.gates import Gate
from scgrn._utils.types import FloatArray, IntArray

_MIN_PROBABILITY = 0.005


class Coregulators(NamedTuple):
    """The candidates of one target, given its model."""

    names: list[str]
    probabilities: FloatArray
    activation_probabilities: FloatArray  # given the edge
    elasticities: FloatArray  # between the cells of a stage


def tabulate_coregulators(network_fit: NetworkFit, gate: Gate) -> dict[str, Coregulators]:
    """The candidates of each target that has any, given that its model is `gate`: `external` or `none`."""
    if (pairs := network_fit.pairs) is None:
        return {}
    activation, inhibition = (
        pairs[f"{sign}_given_{gate}"].to_numpy(float) for sign in ("activation", "inhibition")
    )
    is_kept = activation + inhibition > _MIN_PROBABILITY
    pairs, probabilities = pairs[is_kept], (activation + inhibition)[is_kept]
    columns = probabilities, activation[is_kept] / probabilities, pairs["elasticity"].to_numpy(float)
    names = pairs["regulator"].to_numpy(str)
    return {
        str(target): Coregulators(names[rows].tolist(), *(column[rows] for column in columns))
        for target, rows in pairs.groupby("target").indices.items()
    }


def draw_coregulators(
    candidates: Coregulators, draw_count: int, rng: np.random.Generator | None
) -> tuple[IntArray, FloatArray]:
    """Draws x inputs: indices of the candidates, padded with -1, and their elasticities.

    Without `rng`, each draw has the edges of probability above 1/2 and their expected elasticities.

    The covariation of cells shows that an edge exists, but only bounds its strength from below: noise in the
    regulator's measurement and the lifetime of its protein both attenuate the slope. The prior is that the
    elasticities of all of a target's regulators, with the unmeasured one, are uniform with a sum of 1.
    """
    probabilities = candidates.probabilities
    shape = draw_count, len(probabilities)
    if rng is None:
        is_selected = np.broadcast_to(probabilities > 0.5, shape)
        is_activator = candidates.activation_probabilities >= 0.5
        weights = np.ones((draw_count, shape[1] + 1))
    else:
        # Systematic sampling keeps each probability, and the number of inputs within one of its expectation.
        offsets = (rng.permutation(draw_count) + rng.random()) / draw_count
        is_selected = np.diff(np.floor(np.append(0, np.cumsum(probabilities)) + offsets[:, None]), axis=1) > 0
        is_activator = rng.random(shape) < candidates.activation_probabilities
        weights = rng.exponential(size=(draw_count, shape[1] + 1))
    fractions = weights[:, 1:] / (
        weights[:, :1] + np.sum(weights[:, 1:], axis=1, where=is_selected, keepdims=True)
    )
    signs = np.where(is_activator, 1, -1)
    elasticities = signs * np.maximum(fractions, signs * candidates.elasticities)
    indices = np.argsort(~is_selected, axis=1, kind="stable")[:, : is_selected.sum(axis=1).max()]
    is_input = np.take_along_axis(is_selected, indices, axis=1)
    return np.where(is_input, indices, -1), np.take_along_axis(elasticities, indices, axis=1)
