"""Poisson counts of small networks with splicing and knock-outs, simulated independently of scgrn."""

from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy.integrate import solve_ivp
from scipy.special import expit

import scgrn
from tests.helpers.known_systems import evaluate_activation, evaluate_inhibition
from tests.helpers.small_fits import MINIMAL_FIT_OPTIONS

DURATION, SPLICING_RATE, BASAL_RATE = 20.0, 8.0, 0.5
CONTROL_LABEL = "non-targeting"

# The abundance of each gene that has no regulator, as a function of time.
INPUT_LEVELS = {
    "early": lambda time: 2 + 100 * expit(1.5 * (time - 6)),
    "late": lambda time: 2 + 100 * expit(0.7 * (time - 9)),
    "falling": lambda time: 2 + 100 * expit(-1.5 * (time - 6)),
    "pulse": lambda time: 2 + 100 * np.exp(-(((time - 6) / 2) ** 2)),
}


def _activate(level, kappa=50):
    return evaluate_activation(level, kappa, 4)


# The rate of synthesis, given all abundances, and the decay rate of each target.
TARGET_KINETICS = {
    "slow_target": (lambda levels: 30 * _activate(levels["early"]), 0.3),
    "fast_target": (lambda levels: 200 * _activate(levels["late"], 60), 2.0),
    "activated": (lambda levels: 80 * _activate(levels["early"]), 0.8),
    "derepressed": (lambda levels: 80 * evaluate_inhibition(levels["falling"], 50, 4), 0.8),
    "bistable": (lambda levels: 50 * (_activate(levels["pulse"]) + _activate(levels["bistable"], 40)), 0.5),
    "transient": (lambda levels: 80 * _activate(levels["pulse"]), 0.8),
    "long_lived": (lambda levels: 30 * _activate(levels["pulse"]), 0.04),
}


@cache
def _solve_network(knocked_out):
    """Return a function from times to the unspliced and the spliced abundances (times x genes)."""
    synthesis_functions, decays = zip(*TARGET_KINETICS.values(), strict=True)

    def compute_derivative(time, state):
        unspliced, spliced = state.reshape(2, -1)
        levels = {name: compute_level(time) for name, compute_level in INPUT_LEVELS.items()}
        levels |= dict(zip(TARGET_KINETICS, spliced, strict=True)) | {knocked_out: 0.0}
        synthesis = BASAL_RATE + np.array([compute_rate(levels) for compute_rate in synthesis_functions])
        return np.append(synthesis - SPLICING_RATE * unspliced, SPLICING_RATE * unspliced - decays * spliced)

    initial = np.repeat([BASAL_RATE / SPLICING_RATE, 1.0], len(decays))
    solution = solve_ivp(compute_derivative, (0, DURATION), initial, rtol=1e-6, dense_output=True).sol

    def compute_abundances(times):
        inputs = np.column_stack([compute_level(times) for compute_level in INPUT_LEVELS.values()])
        unspliced, spliced = solution(times).reshape(2, len(decays), -1)
        genes = [*INPUT_LEVELS, *TARGET_KINETICS]
        return (
            pd.DataFrame(np.hstack([inputs / 4, unspliced.T]), columns=genes),
            pd.DataFrame(np.hstack([inputs, spliced.T]), columns=genes),
        )

    return compute_abundances


def simulate_counts(genes, conditions=(CONTROL_LABEL,), *, cell_count=400, keeps_transcript=False, seed=0):
    """`cell_count` cells for each condition, which is a knocked-out gene or `CONTROL_LABEL`.

    A gene that is listed again is a replicate with its own noise.
    """
    rng, blocks = np.random.default_rng(seed), []
    for condition in conditions:
        times = rng.uniform(0, DURATION, cell_count)
        unspliced, spliced = _solve_network(condition)(times)
        if not keeps_transcript:
            unspliced[condition] = spliced[condition] = 0
        blocks.append((times, rng.poisson(unspliced[genes]), rng.poisson(spliced[genes])))
    times, unspliced, spliced = map(np.concatenate, zip(*blocks, strict=True))
    obs = pd.DataFrame(
        {"time": times, "knockout": pd.Categorical(np.repeat(conditions, cell_count))},
        index=[f"cell{index}" for index in range(len(times))],
    )
    return AnnData(
        spliced.astype(np.float32),
        obs=obs,
        var=pd.DataFrame(index=make_index_unique(pd.Index(genes))),
        layers={"unspliced": unspliced.astype(np.float32)},
    )


def fit_counts(adata, targets=None, **options):
    """Fit with the true time as pseudotime, and the true duration."""
    defaults = MINIMAL_FIT_OPTIONS | {"basal": True, "pseudotime": "time", "duration": DURATION}
    scgrn.tl.fit_logic_models(adata, targets, **defaults | options)
    return adata


def get_edge_table(adata):
    """The edges, indexed by regulator and target."""
    return scgrn.get.edges(adata).set_index(["regulator", "target"])
