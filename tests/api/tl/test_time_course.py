"""Cells that are collected at a few times after a stimulus."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.integrate import solve_ivp

import scgrn
from tests.helpers.known_systems import evaluate_activation
from tests.helpers.small_fits import get_best_models

HOURS = np.array([0.0, 2, 4, 6, 9, 12, 18, 24, 36, 48])
TRUE_GATES = {"induced": "stimulus+", "secondary": "induced+"}


def compute_derivative(_, levels):
    induced, secondary = levels
    return [6 - 0.1 * induced, 0.2 + 12 * evaluate_activation(induced, 40, 8) - 0.2 * secondary]


@pytest.fixture(scope="module")
def fitted():
    rng, times = np.random.default_rng(0), np.repeat(HOURS, 80)
    levels = solve_ivp(compute_derivative, HOURS[[0, -1]], [1, 1], t_eval=HOURS, rtol=1e-8).y.T
    counts = pd.DataFrame(rng.poisson(np.repeat(levels, 80, axis=0)), columns=list(TRUE_GATES))
    counts = counts.assign(stimulus=times > 0, unrelated=rng.poisson(20, len(times)))
    adata = AnnData(counts.astype(np.float32).rename(index=str))
    # As from a trajectory method, the order within a time follows the noise of the genes.
    adata.obs["hours"], adata.obs["pseudotime"] = times, adata.X[:, :2].sum(axis=1)
    scgrn.tl.fit_logic_models(adata, pseudotime="pseudotime", collection_time="hours")
    return adata


def test_cells_that_cannot_be_ordered_within_a_time_are_binned_by_time(fitted):
    np.testing.assert_allclose(fitted.obsm["logic_models_time"].iloc[:, 0], fitted.obs["hours"], atol=1e-6)
    expected = fitted.to_df().groupby(fitted.obs["hours"])["secondary"].mean()
    np.testing.assert_allclose(scgrn.get.trends(fitted, "secondary")["observed"], expected, rtol=1e-5)


def test_stimulus_regulates_its_direct_target_and_has_no_regulator(fitted):
    assert get_best_models(fitted, TRUE_GATES) == TRUE_GATES
    edges = scgrn.get.edges(fitted)
    assert "stimulus" not in set(edges["target"])
    strong = edges.query("score > 0.5")
    assert set(zip(strong["regulator"], strong["target"], strict=True)) == {
        ("stimulus", "induced"),
        ("induced", "secondary"),
    }
