"""`get.peaks`, on genes whose trends are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from scgrn import get, tl


@pytest.fixture(scope="module")
def adata():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 900)
    fate = np.arange(900) % 3
    rise = 1 / (1 + np.exp(-(time - 0.7) * 20))
    trends = {
        "first": rise * (fate == 0),
        "first_two": rise * (fate < 2),
        "all": rise,
        "pulse": np.exp(-(((time - 0.3) / 0.1) ** 2)),
        "flat": 0 * time,
    }
    values = 20 + 100 * pd.DataFrame(trends) + rng.normal(0, 4, (900, 5))
    adata = AnnData(values.set_axis(values.index.astype(str)))
    branch = np.where(time < 0.4, "shared", np.array(["a", "b", "c"])[fate])
    adata.obs = adata.obs.assign(time=time, branch=pd.Categorical(branch))
    options = {"delay": False, "basal": False, "retime": False, "duration": 10, "scale": "linear"}
    tl.fit_logic_models(
        adata, models=dict.fromkeys(trends, "none"), pseudotime="time", branches="branch", **options
    )
    return adata


def test_specific_marks_the_branches_on_which_a_gene_rises(adata):
    specific = get.peaks(adata).query("specific").groupby("gene")["branch"].agg(sorted).to_dict()
    assert specific == {"first": ["a"], "first_two": ["a", "b"]}


def test_time_and_height_are_those_of_the_true_peak(adata):
    table = get.peaks(adata).set_index(["gene", "branch"])
    assert table.loc["pulse", "time"].tolist() == pytest.approx([3] * 3, abs=0.4)
    assert table.loc["first", "height"].sort_index().tolist() == pytest.approx([1, 0, 0], abs=0.1)
    assert table.loc["flat", ["time", "height"]].isna().all(axis=None)


def test_genes_select_rows_and_are_validated(adata):
    assert get.peaks(adata, "pulse")["gene"].tolist() == ["pulse"] * 3
    with pytest.raises(KeyError, match="Did you mean 'pulse'"):
        get.peaks(adata, "Pulse")
