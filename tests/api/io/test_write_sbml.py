"""`io.write_sbml`, validated with libSBML and simulated with RoadRunner and COPASI."""

import anndata as ad
import numpy as np
import pytest

import scgrn
from scgrn.io import write_sbml
from tests.helpers.export_fits import get_nested_gate_fit, get_special_name_fit
from tests.helpers.fitted_systems import get_fitted_ffl, get_fitted_toggle_switch, pivot_prediction


def read_validated_species_ids(path):
    libsbml = pytest.importorskip("libsbml")
    document = libsbml.readSBMLFromFile(str(path))
    assert document.getLevel() == 3
    assert document.checkConsistency() == document.getNumErrors() == 0
    return {species.getName(): species.getId() for species in document.getModel().getListOfSpecies()}


def assert_curves_close(actual, expected):
    ranges = np.maximum(np.ptp(expected.to_numpy(), axis=0), 0.01 * expected.to_numpy().max())
    assert (np.abs(np.asarray(actual) - expected.to_numpy()).max(axis=0) < 1e-3 * ranges).all()


@pytest.mark.parametrize(
    ("get_fit", "options"),
    [
        (get_fitted_ffl, {}),
        (lambda: get_fitted_ffl(delayed=True), {"start": 3.0, "state": {"gY": 250}}),
        (get_fitted_toggle_switch, {}),
        (lambda: get_nested_gate_fit().copy(), {}),
        (lambda: get_special_name_fit().copy(), {}),
    ],
    ids=["ffl", "delay and basal", "toggle switch", "nested gates", "special names"],
)
def test_sbml_is_consistent_and_roadrunner_matches_perturb(get_fit, options, tmp_path):
    roadrunner = pytest.importorskip("roadrunner")
    adata, path = get_fit(), tmp_path / "model.xml"
    scgrn.tl.perturb(adata, {}, n_draws=0, n_runs=0, **options)
    for branch in scgrn.get.perturbation(adata)["branch"].unique():
        write_sbml(adata, path, branch=branch, **options)
        species_ids, expected = read_validated_species_ids(path), pivot_prediction(adata, branch=branch)
        assert set(species_ids) == set(adata.var_names)
        selection = [f"[{species_ids[gene]}]" for gene in expected]
        actual = roadrunner.RoadRunner(str(path)).simulate(
            0, np.ptp(expected.index.to_numpy()), len(expected), selection
        )
        assert_curves_close(actual, expected)


def test_copasi_matches_perturb(tmp_path):
    copasi = pytest.importorskip("COPASI")
    adata = get_fitted_ffl(delayed=True)
    scgrn.tl.perturb(adata, {}, n_draws=0)
    write_sbml(adata, tmp_path / "model.xml")
    expected, model = pivot_prediction(adata), copasi.CRootContainer.addDatamodel()
    assert model.importSBML(str(tmp_path / "model.xml"))
    task = model.getTask("Time-Course")
    task.getProblem().setDuration(float(np.ptp(expected.index.to_numpy())))
    task.getProblem().setStepNumber(len(expected) - 1)
    assert task.process(True)
    series = task.getTimeSeries()
    columns = [list(series.getTitles()).index(gene) for gene in expected]
    assert_curves_close(
        [[series.getConcentrationData(row, column) for column in columns] for row in range(len(expected))],
        expected,
    )


def test_sbml_is_identical_after_reload_and_subsetting(tmp_path):
    pytest.importorskip("libsbml")
    adata = get_special_name_fit().copy()
    scgrn.tl.perturb(adata, {"Nkx2-5": 0, "Tal1/Scl": "high"}, start={"<early> & late/all": 0.5}, n_draws=2)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    for source, name in ((adata, "first.xml"), (ad.read_h5ad(tmp_path / "cells.h5ad")[:10], "second.xml")):
        write_sbml(source, tmp_path / name)
    assert (tmp_path / "first.xml").read_bytes() == (tmp_path / "second.xml").read_bytes()
