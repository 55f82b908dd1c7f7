"""`pl.genie3`."""

import numpy as np
from numpy.testing import assert_allclose

from scgrn import get, pl
from tests.helpers.plots import GENE_A, get_row_labels, get_scatters, get_visible_texts


def test_genie3_draws_weights_and_threshold(stored_adata):
    edges, ax = get.edges(stored_adata, "genie3"), pl.genie3(stored_adata, show=False)
    heights = np.array([bar.get_height() for bar in ax.patches])
    assert_allclose(heights, np.sort(stored_adata.varp["genie3"], axis=None)[::-1][:30])
    assert ((heights >= ax.lines[0].get_ydata()[0]) == edges["selected"]).all()
    assert f"{GENE_A} ⊣ gB" in get_visible_texts(ax.figure)
    ax = pl.genie3(stored_adata, kind="matrix", show=False)
    order = stored_adata.var_names.get_indexer(get_row_labels(ax))
    assert_allclose(ax.images[0].get_array(), stored_adata.varp["genie3"][np.ix_(order, order)])
    assert len(get_scatters(ax)[0].get_offsets()) == edges["selected"].sum()
