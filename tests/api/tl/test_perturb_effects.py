"""The default prediction of `tl.perturb`: its calibration, effects, `external` genes and the shift of cells."""

from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scgrn
from scgrn.tl import perturb
from tests.helpers.fitted_systems import get_fitted_ffl, get_fitted_toggle_switch, pivot_prediction
from tests.helpers.known_systems import compute_ffl_drift, solve_with_scipy
from tests.helpers.workflow import read_fixture


def get_effects(adata):
    return scgrn.get.effects(adata).set_index("gene")


@cache
def _fit_chain_with_hidden_gene():
    """`source` activates `sibling` and, through an unmeasured gene, `middle`, which activates `leaf`."""
    network = {
        "source": "none",
        "sibling": "source+",
        "hidden": "source+",
        "middle": "hidden+",
        "leaf": "middle+",
    }
    adata = scgrn.datasets.simulate(
        network, alpha=100, decay=1, kappa=50, start=1, duration=8, n_cells=600, noise=2
    )
    adata = adata[:, adata.var_names != "hidden"].copy()
    models = {"source": "external", "sibling": "source+", "middle": "external", "leaf": "middle+"}
    scgrn.tl.fit_logic_models(adata, models=models, pseudotime="true_time", duration=8, delay=False)
    return adata


def test_unperturbed_prediction_from_the_root_gives_back_the_snapshot():
    adata = get_fitted_toggle_switch()
    perturb(adata, {}, n_draws=32, n_runs=400)
    fates, effects = scgrn.get.fates(adata), get_effects(adata)
    assert_allclose(fates["unperturbed"], [0.25, 0.25, 0.25, 0.25, 0], atol=0.05)
    assert_allclose(effects["before"][adata.var_names], adata.X.mean(axis=0), rtol=0.06)
    assert not effects[["log2_fold_change", "lower", "upper"]].any(axis=None)
    for gene in "CDEF":
        curves = pivot_prediction(adata, branch=f"to g{gene}")
        assert curves.index[0] < 5 and curves.iloc[-1].drop(["gA", "gB"]).idxmax() == f"g{gene}"


@pytest.mark.parametrize("level", [0.0, 400.0])
def test_effects_match_the_true_population_means(level):
    adata = get_fitted_ffl(n_cells=3000)
    perturb(adata, {"gY": level}, n_draws=64)
    effects, times = get_effects(adata), np.append(0, np.sort(adata.obs["true_time"]))
    before, after = (
        solve_with_scipy(compute_ffl_drift, [320, 0, 400], times, held)[:, 2].mean()
        for held in (None, {1: level})
    )
    assert list(scgrn.get.effects(adata)) == ["gene", "before", "after", "log2_fold_change", "lower", "upper"]
    assert_allclose(effects.loc["gZ", ["before", "after"]], [before, after], rtol=0.05)
    assert effects["log2_fold_change"]["gZ"] == pytest.approx(np.log2(after / before), abs=0.07)
    assert effects["lower"]["gZ"] < effects["log2_fold_change"]["gZ"] < effects["upper"]["gZ"]
    assert effects["after"]["gY"] == pytest.approx(level) and np.isfinite(effects).all(axis=None)
    assert effects["after"]["gX"] == effects["before"]["gX"]


@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"levels": {"gY": 0}, "onset": 14},
        {"synthesis": {"gY": 0.3}, "decay": {"gZ": 3}},
        {"levels": {"gX": 0}, "onset": 15, "end": 50},
        {"levels": {}, "state": {"gZ": 0}},
    ],
)
def test_calibrated_curves_match_the_adaptive_solver_where_the_gates_fit(options, delayed):
    adata = get_fitted_ffl(delayed)
    perturb(adata, n_draws=16, rivals=False, **options)
    mean, best = (pivot_prediction(adata, column) for column in ("mean", "best"))
    assert (np.sqrt(((mean - best) ** 2).mean()) < 0.05 * adata.to_df().max()).all()


def test_posterior_mean_is_the_default_and_the_best_network_stays_available():
    adata = get_fitted_toggle_switch(mirrored=True)
    options = {"levels": {"gA": 0}, "start": "committed", "n_runs": 0}
    averaged = scgrn.get.perturbation(perturb(adata, n_draws=16, copy=True, **options))
    best = scgrn.get.perturbation(perturb(adata, {"gA": 0}, n_draws=0, n_runs=0, copy=True))
    assert averaged["mean"].equals(averaged["model_average"]) and not averaged["mean"].equals(
        averaged["best"]
    )
    assert averaged["best"].equals(best["mean"]) and averaged["best_unperturbed"].equals(best["unperturbed"])


