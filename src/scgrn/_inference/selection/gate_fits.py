"""Fitting batches of gates from deterministic starting points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._model.gates import Gate
from scgrn._model.priors import MEAN, SD
from scgrn._simd.lanes import LANE_COUNT
from scgrn._utils.types import FloatArray

# Points x parameters of quasi-random normal deviates (a Kronecker sequence), of which the first is the origin.
# They replace random starts, so that a fit does not depend on a seed.
_PRIMES = np.array([53, 47, 43, 41, 37, 31, 2, 3, 7, 13, 5, 11, 19, 23, 29, 17])[: PARAMETER_LAYOUT.size]
START_DESIGN = ndtri(np.clip((0.5 + np.arange(LANE_COUNT)[:, None] * np.sqrt(_PRIMES)) % 1, 0.03, 0.97))
_START_SD = 0.8  # in prior SDs


class OptimizerOptions(NamedTuple):
    """Tuple order is the order of computational cost."""

    extra_start_count: int
    max_steps: int


QUICK_OPTIONS = OptimizerOptions(0, 10)
REFINEMENT_OPTIONS = OptimizerOptions(1, 25)
THOROUGH_OPTIONS = OptimizerOptions(4, 40)


class GateFit(NamedTuple):
    theta: FloatArray
    cost: float
    log_evidence: float
    log_likelihood: float


def fit_gates(
    problem: TargetProblem,
    gates: Sequence[Gate],
    options: OptimizerOptions,
    warm_starts: FloatArray | None = None,
) -> list[GateFit]:
    """Fit each gate from its warm start, by default its prior median, and from points spread over its prior."""
    priors = problem.make_priors(gates)
    design = START_DESIGN[: options.extra_start_count + 1]
    starts = priors[:, None, MEAN] + _START_SD * priors[:, None, SD] * design
    if warm_starts is not None:
        starts[:, 0] = warm_starts
    return list(map(GateFit, *problem.optimize_gates(gates, priors, starts, options.max_steps), strict=True))
