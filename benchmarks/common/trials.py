"""The paper's simulations through the whole pipeline, scored against their truth."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn

DECAY_PRIOR = (0.25, 0.01)
SCORED_TARGETS = dict.fromkeys(["toggle_switch", "mirrored"], ("gC", "gD", "gE", "gF")) | {"ffl": ("gZ",)}

# Modifies a snapshot in place, and returns the factor by which it scaled abundance.
type Readout = Callable[[AnnData, np.random.Generator], float]


def get_true_root(adata: AnnData) -> str:
    return str(adata.uns["truth"]["root"])


def simulate_mirrored_toggle_switch(n_cells: int = 400, *, noise: float = 20.0, rng: int = 0) -> AnnData:
    """Simulate nearly the toggle switch's trajectories, with each downstream switch gated by an inhibitor."""
    fates = {"gC": "and(gB-,gD-)", "gD": "and(gB-,gC-)", "gE": "and(gA-,gF-)", "gF": "and(gA-,gE-)"}
    gating_edges = [("gB", "gC"), ("gB", "gD"), ("gA", "gE"), ("gA", "gF")]
    return scgrn.datasets.simulate(
        {"gA": "gB-", "gB": "gA-"} | fates,
        alpha=250.0,
        decay=0.25,
        kappa={"-": 200.0} | dict.fromkeys(gating_edges, 210.0),
        hill={"-": 2.0} | dict.fromkeys(gating_edges, 15.0),
        start={"gA": 303.0, "gB": 303.0},
        stop=dict.fromkeys(fates, 960.0),
        fate_genes=fates,
        duration=1000.0,
        system_noise=6.0,
        n_cells=n_cells,
        noise=noise,
        rng=rng,
    )


SYSTEM_SIMULATORS = {
    "toggle_switch": scgrn.datasets.toggle_switch,
    "mirrored": simulate_mirrored_toggle_switch,
    "ffl": scgrn.datasets.ffl,
}


@dataclass(frozen=True)
class Scenario:
    """A simulation (`system`, `data`, `readout`) and the arguments of its inference.

    `known` names the arguments of `tl.infer_grn` that are set from the truth.
    """

    system: str = "toggle_switch"
    data: Mapping[str, Any] = field(default_factory=dict)
    readout: Readout | None = None
    root: Callable[[AnnData], str] = get_true_root
    options: Mapping[str, Any] = field(default_factory=dict)
    priors: str = "default"
    known: tuple[str, ...] = ("duration", "decay_prior")


def convert_to_qpcr(adata: AnnData, rng: np.random.Generator) -> float:
    """Convert to Ct values with noise of 0.3 cycles, and a detection limit at a tenth of the peak."""
    limit, abundance_at_limit = 25.0, adata.X.max() / 10
    adata.X = (
        limit - np.log2(np.maximum(adata.X, 1e-9) / abundance_at_limit) + rng.normal(0, 0.3, adata.shape)
    )
    scgrn.pp.ct_to_expression(adata, limit=limit)
    return float(1 / abundance_at_limit)


def convert_to_imputed_qpcr(adata: AnnData, rng: np.random.Generator) -> float:
    factor = convert_to_qpcr(adata, rng)
    scgrn.pp.impute_non_detects(adata, rng=rng)
    return factor


def convert_to_counts(adata: AnnData, rng: np.random.Generator) -> float:
    """Convert to negative binomial counts with a peak mean of 10, dispersion 0.1 and log-normal size factors."""
    factor = 10 / adata.X.max()
    adata.obs["size_factors"] = size_factors = rng.lognormal(0, 0.3, adata.n_obs)
    means = np.maximum(adata.X, 0) * factor * size_factors[:, None]
    adata.X = rng.poisson(means * rng.gamma(10, 0.1, means.shape))
    return float(factor)


def rescale_abundance(adata: AnnData, rng: np.random.Generator) -> float:
    adata.X = adata.X * 0.01
    return 0.01


def find_late_root(adata: AnnData) -> str:
    """Return a cell shortly after the first bifurcation, on the side of gA."""
    difference = adata.X[:, 0] - adata.X[:, 1]
    return str(adata.obs_names[np.abs(difference - 100).argmin()])


def find_off_branch_root(adata: AnnData) -> str:
    """Return a cell on the side of gB, which leads to gE and gF."""
    difference = adata.X[:, 1] - adata.X[:, 0]
    return str(adata.obs_names[np.abs(difference - 250).argmin()])


