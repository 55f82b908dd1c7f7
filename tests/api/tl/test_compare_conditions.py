"""`tl.compare_conditions` and `get.condition_differences`, on simulations with a known difference."""

from unittest.mock import Mock

import anndata
import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn import get, tl
from scgrn._anndata.results.migrations import FORMAT_VERSION
from scgrn._inference import pipeline
from tests.helpers.small_fits import save_and_reload
from tests.helpers.workflow import read_fixture

NETWORK = {"a": "none", "b": "a+", "c": "and(a+,b-)", "d": "c+"}
MUTANTS = {
    "same": {},
    "no b-|c": {"network": NETWORK | {"c": "a+"}},
    "half of d": {"alpha": {"d": 0.5}},
}
FIT_OPTIONS = {
    "pseudotime": "true_time",
    "branches": "true_fate",
    "delay": False,
    "basal": False,
    "retime": False,
}


def simulate_conditions(conditions):
    defaults = {
        "network": NETWORK,
        "kappa": {"a": 0.5, "b": 0.7, "c": 0.25},
        "noise": 0.03,
        "n_cells": 300,
        "duration": 7,
    }
    samples = {
        name: scgrn.datasets.simulate(**defaults | options, rng=seed)
        for seed, (name, options) in enumerate(conditions.items())
    }
    return anndata.concat(samples, label="genotype", index_unique="-")


@pytest.fixture(scope="module")
def compared():
    adata = simulate_conditions({"control": {}} | MUTANTS)
    tl.fit_logic_models(adata, ["b", "c", "d"], regulators=list(NETWORK), max_inputs=2, **FIT_OPTIONS)
    tl.compare_conditions(adata, "genotype")
    return adata


@pytest.fixture
def adata(compared):
    return compared.copy()


def get_rows(adata, condition):
    return get.condition_differences(adata).query("condition == @condition")


def test_table_has_the_documented_columns_and_order(compared):
    table = get.condition_differences(compared)
    assert list(table) == ["regulator", "target", "parameter", "difference", "probability", "condition"]
    assert table["probability"].is_monotonic_decreasing and np.isfinite(table["difference"]).all()
    totals = table.groupby(["condition", "target"])["probability"].sum()
    assert len(totals) == 9 and totals.between(0, 1 + 1e-9).all() and table.attrs["reference"] == "control"


def test_screened_fit_is_screened_in_each_condition(monkeypatch):
    adata = simulate_conditions({"control": {}, "mutant": MUTANTS["no b-|c"]})
    tl.fit_logic_models(adata, "c", regulators=list(NETWORK), max_inputs=2, screen=True, **FIT_OPTIONS)
    screen_targets = Mock(wraps=pipeline.screen_targets)
    monkeypatch.setattr(pipeline, "screen_targets", screen_targets)
    tl.compare_conditions(adata, "genotype")
    assert screen_targets.call_count == 2
    first = get.condition_differences(adata).iloc[0]
    assert first[["regulator", "target", "parameter"]].tolist() == ["b", "c", "edge"]


def test_removed_edge_is_first_and_its_downstream_gene_is_not_reported(compared):
    rows = get_rows(compared, "no b-|c")
    first = rows.iloc[0]
    assert first[["regulator", "target", "parameter"]].tolist() == ["b", "c", "edge"]
    assert first["probability"] > 0.8 and first["difference"] < -0.8
    means = compared.to_df().groupby(compared.obs["genotype"])["d"].mean()
    assert (
        means["no b-|c"] > 1.2 * means["control"] and rows.query("target != 'c'")["probability"].sum() < 0.5
    )


def test_halved_synthesis_has_its_fold_change(compared):
    first = get_rows(compared, "half of d").iloc[0]
    assert first[["regulator", "target", "parameter"]].tolist() == ["", "d", "alpha"]
    assert first["probability"] > 0.5 and first["difference"] == pytest.approx(-1, abs=0.25)


def test_replicate_has_no_difference(compared):
    assert get_rows(compared, "same")["probability"].sum() < 0.2


def test_swapping_the_reference_negates_the_differences(compared, adata):
    tl.compare_conditions(adata, "genotype", groups="control", reference="no b-|c", n_jobs=1)
    columns = ["regulator", "target", "parameter", "difference", "probability"]
    expected = get_rows(compared, "no b-|c")[columns].eval("difference = -difference").reset_index(drop=True)
    pd.testing.assert_frame_equal(get.condition_differences(adata)[columns], expected, rtol=1e-3, atol=1e-6)


