"""The environment in which the code blocks of documentation pages run."""

import inspect
from functools import partial, wraps
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import pytest

import scgrn

DATASET_DIRECTORIES = {"moignard13": "moignard2013", "pancreas": "pancreas"}


def memoize_step(step):
    """Wrap an in-place `step` so that it runs once for equal data and arguments."""
    results = {}

    @wraps(step)
    def run_step(adata, *args, **kwargs):
        arguments = inspect.signature(step).bind(None, *args, **kwargs).arguments
        key = joblib.hash((adata.X, repr(adata), repr(adata.uns), repr(arguments)))
        if key not in results:
            step(adata, *args, **kwargs)
            results[key] = adata.copy()
            return
        result = results[key].copy()
        for attribute in ("obs", "var", "obsm", "varm", "obsp", "varp", "uns"):
            setattr(adata, attribute, getattr(result, attribute))

    return run_step


@pytest.fixture(scope="session")
def memoized_steps():
    """Many pages start with the same fit, and some also sample the same models."""
    names = ("infer_grn", "sample_posterior", "model_evidence")
    return {name: memoize_step(getattr(scgrn.tl, name)) for name in names}


@pytest.fixture
def example_environment(memoized_steps, request, monkeypatch, tmp_path):
    """A temporary working directory, shared fits, and the data sets on local files."""
    working_directory = Path.cwd()

    def load_local_dataset(load_dataset, directory_name):
        directory = working_directory / request.getfixturevalue("public_data") / directory_name
        if not directory.is_dir():
            pytest.skip(f"`datasets.{load_dataset.__name__}` would download its file: {directory} is absent")
        return load_dataset(cache_dir=directory)

    for name, directory_name in DATASET_DIRECTORIES.items():
        monkeypatch.setattr(
            scgrn.datasets, name, partial(load_local_dataset, getattr(scgrn.datasets, name), directory_name)
        )
    for name, step in memoized_steps.items():
        monkeypatch.setattr(scgrn.tl, name, step)
    monkeypatch.setattr(plt, "show", lambda: None)  # warns on the Agg backend
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")
