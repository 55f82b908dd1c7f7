"""Hierarchical priors: the predictive distribution of one gene's parameter, given those of the panel."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from scgrn._inference.hyperparameters.panel import Panel
from scgrn._inference.linearization import LinearizedFit
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._model.priors import DECAY_PRIOR, HILL_PRIOR, MEAN, SD, LogNormal
from scgrn._utils.types import FloatArray

# For each pooled parameter, the prior of its mean over genes and the lower bound of its SD between genes.
POOLED_PARAMETERS = {"decay": (DECAY_PRIOR, 0.4), "hill": (HILL_PRIOR, 0.6)}
_NEGLIGIBLE_LOG_WEIGHT = -6

# One gene's weight, and its fits with their log joints.
type GeneFits = tuple[float, Sequence[tuple[float, LinearizedFit]]]


def _compute_log_evidence_change(
    fit: LinearizedFit, name: str, mean: FloatArray, sd: FloatArray
) -> FloatArray:
    """Return the change in the fit's log evidence if each entry of a parameter had another normal prior."""
    variances, change = np.diag(np.linalg.inv(fit.precision)), np.zeros_like(mean)
    for index, variance in zip(fit.free_indices, variances, strict=True):
        if index in PARAMETER_LAYOUT.get_indices(name):
            # The likelihood's marginal in canonical form: the posterior's divided by the current prior.
            old_mean, old_sd = fit.prior[[MEAN, SD], index]
            precision = max(1 / variance - old_sd**-2, 0)
            shift = fit.theta[index] / variance - old_mean / old_sd**2
            change += _integrate_normal(precision, shift, mean, sd) - _integrate_normal(
                precision, shift, old_mean, old_sd
            )
    return change


def _integrate_normal(precision: float, shift: float, mean: FloatArray, sd: FloatArray) -> FloatArray:
    """Return the log expectation of `exp(shift * x - precision * x**2 / 2)` for a normal `x`."""
    total = precision + sd**-2
    return np.asarray((shift + mean / sd**2) ** 2 / total - (mean / sd) ** 2 - np.log(total * sd**2)) / 2


def _pool_parameter(genes: Sequence[GeneFits], name: str) -> LogNormal:
    """Average over the mean and the SD between genes, on a grid."""
    hyperprior, min_sd = POOLED_PARAMETERS[name]
    mean, sd = np.meshgrid(
        np.linspace(hyperprior.lower, hyperprior.upper, 61), np.geomspace(min_sd, hyperprior.sd, 5)
    )
    log_posterior = -0.5 * ((mean - hyperprior.mean) / hyperprior.sd) ** 2
    for weight, fits in genes:
        log_joints = [
            log_joint + _compute_log_evidence_change(fit, name, mean, sd) for log_joint, fit in fits
        ]
        log_posterior += weight * logsumexp(log_joints, axis=0)
    weights = softmax(log_posterior)
    predictive_mean = float(np.sum(weights * mean))
    predictive_sd = float(np.sqrt(np.sum(weights * ((mean - predictive_mean) ** 2 + sd**2))))
    return hyperprior._replace(mean=predictive_mean, sd=predictive_sd)


def pool_priors(panel: Panel, pools_decay: bool) -> dict[str, LogNormal]:
    """Return new values for the priors among the fields of `Hyperparameters`."""
    genes = [
        (
            gene.regulated_probability,
            [
                (log_joint, gene.linearize_fit(panel.dataset, index))
                for index, log_joint in enumerate(gene.log_joints)
                if log_joint > gene.log_joints.max() + _NEGLIGIBLE_LOG_WEIGHT
            ],
        )
        for gene in panel.shortlists
    ]
    return {
        name: _pool_parameter(genes, name) for name in POOLED_PARAMETERS if pools_decay or name != "decay"
    }
