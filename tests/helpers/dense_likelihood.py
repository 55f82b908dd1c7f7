"""The trend likelihood from its dense covariance matrix, in double precision and without a filter."""

import numpy as np
from scipy import linalg, stats
from scipy.integrate import solve_ivp
from scipy.special import expit

from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._likelihood.trend_data import DISCREPANCY_LENGTH_SCALE, SYNTHESIS_ERROR_LENGTH_SCALE
from scgrn._likelihood.trend_filter import DEGREES_OF_FREEDOM

# The steady state without basal synthesis, as a function of the two rates and of the Hill terms.
STEADY_STATES = {
    "none": lambda a, b: a,
    "a+": lambda a, b, f: a * f,
    "and(a+,b-)": lambda a, b, f, g: a * f * g,
    "or(a+,b-)": lambda a, b, f, g: a * (f + g),
    "or(and(a+,b-),c+)": lambda a, b, f, g, h: a * f * g + b * h,
    "and(or(a+,b-),or(c+,d-))": lambda a, b, f, g, h, i: a * (f + g) * (h + i),
}


class DenseLikelihood:
    """One gate at one `theta`, for a data set without a delay. Abundance is in each gene's unit."""

    def __init__(self, problem, gate, theta, synthesis_length_scale=SYNTHESIS_ERROR_LENGTH_SCALE):
        self.problem, self.gate, self.grid = problem, gate, problem.dataset.grid
        self.data, self.synthesis_length_scale = problem.trend_term.data, synthesis_length_scale
        self.values = {
            name: np.exp(theta[PARAMETER_LAYOUT.get_slice(name)]) for name in PARAMETER_LAYOUT.names
        }
        genes, shape = problem.dataset.genes, (len(gate.inputs), len(self.grid.time))
        self.inputs = np.reshape(
            [genes[name].abundance / genes[name].unit for name in gate.regulators], shape
        )
        rows = [problem.regulators.indices[name] for name in gate.regulators]
        self.log_variances = problem.trajectories.log_variances[rows].astype(float)
        self.kappa = self.values["kappa"][: shape[0], None]
        self.signed_hill = (self.values["hill"][: shape[0]] * gate.signs)[:, None]

    def compute_logits(self, inputs):
        return self.signed_hill * np.log(np.maximum(inputs, 1e-30) / self.kappa)

    def compute_steady_state(self, activities):
        return self.values["basal"] + STEADY_STATES[str(self.gate)](*self.values["alpha"], *activities)

    def solve_curve(self):
        return np.concatenate([self._solve_branch(nodes) for nodes in self.grid.branch_slices])

    def _solve_branch(self, nodes):
        times = self.grid.time[nodes]

        def compute_derivative(time, y):
            inputs = np.reshape([np.interp(time, times, row[nodes]) for row in self.inputs], (-1, 1))
            return self.values["decay"] * (self.compute_steady_state(expit(self.compute_logits(inputs))) - y)

        initial = self.values["initial"] - self.data.floor
        return solve_ivp(compute_derivative, times[[0, -1]], initial, t_eval=times, rtol=1e-6, atol=1e-8).y[0]

    def compute_synthesis_variance(self):
        """Each Hill term's variance times the squared effect of switching it from 0 to 1."""
        logit_variances = self.signed_hill**2 * self.log_variances
        means = expit(self.compute_logits(self.inputs) / np.sqrt(1 + np.pi / 8 * logit_variances))
        variances = 1 / (1 / (logit_variances * (means * (1 - means)) ** 2) + 1 / (means * (1 - means)))
        total = np.zeros(len(self.grid.time))
        for is_input, variance in zip(np.eye(len(means), dtype=bool)[..., None], variances, strict=True):
            on, off = (self.compute_steady_state(np.where(is_input, level, means)) for level in (1, 0))
            total += (on - off) ** 2 * variance
        return total

    def compute_covariance(self):
        grid, data, decay = self.grid, self.data, max(self.values["decay"].item(), self.data.min_drift_decay)
        amplitude, is_start = self.values["discrepancy"], grid.is_branch_start
        same_branch = grid.branch[:, None] == grid.branch
        distances = np.where(same_branch, np.abs(grid.position[:, None] - grid.position), np.inf)
        propagator = np.tril(np.exp(-decay * np.abs(grid.time[:, None] - grid.time))) * same_branch
        steps = np.abs(np.diff(grid.time, prepend=0))
        is_changing = bool(self.gate.inputs) or data.is_free_trend
        synthesis_variance = self.compute_synthesis_variance() * data.link_slope**2
        synthesis_variance += (amplitude * data.latent_synthesis_scale) ** 2
        loadings = ~is_start * np.sqrt(
            np.expm1(-decay * steps) ** 2 * synthesis_variance + is_changing * data.speed_variance
        )
        forcing = np.outer(loadings, loadings) * np.exp(-distances / self.synthesis_length_scale)
        forcing += np.diag(np.where(is_start, data.initial_variance, is_changing * data.step_variance))
        scales = np.sqrt((amplitude * data.discrepancy_scale) ** 2 + is_changing * data.ordering_variance)
        return (
            propagator @ forcing @ propagator.T
            + np.outer(scales, scales) * np.exp(-distances / DISCREPANCY_LENGTH_SCALE)
            + np.diag(self.values["noise"] ** 2 * data.variance)
        )

    def compute_innovations(self, curve):
        """Return each response's residual given the earlier ones, and its variance."""
        fitted = np.log1p(np.maximum(curve, 0) / self.data.offset)
        factor = linalg.cholesky(self.compute_covariance(), lower=True)
        whitened = linalg.solve_triangular(factor, self.data.response - fitted, lower=True)
        return whitened * np.diag(factor), np.diag(factor) ** 2

    def compute_log_likelihood(self, curve):
        """The density of the bin means in the data's unit."""
        innovations, variances = self.compute_innovations(curve)
        log_densities = stats.t.logpdf(innovations, DEGREES_OF_FREEDOM, scale=np.sqrt(variances))
        return self.data.weight @ (
            log_densities + np.log(self.data.link_slope / self.problem.statistics.unit)
        )
