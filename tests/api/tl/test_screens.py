"""`tl.screen_perturbations` and `tl.suggest_experiments`."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn.tl import perturb, screen_perturbations, suggest_experiments
from tests.helpers.fitted_systems import (
    MIRRORED_GATES,
    get_fitted_ffl,
    get_fitted_toggle_switch,
    pivot_prediction,
)


def test_gene_screen_matches_individual_perturbations():
    adata = get_fitted_ffl()
    screen_perturbations(adata, "gZ", kinds=["knock_out", "knock_down", "over_expression"], onset=4)
    table = scgrn.get.screen(adata)
    assert len(table) == 6 and table["effect"].abs().is_monotonic_decreasing
    perturb(adata, {}, onset=4, n_times=51)
    control = pivot_prediction(adata, "model_average")["gZ"]
    gene_range = np.ptp(adata.uns["logic_models"]["bins"].query("gene == 'gZ'")["trend"].to_numpy())
    for row in table.itertuples():
        perturbation = (
            {"synthesis": {row.gene: 0.25}} if np.isnan(row.level) else {"levels": {row.gene: row.level}}
        )
        perturb(adata, onset=4, n_times=51, **perturbation)
        difference = (pivot_prediction(adata, "model_average")["gZ"] - control)[control.index >= 4]
        assert row.effect == pytest.approx(difference.mean() / gene_range, abs=1e-3)
        assert row.lower <= row.effect <= row.upper


def test_gene_screen_recovers_regulators_and_signs():
    adata = get_fitted_toggle_switch()
    screen_perturbations(adata, "gC", n_draws=32)
    effects = scgrn.get.screen(adata).set_index(["gene", "perturbation"])
    assert effects.loc[("gD", "knock_out"), "branch"] == "to gD"
    effects = effects["effect"]
    assert effects["gD", "knock_out"] > 0.5 and effects["gD", "over_expression"] < -0.5
    assert effects["gA", "knock_out"] < -0.5 and effects["gB", "over_expression"] < -0.3
    assert not effects[["gE", "gF"]].any()


def test_fate_screen_matches_perturb():
    adata = get_fitted_toggle_switch()
    fate, options = "to gC", {"n_draws": 64, "n_runs": 300}
    screen_perturbations(adata, fate, kinds=["knock_out", "knock_down", "over_expression"], **options)
    table = scgrn.get.screen(adata)
    effects = table.set_index(["gene", "perturbation"])["effect"]
    assert table.attrs["readout_kind"] == "fate"
    assert effects["gA", "knock_out"] < -0.05 < 0.05 < effects["gD", "knock_out"]
    assert effects[["gE", "gF"]].abs().max() < 0.02
    perturb(adata, {"gD": "high"}, **options)
    assert effects["gD", "over_expression"] == scgrn.get.fates(adata).set_index("fate")["shift"][fate]


def test_best_experiment_perturbs_regulators_that_differ_between_gates():
    adata = get_fitted_toggle_switch(mirrored=True)
    suggest_experiments(adata, "gC", n_draws=64)
    table = scgrn.get.experiments(adata)
    best = table.iloc[0]
    assert {best["model"], best["rival"]} == set(MIRRORED_GATES)
    assert {best["gene"], best["gene_2"]} & {"gA", "gB"} and best["separation"] > 5
    assert table[table["gene"].isin(["gD", "gE", "gF"])]["separation"].max() < 1.5
    double_knock_out = table.set_index("experiment").loc["gA knock_out + gB knock_out"]
    predicted = {
        double_knock_out["model"]: double_knock_out["predicted"],
        double_knock_out["rival"]: double_knock_out["predicted_rival"],
    }
    assert predicted["and(gA+,gD-)"] < 100 and predicted["and(gB-,gD-)"] > 800


def test_results_depend_only_on_seed_and_round_trip(tmp_path):
    adata, other = get_fitted_toggle_switch(mirrored=True), get_fitted_toggle_switch(mirrored=True)
    for dataset, genes, n_jobs in ((adata, ["gA", "gB"], 1), (other, ["gB", "gA"], 2)):
        screen_perturbations(dataset, "gC", genes=genes, n_draws=20, n_jobs=n_jobs)
        suggest_experiments(dataset, "gC", genes=genes, models=MIRRORED_GATES, n_draws=20, n_jobs=n_jobs)
    other.write_h5ad(tmp_path / "cells.h5ad")
    for get_table in (scgrn.get.screen, scgrn.get.experiments):
        pd.testing.assert_frame_equal(
            get_table(adata), get_table(ad.read_h5ad(tmp_path / "cells.h5ad")), check_exact=True
        )


def test_ambiguous_readout_requires_readout_kind():
    adata = scgrn.datasets.ffl()
    adata.obs["lineage"] = "gY"
    scgrn.tl.fit_logic_models(adata, models={"gY": "gX+"}, pseudotime="true_time", branches="lineage")
    with pytest.raises(ValueError, match="readout_kind"):
        screen_perturbations(adata, "gY")
    screen_perturbations(adata, "gY", readout_kind="gene", n_draws=4)
    assert scgrn.get.screen(adata)["gene"][0] == "gX"


@pytest.mark.parametrize(
    ("predict", "readout", "options", "message"),
    [
        (screen_perturbations, "GZ", {}, "Did you mean 'gZ'"),
        (screen_perturbations, "gX", {}, "not a fitted target or branch"),
        (screen_perturbations, "gZ", {"kinds": "deletion"}, "`kinds` must be one of"),
        (screen_perturbations, "gZ", {"genes": "gZ"}, "nothing to perturb"),
        (screen_perturbations, "gZ", {"n_draws": 0}, "`n_draws`"),
        (screen_perturbations, "gZ", {"n_draws": 10**9}, "Too large"),
        (suggest_experiments, "gX", {}, "not a fitted target"),
        (suggest_experiments, "gZ", {"models": ["or(gX+,gY-)"]}, "two different models"),
        (suggest_experiments, "gZ", {"models": ["or(gX+,gY-)", "gY+"]}, "not among the models"),
    ],
)
def test_invalid_arguments_raise_and_store_nothing(predict, readout, options, message):
    adata = get_fitted_ffl()
    with pytest.raises((KeyError, ValueError), match=message):
        predict(adata, readout, **options)
    assert set(adata.uns) == set(get_fitted_ffl().uns)
