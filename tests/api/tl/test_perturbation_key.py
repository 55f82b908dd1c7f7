"""`perturbation_key`. `early` rises as `falling` falls, so controls cannot show which of them regulates a target."""

import numpy as np
import pytest

import scgrn
from scgrn._anndata.inputs.perturbations import read_knockouts
from tests.helpers.small_fits import assert_same_fit, get_best_models
from tests.helpers.splicing import CONTROL_LABEL, fit_counts, get_edge_table, simulate_counts

REGULATORS = ["early", "falling"]
TRUE_GATES = {"activated": "early+", "derepressed": "falling-"}


def simulate_knockouts(conditions=(CONTROL_LABEL, *REGULATORS), **options):
    return simulate_counts([*REGULATORS, *TRUE_GATES], conditions, cell_count=150, **options)


def fit_knockouts(adata, **options):
    defaults = {"regulators": REGULATORS, "perturbation_key": "knockout"}
    return fit_counts(adata, list(TRUE_GATES), **defaults | options)


def assert_regulators_are_separated(adata):
    assert get_best_models(adata, TRUE_GATES) == TRUE_GATES
    scores = get_edge_table(adata)["score"]
    assert min(scores["early", "activated"], scores["falling", "derepressed"]) > 0.95
    assert scores["early", "derepressed"] < 0.1
    # Loss of an inhibitor changes nothing where `early` is absent, so an AND of both remains possible.
    assert scores["falling", "activated"] < 0.4


@pytest.fixture(scope="module")
def fitted():
    return fit_knockouts(simulate_knockouts())


def test_knockouts_separate_mirrored_regulators(fitted):
    controls = fit_knockouts(simulate_knockouts([CONTROL_LABEL] * 3), perturbation_key=None)
    assert get_edge_table(controls)["score"].min() > 0.15
    assert_regulators_are_separated(fitted)
    assert get_edge_table(fitted)["log_odds_knockout"]["early", "activated"] > 0


def test_controls_are_not_needed():
    assert_regulators_are_separated(fit_knockouts(simulate_knockouts(REGULATORS)))


def test_transcript_that_persists_after_the_knockout_has_no_effect():
    assert_regulators_are_separated(fit_knockouts(simulate_knockouts(keeps_transcript=True)))


def test_each_condition_has_its_own_branch(fitted):
    times = fitted.obsm["logic_models_time"]
    branches = scgrn.get.trends(fitted)["branch"].unique()
    assert list(branches) == ["all", "all (early knock-out)", "all (falling knock-out)"]
    expected = fitted.obs[["knockout"]].to_numpy() == np.array([CONTROL_LABEL, *REGULATORS])
    np.testing.assert_array_equal(times.notna(), expected)
    assert np.abs(times.max(axis=1) - fitted.obs["time"]).mean() < 1


@pytest.mark.parametrize("control_label", [None, "", "NTC_1"])
def test_any_label_that_is_not_a_gene_marks_a_control(fitted, control_label):
    adata = simulate_knockouts()
    labels = {CONTROL_LABEL: control_label, "early": "EARLY", "falling": " falling "}
    adata.obs["knockout"] = [labels[label] for label in adata.obs["knockout"]]
    assert_same_fit(fit_knockouts(adata), fitted)


def test_ctrl_marks_a_control_although_a_gene_has_that_symbol():
    adata = simulate_counts(["early", "late"], cell_count=4)
    adata.var_names, adata.obs["knockout"] = ["KLF1", "CTRL"], ["ctrl", "NEG_CTRL", "Klf1", "CTRL"]
    assert read_knockouts(adata, "knockout").tolist() == ["", "", "KLF1", "CTRL"]


def test_condition_that_was_collected_at_one_time_is_rejected():
    adata = simulate_knockouts()
    adata.obs["day"] = adata.obs["time"] // 4
    mask = ((adata.obs["knockout"] != "early") | (adata.obs["day"] == 4)).to_numpy()
    with pytest.raises(ValueError, match=r"has one on 'all \(early knock-out\)'"):
        fit_knockouts(adata, collection_time="day", duration=None, mask_obs=mask)


def test_self_activation_is_found_from_knockouts():
    adata = simulate_counts(["pulse", "bistable", "transient"], [CONTROL_LABEL, "pulse"], cell_count=150)
    regulators = {gene: ["pulse", gene] for gene in ("bistable", "transient")}
    fit_counts(adata, regulators=regulators, perturbation_key="knockout")
    assert get_best_models(adata, regulators) == {"bistable": "or(bistable+,pulse+)", "transient": "pulse+"}


def test_condition_with_too_few_cells_is_left_out_with_a_warning(caplog):
    adata = fit_knockouts(simulate_knockouts()[:303].copy())
    assert "Too few cells to fit the conditions 'falling'" in caplog.text
    assert adata.obsm["logic_models_time"].notna().any(axis=1).tolist() == [True] * 300 + [False] * 3


@pytest.mark.parametrize("keeps_transcript", [False, True])
def test_knockout_of_the_target_does_not_count_against_its_gate(keeps_transcript):
    conditions = [CONTROL_LABEL, *REGULATORS, "derepressed"]
    adata = fit_knockouts(simulate_knockouts(conditions, keeps_transcript=keeps_transcript))
    assert_regulators_are_separated(adata)
    assert scgrn.get.fit_quality(adata)["r_squared"].min() > 0.9
