"""Branch detection and membership from `tl.branches`."""

import logging

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData

import scgrn
from scgrn._anndata.results.trajectory import read_branches

FATES = ["gC", "gD", "gE", "gF"]


def add_diffmap(adata):
    scgrn.tl.diffmap(adata)
    return adata


@pytest.fixture
def toggle_adata():
    adata = add_diffmap(scgrn.datasets.toggle_switch())
    expression = adata.to_df()[FATES]
    stage = np.where(adata.obs["true_time"] < 8, "stem", "middle")
    adata.obs["type"] = np.where(expression.max(axis=1) > 700, expression.idxmax(axis=1), stage)
    return adata


def assert_four_pure_branches(adata):
    membership = adata.obsm["branches_membership"]
    is_committed = adata.to_df()[FATES].max(axis=1) > 750
    by_fate = membership[is_committed].groupby(adata.obs["true_fate"], observed=True).mean()
    assert by_fate.shape == (4, 4)
    assert by_fate.max(axis=0).min() > 0.95
    np.testing.assert_allclose(membership.sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"noise": 0},
        {"sampling": "gaps"},
        {"sampling": "three_peaks"},
        {"sampling": "two_peaks", "n_cells": 200},
    ],
    ids=str,
)
def test_four_branches_are_detected_given_only_the_root(options, seed):
    adata = add_diffmap(scgrn.datasets.toggle_switch(rng=seed, **options))
    scgrn.tl.branches(adata, adata.uns["truth"]["root"])
    assert_four_pure_branches(adata)


@pytest.mark.parametrize("branch_count", range(1, 6))
def test_branch_count_of_a_star_topology_is_detected(branch_count):
    rng = np.random.default_rng(branch_count)
    time, branch = np.sort(rng.uniform(0, 2, 600)), rng.integers(branch_count, size=600)
    values = np.column_stack([np.minimum(time, 1), np.eye(5)[branch] * np.maximum(time - 1, 0)[:, None]])
    adata = add_diffmap(AnnData(np.repeat(values, 2, axis=1) + rng.normal(0, 0.06, (600, 12))))
    scgrn.tl.branches(adata, "0")
    assert adata.obsm["branches"].shape[1] == branch_count
    assert adata.obsm["branches"][time < 0.7].all(axis=None)
    assert (adata.obsm["branches"][time > 1.4].sum(axis=1) == 1).all()


def test_membership_is_soft_between_branch_points(toggle_adata):
    scgrn.tl.branches(toggle_adata, "stem", tips=FATES, groupby="type")
    values = toggle_adata.to_df()
    is_uncommitted = (values["gA"] > 550) & ((values["gC"] - values["gD"]).abs() < 60)
    mean_membership = toggle_adata.obsm["branches_membership"][is_uncommitted].mean()
    np.testing.assert_allclose(mean_membership[FATES], [0.5, 0.5, 0, 0], atol=0.2)
    assert (toggle_adata.obs["branch"][is_uncommitted] == "shared").mean() > 0.9


def test_tips_keep_their_order_and_other_branches_are_excluded(toggle_adata, caplog):
    with caplog.at_level(logging.WARNING, "scgrn"):
        scgrn.tl.branches(toggle_adata, "stem", tips=["gF", "gC"], groupby="type")
    members = toggle_adata.obsm["branches"].groupby(toggle_adata.obs["type"]).mean()
    assert list(members.columns) == ["gF", "gC"]
    assert members.loc[FATES].to_numpy().tolist() == [[0, 1], [0, 0], [0, 0], [1, 0]]
    assert "on no branch" in caplog.text


def test_number_of_branches_can_be_set(toggle_adata):
    scgrn.tl.branches(toggle_adata, "stem", groupby="type", n_branches=2)
    assert toggle_adata.obsm["branches"].shape[1] == 2
    with pytest.raises(ValueError, match="form only"):
        scgrn.tl.branches(toggle_adata, "stem", groupby="type", n_branches=200)


