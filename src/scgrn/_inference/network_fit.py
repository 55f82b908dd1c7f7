"""A completed fit: the input of sampling, simulation, export and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.parameter_transforms import to_natural_units
from scgrn._inference.problem import TargetProblem, make_problem_for_gates
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import EXTERNAL_GATE, Gate
from scgrn._utils.names import format_names, require_known
from scgrn._utils.types import FloatArray


@dataclass(frozen=True)
class NetworkFit:
    dataset: BinnedDataset
    models: Mapping[str, Sequence[ModelFit]]  # for each target, best first
    branches: Sequence[str]  # display names, indexed by `TimeGrid.branch`
    time_unit: str
    # One row for each candidate edge: its probability as a co-regulator, and the evidence on it. None in format 1.
    pairs: pd.DataFrame | None = None

    def get_model(self, target: str, notation: str | None = None) -> ModelFit:
        """Return the target's model with this `notation`, by default its best one."""
        require_known(target, self.models, "a fitted target")
        ranking = self.models[target]
        gate = ranking[0].gate if notation is None else parse_gate(notation)
        for model in ranking:
            if model.gate == gate:
                return model
        raise KeyError(
            f"{str(gate)!r} is not among the models kept for {target!r}: "
            f"{format_names(model.gate for model in ranking)}. Fit it with `fit_logic_models(models=...)`."
        )

    def make_problem(self, target: str, gates: Sequence[Gate]) -> TargetProblem:
        """Return the likelihood and priors of `target` under `gates`."""
        return make_problem_for_gates(self.dataset, target, gates)

    def compute_natural_parameters(self, target: str, model: ModelFit) -> FloatArray:
        """Return the model's posterior mode in natural units."""
        return to_natural_units(self.dataset, target, model.gate, model.theta)

    def solve_curve(self, target: str, model: ModelFit) -> FloatArray:
        """Return the fitted abundance at the nodes. That of `external` is the emulator's."""
        if model.gate == EXTERNAL_GATE:
            return self.dataset.genes[target].abundance
        curves = self.make_problem(target, [model.gate]).solve_curves([model.gate], model.theta[None, None])
        return np.asarray(curves[0, 0])