def _score_parameters(adata: AnnData, target: str, model: str, factor: float, priors: str) -> pd.DataFrame:
    """The intervals are the central 95% of the draws."""
    if model not in set(scgrn.get.models(adata, target)["model"]):
        return pd.DataFrame()
    scgrn.tl.sample_posterior(adata, target, models=model, priors=priors, min_ess=400)
    truth = adata.uns["truth"]["parameters"].astype({"target": str, "parameter": str, "regulator": str})
    table = scgrn.get.parameters(adata, target, model).merge(truth[truth["target"] == target])
    true_value = table["value"] * np.where(table["parameter"].isin(["alpha", "kappa"]), factor, 1)
    names = table["parameter"] + table["regulator"].map(lambda regulator: regulator and f"[{regulator}]")
    lower, upper = (
        scgrn.get.draws(adata, target, model).reindex(columns=names).quantile([0.025, 0.975]).values
    )
    return pd.DataFrame(
        {
            "parameter": names,
            "error": table["estimate"] / true_value - 1,
            "covered": (lower <= true_value) & (true_value <= upper),
            "half_width": (upper - lower) / 2 / true_value,
        }
    )


def run_scenario(
    scenario: Scenario, seed: int, *, parameters: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one row for each gene's gate, and one for each parameter of the first scored gene's true gate."""
    adata = SYSTEM_SIMULATORS[scenario.system](rng=seed, **scenario.data)
    truth, root = adata.uns["truth"], scenario.root(adata)
    factor = scenario.readout(adata, np.random.default_rng(seed)) if scenario.readout else 1.0
    true_arguments = {"duration": truth["duration"], "decay_prior": DECAY_PRIOR}
    known = {name: true_arguments[name] for name in scenario.known}
    # With so few genes every regulator is a candidate, so GENIE3's ranking is unused.
    scgrn.tl.infer_grn(adata, root, n_trees=1, **known, **scenario.options)
    rows, true_models = [], dict(truth["models"].to_numpy())
    for target in scenario.options.get("targets", true_models):
        model = true_models[target]
        ranking = scgrn.get.models(adata, target)
        best_effective = ranking.loc[ranking["effective_weight"].idxmax()]
        rows.append(
            {
                "target": target,
                "scored": target in SCORED_TARGETS[scenario.system],
                "first": ranking["model"][0] == model,
                "top_two": model in list(ranking["model"][:2]),
                "decisive": best_effective["effective_weight"] > 0.9,
                "is_effective_correct": best_effective["effective_model"] == model,
                "n_branches": adata.obsm["branches"].shape[1],
            }
        )
    target = SCORED_TARGETS[scenario.system][0]
    estimates = pd.DataFrame()
    if parameters:
        estimates = _score_parameters(adata, target, true_models[target], factor, scenario.priors)
    return pd.DataFrame(rows).assign(seed=seed), estimates.assign(seed=seed)


def summarize_scenario(
    scenario: Scenario, seeds: Iterable[int], *, parameters: bool = True
) -> dict[str, str]:
    gates, estimates = map(
        pd.concat, zip(*(run_scenario(scenario, seed, parameters=parameters) for seed in seeds), strict=True)
    )
    scored, unscored = gates[gates["scored"]], gates[~gates["scored"]]
    decisive = scored[scored["decisive"]]
    expected_branch_count = 1 if scenario.system == "ffl" else 4
    result = {
        "branches": f"{(scored['n_branches'] == expected_branch_count).mean():.0%}",
        "gate first": f"{scored['first'].mean():.0%}",
        "top two": f"{scored['top_two'].mean():.0%}",
        "other genes": f"{unscored['first'].mean():.0%}" if len(unscored) else "",
        "correct of decisive": f"{decisive['is_effective_correct'].sum()}/{len(decisive)} of {len(scored)}",
    }
    if "error" in estimates:
        errors = estimates["error"].abs().groupby(estimates["seed"]).mean()
        by_parameter = estimates.groupby("parameter")
        relative_widths = by_parameter["half_width"].median() / by_parameter["error"].agg(
            lambda error: np.mean(error**2) ** 0.5
        )
        result |= {
            "error": f"{100 * errors.mean():.1f} ± {100 * errors.std():.1f}% (n={len(errors)})",
            "coverage": f"{estimates['covered'].mean():.0%}",
            "width / RMSE": f"{relative_widths.median():.1f}",
        }
    return result
