"""The speed of predictions.

pancreas  one knock-out and the drivers of all factors, on all allowed cores
screen    a knock-out screen of a cascade against libRoadRunner, on one thread
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import roadrunner
from anndata import AnnData

import scgrn
from benchmarks.common.harness import (
    get_peak_bytes,
    measure_cpu_seconds,
    measure_seconds,
    run_subcommands,
    time_call,
)
from benchmarks.common.knock_outs import fit_pancreas
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.equations import EquationDraws
from scgrn._prediction.readout import READOUT_TIME_COUNT
from scgrn.tl._predictor import PredictionContext

GENE_COUNT, DRAW_COUNT = 20, 200


def fit_cascade() -> AnnData:
    """Fit a network in which each gene activates the next, so that every knock-out can affect the last."""
    rng, names = np.random.default_rng(0), [f"g{index:02}" for index in range(GENE_COUNT)]
    network = {names[0]: "none", names[1]: f"{names[0]}+"}
    for index in range(2, GENE_COUNT):
        second_input, operator = names[rng.integers(index - 1)], rng.choice(["and", "or"], p=[0.7, 0.3])
        network[names[index]] = f"{operator}({names[index - 1]}+,{second_input}+)"
    adata = scgrn.datasets.simulate(network, n_cells=1000, duration=20, noise=0.03)
    scgrn.tl.fit_logic_models(adata, models=network, pseudotime="true_time", duration=20, delay=False)
    return adata


def tabulate_parameters(ensemble: NetworkEnsemble, equations: list[EquationDraws]) -> dict[str, np.ndarray]:
    """Return the draws of each parameter of the exported SBML, in natural units."""
    reference, parameters = ensemble.reference, {}
    for gene, unit, draws in zip(reference.genes, reference.units, equations, strict=True):
        decay = parameters[f"decay_{gene}"] = draws.decay / reference.time_scale
        parameters[f"alpha_{gene}"] = draws.term_level[:, 0] * unit * decay
        parameters[f"basal_{gene}"] = draws.basal_level * unit * decay
        for position, regulator in enumerate(draws.input_regulator[0]):
            suffix = f"{gene}_{reference.genes[regulator]}"
            parameters[f"kappa_{suffix}"] = (
                np.exp(draws.input_log_kappa[:, position]) * reference.units[regulator]
            )
            parameters[f"hill_{suffix}"] = np.abs(draws.input_signed_hill[:, position])
    return parameters


def make_roadrunner_screen(
    adata: AnnData, parameters: dict[str, np.ndarray], genes: list[str]
) -> Callable[[float], np.ndarray]:
    """Set up the same runs. The returned function maps a tolerance to each knock-out's mean effect."""
    with tempfile.TemporaryDirectory() as directory:
        scgrn.io.write_sbml(adata, path := Path(directory, "cascade.xml"))
        runner = roadrunner.RoadRunner(str(path))
    model, readout = runner.model, str(adata.var_names[-1])
    names, species = model.getGlobalParameterIds(), model.getFloatingSpeciesIds()
    draws = np.column_stack([parameters[name] for name in names])
    start = model.getFloatingSpeciesConcentrations()
    synthesis_masks = {gene: np.isin(names, [f"alpha_{gene}", f"basal_{gene}"]) for gene in [None, *genes]}
    initial_states = {gene: np.where(np.array(species) == gene, 0, start) for gene in synthesis_masks}
    scgrn.tl.perturb(adata, {}, n_draws=0)
    duration = np.ptp(scgrn.get.perturbation(adata)["time"].to_numpy())
    runner.timeCourseSelections = [f"[{readout}]"]

    def run_screen(tolerance: float) -> np.ndarray:
        runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = tolerance, tolerance / 20
        means = np.empty((len(draws), len(synthesis_masks)))
        for row, values in zip(means, draws, strict=True):
            for column, gene in enumerate(synthesis_masks):
                model.setGlobalParameterValues(np.where(synthesis_masks[gene], 0, values))
                model.setFloatingSpeciesConcentrations(initial_states[gene])
                row[column] = np.mean(np.asarray(runner.simulate(0, duration, READOUT_TIME_COUNT)))
        return (means[:, 1:] - means[:, :1]).mean(axis=0)

    return run_screen


def report_pancreas() -> None:
    adata = fit_pancreas()
    run_knock_out = partial(scgrn.tl.perturb, adata, {"Neurog3": 0.0})
    run_knock_out(n_draws=2, n_runs=16)  # compiles or loads the kernels
    wall_seconds, cpu_seconds = measure_seconds(run_knock_out, 3), measure_cpu_seconds(run_knock_out)
    print(f"One knock-out: {wall_seconds:.1f} s, {cpu_seconds:.1f} s of CPU (target: under 3 s)")
    cpu_seconds, wall_seconds = time_call(lambda: measure_seconds(partial(scgrn.tl.rank_drivers, adata)))
    print(
        f"Drivers of {scgrn.get.drivers(adata)['regulator'].nunique()} regulators: {wall_seconds:.1f} s, "
        f"{cpu_seconds:.1f} s of CPU; the whole process, with the fit, peaks at {get_peak_bytes() / 1e9:.2f} GB "
        "(target: under 60 s and 2 GB)"
    )


def report_screen() -> None:
    adata = fit_cascade()
    readout, genes = str(adata.var_names[-1]), list(adata.var_names[:-1])
    options = {"n_draws": DRAW_COUNT, "rivals": False, "rng": 0, "n_jobs": 1}
    run_screen = partial(scgrn.tl.screen_perturbations, adata, readout, kinds="knock_out", **options)
    first_call_seconds, scgrn_seconds = measure_cpu_seconds(run_screen), measure_cpu_seconds(run_screen, 3)
    peak_megabytes = get_peak_bytes() / 1e6
    ensemble = PredictionContext(adata, "logic_models", **options).ensemble
    draw_seconds, equations = time_call(lambda: ensemble.draw_equations(range(GENE_COUNT)))
    effects = scgrn.get.screen(adata).set_index("gene")["effect"][genes]
    readout_scale = ensemble.reference.gene_ranges[-1]

    run_peer_screen = make_roadrunner_screen(adata, tabulate_parameters(ensemble, equations), genes)
    reference_effects = run_peer_screen(1e-8) / readout_scale
    print(
        f"{len(genes)} knock-outs and a control x {DRAW_COUNT} draws of {GENE_COUNT} genes, in CPU time on one thread"
    )
    print(
        f"scgrn: {scgrn_seconds:.3f} s, of which {draw_seconds:.3f} s draw the parameters; "
        f"first call {first_call_seconds:.2f} s"
    )
    print(
        f"  calibration changes an effect by at most {np.abs(effects - reference_effects).max():.2f} ranges, "
        f"of effects up to {np.abs(reference_effects).max():.2f}; "
        f"whole process {peak_megabytes:.0f} MB"
    )
    for label, tolerance in (("its default", 1e-6), ("loose", 1e-3)):
        peer_seconds, peer_effects = time_call(partial(run_peer_screen, tolerance))
        print(
            f"libRoadRunner, tolerance {tolerance:g} ({label}): {peer_seconds:.2f} s, error "
            f"{np.abs(peer_effects / readout_scale - reference_effects).max():.1e}; "
            f"{peer_seconds / scgrn_seconds:.1f}x scgrn's whole call, "
            f"{peer_seconds / (scgrn_seconds - draw_seconds):.1f}x its runs (target: 10x)"
        )


if __name__ == "__main__":
    run_subcommands({"pancreas": report_pancreas, "screen": report_screen}, ["pancreas", "screen"], __doc__)
