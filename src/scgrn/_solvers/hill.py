"""The two parts of supplement equation 1: the Hill term, and relaxation towards the steady state."""

from scgrn._simd.compilation import compile_inline
from scgrn._simd.lane_math import logistic_base2
from scgrn._simd.lanes import Lanes, minimum

_BITS_PER_NAT = 1.4426950408889634


@compile_inline
def evaluate_hill_term(log_x: Lanes, log_kappa: Lanes, signed_hill: Lanes) -> Lanes:
    """Return `x^h / (x^h + kappa^h)`. A negative `h` gives the inhibiting form."""
    slope = signed_hill * _BITS_PER_NAT
    return logistic_base2(slope * log_x - slope * log_kappa)


@compile_inline
def compute_relaxation_weights(u: Lanes) -> tuple[Lanes, Lanes]:
    """Return the weights of `apply_relaxation` for a step of `u = rate * dt`.

    They are `1 - exp(-u)` for the offset from the steady state, and `1 - (1 - exp(-u)) / u` for its change.
    """
    # A rational minimax approximation with a relative error of 3e-6, free of cancellation.
    u = minimum(u, 1e6)
    leading = 0.00015054926 * u
    offset = 1 + u * (0.23588492 + u * (0.061255857 + u * (0.0098284249 + u * (0.0010707693 + leading))))
    change = 0.5 + u * (0.20129536 + u * (0.050186861 + u * (0.0087828688 + u * (0.00092005595 + leading))))
    scale = u / (offset + u * change)
    return offset * scale, change * scale


@compile_inline
def apply_relaxation(
    y: Lanes, level_before: Lanes, level_after: Lanes, weights: tuple[Lanes, Lanes]
) -> Lanes:
    """Take one step of `dy/dt = rate * (level - y)`: exact at any stiffness if `level` is linear in time."""
    return y + weights[1] * (level_after - level_before) + weights[0] * (level_before - y)


@compile_inline
def compute_curvature_weight(weights: tuple[Lanes, Lanes]) -> Lanes:
    """Return the error of two equal steps of `apply_relaxation` if `level` has a second difference of 1."""
    offset, change = weights
    return (1 - change) * (2 * change - offset) * (1 - 0.5 * offset) / (offset + 1e-30)
