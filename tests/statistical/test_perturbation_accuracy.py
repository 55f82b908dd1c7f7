"""`tl.perturb` against the true systems."""

import numpy as np
import pytest

import scgrn
from scgrn.tl import perturb
from tests.helpers.fitted_systems import (
    get_fitted_ffl,
    get_fitted_toggle_switch,
)
from tests.helpers.known_systems import (
    PERTURBATIONS,
    compare_curves,
    find_large_shifts,
)


@pytest.mark.parametrize(
    ("system", "levels"), [(system, levels) for system, cases in PERTURBATIONS.items() for levels in cases]
)
def test_curves_on_true_times_are_within_tenth_of_true_range(system, levels):
    # The fit assumes a time error that falls with the cell count; at 300 cells it smooths the steep gates.
    adata = get_fitted_ffl(n_cells=3000) if system == "ffl" else get_fitted_toggle_switch()
    perturb(adata, levels, start="committed", n_runs=0)
    error, coverage = compare_curves(system, scgrn.get.perturbation(adata), levels)
    assert error < 0.1
    assert coverage > 0.8


@pytest.mark.parametrize("gene", ["gC", "gD"])
def test_knock_out_of_switch_gene_shifts_cells_to_opposite_fate(gene):
    adata = get_fitted_toggle_switch()
    perturb(adata, {gene: 0})
    table = scgrn.get.fates(adata)
    expected, predicted = np.array(find_large_shifts(adata, gene, table)).T
    assert np.sign(predicted).tolist() == np.sign(expected).tolist() and len(expected) == 2
    assert table[["observed", "unperturbed", "perturbed"]].sum().tolist() == pytest.approx([1, 1, 1])
    unaffected_fates = ["to gE", "to gF"]
    assert table.set_index("fate")["shift"][unaffected_fates].abs().max() < 0.01


def test_knock_out_of_upstream_switch_shifts_all_cells_to_opposite_lineage():
    adata = get_fitted_toggle_switch()
    perturb(adata, {"gA": 0})
    fractions = scgrn.get.fates(adata).set_index("fate")["perturbed"]
    assert all(
        expected * predicted > 0
        for expected, predicted in find_large_shifts(adata, "gA", scgrn.get.fates(adata))
    )
    assert fractions[["to gE", "to gF"]].sum() > 0.95
