"""Posterior draws of one gene's equation, as arrays in the units of `theta`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.parameter_transforms import from_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._inference.selection.ranking import ModelFit
from scgrn._model.gate_encoding import REGULATOR_ROW, SIGN_ROW, TERM_FACTORS_ROW, TERM_RATE_ROW, encode_gate
from scgrn._model.gates import MAX_INPUTS, Gate
from scgrn._prediction.coregulators import Coregulators, draw_coregulators
from scgrn._prediction.laplace import draw_approximate_thetas
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.types import BoolArray, FloatArray, IntArray

# Draws x parameters in natural units, for the models that have been sampled.
type PosteriorDraws = Mapping[tuple[str, Gate], FloatArray]
# Models of one target, each with the indices of the networks that have it.
type ModelAssignment = list[tuple[ModelFit, IntArray]]

# A model in a smaller fraction of the networks keeps its best parameters: the spread between such models exceeds
# that within one, and a chain for each would take most of a prediction's time.
_MIN_SAMPLED_FRACTION = 0.025


class EquationDraws(NamedTuple):
    """The first axis is that of the draws. The fields are those of `DrawnNetwork`, with the fit's gene indices."""

    input_regulator: IntArray
    input_log_kappa: FloatArray
    input_signed_hill: FloatArray
    has_gate: BoolArray
    term_factors: IntArray
    term_level: FloatArray
    basal_level: FloatArray
    decay: FloatArray


def make_prescribed_equations(draw_count: int, input_count: int = 0) -> EquationDraws:
    """The equations of a gene that follows its trend whatever the other genes do."""
    return EquationDraws(
        np.full((draw_count, input_count), -1),
        np.zeros((draw_count, input_count)),
        np.zeros((draw_count, input_count)),
        np.zeros(draw_count, dtype=bool),
        np.full((draw_count, MAX_INPUTS), -1),
        np.zeros((draw_count, MAX_INPUTS)),
        np.zeros(draw_count),
        np.full(draw_count, np.inf),
    )


def assign_models(ranking: Sequence[ModelFit], draw_count: int, rng: np.random.Generator) -> ModelAssignment:
    """Systematic sampling of the models by weight, in random order."""
    cumulative_weights = np.cumsum([model.weight for model in ranking])
    ends = (cumulative_weights / cumulative_weights[-1] * draw_count + rng.uniform(0, 0.999)).astype(int)
    starts, order = np.append(0, ends[:-1]), rng.permutation(draw_count)
    return [
        (ranking[index], order[starts[index] : ends[index]])
        for index in np.flatnonzero(ends > starts).tolist()
    ]


class EquationSampler(NamedTuple):
    """Draws of a target depend on `seed`, and not on what else is drawn."""

    network_fit: NetworkFit
    posterior: PosteriorDraws
    coregulators: Mapping[Gate, Mapping[str, Coregulators]]  # by model without a gate, and target
    gene_indices: Mapping[str, int]
    seed: int
    uses_modes: bool  # whether every draw has the best parameters

    def _get_coregulators(self, target: str, gate: Gate) -> Coregulators | None:
        return self.coregulators.get(gate, {}).get(target)

    def list_inputs(self, target: str, assignment: ModelAssignment) -> set[str]:
        """The genes that can be an input of `target` in a draw."""
        names: set[str] = set()
        for model, _ in assignment:
            candidates = self._get_coregulators(target, model.gate)
            names.update(candidates.names if candidates else model.gate.regulators)
        return names

    def draw_equations(self, target: str, assignment: ModelAssignment) -> EquationDraws:
        draw_count = sum(len(rows) for _, rows in assignment)
        input_counts = [
            len(candidates.names)
            if (candidates := self._get_coregulators(target, model.gate))
            else len(model.gate.inputs)
            for model, _ in assignment
        ]
        draws = make_prescribed_equations(draw_count, max(input_counts))
        for model, rows in assignment:
            # As in `get.edges`, a gate none of whose inputs affects its curve has no edge.
            if model.effective_gate.inputs:
                thetas = self._draw_thetas(target, model, len(rows), len(rows) / draw_count)
                self._fill_gate(draws, rows, model.gate, thetas)
            else:
                draws.decay[rows] = self._draw_prior_decays(target, len(rows))
            if candidates := self._get_coregulators(target, model.gate):
                rng = (
                    None if self.uses_modes else make_named_rng(self.seed, "coregulators", target, model.gate)
                )
                self._fill_coregulators(draws, rows, candidates, rng)
        input_count = (draws.input_regulator >= 0).sum(axis=1).max()
        inputs = {
            name: values[:, :input_count].copy()
            for name, values in draws._asdict().items()
            if name.startswith("input_")
        }
        return draws._replace(**inputs)

    def _draw_thetas(self, target: str, model: ModelFit, count: int, fraction: float) -> FloatArray:
        values = self.posterior.get((target, model.gate))
        if self.uses_modes or (values is None and fraction < _MIN_SAMPLED_FRACTION):
            return model.theta[None]
        rng = make_named_rng(self.seed, "parameters", target, model.gate)
        if values is None:
            problem = self.network_fit.make_problem(target, [model.gate])
            return draw_approximate_thetas(problem, model.gate, model.theta, count, rng)
        values = rng.choice(values, count, replace=count > len(values))
        return from_natural_units(self.network_fit.dataset, target, model.gate, values)

    def _fill_gate(self, draws: EquationDraws, rows: IntArray, gate: Gate, thetas: FloatArray) -> None:
        encoded_gate, count = encode_gate(gate, self.gene_indices), len(gate.inputs)
        alpha, kappa, hill = (
            thetas[:, PARAMETER_LAYOUT.get_slice(name)] for name in ("alpha", "kappa", "hill")
        )
        draws.input_regulator[rows, :count] = encoded_gate[REGULATOR_ROW, :count]
        draws.input_log_kappa[rows, :count] = kappa[:, :count]
        draws.input_signed_hill[rows, :count] = encoded_gate[SIGN_ROW, :count] * np.exp(hill[:, :count])
        draws.has_gate[rows] = True
        draws.term_factors[rows] = encoded_gate[TERM_FACTORS_ROW]
        draws.term_level[rows] = np.exp(alpha[:, encoded_gate[TERM_RATE_ROW]])
        draws.basal_level[rows] = np.exp(thetas[:, PARAMETER_LAYOUT.get_index("basal")])
        draws.decay[rows] = np.exp(thetas[:, PARAMETER_LAYOUT.get_index("decay")])

    def _draw_prior_decays(self, target: str, count: int) -> FloatArray:
        """A trend alone has no information on decay, so without a gate it is drawn from the pooled prior."""
        prior = self.network_fit.dataset.hyperparameters.decay
        rng = make_named_rng(self.seed, "decay", target)
        log_decays = rng.normal(prior.mean, 0 if self.uses_modes else prior.sd, count)
        return np.asarray(np.exp(np.clip(log_decays, prior.lower, prior.upper)))

    def _fill_coregulators(
        self, draws: EquationDraws, rows: IntArray, candidates: Coregulators, rng: np.random.Generator | None
    ) -> None:
        indices, elasticities = draw_coregulators(candidates, len(rows), rng)
        regulators = np.array([*(self.gene_indices[name] for name in candidates.names), -1])
        draws.input_regulator[rows, : indices.shape[1]] = regulators[indices]
        # A Hill term has an elasticity of half its coefficient at its threshold.
        draws.input_signed_hill[rows, : indices.shape[1]] = 2 * elasticities
