"""The likelihood against general ODE solvers, and the fit of 94 gates against L-BFGS-B."""

from functools import partial

import numpy as np
from anndata import AnnData
from scipy.optimize import minimize

import scgrn
from benchmarks.common.harness import measure_cpu_seconds, time_call
from benchmarks.common.likelihood_peers import (
    FIT_OPTIONS,
    GATE,
    MODEL,
    TARGET,
    match_solver_tolerances,
    simulate_six_series,
)
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._anndata.results.posterior import read_draws
from scgrn._inference.optimizer import FINITE_DIFFERENCE_STEP
from scgrn._inference.parameter_transforms import from_natural_units
from scgrn._inference.problem import TargetProblem
from scgrn._inference.selection.gate_fits import START_DESIGN, THOROUGH_OPTIONS
from scgrn._inference.selection.search import GateSearch
from scgrn._model.gates import Gate, GateInput, enumerate_gates
from scgrn._model.priors import LOWER, MEAN, SD, UPPER
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.types import FloatArray

REGULATORS = ["gA", "gB", "gD"]
GATES = list(enumerate_gates([GateInput(name, sign) for name in REGULATORS for sign in (1, -1)], 3))
START_COUNT = 1 + THOROUGH_OPTIONS.extra_start_count


def fit_target(adata: AnnData) -> TargetProblem:
    scgrn.tl.fit_logic_models(adata, TARGET, regulators=REGULATORS, n_jobs=1, **FIT_OPTIONS)
    return read_network_fit(adata, current=True).make_problem(TARGET, GATES)


def compare_likelihoods(adata: AnnData, problem: TargetProblem) -> None:
    scgrn.tl.sample_posterior(adata, models=MODEL)
    draws = read_draws(adata, current=True)[TARGET, GATE]
    thetas = from_natural_units(problem.dataset, TARGET, GATE, draws)
    thinned_thetas = thetas[::100]
    error, peers = match_solver_tolerances(problem, thinned_thetas)
    scgrn_seconds = measure_cpu_seconds(lambda: problem.compute_log_likelihood(GATE, thetas), 20) / len(
        thetas
    )
    unbatched_seconds = measure_cpu_seconds(
        lambda: [problem.compute_log_likelihood(GATE, theta[None]) for theta in thetas], 5
    ) / len(thetas)
    print(f"One likelihood of {MODEL}, 6 series of 100 cells in {len(problem.dataset.grid.time)} bins")
    print(f"  scgrn, in a batch {scgrn_seconds * 1e6:10.2f} us   error {error:.3%}")
    print(f"  scgrn, one a call {unbatched_seconds * 1e6:10.2f} us")
    print("The peers only solve the ODE; scgrn's time includes the filter")
    for name, (solve, tolerance, error) in peers.items():
        peer_seconds = measure_cpu_seconds(lambda solve=solve: list(map(solve, thinned_thetas)), 3) / len(
            thinned_thetas
        )
        print(
            f"  {name:20} {peer_seconds * 1e6:10.0f} us   error {error:.3%} at tolerance {tolerance:.0e}   "
            f"{peer_seconds / scgrn_seconds:,.0f}x a batch, {peer_seconds / unbatched_seconds:,.0f}x one a call"
        )


def fit_by_lbfgs(problem: TargetProblem, gate: Gate) -> list[FloatArray]:
    """Minimize scgrn's objective on its kernel, from as many starts, with each gradient in one batch."""
    prior = problem.make_priors([gate])[0]
    free = np.flatnonzero(prior[SD] > 0)
    mean, sd, lower, upper = prior[[MEAN, SD, LOWER, UPPER]][:, free]
    steps = FINITE_DIFFERENCE_STEP * np.eye(len(free) + 1, len(free), -1)

    def to_thetas(points: FloatArray) -> FloatArray:
        thetas = np.tile(prior[MEAN], (len(points), 1))
        thetas[:, free] = points
        return thetas

    def compute_cost_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
        points = point + steps
        costs = 0.5 * (((points - mean) / sd) ** 2).sum(axis=1)
        costs -= problem.compute_log_likelihood(gate, to_thetas(points))
        return costs[0], (costs[1:] - costs[0]) / FINITE_DIFFERENCE_STEP

    starts = np.clip(mean + 0.8 * sd * START_DESIGN[:START_COUNT, free], lower, upper)
    options = {"jac": True, "method": "L-BFGS-B", "bounds": np.column_stack([lower, upper]), "tol": 1e-5}
    optima = [minimize(compute_cost_and_gradient, start, **options).x for start in starts]
    return list(to_thetas(np.array(optima)))


