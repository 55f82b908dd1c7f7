"""The ways in which a target's equation can differ in the other condition, and the curves that they give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scgrn._inference.linearization import LinearizedFit
from scgrn._inference.parameter_transforms import from_natural_units, to_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.parameter_layout import KINETIC_LAYOUT
from scgrn._utils.types import FloatArray

EDGE, THRESHOLD, SYNTHESIS, DECAY, BASAL, UNMEASURED = "edge", "kappa", "alpha", "decay", "basal", "external"
# The prior probability of each kind of change, given one. `UNMEASURED` is a difference of any shape.
CHANGE_PRIORS = {EDGE: 0.4, THRESHOLD: 0.05, SYNTHESIS: 0.2, DECAY: 0.1, BASAL: 0.05, UNMEASURED: 0.2}

# Each value of a change has equal prior probability. An uncertain gain covers the values in between.
_LOG2_FOLD_CHANGES = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)
_BASAL_SHIFTS = (-0.3, -0.1, 0.1, 0.3)  # relative to the gene's peak
_SATURATING_FACTOR = 1e9  # on a threshold: it makes the Hill term constant
SIGMA_POINT_STEP = 0.5


class Change(NamedTuple):
    """`value` is a log2 fold change, a basal shift, or -1 for an edge that the other condition lacks."""

    regulator: str
    parameter: str
    value: float


UNCHANGED, UNEXPLAINED = Change("", "", 0.0), Change("", UNMEASURED, 0.0)


class ChangedCurves(NamedTuple):
    """The target's abundance, as points x nodes. The first point is the baseline's posterior mode of the parameters.

    Each further one lies `SIGMA_POINT_STEP` SDs from it, along an axis of Laplace's approximation.
    """

    baseline: FloatArray
    changes: list[Change]  # the first is `UNCHANGED`
    curves: FloatArray  # changes x points x nodes, in the other condition


def _iterate_gate_changes(model: ModelFit, parameters: FloatArray) -> Iterator[tuple[Change, FloatArray]]:
    """Yield each change with the `parameters` (points x natural units) that result."""
    alphas = PARAMETER_LAYOUT.get_indices("alpha")

    def scale_entries(indices: int | list[int], factor: float, values: FloatArray = parameters) -> FloatArray:
        scaled = values.copy()
        scaled[:, indices] *= factor
        return scaled

    yield UNCHANGED, parameters
    for value in _LOG2_FOLD_CHANGES:
        yield Change("", SYNTHESIS, value), scale_entries(alphas, 2**value)
        yield Change("", DECAY, value), scale_entries(PARAMETER_LAYOUT.get_index("decay"), 2**value)
    for position, (regulator, sign) in enumerate(model.gate.inputs):
        if regulator not in model.effective_gate.regulators:
            continue
        kappa, hill = (PARAMETER_LAYOUT.get_index(name, position) for name in ("kappa", "hill"))
        # Without the edge its Hill term is 0 or 1. Under an OR the other inputs may keep the maximal rate.
        linear = parameters.copy()
        linear[:, hill] = 1
        inactive, active = (
            scale_entries(kappa, _SATURATING_FACTOR**power, linear) for power in (sign, -sign)
        )
        variants = [inactive, active]
        if model.gate.operator == "or" and (count := len(model.gate.parts)) > 1:
            variants.append(scale_entries(alphas, count / (count - 1), inactive))
        yield from ((Change(regulator, EDGE, -1), variant) for variant in variants)
        for value in _LOG2_FOLD_CHANGES:
            yield Change(regulator, THRESHOLD, value), scale_entries(kappa, 2**value)


def _add_basal_shifts(changed: ChangedCurves, peak: float) -> ChangedCurves:
    changes = [*changed.changes, *(Change("", BASAL, shift) for shift in _BASAL_SHIFTS)]
    shifted = changed.curves[0] + peak * np.array(_BASAL_SHIFTS)[:, None, None]
    return ChangedCurves(changed.baseline, changes, np.concatenate([changed.curves, shifted]))


def _make_sigma_points(problem: TargetProblem, model: ModelFit) -> FloatArray:
    """Return the points of `ChangedCurves` as values of `theta`."""
    linearized = LinearizedFit(problem, model.gate, model.theta)
    is_kinetic = linearized.free_indices < KINETIC_LAYOUT.size
    variances, axes = np.linalg.eigh(np.linalg.inv(linearized.precision)[np.ix_(is_kinetic, is_kinetic)])
    thetas = np.tile(model.theta, (1 + len(axes), 1))
    thetas[1:, linearized.free_indices[is_kinetic]] += (
        SIGMA_POINT_STEP * (axes * np.sqrt(np.abs(variances))).T
    )
    return thetas


def solve_gate_changes(baseline: TargetProblem, other: TargetProblem, model: ModelFit) -> ChangedCurves:
    """Solve the baseline's `model` for the regulators of the other condition, from that condition's initial level."""
    gate, gene, thetas = model.gate, baseline.gene, _make_sigma_points(baseline, model)
    parameters = to_natural_units(baseline.dataset, gene, gate, thetas)
    first, second = (
        problem.statistics.abundance[problem.dataset.grid.is_branch_start].mean()
        for problem in (baseline, other)
    )
    initial = PARAMETER_LAYOUT.get_index("initial")
    parameters[:, initial] = np.maximum(parameters[:, initial] + second - first, 0)
    changes, changed_parameters = zip(*_iterate_gate_changes(model, parameters), strict=True)
    changed_thetas = from_natural_units(other.dataset, gene, gate, np.concatenate(changed_parameters))
    curves = other.solve_curves([gate], changed_thetas[None]).reshape(len(changes), len(thetas), -1)
    changed = ChangedCurves(
        baseline.solve_curves([gate], thetas[None])[0], list(changes), curves.astype(float)
    )
    return _add_basal_shifts(changed, baseline.statistics.unit)


def make_external_changes(trend: FloatArray, peak: float) -> ChangedCurves:
    """Scale the baseline's trend, or make it constant, as the loss of its unmeasured regulator would."""
    levels = np.linspace(trend.min(), trend.max(), 3)
    changes = [
        UNCHANGED,
        *(Change("", SYNTHESIS, value) for value in _LOG2_FOLD_CHANGES),
        *[UNEXPLAINED] * len(levels),
    ]
    curves = np.vstack(
        [trend, np.outer(np.exp2(_LOG2_FOLD_CHANGES), trend), np.outer(levels, np.ones_like(trend))]
    )
    return _add_basal_shifts(ChangedCurves(trend[None], changes, curves[:, None]), peak)
