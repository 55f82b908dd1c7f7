"""The examples that scgrn 0.1.0 documented run against the current code, given the changelog's upgrade steps."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData

import scgrn
from tests.helpers.docstrings import PUBLIC_FUNCTIONS, assert_doctest_passes, parse_examples
from tests.helpers.examples import assert_block_runs, write_ct_tables

EXAMPLE_DIRECTORY = Path(__file__).parents[1] / "data" / "examples_0.1.0"
PAGES = tomllib.loads((EXAMPLE_DIRECTORY / "pages.toml").read_text("utf-8"))
DOCSTRINGS = tomllib.loads((EXAMPLE_DIRECTORY / "docstrings.toml").read_text("utf-8"))

UNRUNNABLE_PAGES = {
    "docs/scaling.md": "its only block submits jobs to a SLURM cluster",
    "tutorials/rna_seq.ipynb": "every cell depends on the download of `sc.datasets.paul15`",
}
# The upgrade steps of CHANGELOG.md: a removed field, and a target whose best model is now `external`.
UPGRADE_STEPS = {
    'fit["trust"]': "scgrn.get.fit_quality(adata)",
    'get.parameters(adata, "gata2")': 'get.parameters(adata, "gata2", "gfi1b+")',
}
# By docstring: the former `mean` was the best network's curve.
DOCSTRING_UPGRADE_STEPS = {"tl.perturb": ('{"gX": 0.0})', '{"gX": 0.0}, n_draws=0)')}
# `test_docs.py` runs the current docstrings, so a released one runs here only if it differs.
CHANGED_DOCSTRINGS = [
    name
    for name, text in DOCSTRINGS.items()
    if name not in PUBLIC_FUNCTIONS or parse_examples(text) != parse_examples(PUBLIC_FUNCTIONS[name].__doc__)
]


def define_count_variables():
    """Counts of a feed-forward loop, with the gene and the labels that the pages name."""
    source = scgrn.datasets.ffl()
    genes = ["Gata2", "Gata1", "Klf1"]
    rng = np.random.default_rng(0)
    means = np.column_stack([np.maximum(source.X, 0) / 10, np.full((source.n_obs, 9), 100)])
    adata = AnnData(rng.poisson(means).astype(np.float32))
    adata.var_names = genes + [f"constant{index}" for index in range(9)]
    adata.obs["cell_type"] = pd.qcut(source.obs["true_time"].to_numpy(), [0, 0.1, 1], labels=["HSC", "MEP"])
    return {"adata": adata, "factors": genes[:2], "genes": genes[1:], "sc": sc}


def define_log_count_variables():
    variables = define_count_variables()
    sc.pp.log1p(variables["adata"])
    return {"adata": variables["adata"], "transcription_factors": variables["factors"], "scanpy": sc}


def define_fitted_toggle_switch():
    adata = scgrn.datasets.toggle_switch()
    scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"])
    return {"adata": adata}


def define_blood_diffmap():
    adata = scgrn.datasets.moignard13()
    scgrn.pp.ct_to_expression(adata, limit=15)
    scgrn.tl.diffmap(adata)
    return {"adata": adata}


# (page, index of a block): returns the free variables of that block, and writes the files that it reads.
PREAMBLES = {
    ("README.md", 0): define_count_variables,
    ("docs/export.md", 0): define_fitted_toggle_switch,
    ("docs/genie3.md", 1): define_log_count_variables,
    ("docs/interpreting.md", 0): define_fitted_toggle_switch,
    ("docs/qpcr.md", 0): write_ct_tables,
    ("docs/rna_seq.md", 0): define_count_variables,
    ("docs/trajectory.md", 1): define_blood_diffmap,
}


# `docs/rna_seq.md` passes `key_added` to `sc.pp.normalize_total`, which scanpy has since deprecated.
@pytest.mark.filterwarnings("ignore:The argument key_added is deprecated:FutureWarning")
@pytest.mark.usefixtures("example_environment")
@pytest.mark.parametrize("page", PAGES)
def test_released_page_runs_and_returns_no_empty_table(page):
    if page in UNRUNNABLE_PAGES:
        pytest.skip(f"{page}: {UNRUNNABLE_PAGES[page]}")
    namespace = {"scgrn": scgrn}
    for index, source in enumerate(PAGES[page]):
        namespace |= PREAMBLES.get((page, index), dict)()
        for removed, replacement in UPGRADE_STEPS.items():
            source = source.replace(removed, replacement)
        assert_block_runs(source, namespace, f"<{page}, block {index}>")


@pytest.mark.parametrize("name", CHANGED_DOCSTRINGS)
def test_released_docstring_gives_its_documented_output(name):
    assert_doctest_passes(DOCSTRINGS[name].replace(*DOCSTRING_UPGRADE_STEPS.get(name, ("", ""))), name)
