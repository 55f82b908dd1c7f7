"""The evidence for each way in which one target differs between two conditions.

Each condition in turn is the baseline. Its fit gives the posterior of the target's models. A model predicts the
contrast from the regulators of the other condition, with its equation unchanged or after one change.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import logsumexp

from scgrn._inference.conditions.changes import (
    CHANGE_PRIORS,
    EDGE,
    SIGMA_POINT_STEP,
    UNEXPLAINED,
    UNMEASURED,
    Change,
    ChangedCurves,
    make_external_changes,
    solve_gate_changes,
)
from scgrn._inference.conditions.contrast import ErrorScales, GeneContrast, NodeSupport
from scgrn._inference.conditions.gaussian import GaussianDensity
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.problem import TargetProblem
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gates import EXTERNAL_GATE, Gate
from scgrn._utils.types import FloatArray, IntArray

_MAX_MODEL_COUNT, _MIN_MODEL_WEIGHT = 24, 1e-6
_MAX_COREGULATOR_COUNT = 8
# The SDs of a prediction's relative errors: in the response to the regulators' differences, in the size of a change,
# and along the trajectory, where they follow the leading eigenvectors of the smooth kernel.
_RESPONSE_GAIN_SD, _CHANGE_GAIN_SD, _LOCAL_GAIN_SD = 0.5, 0.25, 0.15
_LOCAL_GAIN_MODE_COUNT = 8
# A change of this fraction of the gene's range leaves little of the model's error in common.
_DECORRELATION_SIZE = 0.25


class Hypothesis(NamedTuple):
    change: Change  # of the second condition against the first
    log_joint: float  # the log of its evidence times its prior probability, given a change or given none


class TargetEvidence(NamedTuple):
    unchanged_log_evidence: float
    changes: pd.DataFrame  # `regulator`, `parameter`, `difference` and `log_joint`


@dataclass(frozen=True)
class ConditionPair:
    """What all targets share. Each pair of values is for the first and the second condition."""

    fits: tuple[NetworkFit, NetworkFit]
    contrasts: Mapping[str, GeneContrast]
    loss_log_factors: tuple[pd.DataFrame, pd.DataFrame]  # of `compute_loss_log_factors`, with that baseline
    support: NodeSupport
    errors: ErrorScales  # specific to a condition

    @cached_property
    def local_gain_modes(self) -> FloatArray:
        eigenvalues, eigenvectors = np.linalg.eigh(self.support.kernel)
        return np.asarray(
            _LOCAL_GAIN_SD * (eigenvectors * np.sqrt(np.abs(eigenvalues))).T[-_LOCAL_GAIN_MODE_COUNT:]
        )


@dataclass(frozen=True)
class _BaselineComparison:
    """One target, predicted from the condition `index`."""

    pair: ConditionPair
    target: str
    problems: Sequence[TargetProblem]  # of each condition
    index: int
    free_log_evidence: float

    @property
    def contrast(self) -> GeneContrast:
        return self.pair.contrasts[self.target]

    @cached_property
    def _gate_support(self) -> tuple[IntArray, GaussianDensity, float]:
        """A gate also predicts the nodes that only the other condition has. A free trend there is the reference."""
        contrast, support, other = self.contrast, self.pair.support, 1 - self.index
        blocks = contrast.make_shared_covariance(self.pair.errors), contrast.make_exclusive_covariance(other)
        nodes = np.concatenate([support.shared_nodes, support.exclusive_nodes[other]])
        return nodes, GaussianDensity(block_diag(*blocks)), contrast.compute_exclusive_log_evidence(other)

    def _list_coregulators(self, gate: Gate) -> dict[str, float]:
        """Return the probability of each leading regulator that acts beside `external` or `none`."""
        if gate.inputs or (pairs := self.pair.fits[self.index].pairs) is None:
            return {}
        rows = pairs[pairs["target"] == self.target].set_index("regulator")
        probabilities = rows[f"activation_given_{gate}"] + rows[f"inhibition_given_{gate}"]
        return {
            str(name): value
            for name, value in probabilities.nlargest(_MAX_COREGULATOR_COUNT).items()
            if value > 0
        }

    def _score_changes(
        self,
        changed: ChangedCurves,
        nodes: IntArray,
        density: GaussianDensity,
        extra_directions: Iterable[FloatArray] = (),
    ) -> list[Hypothesis]:
        """Return each change with its log evidence at `nodes`. `extra_directions` are further SDs of the contrast."""
        contrast, is_shared = self.contrast, self.pair.support.masks[self.index, nodes]
        baseline_curves = contrast.apply_link(changed.baseline[:, nodes])
        all_predictions = contrast.apply_link(changed.curves[..., nodes]) - baseline_curves
        predictions = all_predictions[:, 0]
        effects = predictions - predictions[0] * ~is_shared
        # The model's error in the baseline cancels only as far as the curve stays the same.
        relative_sizes = (
            np.sqrt(np.mean(effects[:, is_shared] ** 2, axis=1, keepdims=True)) / contrast.dynamic_range
        )
        directions = [
            _CHANGE_GAIN_SD * (effects - effects[0]),
            _RESPONSE_GAIN_SD * effects[0],
            np.tanh(relative_sizes / _DECORRELATION_SIZE)
            * (contrast.trends[self.index, nodes] - baseline_curves[0]),
            *((all_predictions[:, 1:] - predictions[:, None]) / SIGMA_POINT_STEP).swapaxes(0, 1),
            *(effects * mode for mode in self.pair.local_gain_modes[:, nodes]),
            *extra_directions,
        ]
        difference = contrast.responses[1 - self.index, nodes] - contrast.responses[self.index, nodes]
        log_evidence, coefficients = density.integrate_directions(
            difference - predictions, np.stack(np.broadcast_arrays(*directions), axis=1)
        )
        gains = 1 + _CHANGE_GAIN_SD * coefficients[:, 0]
        return [
            Hypothesis(
                change if change.parameter == EDGE else change._replace(value=change.value * gain), value
            )
            for change, value, gain in zip(changed.changes, log_evidence, gains, strict=True)
        ]

    def _score_gate(self, model: ModelFit) -> list[Hypothesis]:
        baseline, changes, curves = solve_gate_changes(
            self.problems[self.index], self.problems[1 - self.index], model
        )
        expand_nodes, (nodes, density, reference) = self.pair.support.expand_nodes, self._gate_support
        changed = ChangedCurves(
            expand_nodes(baseline, self.index), changes, expand_nodes(curves, 1 - self.index)
        )
        return [
            Hypothesis(change, value - reference)
            for change, value in self._score_changes(changed, nodes, density)
        ]

    def _score_external(self, coregulators: Mapping[str, float]) -> list[Hypothesis]:
        """A co-regulator passes on its own difference with an unknown gain."""
        contrasts = self.pair.contrasts
        support = self.pair.support
        statistics = self.problems[self.index].statistics
        scale = _RESPONSE_GAIN_SD * self.contrast.dynamic_range
        directions = [
            scale * np.sqrt(probability) * contrasts[name].trend_difference / contrasts[name].dynamic_range
            for name, probability in coregulators.items()
        ]
        changed = make_external_changes(
            support.expand_nodes(statistics.abundance, self.index), statistics.unit
        )
        density = GaussianDensity(self.contrast.make_shared_covariance(self.pair.errors))
        return self._score_changes(changed, support.shared_nodes, density, directions)

    def _iterate_model_hypotheses(self, model: ModelFit) -> Iterator[Hypothesis]:
        """Yield the hypotheses of one model, with their priors given that model."""
        coregulators = self._list_coregulators(model.gate)
        unchanged, *changed = (
            self._score_external(coregulators) if model.gate == EXTERNAL_GATE else self._score_gate(model)
        )
        yield unchanged
        changed.append(Hypothesis(UNEXPLAINED, self.free_log_evidence))
        counts = Counter(hypothesis.change.parameter for hypothesis in changed)
        priors = [CHANGE_PRIORS[change.parameter] / counts[change.parameter] for change, _ in changed]
        # The loss of a co-regulator leaves the trend as it is, or changes it in any way.
        log_evidence = np.logaddexp(unchanged.log_joint, self.free_log_evidence) - np.log(2)
        for name, probability in coregulators.items():
            changed.append(Hypothesis(Change(name, EDGE, -1), log_evidence))
            priors.append(CHANGE_PRIORS[EDGE] * probability / max(1.0, sum(coregulators.values())))
        loss_log_factors = self.pair.loss_log_factors[self.index][self.target]
        for (change, log_evidence), log_prior in zip(
            changed, np.log(np.divide(priors, sum(priors))), strict=True
        ):
            covariation = loss_log_factors[change.regulator] if change.parameter == EDGE else 0
            yield Hypothesis(change, log_evidence + log_prior + covariation)

    def iterate_hypotheses(self) -> Iterator[Hypothesis]:
        """Yield the hypotheses of the leading models. Each baseline has a prior probability of 1/2."""
        models = self.pair.fits[self.index].models[self.target][:_MAX_MODEL_COUNT]
        for model in models:
            if model.weight >= _MIN_MODEL_WEIGHT:
                for change, log_joint in self._iterate_model_hypotheses(model):
                    signed_change = change._replace(value=-change.value) if self.index else change
                    yield Hypothesis(signed_change, log_joint + np.log(model.weight / 2))


def _merge_edge_changes(changes: pd.DataFrame) -> pd.DataFrame:
    """Give each edge one row, named after its more probable change: a large shift of the threshold is a loss."""
    changes = changes.sort_values("log_joint", ascending=False, kind="stable")
    subjects = [changes["regulator"], changes["parameter"].where(changes["regulator"] == "", EDGE)]
    groups = changes.groupby(subjects, sort=False)
    return groups.head(1).assign(log_joint=groups["log_joint"].agg(np.logaddexp.reduce).to_numpy())


def compute_target_evidence(pair: ConditionPair, target: str) -> TargetEvidence:
    """Sum the hypotheses of both baselines by regulator and parameter."""
    contrast = pair.contrasts[target]
    free_log_evidence = contrast.compute_free_log_evidence(pair.errors)
    gates = [model.gate for fit in pair.fits for model in fit.models[target][:_MAX_MODEL_COUNT]]
    problems = [fit.make_problem(target, gates) for fit in pair.fits]
    groups: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for index in (0, 1):
        for change, log_joint in _BaselineComparison(
            pair, target, problems, index, free_log_evidence
        ).iterate_hypotheses():
            groups.setdefault((change.regulator, change.parameter), []).append((change.value, log_joint))
    rows = []
    for (regulator, parameter), entries in groups.items():
        values, log_joints = np.array(entries).T
        log_joint = logsumexp(log_joints)
        difference = np.exp(log_joints - log_joint) @ values
        if parameter == UNMEASURED:
            difference = contrast.trend_difference.mean() / np.log(2)
        rows.append((regulator, parameter, difference, log_joint))
    # The first hypothesis is that of no change.
    changes = pd.DataFrame(rows[1:], columns=["regulator", "parameter", "difference", "log_joint"])
    return TargetEvidence(rows[0][-1], _merge_edge_changes(changes))
