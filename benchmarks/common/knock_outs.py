"""Predictions of knock-outs by scgrn and by its baselines, and their scores against the true population means."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.linear_model import Ridge

import scgrn
from benchmarks.common.harness import require_data
from benchmarks.common.real_data import load_pancreas

# A change is large if it exceeds this fraction of the gene's range, its 97th percentile less its 3rd.
LARGE_CHANGE = 0.1
_PROPAGATION_COUNT = 3


def load_boolode_knockouts() -> tuple[AnnData, str, pd.DataFrame, pd.DataFrame]:
    """Return the unperturbed cells without their times, the root, and conditions x genes of means and their errors."""
    directory = require_data() / "boolode_knockouts"
    conditions = {"control": directory / "HSC"}
    conditions |= {path.name.removeprefix("HSC_ko_"): path for path in sorted(directory.glob("HSC_ko_*"))}
    cells = {
        name: pd.read_csv(path / "ExpressionData.csv.gz", index_col=0).T for name, path in conditions.items()
    }
    control = cells["control"]
    root_index = np.argmin([int(name.split("_")[1]) for name in control.index])
    adata = AnnData(control.set_axis([f"cell_{index}" for index in range(len(control))]))
    by_condition = pd.concat(cells).groupby(level=0)
    return adata, adata.obs_names[root_index], by_condition.mean(), by_condition.sem()


def fit_pancreas(layer: str | None = "counts") -> AnnData:
    """Fit all transcription factors and three hormones, with the factors as regulators and without a prior."""
    adata = load_pancreas()
    factors = list(adata.var_names[adata.var["is_transcription_factor"]])
    scgrn.tl.infer_grn(
        adata,
        adata.uns["root"],
        groupby="cell_type",
        tips=["Alpha", "Beta", "Epsilon"],
        regulators=factors,
        targets=sorted({*factors, "Ins2", "Gcg", "Ghrl"}),
        layer=layer,
    )
    return adata


def propagate_ridge(abundance: pd.DataFrame, knocked_out: Iterable[str]) -> pd.DataFrame:
    """Return knock-outs x genes of mean changes, by CellOracle's idea: ridge regression between genes, propagated."""
    values = abundance.to_numpy(dtype=float)
    sd = np.maximum(values.std(axis=0), 1e-12)
    values, weights = values / sd, np.zeros((len(sd), len(sd)))
    for target in range(len(sd)):
        is_input = np.arange(len(sd)) != target
        weights[is_input, target] = (
            Ridge(alpha=0.1 * len(values)).fit(values[:, is_input], values[:, target]).coef_
        )
    changes = {}
    for gene in knocked_out:
        column, shift = abundance.columns.get_loc(gene), np.zeros_like(values)
        for _ in range(_PROPAGATION_COUNT):
            shift[:, column] = -values[:, column]
            shift = np.maximum(shift @ weights, -np.maximum(values, 0))
        changes[gene] = shift.mean(axis=0) * sd
    return pd.DataFrame(changes, index=abundance.columns).T


def predict_knock_outs(
    adata: AnnData,
    abundance: pd.DataFrame,
    true_means: pd.DataFrame,
    standard_errors: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return a row for each knock-out and each other gene, with changes as fractions of the gene's range.

    `abundance` is cells x genes on the linear scale. `true_means` may be in other units, which differ by gene.
    Their `standard_errors` give the `tolerance`, within which an interval counts as holding the truth.
    """
    errors = 0 * true_means if standard_errors is None else standard_errors
    control, true_means = true_means.loc["control"], true_means.drop("control")
    ridge = propagate_ridge(abundance, true_means.index) / abundance.mean()
    mean_over_range = abundance.mean() / (abundance.quantile(0.97) - abundance.quantile(0.03))
    tables = []
    for gene, means in true_means.iterrows():
        scgrn.tl.perturb(adata, {gene: 0.0}, n_runs=0)
        effects = scgrn.get.effects(adata).set_index("gene")
        best = scgrn.get.perturbation(adata).groupby("gene")[["best", "best_unperturbed"]].mean()
        relative_changes = {
            "true": means / control - 1,
            "tolerance": 2 * np.hypot(errors.loc[gene], errors.loc["control"]) / control,
            "scgrn": effects["after"] / effects["before"] - 1,
            "lower": 2 ** effects["lower"] - 1,
            "upper": 2 ** effects["upper"] - 1,
            "best network": (best["best"] - best["best_unperturbed"]) / effects["before"],
            "ridge": ridge.loc[gene],
            "no change": 0 * control,
        }
        table = pd.DataFrame(relative_changes).mul(mean_over_range, axis=0).drop(gene)
        tables.append(table.rename_axis("gene").reset_index().assign(knock_out=gene))
    return pd.concat(tables, ignore_index=True)


def score_predictions(table: pd.DataFrame) -> pd.DataFrame:
    """Return R squared against no change, the direction of large changes, and the coverage of scgrn's intervals."""
    true, predictions = table["true"], table[["scgrn", "best network", "ridge", "no change"]]
    is_large = true.abs() > LARGE_CHANGE
    is_covered = true.between(table["lower"] - table["tolerance"], table["upper"] + table["tolerance"])
    scores = {
        "R squared": 1 - (predictions.sub(true, axis=0) ** 2).sum() / (true**2).sum(),
        "direction": (predictions.mul(true, axis=0) > 0)[is_large].mean(),
        "covered": pd.Series({"scgrn": is_covered.mean()}),
        "large covered": pd.Series({"scgrn": is_covered[is_large].mean()}),
    }
    return pd.DataFrame(scores).loc[predictions.columns]
