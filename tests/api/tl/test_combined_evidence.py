"""A fit with unspliced counts, knock-outs and a prior network together: its table, invariances and errors."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import scgrn
from tests.helpers.small_fits import (
    MINIMAL_FIT_OPTIONS,
    assert_raises_unchanged,
    assert_same_fit,
    get_best_models,
    save_and_reload,
)
from tests.helpers.splicing import CONTROL_LABEL, fit_counts, get_edge_table, simulate_counts

TRUE_GATES = {"activated": "early+", "derepressed": "falling-"}
GENES = ["early", "falling", *TRUE_GATES]
PRIOR = pd.DataFrame({"source": ["early", "falling"], "target": list(TRUE_GATES), "weight": [1, -1]})
EVIDENCE_OPTIONS = {"unspliced_layer": "unspliced", "perturbation_key": "knockout", "prior_network": PRIOR}
CONTRIBUTIONS = [
    f"log_odds_{kind}" for kind in ("prior", "prior_network", "trend", "covariation", "unspliced", "knockout")
]


def simulate_experiment(genes=GENES):
    return simulate_counts(genes, [CONTROL_LABEL, "early", "falling"], cell_count=120)


def fit_experiment(adata, targets=tuple(TRUE_GATES), **options):
    return fit_counts(adata, targets, **EVIDENCE_OPTIONS | options)


@pytest.fixture(scope="module")
def fitted():
    return fit_experiment(simulate_experiment())


def assert_true_edges_rank_first(adata):
    assert get_best_models(adata, TRUE_GATES) == TRUE_GATES
    edges = get_edge_table(adata)
    assert set(edges.index[:2]) == {("early", "activated"), ("falling", "derepressed")}
    assert edges["score"].iloc[1] > 0.9
    assert np.isfinite(edges.to_numpy(float)).all()


def test_contributions_sum_to_the_log_odds_of_the_score(fitted):
    assert_true_edges_rank_first(fitted)
    edges = get_edge_table(fitted)
    assert list(edges) == ["sign", "score", "sign_probability", *CONTRIBUTIONS]
    assert set(edges.index) == {(regulator, target) for regulator in GENES for target in TRUE_GATES}
    np.testing.assert_allclose(expit(edges[CONTRIBUTIONS].sum(axis=1)), edges["score"], rtol=1e-4)
    assert edges[CONTRIBUTIONS].any().all()
    assert (edges["log_odds_prior_network"] != 0).tolist() == [True] * 2 + [False] * 6
    assert not edges.loc[list(TRUE_GATES), "log_odds_knockout"].any()


def test_evidence_that_is_not_given_contributes_nothing():
    edges = scgrn.get.edges(fit_counts(simulate_counts(GENES), "activated"))
    assert list(edges[CONTRIBUTIONS].columns[edges[CONTRIBUTIONS].any()]) == [
        "log_odds_prior",
        "log_odds_trend",
        "log_odds_covariation",
    ]


def test_covariation_of_cells_separates_regulators_with_the_same_trend():
    adata, rng = simulate_counts(["early", "early", "activated"], cell_count=800), np.random.default_rng(1)
    noise = rng.gamma(20, 1 / 20, (adata.n_obs, 2))
    adata.X = rng.poisson(adata.X * noise[:, [0, 1, 1]]).astype(np.float32)
    edges = scgrn.get.edges(fit_counts(adata, "activated"))
    assert list(edges["regulator"]) == list(adata.var_names[[1, 0]])
    assert edges["log_odds_covariation"][0] > 0 > edges["log_odds_covariation"][1]


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_result_survives_a_file(fitted, kind, tmp_path):
    reloaded = save_and_reload(fitted, tmp_path if kind == "h5ad" else None, kind)
    assert_same_fit(reloaded, fitted)
    for get_table in (scgrn.get.fit, scgrn.get.trends, scgrn.get.fit_quality, scgrn.get.regulator_sets):
        pd.testing.assert_frame_equal(get_table(reloaded), get_table(fitted))


def test_order_of_genes_and_of_prior_edges_has_no_effect(fitted):
    assert_same_fit(fit_experiment(simulate_experiment()[:, ::-1].copy(), prior_network=PRIOR[::-1]), fitted)


def test_order_of_targets_has_no_effect(fitted):
    adata = fit_experiment(simulate_experiment(), list(TRUE_GATES)[::-1])
    pd.testing.assert_frame_equal(scgrn.get.edges(adata), scgrn.get.edges(fitted), atol=1e-5)


def test_order_of_cells_has_no_effect(fitted):
    adata = fit_experiment(simulate_experiment()[np.random.default_rng(0).permutation(fitted.n_obs)].copy())
    np.testing.assert_allclose(adata.varp["logic_models"], fitted.varp["logic_models"], atol=1e-3)


@pytest.mark.parametrize("storage", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_storage_has_no_effect(fitted, storage):
    adata = simulate_experiment()
    adata.X, adata.layers["unspliced"] = storage(adata.X), storage(adata.layers["unspliced"].astype(int))
    assert_same_fit(fit_experiment(adata), fitted)


def test_job_count_has_no_effect(fitted):
    assert_same_fit(fit_experiment(simulate_experiment(), n_jobs=2), fitted)


def test_gene_symbols_name_the_knockouts_and_the_prior(fitted):
    adata = simulate_experiment()
    adata.var["symbol"], adata.var_names = adata.var_names, [f"ENSG{index}" for index in range(adata.n_vars)]
    assert_same_fit(fit_experiment(adata, gene_symbols="symbol"), fitted)


def test_batch_offsets_are_removed_from_both_layers():
    adata, rng = simulate_experiment(), np.random.default_rng(0)
    adata.obs["batch"] = pd.Categorical(np.arange(adata.n_obs) % 2)
    # As if `falling` activated both targets.
    capture_rates = np.where(np.outer(adata.obs["batch"], [0, 1, 1, 1]), 0.4, 1)
    for layer in (adata.X, adata.layers["unspliced"]):
        layer[:] = rng.binomial(layer.astype(int), capture_rates)
    edges = get_edge_table(fit_experiment(adata, batch_key="batch"))
    assert_true_edges_rank_first(adata)
    assert edges.loc[("derepressed", "activated"), ["log_odds_covariation", "log_odds_unspliced"]].max() < 0.5


def test_resamples_mark_the_true_edges_as_stable(fitted):
    edges = scgrn.get.edges(fit_experiment(simulate_experiment(), n_resamples=2))
    pd.testing.assert_frame_equal(edges.drop(columns="stability"), scgrn.get.edges(fitted))
    assert edges["stability"].tolist() == [1] * 2 + [0] * 6


def test_named_models_are_the_only_source_of_edges():
    models = {"activated": ["early+", "falling-"], "derepressed": ["early+", "falling-"]}
    adata = fit_experiment(simulate_experiment(), models=models)
    assert_true_edges_rank_first(adata)
    weights = scgrn.get.models(adata).set_index(["model", "target"])["weight"]
    for (regulator, target), score in get_edge_table(adata)["score"].items():
        assert score == pytest.approx(weights[regulator + "+-"[regulator == "falling"], target])


def test_one_target_with_one_candidate():
    edges = scgrn.get.edges(fit_experiment(simulate_experiment(), "activated", regulators="early"))
    assert edges[["regulator", "target", "sign"]].to_numpy().tolist() == [["early", "activated", 1]]
    assert edges["score"][0] > 0.9


@pytest.mark.parametrize("options", [{}, EVIDENCE_OPTIONS], ids=["trends", "all evidence"])
def test_target_without_candidates_has_no_edges(options, tmp_path):
    adata = fit_counts(simulate_experiment(), regulators={"activated": []}, **options)
    adata = save_and_reload(adata, tmp_path)
    assert scgrn.get.models(adata)["model"].tolist() == ["external", "none"]
    assert scgrn.get.edges(adata).empty
    assert list(scgrn.get.edges(adata))[5:] == CONTRIBUTIONS


@pytest.mark.parametrize("level", [0, 5])
def test_constant_gene_has_no_edges(level):
    adata = simulate_experiment([*GENES, "late"])
    adata.X[:, -1] = adata.layers["unspliced"][:, -1] = level
    prior = {"late": "early", "activated": ["late", "early"]}
    fit_experiment(adata, [*TRUE_GATES, "late"], prior_network=prior)
    assert_true_edges_rank_first(adata)
    assert "late" not in scgrn.get.edges(adata)[["regulator", "target"]].to_numpy()
    assert get_best_models(adata, ["late"]) == {"late": "none"}


def test_qpcr_values_with_non_detects():
    adata = simulate_experiment()
    for layer in (adata.X, adata.layers["unspliced"]):
        layer[:] = np.log2(np.maximum(layer, 1))
    assert_true_edges_rank_first(fit_experiment(adata, scale="log2", noise="censored"))


def test_infer_grn_passes_every_argument_on():
    adata = simulate_experiment([*GENES, "late", "pulse"])
    root = adata.obs["time"].idxmin()
    scgrn.tl.infer_grn(
        adata, root, targets=list(TRUE_GATES), n_trees=1, **EVIDENCE_OPTIONS | MINIMAL_FIT_OPTIONS
    )
    assert scgrn.get.edges(adata)[CONTRIBUTIONS].any().all()
    assert any("early knock-out" in branch for branch in scgrn.get.trends(adata)["branch"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unspliced_layer": "Unspliced"}, "`unspliced_layer`.*Did you mean 'unspliced'"),
        ({"unspliced_layer": np.ones((360, 4))}, "`unspliced_layer` must be a name"),
        ({"layer": "unspliced"}, "`unspliced_layer` and `layer` are both"),
        ({"unspliced_layer": "scaled"}, "`unspliced_layer='scaled'` must hold raw unspliced counts"),
        ({"unspliced_layer": "missing values"}, "`unspliced_layer='missing values'` must hold raw"),
        ({"unspliced_layer": "zeros"}, "'zeros'.* has no counts"),
        ({"perturbation_key": "Knockout"}, "`perturbation_key`.*Did you mean 'knockout'"),
        ({"perturbation_key": ["early"]}, "`perturbation_key` must be a name"),
        ({"perturbation_key": "time"}, "none of its values is a gene"),
        ({"perturbation_key": "empty"}, "none of its values is a gene"),
        ({"perturbation_key": "guide"}, "contain the name of a gene"),
        ({"perturbation_key": "double"}, "contain the name of a gene"),
        ({"prior_network": PRIOR.drop(columns="target")}, "needs the columns"),
        ({"prior_network": PRIOR.assign(weight="strong")}, "'weight' of `prior_network` must hold numbers"),
        ({"prior_network": PRIOR[:0]}, "`prior_network` is empty"),
        ({"prior_network": {"Nanog": "Sox2"}}, "prior_network"),
        ({"prior_network": {"activated": "Sox2"}}, "No edge of `prior_network`"),
        ({"prior_network": "collectri"}, "DataFrame or a dict"),
    ],
)
def test_invalid_evidence_is_rejected_before_any_step(options, message, monkeypatch):
    monkeypatch.delattr("scgrn.tl._infer_grn.make_draft")
    monkeypatch.delattr("scgrn.tl._logic_models.fit_network")
    adata = simulate_experiment()
    unspliced, labels = adata.layers["unspliced"], adata.obs["knockout"].astype(str)
    adata.layers["scaled"], adata.layers["zeros"] = (
        (unspliced - unspliced.mean(0)) / unspliced.std(0),
        0 * unspliced,
    )
    adata.layers["missing values"] = np.where(unspliced == 3, np.nan, unspliced)
    adata.obs["guide"], adata.obs["empty"] = labels + "_1", np.nan
    adata.obs["double"] = labels.replace("early", "early+falling")
    with assert_raises_unchanged(adata, (KeyError, TypeError, ValueError), message):
        scgrn.tl.infer_grn(adata, adata.obs_names[0], **EVIDENCE_OPTIONS | options)
    with assert_raises_unchanged(adata, (KeyError, TypeError, ValueError), message):
        fit_experiment(adata, **options)
