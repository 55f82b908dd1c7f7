"""Every step on a small simulation, and every table that `get` makes of the results.

Run as a script, it writes the fixture of a new format version to `tests/data`. It never overwrites a fixture.
"""

import gzip
import json
import tempfile
from functools import partial
from pathlib import Path

import anndata
import pandas as pd

import scgrn
from scgrn._anndata.results.migrations import FORMAT_VERSION

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "data"
SMALL_SCREEN_OPTIONS = {"n_draws": 20, "genes": ["gX", "gY"]}

STEPS = {
    "diffmap": partial(scgrn.tl.diffmap, n_comps=4),
    "branches": partial(scgrn.tl.branches, root="stem", tips=["Ery/Mk"], groupby="type"),
    "wanderlust": partial(scgrn.tl.wanderlust, n_graphs=4),
    "genie3": partial(scgrn.tl.genie3, n_trees=10),
    "fit_logic_models": partial(scgrn.tl.fit_logic_models, targets=["gY", "gZ/1"], max_inputs=2, duration=27),
    "refine_network": scgrn.tl.refine_network,
    "sample_posterior": partial(
        scgrn.tl.sample_posterior, targets="gY", n_draws=200, min_ess=100, max_r_hat=1.1
    ),
    "model_evidence": partial(scgrn.tl.model_evidence, targets="gY", models=["gX+", "none"], max_error=0.5),
    "perturb": partial(scgrn.tl.perturb, levels={"gY": 0.0}, n_times=5, n_draws=20, n_runs=20),
    "screen_perturbations": partial(scgrn.tl.screen_perturbations, readout="gZ/1", **SMALL_SCREEN_OPTIONS),
    "rank_drivers": partial(scgrn.tl.rank_drivers, n_draws=20),
    "score_regulators": scgrn.tl.score_regulators,
    "suggest_experiments": partial(
        scgrn.tl.suggest_experiments, target="gZ/1", pairs=False, **SMALL_SCREEN_OPTIONS
    ),
}


def make_snapshot():
    """A gene and the branch have a `/` in their names, which h5ad and zarr do not allow in keys."""
    adata = scgrn.datasets.ffl(60, noise=5)
    del adata.uns["truth"]
    adata.var_names = ["gX", "gY", "gZ/1"]
    rank = adata.obs["true_time"].rank()
    adata.obs["type"] = rank.map(lambda value: "stem" if value < 3 else "Ery/Mk" if value > 55 else "between")
    return adata


def run_all_steps():
    adata = make_snapshot()
    for step in STEPS.values():
        step(adata)
    return adata


def read_all_tables(adata):
    get = scgrn.get
    tables = {
        "models": get.models(adata),
        "parameters gY": get.parameters(adata, "gY", get.diagnostics(adata)["model"][0]),
        "parameters gZ": get.parameters(adata, "gZ/1", "or(gX+,gY-)"),
        "edges": get.edges(adata),
        "regulator_sets": get.regulator_sets(adata),
        "fit": get.fit(adata),
        "fit_quality": get.fit_quality(adata),
        "peaks": get.peaks(adata),
        "genie3": get.edges(adata, "genie3"),
        "trends": get.trends(adata, "gY"),
        "cells": get.cells(adata, "gY").head(10),
        "draws": get.draws(adata, "gY").head(10),
        "diagnostics": get.diagnostics(adata),
        "bayes_factors": get.bayes_factors(adata),
        "perturbation": get.perturbation(adata),
        "perturbation_setup": get.perturbation_setup(adata),
        "fates": get.fates(adata),
        "screen": get.screen(adata),
        "experiments": get.experiments(adata),
    }
    if "drivers" in adata.uns:  # format 1 has none of these
        tables |= {
            "effects": get.effects(adata),
            "drivers": get.drivers(adata),
            "regulator_activity": get.regulator_activity(adata).to_df().head(10),
        }
    return tables


def to_json_table(table):
    """The table's columns and data as JSON values."""
    return json.loads(table.to_json(orient="split", index=False, double_precision=12))


def read_fixture(version):
    """The file that an earlier or the current release saved in this format version."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory) / "result.h5ad"
        path.write_bytes(gzip.decompress((FIXTURE_DIRECTORY / f"format_{version}.h5ad.gz").read_bytes()))
        return anndata.read_h5ad(path)


def read_recorded_tables(version):
    """The tables that `get` gave when the file was saved."""
    tables = json.loads((FIXTURE_DIRECTORY / f"format_{version}.json").read_text())
    return {name: pd.DataFrame(**table) for name, table in tables.items()}


def write_fixture(directory=FIXTURE_DIRECTORY):
    """Write the current format's file and its expected tables, unless either exists."""
    h5ad_path, json_path = (
        directory / f"format_{FORMAT_VERSION}{suffix}" for suffix in (".h5ad.gz", ".json")
    )
    for path in (h5ad_path, json_path):
        if path.exists():
            raise FileExistsError(
                f"{path} records a released format. Increase FORMAT_VERSION to add a fixture."
            )
    adata = run_all_steps()
    tables = {name: to_json_table(table) for name, table in read_all_tables(adata).items()}
    with tempfile.TemporaryDirectory() as temporary_directory:
        adata.write_h5ad(path := Path(temporary_directory) / "result.h5ad")
        # Most of the file is HDF5 metadata, which HDF5's own compression does not cover.
        h5ad_path.write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    json_path.write_text(json.dumps(tables) + "\n")


if __name__ == "__main__":
    write_fixture()
