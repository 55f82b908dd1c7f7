"""Which genes are candidate regulators: defaults, other species' symbols and rarely detected genes."""

import logging

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import scgrn
from scgrn._anndata.inputs.candidates import MAX_REGULATORS, read_search_space
from scgrn._anndata.source import ExpressionSource
from tests.helpers.small_fits import (
    MINIMAL_FIT_OPTIONS,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    simulate_ffl,
)

MOUSE_SYMBOLS = ["Gata1", "Klf1", "Hbb-bs"]


def simulate_transcriptome(gene_count=400, symbols=MOUSE_SYMBOLS):
    """The feed-forward loop under these symbols, among genes of noise whose names sort first."""
    loop = simulate_ffl()
    noise = np.random.default_rng(0).normal(100, 10, (loop.n_obs, gene_count - 3))
    names = [*symbols, *(f"A{index}" for index in range(gene_count - 3))]
    return anndata.AnnData(np.c_[loop.X, noise], obs=loop.obs, var=pd.DataFrame(index=names))


def get_genie3_regulators(adata, **options):
    scgrn.tl.genie3(adata, n_trees=2, **options)
    return set(adata.uns["genie3"]["params"]["regulators"])


@pytest.mark.parametrize("symbols", [MOUSE_SYMBOLS, ["GATA1", "KLF1", "HBB"]])
def test_transcription_factors_are_the_default_in_a_transcriptome(symbols):
    adata, (first, second, target) = simulate_transcriptome(symbols=symbols), symbols
    assert get_genie3_regulators(adata, targets=target) == {first, second}
    assert get_best_models(fit_models(adata, target), [target]) == {target: f"or({first}+,{second}-)"}
    assert_same_fit(adata, fit_models(adata.copy(), target, regulators=[first, second]))


def test_infer_grn_gives_genie3_the_same_default():
    adata = simulate_transcriptome()
    adata.obsm["X_pca"] = adata.X[:, :3]
    root = adata.obs["true_time"].idxmin()
    scgrn.tl.infer_grn(adata, root, targets=["Hbb-bs", "A1"], n_trees=2, **MINIMAL_FIT_OPTIONS)
    for key in ("genie3", "logic_models"):
        assert set(scgrn.get.edges(adata, key)["regulator"]) == {"Gata1", "Klf1"}


def test_every_gene_of_a_panel_is_a_candidate():
    assert len(get_genie3_regulators(simulate_transcriptome(300), targets="Klf1")) == 300


def test_many_measured_factors_are_narrowed_to_the_highly_variable_ones():
    adata = simulate_transcriptome(700)
    adata.var_names = scgrn.datasets.transcription_factors()[:700]
    adata.var["highly_variable"] = np.arange(700) < 5
    assert get_genie3_regulators(adata) == set(adata.var_names[:5])


@pytest.mark.parametrize("step", [fit_models, get_genie3_regulators])
def test_without_a_known_factor_a_list_is_requested(step):
    adata = simulate_transcriptome(symbols=["gX", "gY", "gZ"])
    with assert_raises_unchanged(adata, ValueError, "Give a list as `regulators`"):
        step(adata, targets="gY")
    adata = simulate_transcriptome()
    adata.var = pd.DataFrame({"symbol": adata.var_names}).rename(index="ENSMUSG{:011d}".format)
    with assert_raises_unchanged(adata, ValueError, "Give a list.*gene_symbols='symbol'"):
        step(adata, targets=adata.var_names[1])


def test_no_default_is_needed_for_named_models_or_few_highly_variable_genes():
    adata = simulate_transcriptome(symbols=["gX", "gY", "gZ"])
    for options in ({"models": {"gY": "gX+"}}, {"regulators": {"gY": "gX"}}):
        assert get_best_models(fit_models(adata, **options), ["gY"]) == {"gY": "gX+"}
    adata.var["highly_variable"] = adata.var_names.str.startswith("g")
    assert get_genie3_regulators(adata) == {"gX", "gY", "gZ"}


def test_a_human_list_matches_mouse_symbols(caplog):
    adata = simulate_transcriptome(5)
    with caplog.at_level(logging.INFO, "scgrn"):
        fit_models(adata, "Hbb-bs", regulators=["GATA1", "KLF1", "SOX2", "A1"])
    assert "3 of the 4 genes in `regulators` were measured and are used. 2 of them" in caplog.text
    assert_same_fit(adata, fit_models(adata.copy(), "Hbb-bs", regulators=["Gata1", "Klf1", "A1"]))
    assert get_genie3_regulators(adata, regulators=["GATA1", "KLF1"]) == {"Gata1", "Klf1"}


