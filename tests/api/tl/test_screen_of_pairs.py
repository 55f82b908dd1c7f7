"""`screen` of `tl.fit_logic_models`, against the truth and the full search."""

import numpy as np
import pytest

import scgrn
from tests.helpers.small_fits import FFL_GATES, add_genes, fit_models, simulate_ffl

DECOY_COUNT = 40


@pytest.fixture(scope="module")
def fits():
    """The feed-forward loop among oscillating decoys and one flat gene, with the screen and without it."""
    adata, rng = simulate_ffl(), np.random.default_rng(0)
    time = adata.obs["true_time"].to_numpy() / adata.obs["true_time"].max()
    curves = {
        f"decoy{index}": 200 * np.sin(2 * np.pi * (rng.uniform(2, 4) * time + rng.random()))
        for index in range(DECOY_COUNT)
    } | {"flat": 0 * time}
    adata = add_genes(adata, **{name: rng.normal(300 + curve, 10) for name, curve in curves.items()})
    return [fit_models(adata.copy(), [*FFL_GATES, "flat"], screen=screen) for screen in (True, False)]


def test_screened_fit_finds_the_true_gates_and_the_scores_of_the_full_search(fits):
    screened, full = fits
    gates = scgrn.get.models(screened).query("model not in ['none', 'external']")
    assert gates.groupby("target")["model"].first().to_dict() == FFL_GATES
    np.testing.assert_allclose(screened.varp["logic_models"], full.varp["logic_models"], atol=0.02)


def test_screened_fit_keeps_few_models_and_no_gate_for_a_flat_gene(fits):
    screened, full = fits
    assert list(scgrn.get.models(screened, "flat")["model"]) == ["none", "external"]
    assert 3 * len(scgrn.get.models(screened, "gZ")) < len(scgrn.get.models(full, "gZ"))
