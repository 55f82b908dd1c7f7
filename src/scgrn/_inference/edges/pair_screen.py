"""The screen of all regulator-target pairs, which leaves each target the few inputs that are worth an ODE fit.

A regulator's responses, at a few thresholds and decay rates, are solved once. Every target's bin means are then
regressed on all of them by matrix products.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.edges.evidence import SIGNS, EdgeEvidence
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._inference.regulators import RegulatorTable
from scgrn._inference.selection.search import make_activator_gate
from scgrn._inference.target_fit import TargetSpec, may_activate_itself
from scgrn._likelihood.screening import make_screening_data
from scgrn._likelihood.trend_data import make_trend_data
from scgrn._model.gates import GateInput
from scgrn._model.parameter_layout import LOG_ZERO
from scgrn._model.priors import MEAN, SD
from scgrn._solvers.feedback_ode import solve_curves
from scgrn._utils.types import BoolArray, FloatArray

# The inputs that are kept for matching the trend, for matching what the best one leaves, and for other evidence.
TREND_INPUT_COUNT, RESIDUAL_INPUT_COUNT, FAVORED_INPUT_COUNT = 30, 3, 7
# In sums of squares: inputs this far behind the best, and gates that gain no more over a constant, have no weight.
_MAX_COST_EXCESS, _MIN_COST_GAIN = 12.0, 12.0
_MIN_TREND_INPUT_COUNT = 6
_DESIGN = np.array([-1.0, 0.0, 1.0])  # in prior SDs, of the threshold and of the decay
_TARGETS_PER_BATCH = 128


class ResponseBasis:
    """Each regulator's effect as an activator. An inhibitor's is the response to basal synthesis minus that."""

    def __init__(self, regulators: RegulatorTable) -> None:
        hyperparameters = regulators.dataset.hyperparameters
        grid = regulators.dataset.grid
        index = PARAMETER_LAYOUT.get_index
        log_decays = hyperparameters.decay.mean + hyperparameters.decay.sd * _DESIGN
        kappa_priors = regulators.kappa_priors[:-1, :, None, None]
        thetas = np.zeros((len(kappa_priors), len(_DESIGN), len(_DESIGN), PARAMETER_LAYOUT.size))
        thetas[..., PARAMETER_LAYOUT.get_indices("initial", "basal")] = LOG_ZERO
        thetas[..., index("decay")] = log_decays[:, None]
        thetas[..., index("hill")] = hyperparameters.hill.mean
        thetas[..., index("kappa")] = kappa_priors[:, MEAN] + kappa_priors[:, SD] * _DESIGN
        gates = np.array([regulators.encode_gate(make_activator_gate(name)) for name in regulators.names])
        curves = solve_curves(
            regulators.trajectories._replace(starts_at_rest=False),
            0.0,
            gates,
            thetas.reshape(len(gates), -1, thetas.shape[-1]),
        )
        # Decays x regulators x thresholds x nodes, and decays x nodes.
        self.responses = np.ascontiguousarray(curves.reshape(*thetas.shape[:3], -1).swapaxes(0, 1))
        elapsed = grid.time - grid.time[grid.is_branch_start][grid.branch]
        self.basal_responses = -np.expm1(-np.exp(log_decays)[:, None] * elapsed)

    def regress_targets(
        self, means: FloatArray, weights: FloatArray, initial: FloatArray, is_allowed: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the sums of squares as signs x regulators x targets, and the residuals of each target's best fit.

        `means` and `weights` are targets x nodes. The sum is infinite for an input that is not allowed.
        """
        costs, residuals, targets = np.full(is_allowed.shape, np.inf), means.copy(), np.arange(len(means))
        for responses, basal in zip(self.responses, self.basal_responses, strict=True):
            basis, basal_squares = responses.reshape(-1, len(basal)), weights @ basal**2 + 1e-300
            centered = means - initial[:, None] * (1 - basal)
            centered -= np.outer((weights * centered) @ basal / basal_squares, basal)
            overlaps, products = basis @ (weights * basal).T, basis @ (weights * centered).T
            squares = basis**2 @ weights.T
            coefficients = products / (squares - overlaps**2 / basal_squares + 1e-6 * squares + 1e-300)
            sums = np.vecdot(weights, centered**2) - coefficients * products
            signed = np.stack([np.where(sign * coefficients > 0, sums, np.inf) for sign in SIGNS])
            signed = np.where(
                is_allowed[:, :, None], signed.reshape(len(SIGNS), *responses.shape[:2], -1), np.inf
            )
            best = signed.min(axis=0).reshape(len(basis), -1).argmin(axis=0)
            fitted = basis[best] - np.outer(overlaps[best, targets] / basal_squares, basal)
            is_better = signed.min(axis=(0, 1, 2)) < costs.min(axis=(0, 1))
            residuals[is_better] = (centered - coefficients[best, targets, None] * fitted)[is_better]
            costs = np.minimum(costs, signed.min(axis=2))
        return costs, residuals


