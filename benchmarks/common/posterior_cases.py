"""Posteriors with known answers: closed-form evidences, and gate models with data drawn from the model."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from scgrn._inference.mcmc.density import Density
from scgrn._inference.mcmc.mixture import Mixture
from scgrn._inference.mcmc.modes import START_COUNT, compute_curvature, find_modes
from scgrn._inference.mcmc.priors import ModelPrior, PriorSpec
from scgrn._inference.mcmc.sampling import StoppingCriteria, sample_density
from scgrn._inference.problem import TargetProblem
from scgrn._likelihood.trend_filter import (
    DEGREES_OF_FREEDOM,
    INNOVATION,
    INNOVATION_VARIANCE,
    allocate_workspace,
    compute_innovations,
)
from scgrn._model.gates import Gate
from scgrn._solvers.target_ode import fill_lanes
from scgrn._utils.types import FloatArray


class ClosedFormPosterior(NamedTuple):
    density: Density
    log_evidence: float
    mean: FloatArray
    variance: FloatArray

    def find_modes(self, rng: np.random.Generator) -> Mixture:
        """Find the modes as for a gate, without the closed form: by optimizing from draws of the prior."""
        compute_log_posterior = self.density.compute_log_posterior

        def compute_cost_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
            costs = -compute_log_posterior(np.vstack([point, point + 1e-7 * np.eye(len(point))]))
            return costs[0], (costs[1:] - costs[0]) / 1e-7

        starts = self.density.draw_prior(rng, START_COUNT)
        optima = [
            optimize.minimize(compute_cost_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-6)
            for start in starts
        ]
        means = np.array(list({round(optimum.fun): optimum.x for optimum in optima}.values()))
        precisions = [compute_curvature(compute_log_posterior, mean, np.eye(len(mean))) for mean in means]
        return Mixture(np.full(len(means), 1 / len(means)), means, np.linalg.inv(precisions))


def _make_normal_mixture(
    weights: list[float], centers: list[FloatArray], covariances: list[FloatArray]
) -> ClosedFormPosterior:
    """A standard normal prior, and a likelihood that is a sum of normal densities."""
    dimension = len(centers[0])
    components = [
        stats.multivariate_normal(*component) for component in zip(centers, covariances, strict=True)
    ]
    density = Density(
        lambda points: -0.5 * (points**2 + np.log(2 * np.pi)).sum(axis=1),
        lambda points: np.logaddexp.reduce(
            [
                np.log(weight) + component.logpdf(points)
                for weight, component in zip(weights, components, strict=True)
            ]
        ),
        lambda rng, point_count: rng.standard_normal((point_count, dimension)),
    )
    marginals = [
        stats.multivariate_normal(cov=component.cov + np.eye(dimension)).pdf(component.mean)
        for component in components
    ]
    masses = np.multiply(weights, marginals)
    gains = [np.linalg.inv(component.cov + np.eye(dimension)) for component in components]
    means = np.array([gain @ component.mean for gain, component in zip(gains, components, strict=True)])
    variances = np.array([1 - np.diag(gain) for gain in gains])
    mean = np.average(means, axis=0, weights=masses)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=masses)
    return ClosedFormPosterior(density, float(np.log(masses.sum())), mean, variance)


def make_correlated_normal() -> ClosedFormPosterior:
    """Ten dimensions, with widths from 0.01 to 1 along oblique axes."""
    axes = stats.ortho_group.rvs(10, random_state=0)
    return _make_normal_mixture(
        [1.0], [np.linspace(-1, 1, 10)], [(axes * np.geomspace(0.01, 1, 10) ** 2) @ axes.T]
    )


def make_bimodal() -> ClosedFormPosterior:
    """Six dimensions; the narrower mode has 1/64 of the other's volume and most of the mass."""
    return _make_normal_mixture(
        [0.7, 0.3], [np.full(6, 0.8), np.full(6, -0.8)], [0.05**2 * np.eye(6), 0.1**2 * np.eye(6)]
    )


def make_gamma_poisson() -> ClosedFormPosterior:
    """Five log rates, each with a gamma prior and one Poisson count: skewed, with an exponential tail."""
    shape, rate, counts = 2.0, 0.1, np.array([0, 1, 3, 20, 150])
    density = Density(
        lambda log_rates: (
            shape * (log_rates + np.log(rate)) - rate * np.exp(log_rates) - special.gammaln(shape)
        ).sum(axis=1),
        lambda log_rates: (counts * log_rates - np.exp(log_rates) - special.gammaln(counts + 1)).sum(axis=1),
        lambda rng, point_count: np.log(rng.gamma(shape, 1 / rate, (point_count, len(counts)))),
    )
    log_evidence = stats.nbinom(shape, rate / (1 + rate)).logpmf(counts).sum()
    mean = special.digamma(shape + counts) - np.log(1 + rate)
    return ClosedFormPosterior(density, log_evidence, mean, special.polygamma(1, shape + counts))


CLOSED_FORMS = (make_correlated_normal, make_bimodal, make_gamma_poisson)


def _simulate_problem(
    problem: TargetProblem, gate: Gate, theta: FloatArray, rng: np.random.Generator
) -> TargetProblem:
    """Copy `problem`, of one branch, with responses drawn from its likelihood at `theta`.

    An innovation is its node's response minus a function of the earlier ones, so they are drawn in order.
    """
    data = problem.trend_term.data._replace(response=problem.trend_term.data.response.copy())
    encoded_gate, (theta_lanes, workspace) = (
        problem.encode_gates([gate])[0],
        allocate_workspace(len(data.response)),
    )
    fill_lanes(theta[None], 0, theta_lanes)
    for node, deviate in enumerate(rng.standard_t(DEGREES_OF_FREEDOM, len(data.response))):
        compute_innovations(problem.trajectories, data, encoded_gate, theta_lanes, workspace)
        innovation, variance = workspace[[INNOVATION, INNOVATION_VARIANCE], node, 0]
        data.response[node] += deviate * np.sqrt(variance) - innovation
    return TargetProblem(problem.regulators, problem.gene, data)


def compute_calibration_ranks(problem: TargetProblem, gate: Gate, sampler: str, seed: int) -> FloatArray:
    """Run one round of simulation-based calibration, and return the fraction of draws below the truth.

    There is one rank for each parameter and one for the log-likelihood. A correct sampler makes each uniform.
    """
    rng = np.random.default_rng(seed)
    prior = ModelPrior(problem, gate, PriorSpec("default", {}, keeps_decay=False))
    truth, initial_point = prior.draw_points(rng, 2)
    simulated = _simulate_problem(problem, gate, prior.to_thetas(truth), rng)
    density = Density(
        prior.compute_log_density,
        lambda points: simulated.compute_log_likelihood(gate, prior.to_thetas(points)),
        prior.draw_points,
    )
    modes = find_modes(simulated, gate, prior.to_thetas(initial_point), prior, density, rng)
    stopping = StoppingCriteria(max_r_hat=1.2, max_steps=1000)
    draws = sample_density(density, modes, sampler, stopping, rng).points[-1]
    log_likelihoods = density.log_likelihood(np.vstack([truth, draws]))
    return np.append((draws < truth).mean(axis=0), (log_likelihoods[1:] < log_likelihoods[0]).mean())
