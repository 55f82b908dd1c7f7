"""Simulation-based calibration of the samplers."""

import numpy as np
import pytest
from scipy import stats

import scgrn
from benchmarks.common.posterior_cases import (
    compute_calibration_ranks,
)
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._inference.mcmc.sampling import (
    SAMPLERS,
)
from scgrn._model.gate_parser import parse_gate


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_calibration_ranks_of_gate_posterior_are_uniform(sampler):
    adata, gate = scgrn.datasets.ffl(60, noise=40), parse_gate("gX+")
    scgrn.tl.fit_logic_models(adata, "gY", models="gX+", pseudotime="true_time", delay=False, basal=False)
    problem = read_network_fit(adata, current=True).make_problem("gY", [gate])
    ranks = np.array([compute_calibration_ranks(problem, gate, sampler, seed) for seed in range(12)])
    assert stats.kstest(ranks, "uniform").pvalue.min() > 0.01 / ranks.shape[1]
    assert 0.35 < np.mean(np.abs(ranks - 0.5) < 0.25) < 0.65
