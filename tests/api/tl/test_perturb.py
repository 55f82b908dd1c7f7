"""The curves of `tl.perturb`, and its arguments."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._prediction.best_network import get_best_network
from scgrn.tl import perturb
from tests.helpers.fitted_systems import (
    MIRRORED_GATES,
    get_fitted_ffl,
    get_fitted_toggle_switch,
    pivot_prediction,
    solve_ffl_with_scipy,
)
from tests.helpers.known_systems import (
    compute_ffl_drift,
    solve_with_scipy,
)


@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize(
    ("options", "scipy_options"),
    [
        ({}, {}),
        ({"levels": {"gY": 0}}, {"held": {1: 0}}),
        ({"levels": {"gY": 300}, "onset": 9.05}, {"held": {1: 300}, "onset": 9.05}),
        ({"synthesis": {"gY": 0.4}, "decay": {"gZ": 30}}, {"synthesis": (0.4, 1), "decay": (1, 30)}),
        ({"synthesis": {"gY": 0}, "onset": 12, "end": 60}, {"synthesis": (0, 1), "onset": 12}),
    ],
)
def test_curves_match_scipy_on_fitted_equations(options, scipy_options, delayed):
    adata = get_fitted_ffl(delayed)
    perturb(adata, n_draws=0, **options)
    predicted = pivot_prediction(adata)[["gY", "gZ"]]
    assert delayed == ({"delay", "basal"} <= set(scgrn.get.parameters(adata, "gZ")["parameter"]))
    assert (
        (predicted - solve_ffl_with_scipy(adata, predicted.index.to_numpy(), **scipy_options)).abs().max()
        < 1e-3 * np.array([400, 150])
    ).all()


def test_curves_start_committed_and_stay_on_branch():
    adata = get_fitted_toggle_switch()
    perturb(adata, {}, n_draws=0, n_runs=0)
    start = scgrn.get.perturbation_setup(adata).set_index(["branch", "gene"])
    for marker, antagonist in ("CD", "DC", "EF", "FE"):
        branch = f"to g{marker}"
        curves = pivot_prediction(adata, branch=branch)
        np.testing.assert_allclose(curves.iloc[0], start.loc[branch, "level"], rtol=1e-6)
        assert curves.index[0] == start.loc[branch, "time"].iloc[0]
        assert 150 < curves[f"g{marker}"].iloc[0] - curves[f"g{antagonist}"].iloc[0] < 600
        assert curves[f"g{marker}"].iloc[-1] > 800


def test_start_state_and_onset_set_initial_conditions():
    adata = get_fitted_toggle_switch()
    branch = "to gC"
    options = {"branches": branch, "n_draws": 0, "n_runs": 0}
    perturb(adata, {}, start={branch: 50}, state={"gC": 0, "gD": "high"}, end=120, n_times=8, **options)
    curves = pivot_prediction(adata)
    assert curves.index.tolist() == [50, 60, 70, 80, 90, 100, 110, 120]
    assert curves["gC"].iloc[0] == 0 and curves["gD"].min() > 800
    perturb(adata, {}, start="root", **options)
    assert pivot_prediction(adata).iloc[0][["gA", "gB"]].between(260, 350).all()
    perturb(adata, {"gA": 0}, onset=20, **options)
    assert pivot_prediction(adata).index[0] == 20


def test_initial_proteins_reflect_branch_before_start():
    adata = get_fitted_ffl(delayed=True)
    perturb(adata, {}, n_draws=0, n_times=401)
    full_curve = pivot_prediction(adata)["gY"]
    start_index = int(np.argmax(full_curve > 40))
    perturb(
        adata,
        {},
        n_draws=0,
        start=full_curve.index[start_index],
        state={"gY": full_curve.iloc[start_index]},
        n_times=401 - start_index,
    )
    assert get_best_network(read_network_fit(adata, current=True))["gY"].delay > 0
    np.testing.assert_allclose(pivot_prediction(adata)["gY"], full_curve.iloc[start_index:], atol=0.4)


def test_gene_without_equation_follows_emulator():
    adata = get_fitted_ffl()
    perturb(adata, synthesis={"gX": 0.5})
    expected = solve_with_scipy(
        compute_ffl_drift,
        pivot_prediction(adata, "unperturbed").iloc[0],
        pivot_prediction(adata).index.to_numpy(),
    )[:, 0]
    np.testing.assert_allclose(pivot_prediction(adata, "unperturbed")["gX"], expected, atol=20)
    for perturbed, unperturbed in (("mean", "unperturbed"), ("best", "best_unperturbed")):
        halved = pivot_prediction(adata, unperturbed)["gX"] / 2
        np.testing.assert_allclose(pivot_prediction(adata, perturbed)["gX"], halved, rtol=1e-5)
    assert (pivot_prediction(adata, "upper") > pivot_prediction(adata, "lower"))["gX"].all()


def test_bands_include_alternative_gate():
    adata = get_fitted_toggle_switch(mirrored=True)
    options = {"levels": {"gA": 0, "gB": 0}, "branches": "to gC", "start": "committed", "n_runs": 0}
    models = adata.uns["logic_models"]["models"]
    models.loc[models["target"] == "gC", "weight"] = (
        models["model"].astype(str).map(dict(zip(MIRRORED_GATES, [0.7, 0.3], strict=True))).fillna(0)
    )
    perturb(adata, **options)
    lower, upper, average = (
        pivot_prediction(adata, name)["gC"].iloc[-1] for name in ("lower", "upper", "model_average")
    )
    assert lower < 50 and upper > 850
    assert average == pytest.approx(300, abs=30)
    perturb(adata, rivals=False, **options)
    assert (pivot_prediction(adata, "upper") - pivot_prediction(adata, "lower"))["gC"].iloc[-1] < 300


def test_bands_use_sampled_posterior():
    adata = get_fitted_toggle_switch()

    def predict_column(column):
        perturb(adata, {"gA": "high", "gD": 0}, branches="to gD", start="committed", rivals=False, n_runs=0)
        return pivot_prediction(adata, column)["gC"]

    laplace_width = (predict_column("upper") - predict_column("lower")).mean()
    scgrn.tl.sample_posterior(adata, "gC")
    assert 0.7 < laplace_width / (predict_column("upper") - predict_column("lower")).mean() < 1.6
    response = predict_column("mean") - predict_column("unperturbed")
    adata.uns["logic_models_posterior"]["draws"]["alpha"] *= 2
    doubled_response = predict_column("mean") - predict_column("unperturbed")
    assert (doubled_response / response).iloc[-1] == pytest.approx(2, rel=0.05)


def test_knock_out_of_gene_without_targets_leaves_others_unchanged():
    adata = get_fitted_ffl()
    perturb(adata, {}, key_added="control")
    perturb(adata, {"gZ": 0})
    control, knocked_out = (scgrn.get.perturbation(adata, key) for key in ("control", "perturbation"))
    is_other_gene = control["gene"] != "gZ"
    pd.testing.assert_frame_equal(control[is_other_gene], knocked_out[is_other_gene], check_exact=True)
    assert not knocked_out.loc[~is_other_gene, ["mean", "lower", "upper"]].any(axis=None)


@pytest.mark.parametrize(
    "options",
    [{"levels": {"gY": 4000}}, {"synthesis": {"gY": 10}}, {"decay": {"gY": 1e-12}}, {"levels": {"gX": 1e15}}],
)
def test_extrapolation_warns(options):
    adata = get_fitted_ffl()
    with pytest.warns(UserWarning, match="extrapolation"):
        perturb(adata, n_draws=16, **options)
    assert np.isfinite(pivot_prediction(adata, "upper")).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": {"GY": 0}}, "Did you mean 'gY'"),
        ({"levels": {"Sox2": 0}}, "not a gene of the fitted network"),
        ({"levels": "gY"}, "must be a dict"),
        ({"levels": {"gY": -1}}, "at least 0"),
        ({"levels": {"gY": np.nan}}, "must be a number"),
        ({"levels": {"gY": 0}, "synthesis": {"gY": 2}}, "cannot both"),
        ({"decay": {"gY": 0}}, "above 0"),
        ({"branches": "left"}, "not a fitted branch"),
        ({"start": "tip"}, "`start` must be one of"),
        ({"start": 99}, "ends at time"),
        ({"start": 10, "onset": 5}, "must not come before"),
        ({"onset": 99}, "later `end`"),
        ({"n_times": 1}, "`n_times`"),
        ({"n_draws": -1}, "`n_draws`"),
        ({"n_draws": 10**9}, "Too large"),
        ({"n_times": 10**9}, "Too large"),
        ({"n_runs": 10**12}, "Too large"),
        ({"system_noise": -1}, "`system_noise`"),
        ({"key": "other"}, "fit_logic_models"),
        ({"key_added": "logic_models"}, "would overwrite"),
    ],
)
def test_invalid_arguments_raise_and_store_nothing(options, message):
    adata = get_fitted_ffl()
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        perturb(adata, **options)
    assert set(adata.uns) == set(get_fitted_ffl().uns)


def test_outdated_fit_raises_but_prediction_stays_readable():
    adata = get_fitted_ffl()
    with pytest.raises(KeyError, match=r"tl\.perturb"):
        scgrn.get.perturbation(adata)
    perturb(adata, {}, n_draws=0)
    subset = adata[:100].copy()
    with pytest.raises(ValueError, match="outdated"):
        perturb(subset, {})
    assert len(scgrn.get.perturbation(subset)) == 303
    with pytest.raises(KeyError, match="n_runs"):
        scgrn.get.fates(adata)


def test_result_depends_only_on_seed_and_round_trips(tmp_path):
    adata = get_fitted_toggle_switch()
    options = {"start": {"to gC": 60}, "system_noise": {"gA": 6}, "n_draws": 20, "n_runs": 50}
    first = perturb(adata, {"gC": 0}, n_jobs=1, copy=True, **options)
    assert "perturbation" not in adata.uns
    first.write_h5ad(tmp_path / "cells.h5ad")
    saved = ad.read_h5ad(tmp_path / "cells.h5ad")
    repeated = perturb(saved[:, ::-1], {"gC": 0}, n_jobs=2, copy=True, **options)
    for get_table in (scgrn.get.perturbation, scgrn.get.fates, scgrn.get.perturbation_setup):
        pd.testing.assert_frame_equal(get_table(first), get_table(saved), check_exact=True)
        pd.testing.assert_frame_equal(get_table(first), get_table(repeated), check_exact=True)
    perturb(adata, {"gC": 0}, rng=1, **options)
    assert not pivot_prediction(adata, "upper").equals(pivot_prediction(first, "upper"))


@pytest.mark.parametrize(("level_unit", "time_unit"), [(1e-6, 1e5), (1e7, 1e-4)])
def test_prediction_is_invariant_to_units(level_unit, time_unit):
    def predict_in_units(level_unit, time_unit):
        adata = scgrn.datasets.ffl()
        adata.X = adata.X * level_unit
        models = {"gY": "gX+", "gZ": "or(gX+,gY-)"}
        scgrn.tl.fit_logic_models(
            adata, models=models, pseudotime="true_time", duration=27 * time_unit, noise="gaussian"
        )
        perturb(adata, {"gY": "high"}, n_draws=0)
        return pivot_prediction(adata).to_numpy() / level_unit

    np.testing.assert_allclose(predict_in_units(level_unit, time_unit), predict_in_units(1, 1), atol=5)


def test_log_data_are_predicted_as_abundance_and_constant_gene_stays_constant():
    adata = scgrn.datasets.simulate(
        {"a": "none", "b": "a+", "off": "none"}, alpha=64, kappa=30, start=1, duration=5
    )
    adata.X = np.log2(adata.X)
    adata.X[:, 2] = 0
    scgrn.tl.fit_logic_models(adata, pseudotime="true_time", scale="log2", models={"b": "a+", "off": "none"})
    perturb(adata, {"a": 0}, n_runs=16)
    assert pivot_prediction(adata, "unperturbed")["b"].iloc[-1] == pytest.approx(58, rel=0.1)
    measured = pivot_prediction(adata, "unperturbed", scale="measured")
    assert measured["b"].iloc[-1] == pytest.approx(np.log2(58), abs=0.15)
    assert not measured["off"].any() and not pivot_prediction(adata, "upper", scale="measured")["off"].any()
    assert pivot_prediction(adata, scale="measured").min(axis=None) > -8