def test_edge_that_only_the_covariation_of_cells_shows_is_found():
    rng, cell_count = np.random.default_rng(0), 1600
    time, is_mutant = rng.random(cell_count), np.arange(cell_count) % 2
    noise = rng.normal(size=(cell_count, 5))
    noise[:, 0] = np.where(is_mutant, noise[:, 0], 0.8 * noise[:, 0] + 0.6 * noise[:, 1])
    trends = np.column_stack([np.sin(9 * time), np.zeros((cell_count, 4))])
    adata = anndata.AnnData(20 + 5 * trends + noise)
    adata.var_names, adata.obs["true_time"], adata.obs["is_mutant"] = list("yabcd"), time, is_mutant
    adata.obs["true_fate"] = "all"
    tl.fit_logic_models(adata, "y", regulators=list("abcd"), scale="linear", **FIT_OPTIONS)
    tl.compare_conditions(adata, "is_mutant")
    first = get.condition_differences(adata).iloc[0]
    assert first.tolist() == ["a", "y", "edge", pytest.approx(-1, abs=0.01), pytest.approx(1, abs=0.05), "1"]


@pytest.mark.parametrize("batch_key", [None, "genotype"])
def test_depth_is_no_difference_and_nested_batches_hide_none(batch_key):
    adata = simulate_conditions({"control": {}, "mutant": MUTANTS["half of d"]})
    adata.obs["depth"] = np.where(adata.obs["genotype"] == "mutant", 3.0, 1.0)
    means = (1 + 40 * np.maximum(adata.X, 0)) * adata.obs[["depth"]].to_numpy()
    adata.X = np.random.default_rng(0).poisson(means).astype(float)
    options = {
        "size_factors": adata.obs["depth"].to_numpy(),
        "batch_key": batch_key,
        "pseudotime": "true_time",
    }
    tl.fit_logic_models(adata, models={"b": "a+", "d": "c+"}, delay=False, retime=False, **options)
    tl.compare_conditions(adata, "genotype")
    totals = get.condition_differences(adata).groupby("target")["probability"].sum()
    assert totals["b"] < 0.3 and totals["d"] > 0.9


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_result_survives_saving(compared, kind, tmp_path):
    saved = save_and_reload(compared.copy(), tmp_path if kind == "h5ad" else None, kind)
    pd.testing.assert_frame_equal(get.condition_differences(saved), get.condition_differences(compared))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_saved_fit_of_each_format_is_compared_in_a_copy(version):
    adata = read_fixture(version)
    adata.obs["half"] = adata.obs["true_time"].rank() % 2
    result = tl.compare_conditions(adata, "half", targets="gY", key_added="halves", copy=True)
    assert "halves" not in adata.uns and set(get.condition_differences(result, "halves")["target"]) == {"gY"}


@pytest.mark.parametrize(
    ("groupby", "options", "message"),
    [
        ("Genotype", {}, "Did you mean 'genotype'"),
        ("constant", {}, "two or more conditions"),
        ("true_time", {}, "fitted cells, and a comparison needs"),
        ("stage", {}, "share no stretch"),
        ("genotype", {"reference": "Control"}, "Did you mean 'control'"),
        ("genotype", {"groups": "control"}, "other than the reference"),
        ("genotype", {"targets": "a"}, "not a fitted target"),
        ("genotype", {"targets": []}, "empty"),
        ("genotype", {"key": "missing"}, r"Run `scgrn\.tl\.fit_logic_models`"),
        ("genotype", {"key_added": "logic_models"}, "would overwrite"),
    ],
)
def test_invalid_argument_raises(adata, groupby, options, message):
    adata.obs["constant"], adata.obs["stage"] = "x", adata.obs["true_time"] > 3
    with pytest.raises((KeyError, ValueError), match=message):
        tl.compare_conditions(adata, groupby, **options)


def test_outdated_fit_is_rejected(compared):
    with pytest.raises(ValueError, match="outdated"):
        tl.compare_conditions(compared[1:].copy(), "genotype")


def test_small_overlap_warns_and_missing_labels_are_ignored(adata):
    is_early = (adata.obs["genotype"] == "same") & (adata.obs["true_time"] < 1.3)
    adata.obs["label"] = np.select([adata.obs["genotype"] == "control", is_early], ["all", "early"], None)
    with pytest.warns(UserWarning, match="of the cells of 'all' are at stages"):
        tl.compare_conditions(adata, "label", targets="b")
    assert get.condition_differences(adata)["probability"].sum() < 0.5
