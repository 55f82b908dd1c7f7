"""Jeffreys' scale (supplement table 2)."""

import math

MIN_LOG10_BAYES_FACTORS = {"decisive": 2.0, "strong": 1.0, "substantial": 0.5}
_LAPLACE_STANDARD_ERROR = 1.0  # assumed, in nats: the Laplace approximation has no error estimate


def compute_error_margin(standard_error: float) -> float:
    """Two standard errors of a log Bayes factor. NaN stands for the Laplace approximation."""
    return 2 * (_LAPLACE_STANDARD_ERROR if math.isnan(standard_error) else standard_error)


def classify_bayes_factor(log_bayes_factor: float, standard_error: float) -> str:
    """The strength of the evidence, after shrinking `log_bayes_factor` toward 0 by its error margin."""
    log10_factor = (abs(log_bayes_factor) - compute_error_margin(standard_error)) / math.log(10)
    verdicts = (verdict for verdict, minimum in MIN_LOG10_BAYES_FACTORS.items() if log10_factor > minimum)
    return next(verdicts, "cannot be told apart")
