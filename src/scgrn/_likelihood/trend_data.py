"""A target's bin means on the link scale, with the error terms that do not depend on the gate."""

from typing import NamedTuple

import numpy as np

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.dataset import BinnedDataset
from scgrn._data.noise_models import make_noise_model
from scgrn._utils.types import Float32Array, FloatArray

# Correlation lengths, in `TimeGrid.position`.
DISCREPANCY_LENGTH_SCALE = 0.15
SYNTHESIS_ERROR_LENGTH_SCALE = 0.05
# In branch lengths. With an unlimited memory the drift is a random walk, and a slow decay would excuse any curve.
MIN_DRIFT_DECAY = 18.0
# A shift in position of this size is as likely as a discrepancy of one dynamic range.
_DISCREPANCY_SHIFT = 0.15
# Relative to the dynamic range: the SD of a branch's initial value around the common one, and a minimum
# standard error, below which the solver's rounding would count as misfit.
_INITIAL_SD = 0.1
_MIN_STANDARD_ERROR = 0.003
# Of a free trend, relative to the dynamic range: outside its windows, and if it is stationary.
_MIN_VOLATILITY, _STATIONARY_VOLATILITY = 0.1, 0.5
_END_BIAS_FACTOR, _END_LENGTH_SCALE = 4.0, 0.06
_MIN_OFFSET_IN_STANDARD_ERRORS = 2.0


class TrendData(NamedTuple):
    """The link is `log(1 + abundance / offset)`, with abundance in the gene's unit. Arrays have one value per node."""

    floor: float
    offset: Float32Array  # for a target whose transcripts have the mean `lifetime`
    # The relative change of `offset` with the lifetime; 0 but for unspliced transcripts.
    offset_lag: Float32Array
    lifetime: float
    response: Float32Array
    variance: Float32Array  # of `response`, from the sampling of cells
    weight: Float32Array  # the bin's fraction in this branch, so that a common trunk counts once
    link_slope: Float32Array
    discrepancy_scale: Float32Array
    ordering_variance: Float32Array  # the part of the discrepancy that ordering by noisy values causes
    discrepancy_correlation: Float32Array  # with the previous node
    synthesis_error_correlation: Float32Array
    # Of the change since the previous node, from the Poisson error of the time step and from the speed of time.
    step_variance: Float32Array
    speed_variance: Float32Array
    initial_variance: float
    min_drift_decay: float
    latent_synthesis_scale: Float32Array  # 0, unless the discrepancy acts on synthesis as a free trend
    log_jacobian: float  # of the map from bin means to responses in units of their standard errors

    @property
    def is_free_trend(self) -> bool:
        return bool(self.latent_synthesis_scale.any())


def make_trend_data(
    dataset: BinnedDataset, gene: str, statistics: GeneBinStatistics | None = None
) -> TrendData:
    """Linearize the link at the emulator, which keeps the response unbiased in bins with few counts."""
    grid = dataset.grid
    statistics = statistics or dataset.genes[gene]
    hyperparameters = dataset.hyperparameters
    moments = make_noise_model(statistics.measurement).compute_abundance_moments(statistics)
    unit, weight = statistics.unit, grid.weight / grid.n_effective
    level = statistics.abundance / unit
    variance = (moments.cell_variance * weight / np.maximum(statistics.weight, 1e-9)) / unit**2
    # The linearization needs the link to be nearly straight over the error of the lowest bins.
    resolution = _MIN_OFFSET_IN_STANDARD_ERRORS * np.sqrt(np.quantile(variance, 0.1))
    offset = max(hyperparameters.link_offset, resolution, moments.detection_limit / unit)
    trend, link_slope = np.log1p(level / offset), 1 / (level + offset)
    cell_variance = moments.cell_variance * (link_slope / unit) ** 2
    dynamic_range = max(float(np.ptp(trend)), float(np.sqrt(cell_variance.mean())), 1e-6)
    variance = (variance + moments.censoring_variance / unit**2) * link_slope**2
    variance += (_MIN_STANDARD_ERROR * dynamic_range) ** 2
    squared_slope = grid.smooth_over_neighbors(grid.differentiate(trend) ** 2)
    position_steps = np.abs(np.diff(grid.position, prepend=0))
    squared_change = squared_slope * position_steps**2 * ~grid.is_branch_start
    squared_change *= hyperparameters.rank_time_fraction  # a known time has no error
    # The cells at the ends of a branch are there because their noise is extreme.
    end_distance = np.minimum(grid.position, 1 - grid.position)
    end_factor = 1 + _END_BIAS_FACTOR * np.exp(-end_distance / _END_LENGTH_SCALE)
    # Tied cells are not ordered by their noise.
    ordering_variance = hyperparameters.ordering_variance * (1 - grid.tied_fraction) * cell_variance

    def to_float32(values: FloatArray) -> Float32Array:
        return values.astype(np.float32)

    return TrendData(
        floor=statistics.floor,
        offset=np.full(len(level), offset, dtype=np.float32),
        offset_lag=np.zeros(len(level), dtype=np.float32),
        lifetime=float(np.exp(-hyperparameters.decay.mean)),
        response=to_float32(trend + link_slope * (moments.mean / unit - level)),
        variance=to_float32(variance),
        weight=to_float32(weight),
        link_slope=to_float32(link_slope),
        discrepancy_scale=to_float32(np.sqrt(dynamic_range**2 + _DISCREPANCY_SHIFT**2 * squared_slope)),
        ordering_variance=to_float32(ordering_variance * end_factor**2),
        discrepancy_correlation=to_float32(np.exp(-position_steps / DISCREPANCY_LENGTH_SCALE)),
        synthesis_error_correlation=to_float32(np.exp(-position_steps / SYNTHESIS_ERROR_LENGTH_SCALE)),
        step_variance=to_float32(squared_change / grid.n_effective),
        speed_variance=to_float32(squared_change * hyperparameters.time_error**2),
        min_drift_decay=MIN_DRIFT_DECAY,
        initial_variance=(_INITIAL_SD * dynamic_range) ** 2,
        latent_synthesis_scale=np.zeros(len(level), dtype=np.float32),
        log_jacobian=float(weight @ np.log(link_slope / unit / np.sqrt(variance))),
    )


class FreeTrend(NamedTuple):
    """A gene's data if its synthesis is a random function of position, of amplitude `discrepancy`."""

    data: TrendData
    uses_slope: bool  # whether the function is volatile where the gene's own trend is steep


def make_free_trends(data: TrendData) -> list[FreeTrend]:
    """Return a slow and stationary function, the same with errors of time, and one that acts only in windows."""
    squared_range, zeros = data.initial_variance / _INITIAL_SD**2, np.zeros_like(data.variance)
    window_variance = (
        np.maximum(data.discrepancy_scale**2 - squared_range, 0) + _MIN_VOLATILITY**2 * squared_range
    )
    windowed = data._replace(
        latent_synthesis_scale=np.sqrt(window_variance, dtype=np.float32),
        min_drift_decay=0.0,
        discrepancy_scale=zeros,
        ordering_variance=zeros,  # the random function already holds any smooth bias
    )
    stationary = windowed._replace(
        latent_synthesis_scale=np.full_like(zeros, _STATIONARY_VOLATILITY * np.sqrt(squared_range)),
        synthesis_error_correlation=data.discrepancy_correlation,
    )
    return [
        FreeTrend(stationary._replace(step_variance=zeros, speed_variance=zeros), uses_slope=False),
        FreeTrend(stationary, uses_slope=True),
        FreeTrend(windowed, uses_slope=True),
    ]
