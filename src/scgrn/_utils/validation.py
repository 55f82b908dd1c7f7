"""Validation of numeric arguments."""

import math
from numbers import Integral, Real


def require_count(argument: str, value: object, minimum: int) -> None:
    """Raise a ValueError unless `value` is an integer of at least `minimum`."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"`{argument}` must be a whole number of at least {minimum}, not {value!r}.")


def is_positive(value: object) -> bool:
    """Return whether `value` is a finite number above 0."""
    return isinstance(value, Real) and 0 < float(value) < math.inf
