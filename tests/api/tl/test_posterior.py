"""`tl.sample_posterior` and the tables that read its result."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import scgrn
from scgrn._anndata.results.posterior import read_draws
from scgrn._model.gate_parser import parse_gate
from tests.helpers.fitted_systems import FFL, fit_ffl_gates, get_noisy_ffl_fit, get_noisy_ffl_posterior

GZ_GATE = FFL["gZ"]
LOOSE_CRITERIA = {"max_r_hat": 1.2, "min_ess": 100}


@pytest.fixture(scope="module")
def fitted_adata():
    return get_noisy_ffl_fit()


@pytest.fixture(scope="module")
def sampled_adata(fitted_adata):
    return get_noisy_ffl_posterior()


def test_intervals_are_quantiles_of_converged_draws(fitted_adata, sampled_adata):
    assert "lower" not in scgrn.get.parameters(fitted_adata, "gY")
    table, draws = scgrn.get.parameters(sampled_adata, "gY", "gX+"), scgrn.get.draws(sampled_adata, "gY")
    assert list(draws) == [
        "chain",
        "step",
        "alpha",
        "decay",
        "kappa[gX]",
        "hill[gX]",
        "initial",
        "noise",
        "discrepancy",
    ]
    assert len(draws) == 2000
    lower, median, upper = draws.iloc[:, 2:].quantile([0.025, 0.5, 0.975]).to_numpy()
    np.testing.assert_allclose(table["estimate"], median)
    np.testing.assert_allclose(table["lower"], lower)
    np.testing.assert_allclose(table["upper"], upper)
    diagnostics = scgrn.get.diagnostics(sampled_adata)
    assert diagnostics["converged"].all()
    assert diagnostics["ess"].min() >= 1000
    assert diagnostics["r_hat"].max() <= 1.01


def test_draws_are_in_data_units(sampled_adata):
    draws = scgrn.get.draws(sampled_adata, "gY")
    assert (draws["alpha"] / draws["decay"]).median() == pytest.approx(400, rel=0.05)
    assert draws["decay"].median() == pytest.approx(0.25, rel=0.3)
    assert draws["kappa[gX]"].median() == pytest.approx(400, rel=0.1)
    kappa = scgrn.get.parameters(sampled_adata, "gY", "gX+").set_index("parameter").loc["kappa"]
    assert kappa["bounded_below"]
    assert kappa["bounded_above"]


def test_steep_response_leaves_hill_coefficient_unbounded_above(sampled_adata):
    hill = scgrn.get.parameters(sampled_adata, "gY", "gX+").set_index("parameter").loc["hill"]
    assert hill["bounded_below"]
    assert not hill["bounded_above"]


def test_samplers_agree_in_distribution(fitted_adata, sampled_adata):
    metropolis_adata = scgrn.tl.sample_posterior(
        fitted_adata, "gY", models="gX+", sampler="metropolis", max_r_hat=1.05, copy=True
    )
    for name, column in scgrn.get.draws(sampled_adata, "gY").iloc[:, 2:].items():
        assert stats.ks_2samp(column, scgrn.get.draws(metropolis_adata, "gY")[name]).statistic < 0.1


def test_key_added_separates_results_under_different_priors(sampled_adata):
    adata = scgrn.tl.sample_posterior(
        sampled_adata, "gY", models="gX+", priors="flat", key_added="flat", copy=True, **LOOSE_CRITERIA
    )
    flat, default = (scgrn.get.parameters(adata, "gY", "gX+", key=key) for key in ("flat", "logic_models"))
    pd.testing.assert_frame_equal(default, scgrn.get.parameters(sampled_adata, "gY", "gX+"))
    assert not np.allclose(flat["estimate"], default["estimate"], rtol=0.01)
    np.testing.assert_allclose(flat["estimate"][:3], default["estimate"][:3], rtol=0.15)
    assert set(scgrn.get.diagnostics(adata, key="flat")["priors"]) == {"flat"}


def test_unconverged_chains_warn(fitted_adata):
    with pytest.warns(UserWarning, match="did not converge in 100 steps for 'gY: gX\\+'"):
        adata = scgrn.tl.sample_posterior(
            fitted_adata, "gY", models="gX+", sampler="metropolis", max_steps=100, copy=True
        )
    assert not scgrn.get.parameters(adata, "gY", "gX+")["converged"].any()


def test_draws_depend_only_on_seed_and_accumulate_across_calls(fitted_adata, sampled_adata):
    adata = scgrn.tl.sample_posterior(fitted_adata, "gZ", models=GZ_GATE, n_jobs=1, copy=True)
    scgrn.tl.sample_posterior(adata, "gY", models="gX+", rng=1)
    pd.testing.assert_frame_equal(
        scgrn.get.draws(adata, "gZ"), scgrn.get.draws(sampled_adata, "gZ"), check_exact=True
    )
    assert not scgrn.get.draws(adata, "gY").equals(scgrn.get.draws(sampled_adata, "gY"))
    scgrn.tl.sample_posterior(adata, "gY", models="gX+")
    pd.testing.assert_frame_equal(scgrn.get.diagnostics(adata), scgrn.get.diagnostics(sampled_adata))


def test_cluster_draws_equal_local_draws(fitted_adata, sampled_adata, cluster):
    adata = scgrn.tl.sample_posterior(fitted_adata, models=FFL, client=cluster, copy=True)
    for target in ("gY", "gZ"):
        pd.testing.assert_frame_equal(
            scgrn.get.draws(adata, target), scgrn.get.draws(sampled_adata, target), check_exact=True
        )


def test_draws_of_outdated_fit_are_excluded(sampled_adata):
    adata = fit_ffl_gates(sampled_adata.copy(), decay_prior=(0.3, 0.01))
    assert "lower" not in scgrn.get.parameters(adata, "gY", "gX+")
    assert read_draws(adata, current=False) == {}
    with pytest.raises(ValueError, match=r"outdated.*sample_posterior"):
        read_draws(adata, current=True)
    with pytest.warns(UserWarning, match="earlier fit"):
        scgrn.get.draws(adata, "gY")
    scgrn.tl.sample_posterior(adata, "gY", models="gX+", **LOOSE_CRITERIA)
    assert list(read_draws(adata, current=True)) == [("gY", parse_gate("gX+"))]


@pytest.mark.filterwarnings("ignore:Writing zarr v2", "ignore::anndata.OldFormatWarning")
@pytest.mark.parametrize("file_format", ["h5ad", "zarr"])
def test_round_trip_with_special_characters_in_gene_names(tmp_path, file_format):
    adata = scgrn.datasets.ffl(60, noise=20)
    adata.var_names = ["Tal1/Scl", "PU.1", "z"]
    fit_ffl_gates(adata, models={"PU.1": "Tal1/Scl+"})
    scgrn.tl.sample_posterior(adata, models="Tal1/Scl+", **LOOSE_CRITERIA)
    scgrn.tl.model_evidence(adata, models=["none", "external"])
    getattr(adata, f"write_{file_format}")(tmp_path / f"saved.{file_format}")
    loaded = getattr(anndata, f"read_{file_format}")(tmp_path / f"saved.{file_format}")
    for read_table in (
        scgrn.get.parameters,
        scgrn.get.draws,
        scgrn.get.diagnostics,
        scgrn.get.models,
        scgrn.get.bayes_factors,
    ):
        pd.testing.assert_frame_equal(read_table(loaded, "PU.1"), read_table(adata, "PU.1"))
    scgrn.tl.sample_posterior(loaded, models="none", **LOOSE_CRITERIA)
    assert set(scgrn.get.diagnostics(loaded)["model"]) == {"Tal1/Scl+", "none"}


def test_to_arviz_preserves_chains(sampled_adata):
    pytest.importorskip("arviz")
    converted, draws = scgrn.get.to_arviz(sampled_adata, "gZ").posterior, scgrn.get.draws(sampled_adata, "gZ")
    assert converted["decay"].shape == (20, 100)
    third_chain = converted["hill"].sel(regulator="gY", chain=2)
    np.testing.assert_array_equal(third_chain, draws["hill[gY]"][draws["chain"] == 2])


def test_external_and_constant_genes_are_skipped():
    adata = scgrn.datasets.ffl(60, noise=20)
    adata.X[:, 2] = 0
    fit_ffl_gates(adata, models={"gX": "gZ+", "gY": "gX+", "gZ": "gX+"})
    scgrn.tl.sample_posterior(adata, models={"gX": "external", "gY": "gX+", "gZ": "none"}, **LOOSE_CRITERIA)
    assert set(scgrn.get.diagnostics(adata)["target"]) == {"gY"}
    with pytest.raises(ValueError, match="nothing to sample"):
        scgrn.tl.sample_posterior(adata, "gZ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "GY"}, "Did you mean 'gY'"),
        ({"targets": "gY", "models": "gZ+"}, "not among the models kept"),
        ({"sampler": "nuts"}, "`sampler` must be one of"),
        ({"priors": "uniform"}, "`priors` must be one of"),
        ({"priors": {"hil": stats.gamma(2)}}, "Did you mean 'hill'"),
        ({"priors": {("kappa", "gQ"): stats.gamma(2)}}, "not a parameter"),
        ({"priors": {"delay": stats.gamma(2)}}, "not a parameter"),
        ({"priors": {"hill": (2, 1)}}, "frozen continuous"),
        ({"priors": {"hill": stats.gamma}}, "frozen continuous"),
        ({"priors": {"hill": stats.poisson(3)}}, "frozen continuous"),
        ({"priors": {"hill": stats.uniform(-2, 1)}}, "no weight to positive"),
        ({"priors": {"hill": stats.norm(2, 0)}}, "no weight to positive"),
        ({"n_draws": 0}, "`n_draws`"),
        ({"min_ess": 1e6}, "`min_ess`"),
        ({"max_r_hat": 1}, "`max_r_hat`"),
        ({"max_steps": 5}, "`max_steps`"),
        ({"key": "other"}, "fit_logic_models"),
        ({"key_added": "logic_models"}, "would overwrite"),
    ],
)
def test_invalid_arguments_raise_and_store_nothing(fitted_adata, options, message):
    keys_before = set(fitted_adata.uns)
    with pytest.raises((KeyError, ValueError), match=message):
        scgrn.tl.sample_posterior(fitted_adata, **options)
    assert set(fitted_adata.uns) == keys_before


def test_errors_name_missing_or_outdated_step(fitted_adata, sampled_adata):
    with pytest.raises(KeyError, match="sample_posterior"):
        scgrn.get.draws(fitted_adata, "gY")
    with pytest.raises(KeyError, match="not among the models sampled"):
        scgrn.get.draws(sampled_adata, "gY", "none")
    with pytest.raises(ValueError, match=r"subset.*fit_logic_models"):
        scgrn.tl.sample_posterior(fitted_adata[:100].copy())
    assert "lower" in scgrn.get.parameters(sampled_adata[:100], "gY", "gX+")