def test_paths_take_membership_from_labels_without_a_diffmap(toggle_adata):
    del toggle_adata.obsm["X_diffmap"]
    paths = {"D/late": ["stem", "middle", "gD"], "C": ["stem", "gC"]}
    scgrn.tl.branches(toggle_adata, "stem", groupby="type", paths=paths)
    expected = np.column_stack([toggle_adata.obs["type"].isin(labels) for labels in paths.values()])
    np.testing.assert_array_equal(toggle_adata.obsm["branches"], expected)
    assert read_branches(toggle_adata, current=True).names == list(paths)


@pytest.mark.parametrize("side", ["gA", "gB"])
def test_offset_root_is_moved_to_the_bifurcation(toggle_adata, side):
    values = toggle_adata.to_df()
    root = (values[side] - 480).abs().idxmin()
    scgrn.tl.branches(toggle_adata, root)
    np.testing.assert_allclose(values.loc[toggle_adata.uns["branches"]["root"], ["gA", "gB"]], 303, atol=60)
    assert_four_pure_branches(toggle_adata)
    scgrn.tl.branches(toggle_adata, root, adjust_root=False)
    assert toggle_adata.uns["branches"]["root"] == root


def test_scanpy_diffmap_is_accepted_and_its_recomputation_is_detected():
    adata = scgrn.datasets.toggle_switch()
    sc.pp.neighbors(adata, method="gauss")
    sc.tl.diffmap(adata)
    scgrn.tl.branches(adata, adata.uns["truth"]["root"])
    assert_four_pure_branches(adata)
    sc.tl.diffmap(adata, n_comps=5)
    with pytest.raises(ValueError, match=r"recomputed.*tl\.branches"):
        scgrn.tl.wanderlust(adata)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"root": "cell_1", "tips": ["cell_1"]}, ValueError, "same as the root"),
        ({"root": "cell_1", "tips": ["cell_2", "cell_2"]}, ValueError, "twice"),
        ({"root": "cell_1", "tips": []}, ValueError, "empty"),
        ({"root": "cell_1", "tips": ["cell_2"], "n_branches": 2}, ValueError, "n_branches"),
        ({"root": "Cell_1"}, KeyError, "Did you mean 'cell_1'"),
        ({"root": "gA"}, KeyError, "transposed"),
        ({"root": "stem"}, KeyError, "groupby='type'"),
        ({"root": 3}, KeyError, r"obs_names\[3\]"),
        ({"root": "stem", "paths": {"a": ["stem"]}}, ValueError, "groupby"),
        ({"root": "stem", "groupby": "type", "paths": {"a": ["gC"]}}, ValueError, "not on 'a'"),
        ({"root": "cell_1", "groupby": "few", "paths": {"a": ["x"]}}, ValueError, "has 5 cells"),
    ],
)
def test_invalid_arguments_raise_and_store_nothing(toggle_adata, arguments, error, message):
    toggle_adata.obs["few"] = ["x"] * 5 + ["y"] * 395
    with pytest.raises(error, match=message):
        scgrn.tl.branches(toggle_adata, **arguments)
    assert "branches" not in toggle_adata.uns


def test_blood_progenitors_get_the_published_width_and_a_low_error_rate(public_data):
    adata = AnnData(pd.read_csv(public_data / "moignard2013" / "dct.csv", index_col=0))
    adata.obs = pd.read_csv(public_data / "moignard2013" / "labels.csv", index_col=0)
    scgrn.pp.ct_to_expression(adata, limit=15)
    allowed = {"PreMegE": ["HSC", "PreMegE"], "GMP": ["HSC", "LMPP", "GMP"], "CLP": ["HSC", "LMPP", "CLP"]}
    scgrn.tl.branches(add_diffmap(adata), "HSC", tips=list(allowed), groupby="cell_type")
    members = adata.obsm["branches"]
    error_rates = [
        1 - adata.obs["cell_type"][members[tip]].isin(types).mean() for tip, types in allowed.items()
    ]
    assert np.mean(error_rates) <= 0.1
    assert members.any(axis=1).mean() > 0.95
    assert np.log10(adata.uns["scgrn_diffmap"]["sigma"]) == pytest.approx(0.9, abs=0.2)