def test_external_gene_does_not_shield_its_target_from_the_interval():
    adata = perturb(_fit_chain_with_hidden_gene(), {"source": 0}, n_draws=40, copy=True)
    effects = get_effects(adata).loc[["middle", "leaf"]]
    assert (effects["lower"] < -2).all() and (effects["log2_fold_change"] < -0.3).all()
    assert (effects["upper"] > -0.5).all()  # a snapshot cannot show that the unmeasured gene is downstream


def test_gene_without_targets_does_not_move_external_genes():
    adata = perturb(_fit_chain_with_hidden_gene(), {"leaf": 0}, n_draws=40, copy=True)
    assert not get_effects(adata).drop("leaf")[["log2_fold_change", "lower", "upper"]].any(axis=None)


@pytest.mark.parametrize(("sign", "direction"), [("activation", -1), ("inhibition", 1)])
def test_external_gene_responds_to_its_coregulator(sign, direction):
    adata = _fit_chain_with_hidden_gene().copy()
    columns = [
        f"{name}_given_{model}" for name in ("activation", "inhibition") for model in ("external", "none")
    ]
    pair = {"regulator": "leaf", "target": "source", "elasticity": 0.0} | dict.fromkeys(columns, 0.0)
    adata.uns["logic_models"]["pairs"] = pd.DataFrame([pair | {f"{sign}_given_external": 1.0}])
    perturb(adata, {"leaf": 0}, n_draws=0)
    assert direction * get_effects(adata)["log2_fold_change"]["source"] > 0.1


def test_result_does_not_depend_on_the_chunks_of_genes(monkeypatch):
    whole = perturb(_fit_chain_with_hidden_gene(), {"source": 0}, n_draws=8, copy=True)
    monkeypatch.setattr("scgrn._prediction.curves.MAX_CHUNK_VALUE_COUNT", 1)
    chunked = perturb(_fit_chain_with_hidden_gene(), {"source": 0}, n_draws=8, copy=True)
    for get_table in (scgrn.get.effects, scgrn.get.perturbation):
        pd.testing.assert_frame_equal(get_table(whole), get_table(chunked), rtol=1e-4, atol=1e-4)


def test_interval_of_a_race_from_a_saddle_holds_the_even_split():
    adata = get_fitted_toggle_switch()
    perturb(adata, {"gA": 0}, n_draws=64)
    fates = scgrn.get.fates(adata).set_index("fate")
    raced, lost = fates.loc[["to gE", "to gF"]], fates.loc[["to gC", "to gD"]]
    assert ((raced["lower"] < 0.25) & (raced["upper"] > 0.25)).all()
    assert raced["shift_se"].min() > 0.1 > 3 * lost["shift_se"].max()


def test_transitions_lead_the_cells_of_a_lost_fate_to_the_opposite_one():
    adata = get_fitted_toggle_switch()
    perturb(adata, {"gC": 0}, n_draws=16, n_runs=0)
    transitions, expression = adata.obsp["perturbation_transitions"], adata.to_df()
    assert_allclose(transitions.sum(axis=1), 1)
    assert transitions.min() >= 0
    resembled = pd.DataFrame(transitions @ adata.X, index=adata.obs_names, columns=adata.var_names)
    assert resembled["gD"][expression["gC"] > 700].mean() > 600
    assert (transitions.diagonal()[(expression["gE"] > 700).to_numpy()] > 0.999).all()


def test_fit_with_knocked_out_cells_predicts_the_controls():
    control = scgrn.datasets.ffl(noise=10)
    adata = anndata.concat([control, control], index_unique="-")
    adata.obs["guide"] = np.repeat(["control", "gX"], control.n_obs)
    adata.X[control.n_obs :, :2] = np.random.default_rng(0).normal(0, 10, (control.n_obs, 2))
    scgrn.tl.fit_logic_models(
        adata, models={"gY": "gX+"}, pseudotime="true_time", perturbation_key="guide", scale="linear"
    )
    perturb(adata, {"gX": 0}, n_draws=16)
    assert scgrn.get.perturbation(adata)["branch"].nunique() == 1
    assert get_effects(adata)["before"]["gY"] == pytest.approx(control.to_df()["gY"].mean(), rel=0.05)
    assert get_effects(adata)["log2_fold_change"]["gY"] < -3


def test_prediction_of_format_1_has_no_effects_and_the_error_names_the_call():
    with pytest.raises(KeyError, match=r"holds no effects\. Run `scgrn\.tl\.perturb` again\."):
        scgrn.get.effects(read_fixture(1))
