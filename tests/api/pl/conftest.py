"""One data set with the result of every step, shared by all plot tests."""

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn import tl
from tests.helpers.plots import (
    ALTERNATIVE_GATE,
    BRANCH_NAMES,
    FIT_OPTIONS,
    GENE_A,
    GENE_D,
    NESTED_GATE,
    TRUE_GATE,
)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def stored_adata(tmp_path_factory):
    """The results after a round trip through h5ad. A test that modifies them takes `adata` instead."""
    adata = scgrn.datasets.toggle_switch()
    adata.var_names = [GENE_A, "gB", "gC", GENE_D, "gE", "gF"]
    time, fate = adata.obs["true_time"], adata.obs["true_fate"].astype(str)
    is_terminal = adata.X[:, 2:].max(axis=1) > 750
    adata.obs["label"] = pd.Categorical(
        np.where(is_terminal, fate.map(BRANCH_NAMES), np.where(time < 1, "start", "middle"))
    )
    tl.diffmap(adata)
    tl.branches(adata, "start", tips=list(BRANCH_NAMES.values()), groupby="label")
    tl.wanderlust(adata)
    tl.genie3(adata, n_trees=20)
    models = {
        GENE_A: "gB-",
        "gB": f"{GENE_A}-",
        "gC": [TRUE_GATE, ALTERNATIVE_GATE],
        GENE_D: f"and({GENE_A}+,gC-)",
    }
    tl.fit_logic_models(adata, models=models | {"gE": "and(gB+,gF-)", "gF": "and(gB+,gE-)"}, **FIT_OPTIONS)
    tl.fit_logic_models(
        adata, models={"gE": NESTED_GATE}, branches=["F", "E/1"], key_added="other", **FIT_OPTIONS
    )
    tl.sample_posterior(adata, models={"gC": TRUE_GATE})
    tl.model_evidence(adata, models={"gC": [TRUE_GATE, ALTERNATIVE_GATE]})
    tl.perturb(adata, {GENE_A: 0.0}, n_draws=16, n_runs=64)
    tl.rank_drivers(adata, n_draws=16)
    tl.screen_perturbations(adata, "gC", n_draws=16)
    tl.suggest_experiments(adata, "gC", models=[TRUE_GATE, ALTERNATIVE_GATE], n_draws=16)
    adata.obs["half"] = np.arange(adata.n_obs) % 2
    tl.compare_conditions(adata, "half", targets="gE")
    path = tmp_path_factory.mktemp("plots") / "toggle.h5ad"
    adata.write_h5ad(path)
    return anndata.read_h5ad(path)


@pytest.fixture
def adata(stored_adata):
    return stored_adata.copy()
