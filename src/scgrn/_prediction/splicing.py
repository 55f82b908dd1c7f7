"""The unspliced abundance that a fitted model implies: its synthesis rate over the splicing rate."""

from collections.abc import Mapping

import numpy as np

from scgrn._data.dataset import BinnedDataset
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._likelihood.unspliced import compute_unspliced_ratio, has_unspliced_trend
from scgrn._model.gates import Gate
from scgrn._model.network import GeneKinetics
from scgrn._solvers.feedback_ode import solve_curves
from scgrn._utils.types import FloatArray


def compute_splicing_rate(dataset: BinnedDataset, gene: str, decay: float) -> float:
    """Both rates are per time unit of the results."""
    return decay / compute_unspliced_ratio(dataset, gene, 1 / (decay * dataset.time_scale))


def compute_splicing_rates(
    dataset: BinnedDataset, network: Mapping[str, GeneKinetics | None]
) -> dict[str, float]:
    """The rates of the genes that have an equation and unspliced transcripts."""
    return {
        gene: compute_splicing_rate(dataset, gene, kinetics.decay)
        for gene, kinetics in network.items()
        if kinetics is not None and has_unspliced_trend(dataset, gene)
    }


def solve_unspliced_curves(
    network_fit: NetworkFit, target: str, gate: Gate, thetas: FloatArray
) -> FloatArray:
    """Draws x nodes of abundance. NaN at the first node of a branch, where the likelihood has no prediction."""
    dataset, problem = network_fit.dataset, network_fit.make_problem(target, [gate])
    statistics, grid = dataset.genes[target], dataset.grid
    curves = solve_curves(
        problem.trajectories,
        statistics.floor,
        problem.encode_gates([gate]),
        np.ascontiguousarray(thetas[None]),
    )
    steady_states = curves[0, :, len(grid.time) :] * statistics.unit
    lifetimes = np.exp(-thetas[:, [PARAMETER_LAYOUT.get_index("decay")]])
    ratios = [[compute_unspliced_ratio(dataset, target, lifetime)] for (lifetime,) in lifetimes]
    return np.where(grid.is_branch_start, np.nan, steady_states * ratios)
