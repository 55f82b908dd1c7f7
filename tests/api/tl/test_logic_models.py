"""The search space and options of `tl.fit_logic_models`, and the tables that `get` makes of its result."""

import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from tests.helpers.small_fits import (
    FFL_GATES,
    MINIMAL_FIT_OPTIONS,
    add_genes,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    save_and_reload,
    simulate_ffl,
)


@pytest.fixture(scope="module")
def fitted():
    return fit_models(simulate_ffl())


def get_candidate_regulators(adata, target):
    text = " ".join(scgrn.get.models(adata, target)["model"])
    return {gene for gene in adata.var_names if gene in text}


def test_the_true_gates_rank_first_and_the_row_regulates_the_column(fitted):
    assert get_best_models(fitted) == FFL_GATES
    signs = fitted.varp["logic_models_sign"] * (fitted.varp["logic_models"] > 0.5)
    assert signs.tolist() == [[0, 1, 1], [0, 0, -1], [0, 0, 0]]


def test_the_model_table_has_consistent_scores(fitted):
    table = scgrn.get.models(fitted)
    assert list(table)[:8] == [
        "target",
        "model",
        "effective_model",
        "log_likelihood",
        "n_params",
        "aic",
        "bic",
        "weight",
    ]
    np.testing.assert_allclose(table["aic"], 2 * table["n_params"] - 2 * table["log_likelihood"])
    bin_count = len(scgrn.get.trends(fitted, "gY"))
    np.testing.assert_allclose(table["bic"] - table["aic"], (np.log(bin_count) - 2) * table["n_params"])
    for _, rows in table.groupby("target"):
        assert rows["weight"].sum() == pytest.approx(1)
        assert rows["weight"].is_monotonic_decreasing
        assert rows["model"].is_unique
        assert {"none", "external"} <= set(rows["model"])


def test_an_edge_score_is_the_weight_of_its_gates_and_of_its_role_as_a_coregulator(fitted):
    models, edges = scgrn.get.models(fitted), scgrn.get.edges(fitted)
    weights = models.set_index(["target", "model"])["weight"]
    models = models[~models["effective_model"].isin(["none", "external"])]
    pairs = read_network_fit(fitted, current=True).pairs.set_index(["regulator", "target"])
    assert edges["score"].is_monotonic_decreasing
    assert len(edges) == 6
    for edge in edges.itertuples():
        has_edge = (models["target"] == edge.target) & models["model"].str.contains(edge.regulator)
        pair = pairs.loc[edge.regulator, edge.target]
        as_coregulator = sum(
            weights[edge.target, model] * pair.filter(like=f"given_{model}").sum()
            for model in ("external", "none")
        )
        assert edge.score == pytest.approx(models["weight"][has_edge].sum() + as_coregulator, abs=1e-7)
        assert fitted[:, [edge.regulator, edge.target]].varp["logic_models"][0, 1] == edge.score


def test_parameters_of_a_named_model_in_any_spelling(fitted):
    table = scgrn.get.parameters(fitted, "gZ", "or(gY-, gX+)")
    assert list(table) == ["parameter", "regulator", "estimate", "unit"]
    kappa = table.query("parameter == 'kappa'").set_index("regulator")["estimate"]
    assert kappa.to_dict() == pytest.approx({"gX": 400, "gY": 200}, rel=0.2)
    with pytest.raises(KeyError, match="not among the models"):
        scgrn.get.parameters(fitted, "gZ", "gZ+")
    for read_table in (scgrn.get.models, scgrn.get.parameters):
        with pytest.raises(KeyError, match="Did you mean 'gZ'"):
            read_table(fitted, "GZ")


def test_modifying_a_table_does_not_change_the_stored_result(fitted):
    adata = fitted.copy()
    for table, column in ((scgrn.get.models(adata), "weight"), (scgrn.get.edges(adata), "score")):
        table.loc[:, column] = 0.0
    assert_same_fit(adata, fitted)


def test_default_genes_are_the_variable_ones_without_housekeepers():
    adata = add_genes(simulate_ffl(), constant=1.0, Actb=2.0)
    adata.var["highly_variable"], adata.var["housekeeper"] = (
        adata.var_names != "constant",
        adata.var_names == "Actb",
    )
    assert set(scgrn.get.trends(fit_models(adata, max_inputs=1))["gene"]) == {"gX", "gY", "gZ"}
    assert get_best_models(fit_models(adata, "constant"), ["constant"]) == {"constant": "none"}
    with pytest.raises(ValueError, match="No gene is left"):
        fit_models(adata[:, ["constant", "Actb"]].copy())


@pytest.mark.parametrize("container", [list, set, iter, np.array, pd.Index, pd.Series])
def test_names_are_accepted_in_any_iterable(container, tmp_path):
    for options in (
        {"targets": container(["gZ"]), "regulators": container(["gX", "gY"])},
        {"regulators": {"gZ": container(["gX", "gY"])}},
        {"targets": "gZ", "models": container([FFL_GATES["gZ"], "gX+"])},
    ):
        adata = save_and_reload(fit_models(simulate_ffl(), **options), tmp_path)
        assert get_best_models(adata, ["gZ"]) == {"gZ": FFL_GATES["gZ"]}
        stored = adata.uns["logic_models"]["params"]["models" if "models" in options else "regulators"]
        assert len(stored) == 2


