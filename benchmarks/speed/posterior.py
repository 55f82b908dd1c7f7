"""The samplers against emcee on general ODE solvers."""

from collections.abc import Callable
from functools import partial

import emcee
import numpy as np

import scgrn
from benchmarks.common.harness import get_peak_bytes, measure_cpu_seconds
from benchmarks.common.likelihood_peers import (
    FIT_OPTIONS,
    GATE,
    MODEL,
    TARGET,
    match_solver_tolerances,
    simulate_six_series,
)
from scgrn._anndata.results.evidence import read_evidence_table
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._anndata.results.posterior import read_draws
from scgrn._inference.mcmc.evidence import TEMPERING_SCHEDULES
from scgrn._inference.mcmc.models import SamplingContext, build_posterior
from scgrn._inference.mcmc.priors import PriorSpec
from scgrn._inference.parameter_transforms import from_natural_units
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.types import FloatArray

DEFAULT_PRIORS = PriorSpec("default", {}, keeps_decay=False)
PEER_WALKER_COUNT = 32


def run_emcee(
    compute_log_density: Callable[..., object], start: FloatArray, step_count: int, **options: object
) -> FloatArray:
    sampler = emcee.EnsembleSampler(*start.shape, compute_log_density, **options)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), step_count)
    return sampler.get_chain()


def compare_samplers() -> None:
    adata = simulate_six_series()
    scgrn.tl.fit_logic_models(adata, TARGET, models=MODEL, **FIT_OPTIONS)
    scgrn.tl.model_evidence(adata, models=MODEL)  # compiles the kernels
    print(f"{MODEL} on 6 series of 100 cells, CPU time of the public call")
    ess_rates = {}
    for sampler in ("metropolis", "emcee"):
        seconds = measure_cpu_seconds(
            partial(scgrn.tl.sample_posterior, adata, models=MODEL, sampler=sampler)
        )
        table = scgrn.get.diagnostics(adata)
        ess_rates[sampler] = table["ess"].min() / seconds
        print(
            f"  posterior, {sampler}: {seconds:.1f} s, ESS {table['ess'].min():,.0f}, "
            f"{ess_rates[sampler]:,.0f} a second"
        )
    for start in TEMPERING_SCHEDULES:
        seconds = measure_cpu_seconds(partial(scgrn.tl.model_evidence, adata, models=MODEL, start=start))
        row = read_evidence_table(adata).iloc[0]
        print(
            f"  evidence from the {start}: {seconds:.1f} s, {row['log_evidence']:.2f} +- {row['log_evidence_se']:.2f}"
        )
    print(f"  peak memory of the process: {get_peak_bytes() / 1e6:.0f} MB")

    network_fit, model = read_network_fit(adata, current=True), (TARGET, GATE)
    problem, context = (
        network_fit.make_problem(TARGET, [GATE]),
        SamplingContext(network_fit, DEFAULT_PRIORS, 0),
    )
    prior, density, _ = build_posterior(context, model, np.random.default_rng(0))
    draws = read_draws(adata, current=True)[model][::50][:PEER_WALKER_COUNT]
    thetas = from_natural_units(network_fit.dataset, *model, draws)
    start = thetas[:, prior.free_indices]
    # The autocorrelation time does not depend on the solver, and would take hours to estimate on a peer.
    chains = [
        run_emcee(density.compute_log_posterior, start, 6000, moves=move, vectorize=True)
        for move in (emcee.moves.StretchMove(), emcee.moves.DEMove())
    ]
    steps_per_draw = min(emcee.autocorr.integrated_time(chain, tol=0).max() for chain in chains)
    print(
        f"  plain emcee needs {steps_per_draw:.0f} steps for an effective draw, with the better of two moves"
    )
    # Each step of a walker solves the ODE once. The rest of the likelihood is not charged to the peers.
    for name, (solve, *_) in match_solver_tolerances(problem, thetas[:10])[1].items():
        solve_seconds = measure_cpu_seconds(partial(list, map(solve, thetas))) / len(thetas)
        peer_ess_rate = 1 / (steps_per_draw * solve_seconds)
        print(
            f"  emcee over {name}: at most {peer_ess_rate:.3g} a second; "
            f"scgrn is {ess_rates['emcee'] / peer_ess_rate:,.0f}x"
        )


if __name__ == "__main__":
    with limit_blas_threads():
        compare_samplers()
