"""The time axis and the kinetic options of `tl.fit_logic_models`."""

import numpy as np
import pandas as pd
import pytest

import scgrn
from tests.helpers.small_fits import (
    FFL_GATES,
    fit_models,
    get_best_models,
    get_estimate,
    simulate_ffl,
)


@pytest.fixture(scope="module")
def fitted():
    return fit_models(simulate_ffl())


def get_decay_unit(adata):
    return scgrn.get.parameters(adata, "gY", "gX+").set_index("parameter")["unit"]["decay"]


def compute_time_error(adata):
    return (adata.obsm["logic_models_time"]["all"] - adata.obs["true_time"]).std()


def test_a_duration_changes_only_the_unit_of_time(fitted):
    length = simulate_ffl().obs["true_time"].max()
    adata = fit_models(simulate_ffl(), duration=length)
    assert (get_decay_unit(fitted), get_decay_unit(adata)) == ("1 / branch length", "1 / time")
    for parameter, factor in (("decay", length), ("alpha", length), ("kappa", 1)):
        expected = get_estimate(fitted, "gY", parameter, "gX+") / factor
        assert get_estimate(adata, "gY", parameter, "gX+") == pytest.approx(expected, rel=1e-3)
    assert get_estimate(adata, "gY", "decay", "gX+") == pytest.approx(0.25, rel=0.3)
    np.testing.assert_allclose(
        adata.obsm["logic_models_time"]["all"], adata.obs["true_time"], atol=0.1 * length
    )


@pytest.mark.parametrize("convert_days", [np.asarray, pd.Categorical, lambda days: days.astype(str)])
def test_collection_times_correct_uneven_sampling(convert_days):
    adata = simulate_ffl(900)
    adata = adata[(adata.obs["true_time"] < 10) | (np.arange(900) % 4 == 0)].copy()
    adata.obs["day"] = convert_days((adata.obs["true_time"] // 3 * 3 + 1.5).to_numpy())
    fit_models(adata, collection_time="day")
    assert compute_time_error(adata) < compute_time_error(fit_models(adata.copy(), duration=27)) / 3
    assert get_decay_unit(adata) == "1 / time"
    assert get_estimate(adata, "gY", "decay", "gX+") == pytest.approx(0.25, rel=0.3)


def test_a_decay_prior_alone_sets_the_unit_of_time():
    hours, minutes = (
        fit_models(simulate_ffl(), decay_prior=(0.25, 0.025)),
        fit_models(simulate_ffl(), decay_prior=(0.25 / 60, 0.025 / 60)),
    )
    assert get_decay_unit(hours) == "1 / time"
    assert get_estimate(hours, "gY", "decay", "gX+") == pytest.approx(0.25, rel=0.2)
    assert get_estimate(hours, "gY", "alpha", "gX+") == pytest.approx(100, rel=0.2)
    assert get_estimate(minutes, "gY", "alpha", "gX+") == pytest.approx(100 / 60, rel=0.2)


def test_a_narrow_decay_prior_applies_together_with_a_duration():
    adata = fit_models(simulate_ffl(), "gY", duration=27, decay_prior=(0.4, 0.001))
    assert get_estimate(adata, "gY", "decay", "gX+") == pytest.approx(0.4, rel=0.02)


def test_linear_emulators_find_the_gates_too(fitted):
    adata = fit_models(simulate_ffl(), emulator="linear")
    assert get_best_models(adata) == FFL_GATES
    assert not np.allclose(scgrn.get.trends(adata)["trend"], scgrn.get.trends(fitted)["trend"])


@pytest.mark.parametrize("choice", [None, False, True])
@pytest.mark.parametrize("parameter", ["delay", "basal"])
def test_delay_and_basal_synthesis_are_fitted_only_if_requested_or_supported(parameter, choice):
    table = scgrn.get.parameters(fit_models(simulate_ffl(), "gY", **{parameter: choice}), "gY", "gX+")
    assert (parameter in set(table["parameter"])) == bool(choice)


def test_a_delay_is_given_in_the_unit_of_time():
    assert get_estimate(
        fit_models(simulate_ffl(), "gY", delay=1.5, duration=27), "gY", "delay", "gX+"
    ) == pytest.approx(1.5)


def test_basal_synthesis_is_estimated():
    kinetics = {"alpha": 100, "decay": 0.25, "basal": 50, "kappa": 450, "hill": 10}
    adata = scgrn.datasets.simulate(
        {"gX": "external", "gY": "gX+"},
        logistic={"gX": (1 / 7, 1000)},
        start={"gX": 100, "gY": 200},
        duration=35,
        system_noise=1,
        noise=10,
        **kinetics,
    )
    fit_models(adata, basal=True, duration=35)
    level = get_estimate(adata, "gY", "basal", "gX+") / get_estimate(adata, "gY", "decay", "gX+")
    assert level == pytest.approx(50 / 0.25, rel=0.2)


@pytest.mark.parametrize("retime", [True, None])
def test_retiming_reduces_the_error_from_uneven_sampling(retime):
    errors = []
    for seed in range(3):
        adata = simulate_ffl(900, noise=5, seed=seed)
        adata = adata[(adata.obs["true_time"] < 10) | (np.arange(900) % 4 == 0)].copy()
        errors.append(
            [compute_time_error(fit_models(adata, duration=27, retime=choice)) for choice in (False, retime)]
        )
    by_rank, retimed = np.mean(errors, axis=0)
    assert retimed < 0.85 * by_rank
