"""Selection of the kernel width, and decomposition of the kernel."""

import numpy as np
import pytest
import scanpy as sc
from anndata import AnnData
from scipy.spatial.distance import cdist

from scgrn._trajectory.diffusion import build_connected_kernel, compute_width_curve, decompose_kernel


@pytest.mark.parametrize("dimensions", [1, 2])
def test_width_curve_peaks_near_the_dimension(dimensions):
    points = np.random.default_rng(0).uniform(size=(600, dimensions))
    curve = compute_width_curve(cdist(points, points, "sqeuclidean"))
    assert curve.dimensionality.max() == pytest.approx(dimensions, rel=0.15)


@pytest.mark.parametrize("cell_count", [5, 200])
def test_decomposition_equals_that_of_scanpy(cell_count):
    points = np.random.default_rng(0).normal(size=(cell_count, 2)) * [3, 1]
    kernel, _ = build_connected_kernel(cdist(points, points, "sqeuclidean"), 1.5)
    adata = AnnData(points, obsp={"connectivities": kernel.astype(float)}, uns={"neighbors": {}})
    with np.printoptions():  # restores the options that scanpy changes
        sc.tl.diffmap(adata, n_comps=6)
    components, eigenvalues = decompose_kernel(kernel, 6)
    np.testing.assert_allclose(eigenvalues, adata.uns["diffmap_evals"], atol=1e-6)
    np.testing.assert_allclose(np.abs(components), np.abs(adata.obsm["X_diffmap"]), atol=1e-5)
