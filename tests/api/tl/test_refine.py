"""`tl.refine_network`."""

import anndata
import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit

FFL_MODELS = {"gX": "external", "gY": "gX+", "gZ": "or(gX+,gY-)"}


@pytest.fixture(scope="module")
def fitted():
    adata = scgrn.datasets.ffl(noise=40)
    # Times are given, since a refined trajectory keeps the part of the residuals that time errors explain.
    times = {"pseudotime": "true_time", "collection_time": "true_time"}
    scgrn.tl.fit_logic_models(adata, models=FFL_MODELS, n_resamples=2, **times)
    return adata


@pytest.fixture(scope="module")
def refined(fitted):
    return scgrn.tl.refine_network(fitted, copy=True)


def test_regulated_trends_approach_their_fitted_curves_and_external_ones_are_unchanged(fitted, refined):
    before, after = (read_network_fit(adata, current=True) for adata in (fitted, refined))
    np.testing.assert_array_equal(after.dataset.genes["gX"].trend, before.dataset.genes["gX"].trend)
    np.testing.assert_array_equal(after.dataset.genes["gY"].mean, before.dataset.genes["gY"].mean)
    residual_sds = [
        np.std(fit.dataset.genes["gY"].abundance - fit.solve_curve("gY", fit.get_model("gY")))
        for fit in (before, after)
    ]
    assert residual_sds[1] < residual_sds[0] / 2
    assert refined.uns["logic_models"]["params"]["refinement_settled"]


def test_the_refined_fit_can_be_saved_read_and_refined_again(fitted, refined, tmp_path):
    refined.write_h5ad(tmp_path / "refined.h5ad")
    loaded = anndata.read_h5ad(tmp_path / "refined.h5ad")
    before, after = (scgrn.get.models(adata).set_index(["target", "model"]) for adata in (fitted, loaded))
    assert set(after.index) == set(before.index)
    np.testing.assert_allclose(after.groupby("target")["weight"].sum(), 1)
    assert "stability" in scgrn.get.edges(loaded)
    assert (
        loaded.varp["logic_models"][0, 1] == scgrn.get.edges(loaded).query("target == 'gY'")["score"].item()
    )
    scgrn.tl.refine_network(loaded, key_added="again")
    again, once = (
        scgrn.get.parameters(loaded, "gY", key=key)["estimate"][:4] for key in ("again", "logic_models")
    )
    np.testing.assert_allclose(again, once, rtol=0.05)


def test_a_feedback_loop_keeps_its_branches_apart():
    adata = scgrn.datasets.toggle_switch()
    loop = {"gA": "gB-", "gB": "gA-"}
    scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"], models=loop, n_trees=10)
    before = read_network_fit(adata, current=True).dataset.genes["gA"].trend
    scgrn.tl.refine_network(adata)
    after = read_network_fit(adata, current=True).dataset.genes["gA"].trend
    assert 0 < np.std(after - before) < 0.05 * np.ptp(before)
    assert scgrn.get.models(adata).groupby("target")["model"].first().to_dict() == loop


def test_trends_stay_within_the_noise_in_a_bistable_loop():
    adata = scgrn.datasets.toggle_switch(rng=202)
    truth = adata.uns["truth"]
    time_options = {"duration": truth["duration"], "decay_prior": (0.25, 0.01)}
    scgrn.tl.infer_grn(
        adata, truth["root"], models=dict(truth["models"].to_numpy()), n_trees=1, **time_options
    )
    before = read_network_fit(adata, current=True).dataset.genes
    scgrn.tl.refine_network(adata, tolerance=0.01)
    for name, gene in read_network_fit(adata, current=True).dataset.genes.items():
        assert np.std(gene.trend - before[name].trend) < gene.noise_sd / 2


def test_a_cluster_gives_exactly_the_local_fit(fitted, refined, cluster):
    adata = scgrn.tl.refine_network(fitted, client=cluster, copy=True)
    pd.testing.assert_frame_equal(scgrn.get.models(adata), scgrn.get.models(refined), check_exact=True)


def test_non_convergence_is_reported(fitted):
    with pytest.warns(UserWarning, match="did not converge"):
        adata = scgrn.tl.refine_network(fitted, max_rounds=1, tolerance=1e-9, copy=True)
    assert not adata.uns["logic_models"]["params"]["refinement_settled"]


@pytest.mark.parametrize("options", [{"max_rounds": 0}, {"tolerance": -1}, {"key_added": "a/b"}])
def test_invalid_arguments_are_rejected(fitted, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        scgrn.tl.refine_network(fitted, **options)


def test_a_missing_fit_is_rejected():
    with pytest.raises(KeyError, match="fit_logic_models"):
        scgrn.tl.refine_network(scgrn.datasets.ffl(30))
