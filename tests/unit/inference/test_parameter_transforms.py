"""The conversion between `theta` and natural units."""

from dataclasses import replace

import numpy as np
import pytest

from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._inference.parameter_transforms import from_natural_units, to_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT
from scgrn._model.gate_parser import parse_gate
from tests.helpers.small_fits import fit_models, simulate_ffl


@pytest.mark.parametrize("notation", ["none", "gX+", "and(gX+,gY-)", "or(gX+,gY-)"])
@pytest.mark.parametrize("is_extended", [False, True])
def test_natural_units_round_trip(notation, is_extended):
    adata = fit_models(
        simulate_ffl(), "gZ", models=notation, duration=27, basal=is_extended, delay=is_extended
    )
    fit, gate = read_network_fit(adata, current=True), parse_gate(notation)
    dataset = replace(fit.dataset, time_scale=3.7)
    mean, sd, lower, upper = fit.make_problem("gZ", [gate]).make_priors([gate])[0]
    thetas = np.clip(np.random.default_rng(0).normal(mean, sd, (20, PARAMETER_LAYOUT.size)), lower, upper)
    values = to_natural_units(dataset, "gZ", gate, thetas)
    np.testing.assert_allclose(from_natural_units(dataset, "gZ", gate, values), thetas, atol=1e-9)
    decay, alpha = map(PARAMETER_LAYOUT.get_index, ("decay", "alpha"))
    np.testing.assert_allclose(values[:, decay], np.exp(thetas[:, decay]) / 3.7)
    steady_state = np.exp(thetas[:, alpha]) * dataset.genes["gZ"].unit
    np.testing.assert_allclose(values[:, alpha] / values[:, decay], steady_state)