@pytest.mark.parametrize("sources", [["GATA1", "KLF1"], ["Gata1", "KLF1"]])
def test_a_prior_is_matched_without_regard_to_case(sources, caplog):
    prior = pd.DataFrame({"source": [*sources, "SOX2"], "target": "HBB-BS"})
    with caplog.at_level(logging.INFO, "scgrn"):
        adata = fit_models(simulate_transcriptome(5), "Hbb-bs", prior_network=prior)
    assert "3 of the 4 genes in `prior_network`" in caplog.text
    assert get_best_models(adata, ["Hbb-bs"]) == {"Hbb-bs": "or(Gata1+,Klf1-)"}


def test_an_exact_match_precedes_one_in_another_case():
    adata = simulate_transcriptome(5, ["Gata1", "GATA1", "Klf1"])
    assert get_genie3_regulators(adata, regulators=["GATA1", "KLF1", "SOX2"]) == {"GATA1", "Klf1"}


@pytest.mark.parametrize("options", [{"targets": "GATA1"}, {"targets": "Klf1", "regulators": "GATA1"}])
def test_a_single_name_in_the_wrong_case_is_an_error(options):
    with pytest.raises(KeyError, match="Did you mean 'Gata1'"):
        fit_models(simulate_transcriptome(5), **options)


@pytest.mark.parametrize("argument", ["list", "dict", "prior"])
def test_the_pilot_has_the_users_regulators_as_inputs(argument):
    adata, regulators = simulate_transcriptome(MAX_REGULATORS + 100), ["Gata1", "Klf1"]
    targets = sorted(adata.var_names)
    by_target = dict.fromkeys(targets, regulators)
    search_space = read_search_space(
        adata,
        targets,
        source=ExpressionSource(),
        regulators={"list": regulators, "dict": by_target}.get(argument),
        added_regulators=regulators if argument == "prior" else (),
        allows_self_activation=False,
        models=None,
        candidates="all",
        genie3_key="genie3",
        max_inputs=2,
    )
    assert {name for spec in search_space.pilot_specs for name, _ in spec.inputs} == set(regulators)


def simulate_rare_fate():
    """3,700 cells, of which the last 70 have a rare fate. `Hhex` marks it; `Hes7` is as rare, but scattered."""
    rng = np.random.default_rng(0)
    is_rare = np.arange(3700) >= 3630
    time = np.where(is_rare, rng.uniform(0.6, 1, 3700), rng.random(3700))
    means = {
        "Hhex": 2.0 * is_rare + 0.002,
        "Hes7": 0.03 * time,
        "Pdx1": 1 + 5 * time,
        "Sox2": 0 * time,
        "Sst": 0.2 + 30 * is_rare * (time - 0.5),
    }
    means |= {f"A{index}": 1 + 10 * is_rare * (index < 40) for index in range(300)}
    table = pd.DataFrame(means)
    adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(table)), var=pd.DataFrame(index=table.columns))
    adata.obs["true_time"], adata.obs["size_factors"] = time, 1.0
    adata.obs["lineage"] = np.where(is_rare, "Delta", np.where(time < 0.6, "shared", "Beta"))
    return adata


def test_a_scattered_rare_gene_is_no_candidate_but_a_marker_of_a_rare_fate_is(caplog):
    adata = simulate_rare_fate()
    assert get_genie3_regulators(adata, targets="Sst") == {"Hhex", "Pdx1"}
    caplog.clear()
    with caplog.at_level(logging.INFO, "scgrn"):
        fit_models(adata, "Sst", regulators=["Hhex", "Hes7", "Pdx1", "Sox2"], branches="lineage")
    assert "2 of 4 candidate regulators are detected in too few cells" in caplog.text
    edges = scgrn.get.edges(adata)
    assert edges["regulator"][0] == "Hhex"
    assert set(edges["regulator"]) <= {"Hhex", "Pdx1"}


def test_a_named_model_keeps_its_rare_regulator():
    adata = fit_models(simulate_rare_fate(), models={"Sst": "Hes7+"}, branches="lineage")
    assert "Hes7+" in set(scgrn.get.models(adata, "Sst")["model"])
