"""`fit_network` on plain arrays, and its configuration."""

import inspect
from dataclasses import MISSING, FrozenInstanceError, fields

import numpy as np
import pytest
from scipy import sparse

import scgrn
from scgrn._anndata.inputs.fit import FitSelection
from scgrn._data.measurement import Measurement
from scgrn._data.observations import DetectionLimits, Observations
from scgrn._data.ordered_cells import OrderedCells
from scgrn._inference.config import FitConfig
from scgrn._inference.pipeline import FitData, fit_network
from scgrn._inference.target_fit import TargetSpec
from scgrn._model.gates import GateInput
from tests.helpers.small_fits import simulate_ffl


def test_the_true_edge_is_recovered_from_arrays():
    adata = simulate_ffl()
    times = adata.obs[["true_time"]].to_numpy()
    specs = [TargetSpec("gY", [GateInput("gX", 1), GateInput("gX", -1)], 1)]
    data = FitData(
        Observations(genes=["gX", "gY"], values=adata.X[:, :2], measurement=Measurement()),
        OrderedCells(
            pseudotime=times, membership=np.ones_like(times), branch_indices=[0], branch_names=["a"]
        ),
        specs,
        specs,
    )
    result = fit_network(data, FitConfig(delay=False, basal=False, retime=False, n_resamples=2))
    assert result.edges.iloc[0, :3].tolist() == ["gX", "gY", 1]
    assert result.stability == {("gX", "gY"): 1.0}
    assert np.corrcoef(result.cell_times[:, 0], times[:, 0])[0, 1] > 0.99


def test_a_config_is_validated_and_immutable():
    with pytest.raises(ValueError, match="needs `duration`"):
        FitConfig(delay=2.0, decay_prior=(0.25, 0.1))
    config = FitConfig(delay=2.0, decay_prior=(0.25, 0.1), time_source="mean_duration")
    with pytest.raises(FrozenInstanceError):
        config.delay = -1


def test_the_defaults_equal_those_of_the_public_function():
    parameters = inspect.signature(scgrn.tl.fit_logic_models).parameters
    defaults = {
        field.name: field.default
        for field in (*fields(FitConfig), *fields(FitSelection))
        if field.default is not MISSING and field.name not in ("time_source", "seed")
    }
    assert defaults == {name: parameters[name].default for name in defaults}


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_each_chunk_gets_the_masks_and_limits_of_its_genes(storage, monkeypatch):
    monkeypatch.setattr("scgrn._data.observations.VALUES_PER_CHUNK", 4)
    values = np.array([[0.0, 5, 6], [7, 8, 0]])
    observations = Observations(
        genes=["a", "b", "c"],
        values=storage(values),
        measurement=Measurement("log2", "censored"),
        failure_masks=(storage(values == 5), storage(values == 6)),
        detected=storage(values > 0),
        limits=DetectionLimits(np.array([1.0, 2]), np.array([10.0, 20, 30])),
    )
    chunks = list(observations.iterate_chunks())
    assert [chunk.values.tolist() for chunk in chunks] == [[[0, 5], [7, 8]], [[6], [0]]]
    assert np.hstack([chunk.usable for chunk in chunks]).tolist() == [[1, 0, 0], [1, 1, 1]]
    assert np.hstack([chunk.undetected for chunk in chunks]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert np.hstack([chunk.limits for chunk in chunks]).tolist() == [[11, 21, 31], [12, 22, 32]]