def test_each_target_has_its_own_regulators_or_models():
    adata = fit_models(
        simulate_ffl(), regulators={"gY": "gZ", "gX": []}, models={"gZ": ["or(gY-,gX+)", "gX-"]}
    )
    assert get_candidate_regulators(adata, "gY") == {"gZ"}
    assert get_candidate_regulators(adata, "gX") == set()
    assert set(scgrn.get.models(adata, "gZ")["model"]) == {"or(gX+,gY-)", "gX-", "none", "external"}


def test_max_inputs_caps_the_gates(fitted):
    assert scgrn.get.models(fitted)["model"].str.count(",").max() == 1
    assert scgrn.get.models(fit_models(simulate_ffl(), max_inputs=1))["model"].str.count(",").max() == 0


def test_a_dict_of_regulators_limits_the_edges_but_not_their_signs():
    adata = fit_models(simulate_ffl(), regulators={"gX": [], "gY": ["gX", "Sox2"], "gZ": ["gX", "gY", "gZ"]})
    assert len(scgrn.get.edges(adata)) == 3
    assert [get_candidate_regulators(adata, gene) for gene in adata.var_names] == [
        set(),
        {"gX"},
        {"gX", "gY"},
    ]
    assert get_best_models(adata) == FFL_GATES


def test_genie3_supplies_the_candidates_and_their_signs():
    adata = simulate_ffl()
    scgrn.tl.genie3(adata, targets="gY", n_trees=20, threshold=0.5, key_added="forest")
    assert list(scgrn.get.edges(adata, "forest").query("selected")["regulator"]) == ["gX"]
    fit_models(adata, "gY", candidates="genie3", genie3_key="forest")
    assert set(scgrn.get.models(adata)["model"]) == {"gX+", "none", "external"}
    with assert_raises_unchanged(adata, ValueError, "has no weights for the regulators of 'gX', 'gZ'"):
        fit_models(adata, candidates="genie3", genie3_key="forest")


def test_genie3_has_no_effect_unless_it_supplies_the_candidates(fitted):
    adata = simulate_ffl()
    scgrn.tl.genie3(adata, n_trees=2)
    assert_same_fit(fit_models(adata), fitted)


def test_resamples_mark_the_true_edges_as_stable_and_change_nothing_else(fitted):
    edges = scgrn.get.edges(fit_models(simulate_ffl(), n_resamples=4))
    pd.testing.assert_frame_equal(edges.drop(columns="stability"), scgrn.get.edges(fitted))
    assert (edges["stability"][:3] >= 0.75).all()
    assert (edges["stability"][3:] <= 0.5).all()


def test_copy_and_key_added(fitted):
    adata = simulate_ffl()
    result = scgrn.tl.fit_logic_models(
        adata, pseudotime="true_time", key_added="custom", copy=True, **MINIMAL_FIT_OPTIONS
    )
    assert (list(adata.uns), list(adata.varp), list(adata.obsm)) == (["truth"], [], [])
    assert (set(result.varp), set(result.obsm)) == ({"custom", "custom_sign"}, {"custom_time"})
    assert get_best_models(result, key="custom") == FFL_GATES
    pd.testing.assert_frame_equal(scgrn.get.edges(result, "custom"), scgrn.get.edges(fitted))
    pd.testing.assert_frame_equal(
        scgrn.get.parameters(result, "gY", key="custom"), scgrn.get.parameters(fitted, "gY")
    )


def test_the_stored_seed_repeats_a_fit_from_a_generator():
    adata = fit_models(simulate_ffl(), rng=np.random.default_rng(5))
    assert_same_fit(fit_models(simulate_ffl(), rng=adata.uns["logic_models"]["params"]["rng"]), adata)


