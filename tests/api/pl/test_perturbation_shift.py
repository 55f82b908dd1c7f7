"""`pl.perturbation_shift`."""

import numpy as np
import pytest
from matplotlib.quiver import Quiver

from scgrn import pl, tl


def draw_shift(adata, **options):
    """The first axis of the embedding runs from the lineage of gB to that of gA."""
    adata.obsm["X_umap"] = np.column_stack([adata.X[:, 0] - adata.X[:, 1], adata.X[:, 2:] @ [1, -1, 1, -1]])
    ax = pl.perturbation_shift(adata, show=False, **options)
    return ax, ax.findobj(Quiver)[0]


def test_arrows_and_colors_lead_from_the_lost_lineage_to_the_other(adata):
    ax, arrows = draw_shift(adata, arrow_scale=0.5)
    assert ax.get_xlabel() == "UMAP1" and "knocked out (arrows x 0.5)" in ax.get_title() and arrows.scale == 2
    assert (arrows.X > 500).sum() > 5 and arrows.U[arrows.X > 500].max() < -500
    density_change, positions = ax.collections[0].get_array(), adata.obsm["X_umap"][:, 0]
    assert density_change[positions > 500].mean() < -70 and density_change[positions < -500].mean() > 50


def test_unperturbed_cells_have_no_arrows(adata):
    tl.perturb(adata, {}, n_draws=4, n_runs=0)
    ax, arrows = draw_shift(adata)
    assert len(arrows.U) == 0 and ax.get_title() == "Unperturbed (no cell moves)"


@pytest.mark.parametrize("options", [{"grid_size": 1}, {"arrow_scale": 0}, {"components": (1, 2, 3)}])
def test_invalid_arguments_are_rejected(adata, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        draw_shift(adata, **options)
