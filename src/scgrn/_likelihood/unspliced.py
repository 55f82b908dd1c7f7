"""Unspliced transcripts as a second observation of a target's equation.

Splicing is fast, so they are proportional to the rate of synthesis, and thus to the steady state that the spliced
transcripts approach. That is the ODE's solution on a copy of the branches whose time steps are very long.
"""

from typing import Any

import numpy as np

from scgrn._data.dataset import BinnedDataset
from scgrn._likelihood.trend_data import TrendData, make_trend_data
from scgrn._solvers.target_ode import RegulatorTrajectories
from scgrn._utils.types import FloatArray

_TIME_FACTOR = 1e4
_MIN_MEAN_STEADY_STATE = 0.2  # relative to the mean abundance
_UNINFORMATIVE_VARIANCE_FACTOR = 1e4


def append_steady_state_branches(trajectories: RegulatorTrajectories) -> RegulatorTrajectories:
    steps = trajectories.time_steps
    return trajectories._replace(
        log_inputs=np.tile(trajectories.log_inputs, (1, 2, 1)),
        log_variances=np.tile(trajectories.log_variances, 2),
        time_steps=np.concatenate([steps, np.where(steps < 0, steps, steps * _TIME_FACTOR)]),
        steady_state_node_count=len(steps),
    )


def _integrate_trends(dataset: BinnedDataset, gene: str) -> tuple[float, float, float]:
    """Return the integrals of the unspliced and of the spliced abundance, and the net change of the latter."""
    grid, spliced = dataset.grid, dataset.genes[gene].abundance
    steps = np.maximum(grid.time_steps, 0)

    def integrate_trend(values: FloatArray) -> float:
        return float(steps @ (values + np.roll(values, 1)) / 2)

    change = float(spliced[grid.is_branch_end].sum() - spliced[grid.is_branch_start].sum())
    return integrate_trend(dataset.unspliced[gene].abundance), integrate_trend(spliced), change


def compute_unspliced_ratio(dataset: BinnedDataset, gene: str, lifetime: float) -> float:
    """Return unspliced over spliced abundance at a steady state: what is spliced either accumulates or decays."""
    unspliced, spliced, change = _integrate_trends(dataset, gene)
    return unspliced / max(spliced + change * lifetime, _MIN_MEAN_STEADY_STATE * spliced)


def has_unspliced_trend(dataset: BinnedDataset, gene: str) -> bool:
    return gene in dataset.unspliced and min(_integrate_trends(dataset, gene)[:2]) > 0


def make_unspliced_data(dataset: BinnedDataset, gene: str) -> TrendData:
    """Return the unspliced bin means, with a link that takes the steady state in the unit of the spliced ones."""
    statistics = dataset.unspliced[gene]
    data = make_trend_data(dataset, gene, statistics)
    ratio = compute_unspliced_ratio(dataset, gene, data.lifetime)
    unspliced, _, change = _integrate_trends(dataset, gene)
    scale = np.float32(ratio * dataset.genes[gene].unit / statistics.unit)
    model_variance = np.square(dataset.hyperparameters.unspliced_error * data.discrepancy_scale)
    # The solution starts at the initial abundance, which need not be a steady state.
    variance_factors = np.where(dataset.grid.is_branch_start, _UNINFORMATIVE_VARIANCE_FACTOR, 1)
    return data._replace(
        floor=dataset.genes[gene].floor,
        offset=data.offset / scale,
        link_slope=data.link_slope * scale,
        offset_lag=np.full_like(data.offset, change * ratio / unspliced),
        variance=data.variance * variance_factors.astype(np.float32),
        ordering_variance=data.ordering_variance + model_variance,
    )


def concatenate_trend_data(spliced: TrendData, unspliced: TrendData) -> TrendData:
    arrays: dict[str, Any] = {
        name: np.concatenate([value, getattr(unspliced, name)])
        for name, value in spliced._asdict().items()
        if isinstance(value, np.ndarray)
    }
    return spliced._replace(**arrays, log_jacobian=spliced.log_jacobian + unspliced.log_jacobian)
