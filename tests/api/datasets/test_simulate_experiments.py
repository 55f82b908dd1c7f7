"""Unspliced transcripts and knocked-out cells in `datasets.simulate`."""

import numpy as np
import pytest

import scgrn
from scgrn.datasets import simulate
from tests.helpers.experiment_fits import KINETICS, NETWORK, get_experiment_fit


@pytest.mark.parametrize("delay", [0, 0.5])
def test_unspliced_layer_is_synthesis_over_the_splicing_rate(delay):
    adata = simulate(
        {"a": "none", "b": "a+"}, splicing={"b": 4}, delay=delay, system_noise=0, step=0.002, duration=4
    )
    time = adata.obs["true_time"].to_numpy()
    protein = 1 - np.exp(-time) if delay == 0 else (1 - np.exp(-time)) ** 2
    np.testing.assert_allclose(adata.to_df("unspliced")["a"], 1 / 5, rtol=1e-4)
    np.testing.assert_allclose(
        4 * adata.to_df("unspliced")["b"], protein**4 / (protein**4 + 0.5**4), atol=0.01
    )
    assert adata.uns["truth"]["parameters"].query("parameter == 'splicing'")["value"].tolist() == [5, 4]


def test_knocked_out_cells_lack_the_gene_and_its_effects():
    adata = simulate(NETWORK, **KINETICS, knockouts=["b", "a"], n_cells=100, system_noise=0)
    assert adata.obs["knockout"].value_counts().to_dict() == {"control": 34, "a": 33, "b": 33}
    cells = adata[adata.obs["knockout"] == "b"]
    assert not cells[:, "b"].X.any() and not cells[:, "b"].layers["unspliced"].any()
    np.testing.assert_allclose(cells.to_df()["a"], 1 - np.exp(-cells.obs["true_time"]), atol=0.01)
    np.testing.assert_allclose(cells.to_df()["c"], 1, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"knockouts": "z"}, KeyError, "knockouts"),
        ({"knockouts": ["a", "b"], "n_cells": 2}, ValueError, "at least 3"),
        ({"splicing": {"b": 0}}, ValueError, "`splicing` of 'b' must be positive"),
    ],
)
def test_invalid_experiment_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        simulate(NETWORK, **options)


def test_fit_reproduces_both_layers_of_each_condition():
    adata = get_experiment_fit()
    snapshot = simulate(adata, knockouts=["a", "b"], n_cells=900)
    for layer in (None, "unspliced"):
        actual, expected = (
            data.to_df(layer).groupby(data.obs["knockout"]).mean() for data in (snapshot, adata)
        )
        np.testing.assert_allclose(actual / expected.max(), expected / expected.max(), atol=0.1)
    assert "knockout" not in simulate(adata, n_cells=10).obs


def test_knockout_does_not_change_the_simulated_depth():
    adata = simulate({"a": "none", "b": "a+"}, alpha=30, kappa=15, duration=5, knockouts="a", n_cells=600)
    adata.X = np.random.default_rng(0).poisson(np.maximum(adata.X, 0)).astype(float)
    options = {"pseudotime": "true_time", "branches": "true_fate", "perturbation_key": "knockout"}
    scgrn.tl.fit_logic_models(adata, models={"b": "a+"}, size_factors=np.ones(600), **options)
    expected = adata[adata.obs["knockout"] == "control", "a"].X.mean()
    assert simulate(adata)[:, "a"].X.mean() == pytest.approx(expected, rel=0.1)
