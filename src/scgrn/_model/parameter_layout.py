"""Named parameters, and their indices in the vector `theta` that solvers, optimizer and samplers work on.

Every entry of `theta` is a logarithm. Time runs from 0 to 1 and abundance is in each gene's own unit
(`GeneBinStatistics.unit`), so that single precision suffices whatever the units of the data.
"""

from collections.abc import Iterable
from typing import NamedTuple

from scgrn._model.gates import MAX_INPUTS

# The entry of `theta` for a basal rate or delay that the model lacks: a finite substitute for log(0).
LOG_ZERO = -40.0


class ParameterDeclaration(NamedTuple):
    """A named parameter that occupies `size` consecutive entries of `theta`."""

    name: str
    size: int = 1


class ParameterLayout:
    """The indices of declared parameters in `theta`, assigned in the order of declaration."""

    def __init__(self, parameters: Iterable[ParameterDeclaration]) -> None:
        self.parameters = tuple(parameters)
        self.size = 0
        self._indices: dict[str, range] = {}
        for name, size in self.parameters:
            if name in self._indices:
                raise ValueError(f"The parameter {name!r} is declared twice.")
            self._indices[name] = range(self.size, self.size + size)
            self.size += size

    @property
    def names(self) -> list[str]:
        return list(self._indices)

    def extend(self, parameters: Iterable[ParameterDeclaration]) -> ParameterLayout:
        """Return a layout with `parameters` appended. Existing indices do not change."""
        return ParameterLayout([*self.parameters, *parameters])

    def get_index(self, name: str, position: int = 0) -> int:
        """Return the index of a scalar parameter, or of the entry at `position` of a vector parameter."""
        return self._indices[name][position]

    def get_indices(self, *names: str) -> list[int]:
        """Return the indices of all entries of the named parameters."""
        return [index for name in names for index in self._indices[name]]

    def get_slice(self, name: str) -> slice:
        """Return the slice of all entries of one parameter."""
        return slice(self._indices[name].start, self._indices[name].stop)


# The parameters of the target ODE. Likelihood terms declare their own, which follow these.
KINETIC_LAYOUT = ParameterLayout(
    [
        ParameterDeclaration("decay"),
        # Offset by `GeneBinStatistics.floor`, so that an initial value of 0 has a finite logarithm.
        ParameterDeclaration("initial"),
        # `basal` and `alpha` are divided by `decay`: the data identify steady states far better than rates.
        ParameterDeclaration("basal"),
        # A fixed hyperparameter. The solver ignores it, since its input trajectories are already delayed.
        ParameterDeclaration("delay"),
        ParameterDeclaration("alpha", 2),
        ParameterDeclaration("kappa", MAX_INPUTS),
        ParameterDeclaration("hill", MAX_INPUTS),
    ]
)
