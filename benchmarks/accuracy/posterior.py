"""Posteriors and evidence against independent answers."""

from functools import cache, partial

import dynesty
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats
from scipy.special import ndtri

import scgrn
from benchmarks.common.harness import measure_cpu_seconds, run_subcommands
from benchmarks.common.posterior_cases import CLOSED_FORMS, compute_calibration_ranks
from benchmarks.common.real_data import load_moignard2013
from scgrn._anndata.results.evidence import read_evidence_table
from scgrn._anndata.results.logic_models import read_model_table, read_network_fit
from scgrn._inference.mcmc.evidence import TEMPERING_SCHEDULES, integrate_evidence
from scgrn._inference.problem import TargetProblem
from scgrn._likelihood.trend_filter import compute_trend_log_likelihood
from scgrn._model.gate_parser import parse_gate
from scgrn._model.gates import Gate
from scgrn._model.priors import LOWER, MEAN, SD, UPPER
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.types import FloatArray

LIVE_POINT_COUNT = 400


def compare_with_closed_forms() -> None:
    print("Evidence minus the closed form, 3 seeds")
    for make_posterior in CLOSED_FORMS:
        posterior = make_posterior()
        for start in TEMPERING_SCHEDULES:
            rngs = map(np.random.default_rng, range(3))
            estimates = np.array(
                [
                    integrate_evidence(posterior.density, posterior.find_modes(rng), start, 0.15, rng)
                    for rng in rngs
                ]
            )
            errors = estimates[:, 0] - posterior.log_evidence
            print(
                f"  {make_posterior.__name__:18} from the {start:10} largest error {np.abs(errors).max():.3f}, "
                f"RMS {np.sqrt(np.mean(errors**2)):.3f}, mean stated SE {estimates[:, 1].mean():.3f}"
            )


@cache
def fit_snapshots() -> dict[str, AnnData]:
    toggle, ffl = scgrn.datasets.toggle_switch(), scgrn.datasets.ffl(noise=20)
    scgrn.tl.infer_grn(toggle, toggle.uns["truth"]["root"], targets=["gA", "gC"])
    scgrn.tl.infer_grn(ffl, ffl.uns["truth"]["root"])
    blood = load_moignard2013()
    scgrn.tl.infer_grn(blood, "HSC", groupby="cell_type", targets=["gata2", "gfi1", "gfi1b"])
    return {"toggle switch": toggle, "FFL": ffl, "Moignard 2013": blood}


def _run_nested_sampling(problem: TargetProblem, gate: Gate) -> str:
    table, code = problem.make_priors([gate])[0], problem.regulators.encode_gate(gate)
    free, theta = table[SD] > 0, table[[MEAN]]
    mean, sd, lower, upper = table[[MEAN, SD, LOWER, UPPER]][:, free]
    low, high = stats.norm.cdf([lower, upper], mean, sd)

    def evaluate_point(point: FloatArray) -> float:
        theta[0, free] = point
        return compute_trend_log_likelihood(problem.trajectories, problem.trend_term.data, code, theta)[0]

    sampler = dynesty.NestedSampler(
        evaluate_point,
        lambda cube: mean + sd * ndtri(low + cube * (high - low)),
        free.sum(),
        nlive=LIVE_POINT_COUNT,
        sample="rslice",
        rstate=np.random.default_rng(0),
    )
    seconds = measure_cpu_seconds(lambda: sampler.run_nested(dlogz=0.5, print_progress=False))
    return f"{sampler.results.logz[-1]:.2f} +- {sampler.results.logzerr[-1]:.2f} ({seconds:.0f} s)"


def compare_with_nested_sampling() -> None:
    print(f"Evidence against nested sampling (dynesty, {LIVE_POINT_COUNT} live points)")
    for name, target, model in (
        ("toggle switch", "gA", "gB-"),
        ("toggle switch", "gC", "and(gA+,gD-)"),
        ("toggle switch", "gC", "and(or(gA+,gB-),gD-)"),
        ("toggle switch", "gC", "or(gA+,gD-)"),
        ("FFL", "gZ", "or(gX+,gY-)"),
        ("Moignard 2013", "gata2", "and(gfi1-,gfi1b+)"),
    ):
        adata, gate = fit_snapshots()[name], parse_gate(model)
        scgrn.tl.fit_logic_models(adata, target, models=model, key_added="one", n_jobs=1)
        seconds = measure_cpu_seconds(partial(scgrn.tl.model_evidence, adata, models=model, key="one"))
        row = read_evidence_table(adata, "one").iloc[0]
        peer_summary = _run_nested_sampling(
            read_network_fit(adata, "one", current=True).make_problem(target, [gate]), gate
        )
        print(
            f"  {name}, {target} = {gate}: dynesty {peer_summary}, "
            f"scgrn {row['log_evidence']:.2f} +- {row['log_evidence_se']:.2f} ({seconds:.1f} s)",
            flush=True,
        )