def compute_max_log_posterior(problem: TargetProblem, gate: Gate, thetas: list[FloatArray]) -> float:
    prior, rows = problem.make_priors([gate])[0], np.array(thetas)
    free = prior[SD] > 0
    distance = ((rows[:, free] - prior[MEAN, free]) / prior[SD, free]) ** 2
    return float(np.max(problem.compute_log_likelihood(gate, rows) - 0.5 * distance.sum(axis=1)))


def fit_all_gates(problem: TargetProblem) -> GateSearch:
    search = GateSearch(problem, len(REGULATORS))
    search.fit_gates(GATES)
    return search


def compare_fits(problem: TargetProblem) -> None:
    scgrn_seconds, search = measure_cpu_seconds(lambda: fit_all_gates(problem), 5), fit_all_gates(problem)
    peer_seconds, optima = time_call(lambda: [fit_by_lbfgs(problem, gate) for gate in GATES])
    scgrn_maxima = np.array(
        [compute_max_log_posterior(problem, gate, [search.fits[gate].theta]) for gate in GATES]
    )
    peer_maxima = np.array(
        [compute_max_log_posterior(problem, *pair) for pair in zip(GATES, optima, strict=True)]
    )
    differences, is_competitive = (
        scgrn_maxima - peer_maxima,
        np.maximum(scgrn_maxima, peer_maxima) > scgrn_maxima.max() - 10,
    )
    print(f"\n{len(GATES)} gates, {START_COUNT} starts each")
    print(
        f"  scgrn {scgrn_seconds:.3f} s, L-BFGS-B {peer_seconds:.1f} s: {peer_seconds / scgrn_seconds:.0f}x"
    )
    print(
        f"  optima more than 0.1 nats apart: scgrn better {(differences > 0.1).sum()}, "
        f"worse {(differences < -0.1).sum()}"
    )
    print(f"  scgrn minus L-BFGS-B in nats: mean {differences.mean():.2f}, minimum {differences.min():.2f}")
    print(
        f"  minimum among the {is_competitive.sum()} gates within 10 nats of the best: "
        f"{differences[is_competitive].min():.2f}"
    )


def compare_noise_models(gaussian: AnnData) -> None:
    abundance = np.maximum(gaussian.X, 1e-3)
    censored, counts = gaussian.copy(), gaussian.copy()
    censored.X = 30 - np.log2(abundance)
    scgrn.pp.ct_to_expression(censored, limit=25)
    counts.X = np.random.default_rng(0).negative_binomial(10, 10 / (10 + abundance / 50))
    print("\nThe same cells under each noise model: the 94 gates, and all of `fit_logic_models`")
    gaussian_timings = None
    for adata in (gaussian, censored, counts):
        problem = fit_target(adata)
        timings = np.array(
            [
                measure_cpu_seconds(partial(fit_all_gates, problem), 5),
                measure_cpu_seconds(partial(fit_target, adata), 5),
            ]
        )
        gaussian_timings = timings if gaussian_timings is None else gaussian_timings
        columns = [
            f"{seconds:.3f} s ({ratio:.2f}x)"
            for seconds, ratio in zip(timings, timings / gaussian_timings, strict=True)
        ]
        print(f"  {problem.statistics.measurement.noise:9}", *columns, sep="   ")


def main() -> None:
    with limit_blas_threads():
        adata = simulate_six_series()
        problem = fit_target(adata)
        compare_likelihoods(adata, problem)
        compare_fits(problem)
        compare_noise_models(adata)


if __name__ == "__main__":
    main()
