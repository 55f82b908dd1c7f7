"""What changes, and what must not, when a file of format 1 is read."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scgrn import get, tl
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._anndata.results.tables import make_long_table
from tests.helpers.small_fits import save_and_reload
from tests.helpers.workflow import read_all_tables, read_fixture, read_recorded_tables

EVIDENCE_KEY = "logic_models_evidence"


@pytest.fixture
def adata():
    return read_fixture(1)


def test_reading_does_not_modify_the_object(adata):
    expected = joblib.hash(read_fixture(1).uns)
    read_all_tables(adata)
    assert joblib.hash(adata.uns) == expected


@pytest.mark.parametrize(("has_basal", "basal_scale"), [([False] * 3, 0), ([False, True, False], 1)])
def test_hyperparameters_are_mapped_to_their_new_names(adata, has_basal, basal_scale):
    entry = adata.uns["logic_models"]
    entry["genes"]["basal"] = has_basal
    entry |= {"counted": 0.25, "delay": 0.1}
    entry["priors"] = make_long_table(
        [
            ("decay", 2.0, 0.5, -1, 5),
            ("activation_hill", 1.0, 0.4, -1, 3),
            ("inhibition_hill", 1.6, 0.4, 0, 4),
        ],
        ["parameter", "mean", "sd", "lower", "upper"],
    )
    result = read_network_fit(adata, current=True).dataset.hyperparameters
    assert (result.basal_scale, result.rank_time_fraction, result.delay) == (basal_scale, 0.25, 0.1)
    assert result.decay == (2.0, 0.5, -1, 5)
    assert_allclose(result.hill, [1.3, 0.5, -1, 4])


def test_intervals_are_those_of_the_stored_draws(adata):
    table, draws = get.parameters(adata, "gY", "gX+").dropna(), get.draws(adata, "gY", "gX+")
    expected = draws.drop(columns=["chain", "step"]).quantile([0.025, 0.975]).T
    assert_allclose(table[["lower", "upper"]], expected)


@pytest.mark.parametrize(
    ("trust", "chance_share", "verdict"),
    [
        (1, None, "decisive"),
        (0.5, None, "strong"),
        (1, 0.75, "substantial"),
        (0.5, 1, "cannot be told apart"),
    ],
)
def test_verdicts_keep_their_discount(adata, trust, chance_share, verdict):
    entry = adata.uns[EVIDENCE_KEY]
    entry["params"]["trust"] = trust
    entry["models"] = entry["models"].assign(log_evidence=[0.0, -6.0], log_evidence_se=0.05)
    if chance_share is None:
        del entry["twins"]
    else:
        rows = [("gY", *entry["models"]["model"], chance_share)]
        entry["twins"] = make_long_table(rows, ["target", "model", "rival", "chance_share"])
    assert get.bayes_factors(adata)[["log_bayes_factor", "verdict"]].values.tolist() == [[6.0, verdict]]


def test_new_evidence_of_another_target_keeps_the_stored_verdicts(adata, tmp_path):
    adata.uns[EVIDENCE_KEY]["params"]["trust"] = 0.5
    expected = get.bayes_factors(adata, "gY")
    tl.model_evidence(adata, "gZ/1", models=["gX+", "none"], max_error=0.5)
    adata = save_and_reload(adata, tmp_path)
    pd.testing.assert_frame_equal(get.bayes_factors(adata, "gY"), expected)
    new_factors = get.bayes_factors(adata, "gZ/1")
    assert_allclose(new_factors["margin"], 2 * new_factors["log_bayes_factor_se"])


def test_new_evidence_is_not_compared_with_that_of_the_old_likelihood(adata):
    stored = adata.uns["logic_models"]["models"]
    stored["log_laplace"] += 1000
    tl.model_evidence(adata, "gY", models=["gX+", "external"], max_error=0.5)
    factors = get.bayes_factors(adata)
    assert {factors["model"].item(), factors["rival"].item()} == {"gX+", "external"}
    assert factors["log_bayes_factor"].item() < 20


def test_bic_counts_cells_until_the_models_are_fitted_again(adata):
    def get_sample_sizes():
        table = get.models(adata)
        return np.exp((table["bic"] + 2 * table["log_likelihood"]) / table["n_params"])

    assert_allclose(get.models(adata)["bic"], read_recorded_tables(1)["models"]["bic"])
    assert_allclose(get_sample_sizes(), adata.n_obs)
    tl.refine_network(adata)
    assert_allclose(get_sample_sizes(), len(get.trends(adata, "gY")))
    assert adata.uns["logic_models"]["params"]["format_version"] == 2
    assert "trust" not in adata.uns["logic_models"]
