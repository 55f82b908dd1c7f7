"""Credible intervals, and whether the data or the prior determine their bounds."""

from collections.abc import Sequence

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray

CREDIBLE_QUANTILES = (0.025, 0.975)
_LIKELIHOOD_RATIO_THRESHOLD = 0.15  # the ratio at the bounds of a 95% confidence interval
_WIDE_TAIL_FRACTION = 0.05  # holds half of another parameter's 2.5% tail at a correlation of about 0.7


def _find_low_likelihood_tails(draws: FloatArray, prior_draws: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Whether the marginal likelihood is low beyond the lower and the upper bound of each column's interval.

    Posterior mass over prior mass is the mean likelihood of a range of values, up to a common factor.
    """
    lower, upper = np.quantile(draws, CREDIBLE_QUANTILES, axis=0)
    mass_below, mass_above = (prior_draws < lower).mean(axis=0), (prior_draws > upper).mean(axis=0)
    mass_inside = 1 - mass_below - mass_above
    min_mass = mass_inside * CREDIBLE_QUANTILES[0] / np.ptp(CREDIBLE_QUANTILES) / _LIKELIHOOD_RATIO_THRESHOLD
    return mass_below > min_mass, mass_above > min_mass


def find_identified_bounds(
    draws: FloatArray, prior_draws: FloatArray, rate_indices: Sequence[int] = ()
) -> tuple[BoolArray, BoolArray]:
    """Whether the data, and no prior, exclude values below and above each column's interval.

    A bound of a rate is also unidentified if its tail coincides with an unidentified tail of another rate. Where
    the data fix only their ratio, the marginal likelihood of one falls because the other is at its prior's limit.
    """
    is_unidentified = ~np.concatenate(_find_low_likelihood_tails(draws, prior_draws))
    signed_draws = np.hstack([draws, -draws])
    thresholds = np.quantile(signed_draws, [CREDIBLE_QUANTILES[0], _WIDE_TAIL_FRACTION], axis=0)
    in_tail, in_wide_tail = signed_draws < thresholds[:, None]
    tails_coincide = in_tail.T.astype(float) @ in_wide_tail > in_tail.sum(axis=0)[:, None] / 2
    is_rate = np.tile(np.isin(np.arange(draws.shape[1]), rate_indices), 2)
    is_unidentified |= is_rate & (tails_coincide & is_unidentified & is_rate).any(axis=1)
    bounded_below, bounded_above = np.split(~is_unidentified, 2)
    return bounded_below, bounded_above
