"""The equations of a network's genes, with parameters in natural units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from scgrn._model.gates import Gate
from scgrn._utils.types import FloatArray


@dataclass(frozen=True)
class GeneKinetics:
    """One gene's equation: `dy/dt = basal + sum(alpha * product of Hill terms) - decay * y`.

    `alpha` has one value for each of the gate's rates; `kappa` and `hill` have one for each input.
    With a `delay`, the Hill term of a regulator `x` is evaluated at its protein `p`, where
    `dp/dt = (x - p) / delay` and initially `p = x`.
    """

    gate: Gate
    alpha: tuple[float, ...]
    decay: float
    kappa: tuple[float, ...] = ()
    hill: tuple[float, ...] = ()
    basal: float = 0.0
    delay: float = 0.0

    @property
    def weighted_terms(self) -> list[tuple[float, tuple[int, ...]]]:
        """The synthesis rate and the factors of each of `Gate.terms`."""
        return [(self.alpha[term.rate_index], term.factors) for term in self.gate.terms]

    def compute_steady_state(self, abundances: Mapping[str, FloatArray]) -> FloatArray:
        """Return synthesis over decay at constant regulator `abundances`, which are broadcast together."""
        hill_terms = [
            expit(sign * hill * np.log(np.maximum(abundances[regulator] / kappa, 1e-300)))
            for (regulator, sign), kappa, hill in zip(self.gate.inputs, self.kappa, self.hill, strict=True)
        ]
        activities = np.array(np.broadcast_arrays(*hill_terms))
        synthesis = sum(
            rate * activities[list(factors)].prod(axis=0) for rate, factors in self.weighted_terms
        )
        return np.asarray((self.basal + synthesis) / self.decay)


@dataclass(frozen=True)
class LogisticGrowth:
    """An unregulated driver: `dx/dt = rate * x * (1 - x / capacity)`."""

    rate: float
    capacity: float


# A gene without an equation (None) is driven: it follows a prescribed trajectory.
type Network = Mapping[str, GeneKinetics | LogisticGrowth | None]
