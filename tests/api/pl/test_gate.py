"""`pl.gate`."""

import numpy as np
from numpy.testing import assert_allclose

from scgrn import get, pl
from tests.helpers.plots import NESTED_GATE


def test_response_surface_matches_the_gate_equation(stored_adata):
    estimates = get.parameters(stored_adata, "gE", NESTED_GATE, key="other").set_index(
        ["parameter", "regulator"]
    )["estimate"]

    def evaluate_activation(name, level):
        return level ** estimates["hill", name] / (
            level ** estimates["hill", name] + estimates["kappa", name] ** estimates["hill", name]
        )

    ax = pl.gate(stored_adata, "gE", NESTED_GATE, held={"gC": 300.0}, key="other", show=False)
    surface, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    b, f = np.meshgrid(np.linspace(left, right, len(surface)), np.linspace(bottom, top, len(surface)))
    synthesis = estimates["alpha", ""] * evaluate_activation("gB", b) * (1 - evaluate_activation("gF", f))
    synthesis += estimates["alpha_2", ""] * evaluate_activation("gC", 300.0)
    assert_allclose(surface, synthesis / estimates["decay", ""], rtol=1e-6, atol=1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.images[0].origin) == ("gB", "gF", "lower")
    assert_allclose(
        ax.lines[0].get_xdata(),
        get.trends(stored_adata, "gB", key="other")["trend"][: len(ax.lines[0].get_xdata())],
    )
    low_panel, high_panel = pl.gate(
        stored_adata, "gE", NESTED_GATE, regulators=["gC", "gF"], key="other", show=False
    )
    assert high_panel.images[0].get_array().max() > low_panel.images[0].get_array().max()
    assert high_panel.images[0].get_clim() == low_panel.images[0].get_clim()