def _list_best_inputs(costs: FloatArray, regulators: Sequence[str], count: int) -> list[GateInput]:
    """`costs` are signs x regulators. Each regulator counts once, with its better sign."""
    signs, lowest = costs.argmin(axis=0), costs.min(axis=0)
    rows = np.argsort(lowest, kind="stable")[:count]
    return [GateInput(regulators[row], SIGNS[signs[row]]) for row in rows if np.isfinite(lowest[row])]


def screen_targets(
    dataset: BinnedDataset, evidence: EdgeEvidence, specs: Sequence[TargetSpec]
) -> list[TargetSpec]:
    """Return `specs` with their best inputs only. A target that a constant explains as well has none."""
    is_allowed = evidence.is_searched & evidence.is_gate_candidate
    rows = np.flatnonzero(is_allowed.any(axis=(0, 2)))
    regulators, counts = list(evidence.regulators[rows]), evidence.is_gate_candidate.sum(axis=0).tolist()
    screened = [
        spec._replace(inputs=[], candidate_count=count) for spec, count in zip(specs, counts, strict=True)
    ]
    if not regulators:
        return screened
    basis = ResponseBasis(RegulatorTable(dataset, regulators))
    columns = [column for column, spec in enumerate(specs) if not dataset.genes[spec.target].is_flat]
    for batch in batched(columns, _TARGETS_PER_BATCH, strict=False):
        genes = [specs[column].target for column in batch]
        is_batch_allowed = is_allowed[:, rows[:, None], batch]
        means, weights = np.array(
            [make_screening_data(make_trend_data(dataset, gene)) for gene in genes], dtype=float
        ).swapaxes(0, 1)
        initial = means[:, dataset.grid.is_branch_start].mean(axis=1)
        costs, residuals = basis.regress_targets(means, weights, initial, is_batch_allowed)
        residual_costs, _ = basis.regress_targets(residuals, weights, 0 * initial, is_batch_allowed)
        constant_costs = np.vecdot(weights, (means - np.average(means, 1, weights, keepdims=True)) ** 2)
        for position, column in enumerate(batch):
            spec = specs[column]
            if constant_costs[position] - costs[..., position].min() < _MIN_COST_GAIN:
                continue
            rival_count = np.count_nonzero(
                costs[..., position] < costs[..., position].min() + _MAX_COST_EXCESS
            )
            count = int(np.clip(rival_count, _MIN_TREND_INPUT_COUNT, TREND_INPUT_COUNT))
            inputs = [
                *_list_best_inputs(costs[..., position], regulators, count),
                *_list_best_inputs(residual_costs[..., position], regulators, RESIDUAL_INPUT_COUNT),
                *list(spec.input_log_weights)[:FAVORED_INPUT_COUNT],
                *([GateInput(spec.target, 1)] if may_activate_itself(dataset, spec) else []),
            ]
            screened[column] = screened[column]._replace(inputs=sorted(set(inputs)))
    return screened
