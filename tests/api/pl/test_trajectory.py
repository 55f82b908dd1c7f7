"""`pl.branches` and `pl.wanderlust`."""

import numpy as np
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

from scgrn import pl
from tests.helpers.plots import BRANCH_NAMES, get_legend_handles, get_scatters


def test_branches_draws_each_cell_once_in_its_label_color(adata):
    labels = adata.obs["branch"]
    colors = dict(
        zip(labels.cat.categories, ["#110000", "#002200", "#000033", "#440044", "#555500"], strict=True)
    )
    adata.uns["branch_colors"] = list(colors.values())
    ax = pl.branches(adata, components=(1, 3), clip=False, show=False)
    offsets_by_color = {
        to_hex(scatter.get_facecolor()[0]): scatter.get_offsets() for scatter in get_scatters(ax)
    }
    for name, color in colors.items():
        assert_allclose(offsets_by_color[color], adata.obsm["X_diffmap"][labels == name][:, [1, 3]])
        assert get_legend_handles(ax)[name].get_color() == color
    assert sum(map(len, offsets_by_color.values())) == adata.n_obs
    root = adata.obs_names.get_loc(adata.uns["branches"]["root"])
    assert_allclose(ax.lines[-1].get_xydata()[0], adata.obsm["X_diffmap"][root, [1, 3]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("DC1", "DC3")


def test_branch_colors_are_consistent_across_plots(adata):
    def get_legend_colors(ax):
        return {name: to_hex(get_legend_handles(ax)[name].get_color()) for name in ("E/1", "F")}

    expected = get_legend_colors(pl.branches(adata, show=False))
    assert get_legend_colors(pl.fit(adata, key="other", show=False)) == expected
    assert get_legend_colors(pl.perturbation(adata, "gC", show=False)) == expected
    categories = adata.obs["label"].cat.categories
    adata.uns["label_colors"] = [
        {"E/1": "#123456", "F": "#654321"}.get(name, "#000000") for name in categories
    ]
    assert get_legend_colors(pl.trends(adata, "gC", show=False)) == {"E/1": "#123456", "F": "#654321"}


def test_branches_supports_basis_3d_projection_and_split(adata):
    adata.obsm["X_pca"] = adata.X[:, :3].copy()
    ax = pl.branches(adata, "pca", projection="3d", show=False)
    assert (ax.name, ax.get_zlabel()) == ("3d", "PC3")
    assert sum(len(scatter.get_offsets()) for scatter in get_scatters(ax)) == adata.n_obs
    panels = pl.branches(adata, "X_pca", split=True, clip=False, show=False)
    assert [panel.get_title() for panel in panels] == list(BRANCH_NAMES.values())
    for panel, members in zip(panels, adata.obsm["branches"].to_numpy().T, strict=True):
        assert_allclose(get_scatters(panel)[1].get_offsets(), adata.X[members, :2])


def test_auto_components_separate_the_tips(adata):
    tips = adata.obs_names.get_indexer(adata.uns["branches"]["branches"]["tip"].astype(str))
    adata.obsm["X_pca"] = np.random.default_rng(0).uniform(-1, 1, (adata.n_obs, 5))
    adata.obsm["X_pca"][adata.obs_names == adata.uns["branches"]["root"]] = adata.obsm["X_pca"][tips] = 0
    adata.obsm["X_pca"][np.ix_(tips, [1, 4])] = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    ax = pl.branches(adata, "pca", components="auto", show=False)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC2", "PC5")


def test_clip_excludes_outliers_from_the_axis_limits(adata):
    adata.obsm["X_umap"] = np.random.default_rng(0).uniform(size=(adata.n_obs, 2))
    adata.obsm["X_umap"][7, 0] = 1000
    ax = pl.branches(adata, "umap", show=False)
    assert ax.get_xlim()[1] < 2 and "1 of 400" in ax.get_title()
    assert pl.branches(adata, "umap", clip=False, show=False).get_xlim()[1] > 1000


def test_wanderlust_colors_cells_by_pseudotime(stored_adata):
    for panel, (_, time) in zip(
        pl.wanderlust(stored_adata, show=False), stored_adata.obsm["wanderlust"].items(), strict=True
    ):
        assert_allclose(get_scatters(panel)[1].get_array(), time.dropna())