def compare_with_laplace() -> None:
    print("The fit's Laplace evidence minus thermodynamic integration, in nats")
    for name, adata in fit_snapshots().items():
        adata = scgrn.tl.model_evidence(adata, key_added="all", copy=True)
        scgrn.tl.model_evidence(adata, models="none", key_added="all")
        table = read_evidence_table(adata, "all").merge(read_model_table(adata), on=["target", "model"])
        table = table[table["method"] == "thermodynamic"].eval("error = log_laplace - log_evidence")
        gates, none = (table[(table["model"] == "none") == is_none] for is_none in (False, True))
        max_error_range = gates.groupby("target")["error"].agg(np.ptp).max()
        print(
            f"  {name}: {len(gates)} competing models, median {gates['error'].median():.2f}, "
            f"from {gates['error'].min():.2f} "
            f"to {gates['error'].max():.2f}, largest error of a log Bayes factor {max_error_range:.2f}; "
            f"`none` from {none['error'].min():.2f} to {none['error'].max():.2f}"
        )


def check_calibration(seeds: range = range(1000, 1150)) -> None:
    adata, gate = scgrn.datasets.ffl(noise=20), parse_gate("or(gX+,gY-)")
    scgrn.tl.fit_logic_models(adata, "gZ", models=str(gate), pseudotime="true_time")
    problem = read_network_fit(adata, current=True).make_problem("gZ", [gate])
    print(f"Simulation-based calibration on {gate}, {len(seeds)} data sets")
    for sampler in ("emcee", "metropolis"):
        ranks = np.array([compute_calibration_ranks(problem, gate, sampler, seed) for seed in seeds])
        min_p_value = stats.kstest(ranks, "uniform").pvalue.min()
        coverages = [np.mean(np.abs(ranks - 0.5) < level / 2) for level in (0.5, 0.95)]
        print(
            f"  {sampler}: minimum of {ranks.shape[1]} Kolmogorov-Smirnov p-values {min_p_value:.3f}; "
            f"the 50% and 95% intervals cover {coverages[0]:.1%} and {coverages[1]:.1%}",
            flush=True,
        )


def _score_fit(adata: AnnData, targets: list[str]) -> dict[str, float]:
    """Score the parameters of the targets' true gates. Intervals are those of the first target."""
    truth = adata.uns["truth"]
    gates = dict(truth["models"].to_numpy())
    true_parameters = truth["parameters"].astype({"target": str, "parameter": str, "regulator": str})

    def merge_with_truth(fit: AnnData, target: str) -> pd.DataFrame:
        return scgrn.get.parameters(fit, target, gates[target]).merge(
            true_parameters[true_parameters["target"] == target]
        )

    modes = pd.concat(merge_with_truth(adata, target) for target in targets)
    options = {"models": gates[targets[0]], "min_ess": 400, "max_r_hat": 1.05, "n_jobs": 1}
    sampled = merge_with_truth(scgrn.tl.sample_posterior(adata, targets[0], copy=True, **options), targets[0])
    decisive = scgrn.get.models(adata).query("effective_weight > 0.9").drop_duplicates("target")
    is_correct = decisive["effective_model"] == decisive["target"].map(gates)
    return {
        "error of modes, %": 100 * modes.eval("abs(estimate / value - 1)").mean(),
        "error of medians, %": 100 * sampled.eval("abs(estimate / value - 1)").mean(),
        "coverage, %": 100 * sampled.eval("lower <= value <= upper").mean(),
        "decisive and correct": is_correct.sum(),
        "decisive and wrong": (~is_correct).sum(),
    }


def score_refinement(seeds: range = range(200, 212)) -> None:
    for simulate, targets in (
        (scgrn.datasets.toggle_switch, ["gC", "gD", "gE", "gF"]),
        (scgrn.datasets.ffl, ["gZ"]),
    ):
        before, after, round_counts = [], [], []
        for seed in seeds:
            adata = simulate(noise=20, rng=seed)
            true_arguments = {"duration": adata.uns["truth"]["duration"], "decay_prior": (0.25, 0.01)}
            scgrn.tl.infer_grn(
                adata, adata.uns["truth"]["root"], max_inputs=2, n_trees=1, n_jobs=1, **true_arguments
            )
            before.append(_score_fit(adata, targets))
            scgrn.tl.refine_network(adata, n_jobs=1)
            after.append(_score_fit(adata, targets))
            round_counts.append(adata.uns["logic_models"]["params"]["refinement_rounds"])
        initial, refined = pd.DataFrame(before), pd.DataFrame(after)
        table = {
            "fit": initial.mean(),
            "refined": refined.mean(),
            "SE of the change": (refined - initial).sem(),
        }
        print(
            f"{simulate.__name__}, noise 20, means of {len(seeds)} seeds, at most {max(round_counts)} rounds"
        )
        print(pd.DataFrame(table).round(2).to_string(), flush=True)


SUBCOMMANDS = {
    "closed_forms": compare_with_closed_forms,
    "nested": compare_with_nested_sampling,
    "laplace": compare_with_laplace,
    "calibration": check_calibration,
    "refinement": score_refinement,
}

if __name__ == "__main__":
    with limit_blas_threads():
        run_subcommands(SUBCOMMANDS, ["closed_forms"], __doc__)