def test_another_result_is_never_overwritten():
    adata = simulate_ffl()
    scgrn.tl.genie3(adata, n_trees=2)
    with assert_raises_unchanged(adata, ValueError, r"overwrite the result of `scgrn\.tl\.genie3`"):
        fit_models(adata, key_added="genie3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": []}, "`targets` is empty"),
        ({"models": "gX+"}, "regulate itself"),
        ({"targets": "gY", "models": "and(gX+"}, "gX"),
        ({"max_inputs": 5}, "`max_inputs`"),
        ({"candidates": "best"}, "`candidates`"),
        ({"prior_network": pd.DataFrame({"from": ["gX"], "to": ["gY"]})}, "needs the columns"),
        ({"prior_network": {"gY": ["Sox2"]}}, "No edge"),
        ({"prior_network": [("gX", "gY")]}, "DataFrame or a dict"),
        ({"pseudotime": np.arange(300)}, "must be a name"),
        ({"pseudotime": "stage"}, "must hold numbers"),
        ({"pseudotime": "day"}, "does not order the cells"),
        ({"fate_probabilities": "true_time"}, "from 1 to 200 branch names"),
        ({"branches": "stage", "fate_probabilities": "stage"}, "not both"),
        ({"duration": -1}, "`duration`"),
        ({"duration": {"other": 3}}, "one for each of 'all'"),
        ({"duration": 3, "collection_time": "day"}, "Leave `duration` out"),
        ({"collection_time": "partly known"}, "known for every cell"),
        ({"collection_time": "backwards"}, "Check the root"),
        ({"decay_prior": 0.25}, "`decay_prior`"),
        ({"decay_prior": (0.25, 0)}, "`decay_prior`"),
        ({"delay": -1}, "`delay`"),
        ({"delay": 2.0, "decay_prior": (0.25, 0.1)}, "needs `duration`"),
        ({"basal": "yes"}, "`basal`"),
        ({"retime": "auto"}, "`retime`"),
        ({"emulator": "spline"}, "`emulator`"),
        ({"scale": "log10"}, "`scale`"),
        ({"scale": "log2"}, "too high"),
        ({"noise": "poisson"}, "`noise`"),
        ({"noise": "nb"}, "needs counts"),
        ({"noise": "gaussian", "size_factors": np.ones(300)}, "apply to counts"),
        ({"n_resamples": -1}, "`n_resamples`"),
        ({"n_resamples": 2, "mask_obs": np.arange(300) < 30}, "`n_resamples` needs"),
        ({"mask_obs": np.arange(10)}, "`mask_obs`"),
        ({"key_added": "a/b"}, "`key_added`"),
        ({"n_jobs": 0}, "`n_jobs`"),
        ({"client": "local"}, "`client`"),
    ],
)
def test_an_invalid_argument_is_rejected_before_fitting(options, message, monkeypatch):
    monkeypatch.delattr("scgrn._inference.pipeline.estimate_hyperparameters")
    adata = simulate_ffl()
    time = adata.obs["true_time"]
    adata.obs["day"], adata.obs["backwards"], adata.obs["stage"] = time // 15, -time, "early"
    adata.obs["partly known"] = time.where(time < 20, np.inf)
    with assert_raises_unchanged(adata, (ValueError, TypeError), message):
        fit_models(adata, **options)


def test_a_duplicate_of_the_target_is_not_a_decisive_regulator():
    adata = scgrn.datasets.toggle_switch(noise=5)
    adata = add_genes(adata, duplicate=adata.X[:, 2] + np.random.default_rng(0).normal(0, 5, adata.n_obs))
    scgrn.tl.infer_grn(
        adata, adata.obs["true_time"].idxmin(), targets=["duplicate"], regulators=["gC"], n_trees=1
    )
    assert adata.varp["logic_models"].max() < 0.9


def test_shuffled_cells_and_another_rng_give_the_same_fit():
    """The pseudotime has ties, as at a steady state."""
    adata = simulate_ffl()
    adata.obs["pseudotime"] = adata.obs["true_time"].clip(upper=22).round(1)
    shuffled = adata[np.random.default_rng(0).permutation(adata.n_obs)].copy()
    scgrn.tl.fit_logic_models(adata, pseudotime="pseudotime")
    assert_same_fit(scgrn.tl.fit_logic_models(adata, pseudotime="pseudotime", rng=1, copy=True), adata)
    scgrn.tl.fit_logic_models(shuffled, pseudotime="pseudotime")
    np.testing.assert_allclose(shuffled.varp["logic_models"], adata.varp["logic_models"], atol=0.01)


@pytest.mark.parametrize("scale", ["linear", "log1p"])
@pytest.mark.parametrize("regulators", [[], ["gX"]])
def test_a_gene_that_rises_from_0_to_300_counts_is_fitted(regulators, scale):
    adata, rng = simulate_ffl(900), np.random.default_rng(0)
    levels = 300 / (1 + (20 / (adata.obs["true_time"] + 0.01)) ** 20)
    adata = add_genes(adata, hormone=rng.negative_binomial(1, 1 / (1 + levels)).astype(adata.X.dtype))[
        :, ["gX", "hormone"]
    ].copy()
    adata.X[:, 0] = rng.poisson(adata.X[:, 0] / 100)
    if scale == "log1p":
        adata.X = np.log1p(adata.X)
    scgrn.tl.fit_logic_models(adata, regulators={"hormone": regulators}, pseudotime="true_time", scale=scale)
    assert scgrn.get.models(adata).set_index("model")["weight"]["none"] < 1e-6
    observed, fitted = scgrn.get.trends(adata, "hormone")["observed"], scgrn.get.fit(adata)["fitted"]
    assert np.mean((observed - fitted) ** 2) < 0.3 * observed.var()


def test_a_model_without_parameters_gives_an_empty_table_of_numbers(fitted):
    table = scgrn.get.parameters(fitted, "gY", "external")
    assert table.empty
    assert table["estimate"].dtype == float
