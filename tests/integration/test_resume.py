"""`checkpoint_dir` in the public steps."""

import logging
import os
import signal
import subprocess
import sys
from copy import replace
from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._inference.mcmc.models import SamplingContext
from scgrn._inference.mcmc.priors import PriorSpec
from scgrn.tl._chosen_models import open_model_checkpoint

OPTIONS = {"pseudotime": "true_time", "max_inputs": 1, "delay": False, "retime": False}
KILLED_SCRIPT = f"""
import os, signal, anndata, scgrn
from scgrn._utils.checkpoints import Checkpoint

def save_and_kill(self, name, result, save=Checkpoint.save):
    save(self, name, result)
    if "1" in self.list_names():
        os.kill(os.getpid(), signal.SIGKILL)

Checkpoint.save = save_and_kill
scgrn.tl.fit_logic_models(anndata.read_h5ad("cells.h5ad"), checkpoint_dir="checkpoint", n_jobs=1, **{OPTIONS})
"""


@pytest.fixture(scope="module")
def fitted():
    return scgrn.tl.fit_logic_models(scgrn.datasets.ffl(noise=20), copy=True, **OPTIONS)


@pytest.fixture
def count_resumptions(caplog):
    caplog.set_level(logging.INFO, "scgrn")
    return lambda: caplog.text.count("are read from `checkpoint_dir`")


def test_killed_fit_resumes_in_another_process_with_the_same_result(fitted, tmp_path, caplog):
    scgrn.datasets.ffl(noise=20).write_h5ad(tmp_path / "cells.h5ad")
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    process = subprocess.run([sys.executable, "-c", KILLED_SCRIPT], cwd=tmp_path, env=environment)
    assert process.returncode == -signal.SIGKILL

    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    with caplog.at_level(logging.INFO, "scgrn"):
        scgrn.tl.fit_logic_models(adata, checkpoint_dir=tmp_path / "checkpoint", n_jobs=2, **OPTIONS)
    assert "2 of 3 results are read" in caplog.text
    for read_table in (scgrn.get.models, partial(scgrn.get.parameters, target="gY"), scgrn.get.edges):
        pd.testing.assert_frame_equal(read_table(adata), read_table(fitted), check_exact=True)


def test_fit_of_other_values_or_options_does_not_read_the_checkpoint(tmp_path, count_resumptions):
    adata = scgrn.datasets.ffl(noise=20)
    scgrn.tl.fit_logic_models(adata, "gY", checkpoint_dir=tmp_path, **OPTIONS)
    scgrn.tl.fit_logic_models(adata, "gY", checkpoint_dir=tmp_path, **OPTIONS, basal=True)
    adata.X[5, 1] += 1
    scgrn.tl.fit_logic_models(adata, "gY", checkpoint_dir=tmp_path, **OPTIONS)
    assert count_resumptions() == 0


def test_genie3_reads_the_checkpoint_only_for_the_same_seed(tmp_path, count_resumptions):
    adata = scgrn.datasets.ffl(noise=20)
    first, second, other = (
        scgrn.tl.genie3(adata, n_trees=20, rng=seed, checkpoint_dir=tmp_path, copy=True).varp["genie3"]
        for seed in (0, 0, 1)
    )
    assert count_resumptions() == 1
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("step", ["sample_posterior", "model_evidence"])
def test_samplers_read_the_checkpoint_only_for_the_same_priors(step, fitted, tmp_path, count_resumptions):
    for median, expected_count in [(18, 0), (18, 1), (20, 1)]:
        priors = {"decay": stats.lognorm(0.5, scale=median)}
        getattr(scgrn.tl, step)(fitted, "gY", models="gX+", priors=priors, checkpoint_dir=tmp_path, copy=True)
        assert count_resumptions() == expected_count


def test_model_checkpoint_does_not_depend_on_the_order_of_the_stimuli(fitted, tmp_path):
    network_fit, names = read_network_fit(fitted, current=True), [f"dose {index}" for index in range(500)]
    stimulus_sets = frozenset(names), frozenset(reversed(names))
    assert list(stimulus_sets[0]) != list(stimulus_sets[1])
    for stimuli in stimulus_sets:
        fit = replace(network_fit, dataset=replace(network_fit.dataset, stimuli=stimuli))
        context = SamplingContext(fit, PriorSpec("default", {}, False), 0)
        open_model_checkpoint(tmp_path, "posterior", context).save(0, None)
    assert len(list(tmp_path.iterdir())) == 1
