"""Interventions on a network: genes held at a level, and factors on their rates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

INTERVENTION_KINDS = ("knock_out", "knock_down", "over_expression")
KNOCK_DOWN_SYNTHESIS_FACTOR = 0.25


@dataclass(frozen=True)
class Intervention:
    """Each mapping is keyed by gene index."""

    held_levels: Mapping[int, float] = field(default_factory=dict)
    synthesis_factors: Mapping[int, float] = field(default_factory=dict)
    decay_factors: Mapping[int, float] = field(default_factory=dict)

    @property
    def gene_indices(self) -> list[int]:
        return sorted({*self.held_levels, *self.synthesis_factors, *self.decay_factors})

    @property
    def first_held_level(self) -> float:
        """NaN if no gene is held."""
        return next(iter(self.held_levels.values()), np.nan)

    def __or__(self, other: Intervention) -> Intervention:
        return Intervention(
            {**self.held_levels, **other.held_levels},
            {**self.synthesis_factors, **other.synthesis_factors},
            {**self.decay_factors, **other.decay_factors},
        )


NO_INTERVENTION = Intervention()


def make_gene_intervention(kind: str, gene_index: int, over_expression_level: float) -> Intervention:
    """The intervention of one of the `INTERVENTION_KINDS` on one gene."""
    return {
        "knock_out": Intervention({gene_index: 0.0}),
        "knock_down": Intervention(synthesis_factors={gene_index: KNOCK_DOWN_SYNTHESIS_FACTOR}),
        "over_expression": Intervention({gene_index: over_expression_level}),
    }[kind]
