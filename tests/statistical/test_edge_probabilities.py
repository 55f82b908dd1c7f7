"""From a root cell, the fit is undecided where the data hold no evidence, and right where they do."""

import numpy as np
import pytest
import scanpy as sc

import scgrn
from benchmarks.accuracy.null_genes import score_false_activators
from benchmarks.common.trials import (
    DECAY_PRIOR,
    Scenario,
    convert_to_counts,
    convert_to_qpcr,
    get_true_root,
    run_scenario,
)

TRUE_GATE = "and(gA+,gD-)"


def infer_toggle_switch(readout, **simulation_options):
    """Return the fit of gC, and the factor by which `readout` scaled abundance."""
    adata = scgrn.datasets.toggle_switch(noise=0, **simulation_options)
    factor = readout(adata, np.random.default_rng(0))
    known = {"duration": adata.uns["truth"]["duration"], "decay_prior": DECAY_PRIOR}
    scgrn.tl.infer_grn(adata, get_true_root(adata), targets=["gC"], n_trees=1, **known)
    return adata, factor


@pytest.fixture(scope="module")
def qpcr_fit():
    return infer_toggle_switch(convert_to_qpcr)


@pytest.fixture(scope="module")
def counts_fit():
    return infer_toggle_switch(convert_to_counts, n_cells=2000)


@pytest.mark.parametrize("readout", ["Gaussian", "qPCR", "counts"])
def test_false_activator_of_the_mirrored_switch_is_not_decisive(readout):
    assert max(score_false_activators(readout, 0)) <= 0.9


ORDERING_BIAS = pytest.mark.xfail(
    strict=True, reason="six noisy genes order the cells partly by their own noise"
)


@pytest.mark.parametrize("fixture_name", ["qpcr_fit", pytest.param("counts_fit", marks=ORDERING_BIAS)])
def test_true_gate_ranks_first(fixture_name, request):
    adata, _ = request.getfixturevalue(fixture_name)
    assert scgrn.get.models(adata, "gC")["model"][0] == TRUE_GATE


def test_true_gate_of_ct_values_ranks_first_under_the_defaults():
    adata = scgrn.datasets.toggle_switch(noise=0)
    convert_to_qpcr(adata, np.random.default_rng(0))
    scgrn.tl.infer_grn(adata, get_true_root(adata), n_trees=1)
    assert scgrn.get.models(adata, "gC")["model"][0] == TRUE_GATE


def test_true_inhibitor_is_the_best_input_of_the_gates_of_low_counts(counts_fit):
    """`external` wins here, so the edges are its co-regulators, and none of them may be confident."""
    models = scgrn.get.models(counts_fit[0], "gC")
    inputs = models.assign(input=models["model"].str.findall(r"g[A-F][+-]")).explode("input")
    assert inputs.groupby("input")["weight"].sum().idxmax() == "gD-"
    assert scgrn.get.edges(counts_fit[0])["score"].max() < 0.5


@ORDERING_BIAS
@pytest.mark.parametrize("fixture_name", ["qpcr_fit", "counts_fit"])
def test_intervals_contain_the_true_threshold(fixture_name, request):
    adata, factor = request.getfixturevalue(fixture_name)
    adata = scgrn.tl.sample_posterior(adata, models=TRUE_GATE, copy=True)
    table = scgrn.get.parameters(adata, "gC", TRUE_GATE).query("regulator == 'gA'").set_index("parameter")
    assert table.loc["kappa", "lower"] < 400 * factor < table.loc["kappa", "upper"]
    assert table.loc["hill", "lower"] < 20 < table.loc["hill", "upper"]


@pytest.mark.parametrize("seed", [11, 14])
def test_intervals_contain_the_true_rates_without_a_decay_prior(seed):
    scenario = Scenario(options={"targets": ["gC"]}, known=("duration",))
    rates = run_scenario(scenario, seed)[1].set_index("parameter").loc[["alpha", "decay"]]
    assert rates["covered"].all(), rates


def test_low_counts_give_the_same_branches_after_log1p():
    adata = scgrn.datasets.toggle_switch(2000, noise=0, rng=501)
    convert_to_counts(adata, np.random.default_rng(501))
    adata.X = adata.X / adata.obs[["size_factors"]].to_numpy()
    sc.pp.log1p(adata)
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, get_true_root(adata))
    assert adata.obsm["branches"].shape[1] == 4
