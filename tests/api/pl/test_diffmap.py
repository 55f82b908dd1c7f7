"""`pl.kernel_width` and `pl.eigenvalues`."""

import pytest
from numpy.testing import assert_allclose

from scgrn import pl, tl


def test_kernel_width_and_eigenvalues_match_the_diffmap(adata):
    tl.diffmap(adata, sigma=100.0, key_added="wide")
    curve, width_line = pl.kernel_width(adata, show=False).lines
    x, y = curve.get_data()
    assert x[y.argmax()] == pytest.approx(width_line.get_xdata()[0])
    assert pl.kernel_width(adata, key="wide", show=False).lines[1].get_xdata()[0] == 2
    assert_allclose(pl.eigenvalues(adata, show=False).lines[0].get_ydata(), adata.uns["diffmap_evals"][1:])
