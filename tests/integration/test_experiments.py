"""Unspliced transcripts, knock-outs and self-activation in the tables, plots, predictions and exports of a fit."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import scgrn
from scgrn import get
from tests.helpers.experiment_fits import KINETICS, NETWORK, SPLICING_RATES, get_experiment_fit
from tests.helpers.fitted_systems import get_fitted_ffl

OTHER_BRANCHES = {"all", "all (a knock-out)"}


def interpolate_truth(gene, times, layer=None):
    """The noise-free values of control cells at the fit's `times`, which are ranks and so differ from true times."""
    adata = get_experiment_fit()
    is_control = adata.obs["knockout"] == "control"
    fitted_times = adata.obsm["logic_models_time"].iloc[:, 0][is_control]
    times = np.interp(times, np.sort(fitted_times), np.sort(adata.obs["true_time"][is_control]))
    truth = scgrn.datasets.simulate(NETWORK, **KINETICS, system_noise=0)
    order = np.argsort(truth.obs["true_time"].to_numpy())
    return np.interp(
        times, truth.obs["true_time"].to_numpy()[order], truth.to_df(layer)[gene].to_numpy()[order]
    )


@pytest.mark.parametrize("gene", ["b", "c", "d"])
def test_splicing_rate_and_unspliced_curve_match_the_simulation(gene):
    adata = get_experiment_fit()
    estimates = get.parameters(adata, gene).set_index("parameter")["estimate"]
    assert estimates["splicing"] == pytest.approx(SPLICING_RATES[gene], rel=0.15)
    curve = get.fit(adata, gene, unspliced=True).query("branch == 'all'")[1:]
    expected = interpolate_truth(gene, curve["time"], "unspliced")
    np.testing.assert_allclose(curve["fitted"], expected, atol=0.1 / SPLICING_RATES[gene])


def test_sampling_gives_intervals_of_splicing_and_of_the_unspliced_curve():
    adata = get_experiment_fit().copy()
    scgrn.tl.sample_posterior(adata, "c", n_jobs=1)
    row = get.parameters(adata, "c").set_index("parameter").loc["splicing"]
    assert row["lower"] < SPLICING_RATES["c"] < row["upper"] < 3 * row["lower"]
    curve = get.fit(adata, "c", unspliced=True).dropna()
    assert (
        len(curve) and (curve["lower"] < curve["fitted"]).all() and (curve["fitted"] < curve["upper"]).all()
    )


def test_unspliced_plot_shows_the_unspliced_bins():
    adata = get_experiment_fit()
    ax = scgrn.pl.fit(adata, "d", unspliced=True, show=False)
    bins = get.trends(adata, "d", unspliced=True)
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], bins["observed"])
    assert np.average(bins["observed"], weights=bins["n_cells"]) == pytest.approx(
        adata.to_df("unspliced")["d"].mean(), rel=0.02
    )
    assert ax.get_ylabel().startswith("unspliced")
    plt.close("all")
    with pytest.raises(ValueError, match="unspliced_layer"):
        get.fit(get_fitted_ffl(), "gY", unspliced=True)


def test_target_is_neither_shown_nor_scored_on_its_own_knockout():
    adata = get_experiment_fit()
    for table in (
        get.fit(adata, "b"),
        get.trends(adata, "b"),
        get.cells(adata, "b"),
        get.peaks(adata, "b").dropna(),
    ):
        assert set(table["branch"]) == OTHER_BRANCHES
    assert get.fit(adata, "c")["branch"].nunique() == 3
    assert not get.peaks(adata)["specific"].any()
    bins, curve = get.trends(adata, "b"), get.fit(adata, "b")["fitted"]
    error = np.average((bins["observed"] - curve) ** 2, weights=bins["n_cells"])
    variance = np.cov(bins["observed"], aweights=bins["n_cells"], ddof=0)
    assert get.fit_quality(adata, "b")["r_squared"][0] == pytest.approx(1 - error / variance)
    assert len(scgrn.pl.fit(adata, "b", show=False).lines) == len(OTHER_BRANCHES)
    plt.close("all")


def test_prediction_starts_from_controls_and_matches_the_knocked_out_cells():
    adata = get_experiment_fit().copy()
    scgrn.tl.perturb(adata, {"b": 0.0}, n_draws=16)
    effects, means = get.effects(adata).set_index("gene"), adata.to_df().groupby(adata.obs["knockout"]).mean()
    assert set(get.perturbation(adata)["branch"]) == {"all"}
    np.testing.assert_allclose(effects["before"], means.loc["control", effects.index], atol=0.06)
    np.testing.assert_allclose(effects["after"], means.loc["b", effects.index], atol=0.06)


def test_branch_of_a_knockout_is_refused_as_the_readout_of_a_screen():
    with pytest.raises(KeyError, match="is not a fitted target or branch"):
        scgrn.tl.screen_perturbations(get_experiment_fit(), "all (a knock-out)", copy=True)


def test_prediction_without_controls_is_refused():
    adata = get_experiment_fit(has_controls=False).copy()
    for predict in (
        lambda data: scgrn.tl.perturb(data, {"c": 0}),
        scgrn.tl.rank_drivers,
        scgrn.datasets.simulate,
    ):
        with pytest.raises(ValueError, match="no control branch"):
            predict(adata)


def test_sbml_reproduces_self_activation_and_unspliced_abundance(tmp_path):
    libsbml, roadrunner = pytest.importorskip("libsbml"), pytest.importorskip("roadrunner")
    path = str(tmp_path / "model.xml")
    scgrn.io.write_sbml(get_experiment_fit(), path)
    assert libsbml.readSBMLFromFile(path).checkConsistency() == 0
    times, spliced, unspliced = np.array(
        roadrunner.RoadRunner(path).simulate(0, 5, 21, ["time", "[d]", "[unspliced_d]"])
    ).T
    times += get.fit(get_experiment_fit(), "d")["time"][0]
    np.testing.assert_allclose(spliced, interpolate_truth("d", times), atol=0.1)
    np.testing.assert_allclose(unspliced, interpolate_truth("d", times, "unspliced"), atol=0.05)


def test_self_activation_is_exported_as_a_self_loop(tmp_path):
    scgrn.io.write_network(get_experiment_fit(), tmp_path / "network.bnet")
    assert "d, b | d" in (tmp_path / "network.bnet").read_text().splitlines()
    assert get.graph(get_experiment_fit()).has_edge("d", "d")
