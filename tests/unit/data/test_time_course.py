import numpy as np
import pytest

from scgrn._data.binning import bin_cells
from scgrn._data.measurement import Measurement
from scgrn._data.observations import Observations
from scgrn._data.time_course import find_stimuli, is_ordered_by_time_alone

TIMES = np.repeat([0.0, 1, 2, 3, 4, 6, 8, 12], 60)


def make_observations(**values):
    matrix = np.column_stack(list(values.values()))
    return Observations(genes=list(values), values=matrix, measurement=Measurement("linear", "gaussian"))


@pytest.mark.parametrize("gene_count", [3, 10])
@pytest.mark.parametrize(("stage_sd", "expected"), [(0.0, True), (2.0, False)])
def test_cells_are_ordered_within_a_time_only_if_their_stages_differ(stage_sd, expected, gene_count):
    rng = np.random.default_rng(0)
    stages = rng.normal(TIMES, stage_sd)
    values = {f"g{index}": rng.normal(100 + (-1) ** index * stages, 0.5) for index in range(gene_count)}
    assert is_ordered_by_time_alone(make_observations(**values), TIMES) == expected


def test_cells_that_are_ordered_by_time_have_one_node_for_each_time():
    binning = bin_cells(TIMES[:, None], np.ones((len(TIMES), 1)), [0], collection_times=TIMES)
    np.testing.assert_allclose(binning.grid.time * binning.duration, np.unique(TIMES), atol=1e-9)
    np.testing.assert_allclose(binning.bins.toarray(), np.unique(TIMES)[:, None] == TIMES)
    assert binning.rank_time_fraction == 0


def test_stimulus_varies_between_times_only():
    observations = make_observations(
        dose=1.0 * (TIMES > 0),
        constant=np.full(len(TIMES), 3.0),
        silent=0 * TIMES,
        noisy=np.random.default_rng(0).normal(TIMES + 10, 0.01),
    )
    assert find_stimuli(observations, TIMES) == {"dose"}
    assert not find_stimuli(observations, np.arange(len(TIMES), dtype=float))
