"""The stochastic simulations of `tl.perturb`: fates and system noise."""

import numpy as np
import pytest

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._model.interventions import NO_INTERVENTION
from scgrn._prediction.calibrated_network import CalibratedNetwork
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.noise import make_system_noise
from scgrn._prediction.population import CellPopulation
from scgrn.tl import perturb
from tests.helpers.fitted_systems import (
    get_fitted_ffl,
    get_fitted_toggle_switch,
    pivot_prediction,
)


def test_double_knock_out_of_switch_gives_no_fate():
    adata = get_fitted_toggle_switch()
    perturb(adata, {"gC": 0, "gD": 0}, n_runs=200)
    table = scgrn.get.fates(adata).set_index("fate")
    lost_fraction = table["unperturbed"][["to gC", "to gD"]].sum()
    assert table["shift"]["none"] == pytest.approx(lost_fraction, abs=0.03) and lost_fraction > 0.2
    assert not pivot_prediction(adata)[["gC", "gD"]].any(axis=None)


def test_knock_out_after_commitment_does_not_shift_fates():
    adata = get_fitted_toggle_switch()
    perturb(adata, {"gC": 0}, onset=500, end=600, n_draws=16, n_runs=100)
    assert scgrn.get.fates(adata)["shift"].abs().max() <= 0.05


def test_stochastic_runs_have_ornstein_uhlenbeck_variance():
    network_fit = read_network_fit(get_fitted_ffl(), current=True)
    ensemble = NetworkEnsemble(network_fit, {}, draw_count=0, averages_models=False, seed=0)
    decay = scgrn.get.parameters(get_fitted_ffl(), "gY").set_index("parameter")["estimate"]["decay"]
    network = CalibratedNetwork(ensemble, np.arange(3))
    population = CellPopulation(network, make_system_noise(ensemble.reference, 5.0), 1600)
    (batch,) = population.make_batches(NO_INTERVENTION)
    noises = (population.draw_noise(group)[0] for group in range(population.group_count))
    final_states = np.hstack([network.simulate_batch(0, batch, noise, 200)[-1] for noise in noises])
    assert final_states[1].std() == pytest.approx(5 / np.sqrt(2 * decay), rel=0.06)
    assert np.ptp(final_states[0]) == 0


def test_estimated_system_noise_matches_simulated_value():
    adata = scgrn.datasets.simulate(
        {"a": "none"}, alpha=20, decay=2, start=10, system_noise=0.8, duration=4, n_cells=2000
    )
    # A gene at its steady state has no information on its decay rate.
    scgrn.tl.fit_logic_models(
        adata, models={"a": "none"}, pseudotime="true_time", duration=4, decay_prior=(2, 0.1)
    )
    perturb(adata, {})
    assert scgrn.get.perturbation_setup(adata)["system_noise"][0] == pytest.approx(0.8, rel=0.2)


def test_fate_mismatch_is_logged(caplog):
    adata = get_fitted_toggle_switch()
    perturb(adata, {}, n_draws=16, n_runs=64)
    assert not caplog.records
    perturb(adata, {}, n_draws=16, n_runs=64, system_noise=1e5)
    assert "unreliable" in caplog.text
