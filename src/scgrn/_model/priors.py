"""Truncated log-normal priors, and the defaults that do not depend on the data."""

from typing import NamedTuple

import numpy as np

# Rows of a prior table (4 x entries of `theta`), in the order of the fields of `LogNormal`.
MEAN, SD, LOWER, UPPER = range(4)


class LogNormal(NamedTuple):
    """A truncated normal distribution of a parameter's logarithm. `sd == 0` fixes it at `mean`."""

    mean: float
    sd: float
    lower: float
    upper: float


def make_prior_from_median(median: float, log_sd: float, lower: float, upper: float) -> LogNormal:
    """`median`, `lower` and `upper` are on the linear scale."""
    return LogNormal(float(np.log(median)), log_sd, float(np.log(lower)), float(np.log(upper)))


def make_prior_from_moments(mean: float, sd: float) -> LogNormal:
    """`mean` and `sd` are on the linear scale. The prior is truncated at 6 SDs of the logarithm."""
    log_sd = float(np.sqrt(np.log1p((sd / mean) ** 2)))
    log_median = float(np.log(mean)) - log_sd**2 / 2
    return LogNormal(log_median, log_sd, log_median - 6 * log_sd, log_median + 6 * log_sd)


def make_fixed_prior(log_value: float) -> LogNormal:
    return LogNormal(log_value, 0.0, log_value, log_value)


# The unit of time is the mean length of a branch.
DECAY_PRIOR = make_prior_from_median(18, 1.0, 0.2, 200)
HILL_PRIOR = make_prior_from_median(6, 0.9, 0.3, 30)
# Relative to the target's dynamic range. It is narrow, since a gate that needs a large one is no explanation.
DISCREPANCY_PRIOR = make_prior_from_median(0.015, 0.5, 0.002, 0.2)
# With a larger discrepancy, `none` could fit a trend.
UNREGULATED_DISCREPANCY_PRIOR = make_prior_from_median(0.02, 0.7, 0.002, 0.08)
FREE_TREND_AMPLITUDE_PRIOR = make_prior_from_median(1.0, 0.7, 0.05, 16.0)
# A gene follows its co-regulated genes within about one bin.
COREGULATION_DECAY_PRIOR = make_prior_from_median(120, 0.3, 40, 400)

# A latent regulator is unmeasured and has abundance `exp(LATENT_GROWTH_RATE * time)`.
LATENT_GROWTH_RATE = 4.0
LATENT_KAPPA_PRIOR = LogNormal(
    0.4 * LATENT_GROWTH_RATE, 0.3 * LATENT_GROWTH_RATE, -0.2 * LATENT_GROWTH_RATE, 1.5 * LATENT_GROWTH_RATE
)
# Its Hill coefficient absorbs the unknown true growth rate, so the pooled prior of measured genes does not apply.
LATENT_HILL_PRIOR = make_prior_from_median(4, 1.2, 0.3, 30)
