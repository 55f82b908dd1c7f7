"""`exp`, `log` and the logistic function of lanes, to single precision."""

from scgrn._simd.compilation import compile_inline
from scgrn._simd.lanes import Lanes, extract_exponent, ldexp, maximum, minimum

_LN2 = 0.6931471805599453
_ROUNDING_OFFSET = 1.5 * 2.0**23  # adding it rounds to an integer in the low mantissa bits


@compile_inline
def exp(x: Lanes) -> Lanes:
    """`x` is clipped to +-40, so that no product of two results overflows or is subnormal, which is slow."""
    x = maximum(minimum(x, 40.0), -40.0)
    rounded = x * (1 / _LN2) + _ROUNDING_OFFSET
    r = x - (rounded - _ROUNDING_OFFSET) * _LN2
    # A least-squares fit on |r| <= ln(2) / 2, accurate to 3e-7.
    polynomial = 1 + r * (1 + r * (0.49999142 + r * (0.16666886 + r * (0.04189866 + r * 0.00833386))))
    return ldexp(polynomial, rounded)


@compile_inline
def logistic_base2(x: Lanes) -> Lanes:
    """`1 / (1 + 2**-x)`, with `x` clipped as in :func:`exp`."""
    x = maximum(minimum(x, 40 / _LN2), -40 / _LN2)
    rounded = x + _ROUNDING_OFFSET
    r = x - (rounded - _ROUNDING_OFFSET)
    # 2**r is `numerator / denominator` to 6e-7, and exact at r = +-1/2.
    # The final division also evaluates that ratio.
    even_part = r * r + 25.0455
    numerator, denominator = ldexp(even_part + 8.68004333 * r, rounded), even_part + -8.68004333 * r
    return numerator / (numerator + denominator)


@compile_inline
def frexp(x: Lanes) -> tuple[Lanes, Lanes]:
    """Split positive, normal values into a mantissa in [1, 2) and an exponent."""
    exponent = extract_exponent(x)
    return ldexp(x, _ROUNDING_OFFSET - exponent), exponent


@compile_inline
def log(x: Lanes) -> Lanes:
    """`x` is clipped to at least 1e-30, also where it is negative."""
    x = maximum(x, 1e-30)
    exponent = extract_exponent(x * 2**0.5)
    mantissa = ldexp(x, _ROUNDING_OFFSET - exponent)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    return exponent * _LN2 + 2 * s * (1 + s2 * (1 / 3 + s2 * (1 / 5 + s2 * (1 / 7))))
