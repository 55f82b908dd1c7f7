"""Predicted perturbations against true ones, from unperturbed cells and with defaults.

random      knock-outs and fates of random networks, beside ridge propagation and no change
boolode     the same on BoolODE's model of blood
tissues     fates, knock-outs and drivers of the pancreas, of Paul's blood cells and of moignard2013
inductions  the direction of real inductions, beside correlation
paper       curves and fates of the paper's two systems
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common import knock_outs, real_data
from benchmarks.common.edge_cases import load_mesc_case, load_scode_case
from benchmarks.common.harness import get_seeds, make_seed_parser, require_data
from benchmarks.common.random_networks import CT_LIMIT, READOUTS, simulate_knock_out_means, simulate_snapshot
from tests.helpers.fitted_systems import get_fitted_ffl, get_fitted_toggle_switch
from tests.helpers.known_systems import PERTURBATIONS, compare_curves, find_large_shifts

_TOP_DRIVER_COUNT = 5


def measure_fate_errors(adata: AnnData) -> dict[str, float]:
    scgrn.tl.perturb(adata, {})
    fates = scgrn.get.fates(adata)
    errors = (fates["unperturbed"] - fates["observed"]).abs()
    return {"largest error": errors.iloc[:-1].max(), "no fate": fates["unperturbed"].iloc[-1]}


def report_random_networks(seeds: range) -> None:
    tables, fate_errors = {}, []
    for seed, readout, has_delay in product(seeds, READOUTS, (False, True)):
        snapshot = simulate_snapshot(seed, readout, has_delay)
        adata = snapshot.adata
        if readout == "qpcr":
            scgrn.pp.ct_to_expression(adata, limit=CT_LIMIT)
        abundance = 2 ** adata.to_df() if readout == "qpcr" else adata.to_df()
        abundance = abundance.div(adata.obs.get("size_factors", 1), axis=0)
        scgrn.tl.infer_grn(adata, snapshot.root, n_trees=100)
        tables[readout, has_delay, seed] = knock_outs.predict_knock_outs(
            adata, abundance, simulate_knock_out_means(snapshot)
        )
        if adata.obsm["logic_models_time"].shape[1] > 1:
            fate_errors.append(measure_fate_errors(adata))
    table = pd.concat(tables, names=["readout", "has_delay", "seed", "row"])
    print(f"{len(tables)} random networks (targets: R squared 0.5, direction 0.9, covered 0.85)")
    print(knock_outs.score_predictions(table).round(2).to_string())
    by_condition = {
        key: knock_outs.score_predictions(rows).loc["scgrn"]
        for key, rows in table.groupby(["readout", "has_delay"])
    }
    print(pd.DataFrame(by_condition).T.round(2).to_string())
    print(f"Unperturbed fates, worst of {len(fate_errors)} with a fork (target: 0.1 each)")
    print(pd.DataFrame(fate_errors).max().round(3).to_string())


def report_boolode() -> None:
    adata, root, true_means, standard_errors = knock_outs.load_boolode_knockouts()
    scgrn.tl.infer_grn(adata, root)
    table = knock_outs.predict_knock_outs(adata, adata.to_df(), true_means, standard_errors)
    print("boolode_knockouts (targets: R squared 0.3, covered 0.85)")
    print(knock_outs.score_predictions(table).round(2).to_string())


def report_tissue(name: str, adata: AnnData, readouts: dict[str, list[str]]) -> None:
    """`readouts` has the genes to report for each knock-out."""
    print(
        f"{name}: unperturbed fates (target: 0.1 each)",
        pd.Series(measure_fate_errors(adata)).round(3).to_dict(),
    )
    scgrn.tl.rank_drivers(adata)
    drivers = scgrn.get.drivers(adata)
    drivers["rank"] = drivers.groupby("fate").cumcount() + 1
    drivers["label"] = drivers["regulator"] + drivers["sign"].map({1: "+", -1: "-"})
    for fate, rows in drivers.groupby("fate"):
        ranks = rows[rows["regulator"].isin(list(readouts))].set_index("label")["rank"].to_dict()
        print(f"  drivers of {fate}: {', '.join(rows['label'][:_TOP_DRIVER_COUNT])}; ranks {ranks}")
    for gene, targets in readouts.items():
        if gene not in adata.var_names:
            print(f"  {gene} is not measured")
        elif targets:
            scgrn.tl.perturb(adata, {gene: 0.0})
            ratios = (
                2
                ** scgrn.get.effects(adata)
                .set_index("gene")
                .loc[targets, ["log2_fold_change", "lower", "upper"]]
            )
            changes = [
                f"{target} x {ratio:.2f} [{lower:.2f}, {upper:.2f}]"
                for target, ratio, lower, upper in ratios.itertuples()
            ]
            shifts = scgrn.get.fates(adata).set_index("fate")["shift"].round(2).to_dict()
            print(f"  without {gene}: {', '.join(changes)}; fate shifts {shifts}")


def report_tissues() -> None:
    hormones = ["Ins2", "Gcg"]
    readouts = {"Neurog3": hormones, "Arx": hormones, "Pdx1": hormones, "Nkx6-1": [], "Pax4": []}
    report_tissue("pancreas, counts", knock_outs.fit_pancreas(), readouts)
    report_tissue("pancreas, log1p", knock_outs.fit_pancreas(layer=None), readouts)

    adata, markers = real_data.load_paul2015_subset(), ["Car1", "Car2", "Mpo", "Elane", "Ly6c2"]
    factors = list(adata.var_names[adata.var_names.str.upper().isin(scgrn.datasets.transcription_factors())])
    tips = ["Erythrocyte", "Monocytes", "Neutrophils"]
    scgrn.tl.infer_grn(
        adata, adata.uns["root"], groupby="cell_type", tips=tips, regulators=factors, layer="counts"
    )
    report_tissue(
        f"paul2015_subset, {len(factors)} factors", adata, dict.fromkeys(["Gata1", "Klf1", "Irf8"], markers)
    )

    adata = real_data.load_moignard2013()
    scgrn.tl.infer_grn(adata, adata.uns["root"], groupby="cell_type")
    report_tissue("moignard2013", adata, {})


def report_inductions() -> None:
    """Each induced factor is held at the highest level of its trend. The induced factors are the regulators."""
    tables = {}
    for name, load_case in {"scode": load_scode_case, "beeline_mESC": load_mesc_case}.items():
        adata, arguments, _ = load_case()
        table = pd.read_csv(require_data() / name / "induction_effects.csv").query("regulator != target")
        adata.var_names = adata.var_names.str.upper()
        table = table[table["regulator"].isin(adata.var_names) & table["target"].isin(adata.var_names)]
        regulators = sorted(set(table["regulator"]))
        scgrn.tl.infer_grn(
            adata,
            **arguments | {"regulators": regulators, "targets": sorted({*regulators, *table["target"]})},
        )
        effects, correlations = {}, adata.to_df().corr()
        for regulator in regulators:
            scgrn.tl.perturb(adata, {regulator: "high"}, n_times=2)
            effects[regulator] = scgrn.get.effects(adata).set_index("gene")["log2_fold_change"]
        pairs = list(zip(table["regulator"], table["target"], strict=True))
        tables[name] = table.assign(
            scgrn=[effects[regulator][target] for regulator, target in pairs],
            correlation=[correlations[regulator][target] for regulator, target in pairs],
        )
    print(
        "Real inductions: the fraction of significant changes with the right direction; no change counts half"
    )
    for name, table in (tables | {"both": pd.concat(tables)}).items():
        is_right = (1 + np.sign(table[["scgrn", "correlation"]].mul(table["log10_ratio"], axis=0))) / 2
        print(f"  {name}, {len(table)} changes: {is_right.mean().round(2).to_dict()}")


def infer_network(system: str, seed: int, **options: object) -> AnnData:
    """Infer a network given only the root and the duration, which puts the curves on the true time axis."""
    adata = getattr(scgrn.datasets, system)(rng=seed)
    scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"], duration=adata.uns["truth"]["duration"], **options)
    return adata


TRUE_TIME_FITS = {"ffl": get_fitted_ffl, "toggle_switch": get_fitted_toggle_switch}
FIT_FUNCTIONS = {
    "defaults": infer_network,
    "prior on decay": partial(infer_network, decay_prior=(0.25, 0.025)),
    "true times, gates": lambda system, seed: TRUE_TIME_FITS[system](seed=seed),
}


def report_paper_systems(seeds: range) -> None:
    rows, shifts = [], []
    for (name, fit), system, seed in product(FIT_FUNCTIONS.items(), PERTURBATIONS, seeds):
        adata = fit(system, seed)
        for levels in PERTURBATIONS[system]:
            scgrn.tl.perturb(adata, levels, start="committed")
            case = name, system, str(levels), seed
            rows.append((*case, *compare_curves(system, scgrn.get.perturbation(adata), levels)))
            if system == "toggle_switch":
                shifts += [
                    (*case, *pair) for pair in find_large_shifts(adata, *levels, scgrn.get.fates(adata))
                ]
    keys = ["fit", "system", "levels"]
    errors = pd.DataFrame(rows, columns=[*keys, "seed", "error", "covered"]).groupby(keys, sort=False)
    print("RMSE of the worst gene on its worst branch, as a fraction of its range (target: at most 0.10)")
    summary = errors.agg(
        median=("error", "median"),
        worst=("error", "max"),
        seeds_within=("error", lambda error: (error <= 0.1).sum()),
        truth_in_band=("covered", "mean"),
    )
    print(summary.sort_index().round(3).to_string())
    fates = pd.DataFrame(shifts, columns=[*keys, "seed", "true", "predicted"])
    fates = fates.assign(
        is_correct=fates["true"] * fates["predicted"] > 0, error=(fates["true"] - fates["predicted"]).abs()
    )
    print("\nTrue fate shifts of more than 10 points (target: all in the correct direction)")
    counts = fates.groupby(["fit", "levels"]).agg(
        correct=("is_correct", "sum"), total=("is_correct", "size"), mean_error=("error", "mean")
    )
    print(counts.round(3).to_string())


def main() -> None:
    reports: dict[str, Callable[[], None]] = {
        "random": lambda: report_random_networks(get_seeds(arguments)),
        "boolode": report_boolode,
        "tissues": report_tissues,
        "inductions": report_inductions,
        "paper": lambda: report_paper_systems(get_seeds(arguments)),
    }
    parser = make_seed_parser(__doc__, seed_count=3)
    parser.add_argument("names", nargs="*", choices=list(reports), help="by default all")
    arguments = parser.parse_args()
    for name in arguments.names or reports:
        reports[name]()


if __name__ == "__main__":
    main()
