"""The hyperparameters that are common to all targets of a data set."""

from dataclasses import dataclass

from scgrn._model.priors import DECAY_PRIOR, HILL_PRIOR, LogNormal


@dataclass(frozen=True)
class Hyperparameters:
    """The defaults apply where no gene informs an estimate. Times are in the unit of `TimeGrid.time`."""

    decay: LogNormal = DECAY_PRIOR
    hill: LogNormal = HILL_PRIOR
    delay: float = 0.0  # the lifetime of the regulators' proteins
    basal_scale: float = 0.0  # a factor on the prior median of basal synthesis; 0 removes the parameter
    link_offset: float = 0.1  # the abundance, relative to a gene's peak, above which model error is relative
    input_error: float = 0.04  # the SD of a regulator's log activity around its log trend
    ordering_error: float = 0.3  # the bias of a trend, in between-cell SDs
    time_error: float = 0.4  # the relative SD of the speed of time along a branch
    unspliced_error: float = 0.05  # the model error of unspliced transcripts, relative to their range
    warp_amplitude: float = 0.0  # the prior SD of the log stretch that has been applied to the time steps
    rank_time_fraction: float = 1.0  # the fraction of cells whose time is a rank, not a collection time
    external_fraction: float = 0.3  # of the genes with a trend: those that need an unmeasured regulator
    # The fractions of edges that show in the covariation of cells, and the variances of a correlation without one.
    covariation_gain: float = 0.5
    covariation_confounding: float = 0.0
    unspliced_gain: float = 0.5
    unspliced_confounding: float = 0.0
    prior_enrichment: float = 1.0  # the prior odds of an edge in the prior network, over those of any other
    prior_sign_reliability: float = 0.0  # the fraction of its signs that are right for a reason

    @property
    def ordering_variance(self) -> float:
        """The squared bias of a trend, as a fraction of the between-cell variance. More cells do not reduce it."""
        return self.ordering_error**2 * self.rank_time_fraction
