"""Fits for the tests of sampling, prediction and export, on true times and gates."""

from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from tests.helpers.known_systems import (
    TOGGLE_GENES,
    evaluate_activation,
    evaluate_inhibition,
    simulate_toggle_runs,
    solve_with_scipy,
)

MIRRORED_GATES = ["and(gA+,gD-)", "and(gB-,gD-)"]
FFL = {"gY": "gX+", "gZ": "or(gX+,gY-)"}
TOGGLE = {"gA": "gB-", "gB": "gA-", "gC": "and(gA+,gD-)", "gD": "and(gA+,gC-)"}
TOGGLE |= {"gE": "and(gB+,gF-)", "gF": "and(gB+,gE-)"}


def _fit_on_true_times(adata, models, **options):
    scgrn.tl.fit_logic_models(
        adata, models=models, pseudotime="true_time", collection_time="true_time", **options
    )
    return adata


@cache
def _fit_ffl(delayed, seed, n_cells):
    if not delayed:
        return _fit_on_true_times(scgrn.datasets.ffl(n_cells, rng=seed), FFL, delay=False, basal=False)
    adata = scgrn.datasets.simulate(
        {"gX": "external"} | FFL,
        n_cells=n_cells,
        logistic={"gX": (1 / 7, 1000)},
        start={"gX": 320, "gY": 20, "gZ": 420},
        kappa={"+": 450, "-": 200},
        alpha=100,
        decay=0.25,
        basal=5,
        delay=2,
        hill=10,
        duration=30,
        system_noise=1,
    )
    return _fit_on_true_times(adata, FFL, delay=True, basal=True)


def get_fitted_ffl(delayed=False, seed=0, n_cells=300):
    return _fit_ffl(delayed, seed, n_cells).copy()


def fit_ffl_gates(adata, **options):
    """Fit the true gates with the true time as pseudotime, and the true duration."""
    defaults = {"models": FFL, "pseudotime": "true_time", "delay": False, "basal": False}
    scgrn.tl.fit_logic_models(adata, duration=adata.uns["truth"]["duration"], **defaults | options)
    return adata


@cache
def _fit_noisy_ffl():
    return fit_ffl_gates(scgrn.datasets.ffl(noise=20), decay_prior=(0.25, 0.05))


def get_noisy_ffl_fit():
    return _fit_noisy_ffl().copy()


@cache
def _sample_noisy_ffl():
    return scgrn.tl.sample_posterior(_fit_noisy_ffl(), models=FFL, copy=True)


def get_noisy_ffl_posterior():
    return _sample_noisy_ffl().copy()


@cache
def _fit_toggle_switch(mirrored, seed):
    """Runs leave the saddle at different times, so each branch's cells come from one run of about the mean duration."""
    rng = np.random.default_rng(seed)
    states, end_times = simulate_toggle_runs(100, rng)
    fates, cells = states[-1, 2:].argmax(axis=0), []
    for fate in range(4):
        run = np.where(fates == fate, np.abs(end_times - 97), np.inf).argmin()
        times = rng.uniform(0, end_times[run], 100)
        levels = np.column_stack(
            [np.interp(times, np.arange(len(states)), gene) for gene in states[..., run].T]
        )
        cells.append(
            (levels + rng.normal(0, 20, levels.shape), times, [f"to {TOGGLE_GENES[2 + fate]}"] * 100)
        )
    levels, times, branches = map(np.concatenate, zip(*cells, strict=True))
    adata = AnnData(pd.DataFrame(levels, index=np.arange(400).astype(str), columns=TOGGLE_GENES))
    adata.obs["true_time"], adata.obs["true_fate"] = times, pd.Categorical(branches)
    # The switches are slow relative to their decay, which is thus poorly identified: the paper uses a prior too.
    models = TOGGLE | {"gC": MIRRORED_GATES} if mirrored else TOGGLE
    return _fit_on_true_times(adata, models, branches="true_fate", decay_prior=(0.25, 0.025))


def get_fitted_toggle_switch(mirrored=False, seed=0):
    return _fit_toggle_switch(mirrored, seed).copy()


def pivot_prediction(adata, column="mean", branch=None, **options):
    """Times x genes of one column of the prediction."""
    curves = scgrn.get.perturbation(adata, **options)
    curves = curves[curves["branch"] == (branch or curves["branch"][0])]
    return curves.pivot(index="time", columns="gene", values=column)


def solve_ffl_with_scipy(adata, times, *, held=None, synthesis=(1, 1), decay=(1, 1), onset=0):
    """gY and gZ of the fitted loop from the branch's beginning, from independently written equations."""
    y, z = (
        {
            f"{name}{regulator}": value
            for name, regulator, value in scgrn.get.parameters(adata, gene).iloc[:, :3].to_numpy()
        }
        for gene in ("gY", "gZ")
    )
    fit = adata.uns["logic_models"]
    node_times = fit["nodes"]["time"].to_numpy() * fit["time_scale"]
    trend = {
        gene: np.maximum(rows["trend"].to_numpy(), 0)
        for gene, rows in fit["bins"].groupby("gene", observed=True)
    }

    delay = y.get("delay", 0)

    def compute_drift(state, synthesis=(1, 1), decay=(1, 1)):
        time, levels, proteins = state[0], state[1:3], state[3:]
        transcripts = np.array([np.interp(time, node_times, trend["gX"]), levels[0]])
        input_x, input_y = proteins if delay else transcripts
        synthesis_y = y["alpha"] * evaluate_activation(input_x, y["kappagX"], y["hillgX"])
        synthesis_z = z["alpha"] * (
            evaluate_activation(input_x, z["kappagX"], z["hillgX"])
            + evaluate_inhibition(input_y, z["kappagY"], z["hillgY"])
        )
        synthesis_rates = (
            np.array([synthesis_y + y.get("basal", 0), synthesis_z + z.get("basal", 0)]) * synthesis
        )
        decay_rates = levels * decay * [y["decay"], z["decay"]]
        return np.concatenate(
            [[1], synthesis_rates - decay_rates, (transcripts - proteins) / (delay or np.inf)]
        )

    onset = max(onset, node_times[0])
    start = np.array([node_times[0], *(trend[gene][0] for gene in ("gY", "gZ", "gX", "gY"))])
    before = (
        solve_with_scipy(compute_drift, start, np.append(times[times < onset], onset))
        if onset > node_times[0]
        else start[None]
    )
    later_times = np.union1d(times[times >= onset], [onset])
    after = solve_with_scipy(
        lambda state: compute_drift(state, synthesis, decay), before[-1], later_times, held
    )[np.isin(later_times, times)]
    return pd.DataFrame(np.vstack([before[:-1], after])[:, 1:3], index=times, columns=["gY", "gZ"])
