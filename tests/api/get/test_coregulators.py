"""The accessors and plots agree with `get.edges` on a target whose best model is `external`."""

import numpy as np
import pytest
from anndata import AnnData

import scgrn
from scgrn import get
from tests.helpers.fitted_systems import get_fitted_toggle_switch


@pytest.fixture(scope="module")
def adata():
    """`y` oscillates with an unmeasured regulator, and follows the fluctuations of `x` but not those of others."""
    rng = np.random.default_rng(0)
    time, fluctuations = rng.uniform(0, 1, 600), rng.normal(0, 1, (600, 12))
    values = 10 + 3 * time[:, None] + fluctuations
    values[:, 0] = 10 + 1.5 * np.sin(4 * np.pi * time) + 0.7 * (fluctuations[:, 0] + fluctuations[:, 1])
    adata = AnnData(values, obs={"time": time})
    adata.var_names = ["y", "x", *(f"other{index}" for index in range(10))]
    scgrn.tl.fit_logic_models(
        adata, "y", pseudotime="time", max_inputs=1, prior_network={"y": "x"}, scale="linear", retime=False
    )
    return adata


def test_models_and_their_plot_name_the_coregulator(adata):
    best = get.models(adata).iloc[0]
    assert (best["model"], best["coregulators"]) == ("external", "x+")
    for target, label in (("y", "external with x+"), (None, "y: external with x+")):
        figure = scgrn.pl.models(adata, target, return_fig=True)
        assert figure.axes[0].get_yticklabels()[0].get_text() == label


def test_default_network_holds_the_coregulator(adata):
    assert list(get.graph(adata).edges) == [("x", "y")]
    assert get.regulons(adata)["weight"].tolist() == [get.edges(adata)["score"][0]]


def test_member_of_a_regulator_set_has_the_probability_of_its_signed_edge():
    adata = get_fitted_toggle_switch()
    members = get.regulator_sets(adata).merge(get.edges(adata), on=["regulator", "target", "sign"])
    assert members["target"].nunique() >= 4
    np.testing.assert_allclose(
        members["score_x"], members["score_y"] * members["sign_probability"], atol=0.02
    )
