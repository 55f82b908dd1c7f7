"""Credible sets of one target's regulators: smallest partial covers of its weighted models."""

from typing import NamedTuple

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray, IntArray

SET_PROBABILITY = 0.95
# The problem is NP-hard. The search is exact within this limit, and otherwise returns the best cover found.
_MAX_BACKTRACK_COUNT = 200
_ROUNDING_TOLERANCE = 1e-9
_TINY = 1e-300


class _SearchNode(NamedTuple):
    members: list[int]
    candidates: IntArray  # the inputs that may still be added


class _Cover(NamedTuple):
    members: list[int]
    probability: float


class _Posterior(NamedTuple):
    """Given a model, regulators are independent, and the inputs of one regulator exclude each other."""

    incidence: FloatArray  # models x inputs: the probability of the input, given the model
    weights: FloatArray
    regulator_ids: IntArray

    def compute_absences(self, members: list[int]) -> FloatArray:
        """Return models x members: the probability that the member's regulator has none of its inputs in `members`."""
        ids = self.regulator_ids[members]
        return np.asarray(np.maximum(1 - self.incidence[:, members] @ (ids[:, None] == ids), 0))

    def compute_uncovered_weights(self, members: list[int]) -> FloatArray:
        """Return the probability of each model with none of `members`."""
        first_inputs = np.unique(self.regulator_ids[members], return_index=True)[1]
        return np.asarray(self.weights * self.compute_absences(members)[:, first_inputs].prod(axis=1))

    def condition_on_absence(self, node: _SearchNode) -> FloatArray:
        """Return models x candidates: the probability of the input, given the model and none of the members."""
        is_same_regulator = self.regulator_ids[node.members][:, None] == self.regulator_ids[node.candidates]
        absences = 1 - self.incidence[:, node.members] @ is_same_regulator
        return np.asarray(np.minimum(self.incidence[:, node.candidates] / np.maximum(absences, _TINY), 1))


def _find_alternatives(posterior: _Posterior, node: _SearchNode, gains: FloatArray) -> BoolArray:
    """Return whether, with each candidate, every member has over half its probability without another member."""
    incidence, weights, ids = posterior
    members, candidates = incidence[:, node.members], incidence[:, node.candidates]
    member_ids = ids[node.members]
    first_inputs = np.unique(member_ids, return_index=True)[1]
    log_absences = np.log(np.maximum(posterior.compute_absences(node.members)[:, first_inputs], _TINY)).T
    exclusive_weights = (
        members.T * weights * np.exp((member_ids[:, None] != member_ids[first_inputs]) @ log_absences)
    )
    lost_weights = (exclusive_weights @ candidates) * (member_ids[:, None] != ids[node.candidates])
    remaining_weights = exclusive_weights.sum(axis=1, keepdims=True) - lost_weights
    keeps_members = (2 * remaining_weights > (weights @ members)[:, None]).all(axis=0)
    return np.asarray(keeps_members & (2 * gains > weights @ candidates))


def _find_smallest_cover(
    posterior: _Posterior, candidates: IntArray, *, requires_alternatives: bool
) -> list[int]:
    """Branch and bound on the candidate that adds the most weight. Ties in size go to the more probable set."""
    threshold = SET_PROBABILITY - _ROUNDING_TOLERANCE
    best, stack, backtrack_count = None, [_SearchNode([], candidates)], 0
    while stack and backtrack_count < _MAX_BACKTRACK_COUNT:
        node = stack.pop()
        uncovered_weights = posterior.compute_uncovered_weights(node.members)
        probability = posterior.weights.sum() - uncovered_weights.sum()
        candidates, columns = node.candidates, posterior.condition_on_absence(node)
        if requires_alternatives:
            is_alternative = _find_alternatives(posterior, node, uncovered_weights @ columns)
            candidates, columns = candidates[is_alternative], columns[:, is_alternative]
        gains = uncovered_weights @ columns
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]
        # Upper bounds on the probability after 0, 1, 2 and so on more members.
        bounds = probability + np.minimum(
            np.append(0, gains[order].cumsum()), uncovered_weights @ np.minimum(columns.sum(axis=1), 1)
        )
        missing_count = int(np.searchsorted(bounds, threshold))
        if missing_count == len(bounds) or (
            best is not None
            and not _can_improve(best, len(node.members) + missing_count, bounds[missing_count])
        ):
            backtrack_count += 1
        elif missing_count == 0:
            best = _Cover(node.members, probability)
        else:
            first, others = int(candidates[order[0]]), candidates[order[1:]]
            stack += [_SearchNode(node.members, others), _SearchNode([*node.members, first], others)]
    return [] if best is None else best.members


def _can_improve(best: _Cover, size: int, probability: float) -> bool:
    return (size, -probability) < (len(best.members), -best.probability - _ROUNDING_TOLERANCE)


def find_regulator_sets(
    incidence: FloatArray, weights: FloatArray, regulator_ids: IntArray
) -> list[list[int]]:
    """Return sets of inputs such that the models with a member of a set weigh at least `SET_PROBABILITY`.

    `incidence` is models x inputs: 1 for the inputs of a gate, and the probability of a co-regulator.
    Two sets never share a value of `regulator_ids`, which has one for each input.
    Each set is the smallest among the remaining inputs whose members are alternatives: each occurs mostly
    without the others. Otherwise a nearly certain input would be completed by the input that it is combined with.
    Where no such set exists, that condition is dropped.
    """
    posterior, candidates = _Posterior(incidence, weights, regulator_ids), np.arange(incidence.shape[1])
    regulator_sets = []
    while members := (
        _find_smallest_cover(posterior, candidates, requires_alternatives=True)
        or _find_smallest_cover(posterior, candidates, requires_alternatives=False)
    ):
        regulator_sets.append(members)
        candidates = candidates[~np.isin(regulator_ids[candidates], regulator_ids[members])]
    return regulator_sets
