"""The protocol of a likelihood term, and the sum of terms."""

from collections.abc import Sequence
from functools import reduce
from typing import Protocol

import numpy as np

from scgrn._model.parameter_layout import KINETIC_LAYOUT, ParameterDeclaration
from scgrn._solvers.target_ode import RegulatorTrajectories
from scgrn._utils.types import FloatArray, IntArray


class LikelihoodTerm(Protocol):
    """The log-likelihood of one kind of data on one target."""

    @property
    def parameters(self) -> tuple[ParameterDeclaration, ...]:
        """The term's own parameters, in addition to the kinetic ones."""

    def make_priors(self, encoded_gates: IntArray) -> FloatArray:
        """Return the prior tables of `parameters`: gates x (mean, SD, lower, upper) x entries."""

    def compute_log_likelihood(
        self, trajectories: RegulatorTrajectories, encoded_gate: IntArray, thetas: FloatArray
    ) -> FloatArray:
        """Return one value for each row of `thetas`, whose layout is `KINETIC_LAYOUT.extend(parameters)`."""


class LikelihoodSum:
    """The sum of conditionally independent terms, which is itself a `LikelihoodTerm`.

    Each term receives the kinetic parameters and its own, so its indices do not depend on the other terms.
    """

    def __init__(self, terms: Sequence[LikelihoodTerm]) -> None:
        self.terms = tuple(terms)
        self.parameters = tuple(parameter for term in terms for parameter in term.parameters)
        self.layout = KINETIC_LAYOUT.extend(self.parameters)
        self._columns = [self._select_columns(term) for term in terms]

    def _select_columns(self, term: LikelihoodTerm) -> slice | list[int]:
        own_indices = self.layout.get_indices(*(parameter.name for parameter in term.parameters))
        indices = [*range(KINETIC_LAYOUT.size), *own_indices]
        # A slice avoids a copy of `thetas` in every call of a sampler.
        return slice(len(indices)) if indices[-1] == len(indices) - 1 else indices

    def make_priors(self, encoded_gates: IntArray) -> FloatArray:
        return np.concatenate([term.make_priors(encoded_gates) for term in self.terms], axis=2)

    def compute_log_likelihood(
        self, trajectories: RegulatorTrajectories, encoded_gate: IntArray, thetas: FloatArray
    ) -> FloatArray:
        log_likelihoods = [
            term.compute_log_likelihood(trajectories, encoded_gate, thetas[:, columns])
            for term, columns in zip(self.terms, self._columns, strict=True)
        ]
        return reduce(np.add, log_likelihoods)
