"""Fields that CellRank, scanpy 2, Slingshot and scFates store."""

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scgrn
from tests.helpers.plots import get_scatters
from tests.helpers.small_fits import assert_raises_unchanged, fit_models, save_and_reload


class Lineage(np.ndarray):
    """Like CellRank's class: an array whose `names` label its columns."""

    def __array_finalize__(self, parent):
        self.names = getattr(parent, "names", None)


@pytest.fixture
def fork():
    """After time 0.4 `marker` rises on Mk only. `obsm["fates"]` has the probabilities of Mk and Ery."""
    rng = np.random.default_rng(0)
    time, is_mk = rng.random(300), np.arange(300) % 2 == 0
    is_late = time > 0.4
    values = np.c_[100 * time, 100 * (time - 0.4) * (is_late & is_mk)] + rng.normal(10, 1, (300, 2))
    adata = anndata.AnnData(pd.DataFrame(values, columns=["clock", "marker"]).rename(index=str))
    adata.obs["true_time"] = time
    adata.obs["lineage"] = np.where(is_late, np.where(is_mk, "Mk", "Ery"), "shared")
    mk = np.where(is_late, np.where(is_mk, 0.99, 0.01), 0.5)
    adata.obsm["fates"] = pd.DataFrame({"Mk": mk, "Ery": 1 - mk}, index=adata.obs_names)
    return adata


def assert_marker_rises_on_mk(adata, **options):
    fit_models(adata, "marker", **options)
    maxima = scgrn.get.trends(adata, "marker").groupby("branch")["observed"].max()
    assert maxima.to_dict() == pytest.approx({"Mk": 70, "Ery": 10}, abs=4)


def test_a_lineage_names_its_own_columns(fork):
    lineage = fork.obsm["fates"].to_numpy().view(Lineage)
    lineage.names = np.array(["Mk", "Ery"])
    fork.obsm["lineages_fwd"] = lineage
    fork.obs["term_states_fwd"] = pd.Categorical([None] * 300, ["Ery", "Mk"])
    assert_marker_rises_on_mk(fork, fate_probabilities="lineages_fwd")


@pytest.mark.parametrize("key", ["lineages_fwd", "term_states_fwd_memberships"])
@pytest.mark.parametrize("categories", [["Ery", "Mk"], ["Mk", "Ery"], ["Baso", "Ery", "Mk"]])
def test_a_reloaded_lineage_is_named_by_its_terminal_cells(fork, key, categories, tmp_path):
    fork.obsm[key] = fork.obsm["fates"].to_numpy()
    fork.obs["term_states_fwd"] = pd.Categorical(
        fork.obs["lineage"].where(fork.obs["true_time"] > 0.9), categories
    )
    assert_marker_rises_on_mk(save_and_reload(fork, tmp_path), fate_probabilities=key)


@pytest.mark.parametrize("placeholder", [0, -1])
def test_a_placeholder_off_each_lineage_is_rejected_unless_branches_mask_it(fork, placeholder):
    is_member = fork.obsm["fates"] > 0.1
    fork.obsm["times"] = is_member.mul(fork.obs["true_time"], axis=0).where(is_member, placeholder)
    with assert_raises_unchanged(fork, ValueError, f"pseudotime {placeholder} in 'times'.*NaN"):
        fit_models(fork, "marker", pseudotime="times")
    assert_marker_rises_on_mk(fork, pseudotime="times", branches="lineage")


def test_a_nullable_table_marks_cells_off_each_lineage_with_na(fork):
    is_member = fork.obsm["fates"] > 0.1
    fork.obsm["times"] = is_member.mul(fork.obs["true_time"], axis=0).where(is_member).astype("Float64")
    assert_marker_rises_on_mk(fork, pseudotime="times")


def test_a_negative_placeholder_in_a_column_is_rejected(fork):
    fork.obs["mk_time"] = fork.obs["true_time"].mask(fork.obs["lineage"] == "Ery", -1)
    with assert_raises_unchanged(fork, ValueError, "pseudotime -1 in 'mk_time'"):
        fit_models(fork, "marker", pseudotime="mk_time")


def test_cells_tied_at_the_root_are_accepted(fork):
    is_member = fork.obsm["fates"] > 0.1
    fork.obsm["times"] = is_member.mul((fork.obs["true_time"] - 0.2).clip(0), axis=0).where(is_member)
    assert_marker_rises_on_mk(fork, pseudotime="times")


def test_fate_probabilities_are_rejected_as_pseudotime(fork):
    with assert_raises_unchanged(fork, ValueError, "holds fate probabilities"):
        fit_models(fork, "marker", pseudotime="fates")


@pytest.mark.parametrize("key", ["seg", "cell_type", "indicators"])
def test_segments_are_rejected_as_branches(fork, key):
    fork.obs["seg"] = fork.obs["lineage"].map({"shared": "1", "Ery": "2", "Mk": "3"}).astype("category")
    noisy_time = fork.obs["true_time"] + np.random.default_rng(1).normal(0, 0.05, 300)
    fork.obs["cell_type"] = np.where(noisy_time < 0.4, "HSC", np.tile(["Mk", "Ery"], 150))
    fork.obsm["indicators"] = pd.get_dummies(fork.obs["seg"])
    with assert_raises_unchanged(fork, ValueError, "segments.*from the root to a tip"):
        fit_models(fork, "marker", branches=key)


def test_disjoint_lineages_that_all_start_at_the_root_are_accepted(fork):
    fork.obs["fate"] = np.tile(["Mk", "Ery"], 150)
    assert_marker_rises_on_mk(fork, branches="fate")


@pytest.mark.parametrize("use_rep", [None, "pca", "X_pca"])
@pytest.mark.parametrize("stored_key", ["pca", "X_pca"])
def test_principal_components_are_found_with_and_without_prefix(fork, stored_key, use_rep):
    adata = anndata.AnnData(np.random.default_rng(0).normal(size=(300, 150)), obs=fork.obs)
    adata.obsm[stored_key] = adata.obsm["explicit"] = fork.X
    scgrn.tl.diffmap(adata, use_rep="explicit", key_added="expected")
    scgrn.tl.diffmap(adata, use_rep=use_rep)
    np.testing.assert_array_equal(adata.obsm["X_diffmap"], adata.obsm["expected"])


@pytest.mark.parametrize("basis", [None, "umap", "X_umap"])
def test_the_umap_of_scanpy_2_is_drawn(fork, basis):
    fork.obsm["umap"] = np.random.default_rng(0).normal(size=(300, 2))
    paths = {fate: ["shared", fate] for fate in ("Mk", "Ery")}
    scgrn.tl.branches(fork, "shared", groupby="lineage", paths=paths)
    figure = scgrn.pl.branches(fork, basis=basis, return_fig=True)
    plt.close(figure)
    drawn = np.vstack([scatter.get_offsets() for scatter in get_scatters(figure.axes[0])])
    np.testing.assert_allclose(np.unique(drawn, axis=0), np.unique(fork.obsm["umap"], axis=0))
