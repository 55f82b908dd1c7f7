"""The diffusion map of `tl.diffmap`."""

import logging

import numpy as np
import pytest
import scanpy as sc
from anndata import AnnData
from scipy.spatial.distance import cdist

import scgrn
from scgrn._anndata.results.diffmap import read_kernel_width


def simulate_arc(cell_count, seed=0):
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 3, cell_count)
    return AnnData(
        np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.05, (cell_count, 2))
    ), angle


def test_eigenvectors_are_those_of_the_density_normalized_kernel():
    adata, _ = simulate_arc(200)
    scgrn.tl.diffmap(adata, sigma=0.3, n_comps=4)
    kernel = np.exp(-cdist(adata.X, adata.X, "sqeuclidean") / (2 * 0.3**2))
    kernel /= np.outer(kernel.sum(axis=1), kernel.sum(axis=1))
    values, vectors = np.linalg.eigh(kernel / np.sqrt(np.outer(kernel.sum(axis=1), kernel.sum(axis=1))))
    np.testing.assert_allclose(adata.uns["diffmap_evals"], values[:-5:-1], atol=1e-3)
    np.testing.assert_allclose(
        np.abs((adata.obsm["X_diffmap"] * vectors[:, :-5:-1]).sum(axis=0)), 1, atol=1e-3
    )


@pytest.mark.parametrize("factor", [1, 0.01])
def test_automatic_width_matches_the_published_value_at_any_scale(factor):
    adata = scgrn.datasets.toggle_switch()
    adata.X *= factor
    scgrn.tl.diffmap(adata)
    assert np.log10(read_kernel_width(adata).sigma / factor) == pytest.approx(1.9, abs=0.2)


def test_landmarks_extend_to_all_cells():
    adata, angle = simulate_arc(6000)
    scgrn.tl.diffmap(adata)
    first = adata.obsm["X_diffmap"][:, 1] / adata.obsm["X_diffmap"][:, 0]
    assert abs(np.corrcoef(first, np.cos(np.pi * angle / 3))[0, 1]) > 0.98
    assert adata.obsp["scgrn_diffmap_connectivities"].nnz < 0.05 * adata.n_obs**2


def test_existing_graph_is_unchanged_and_scanpy_accepts_the_diffmap():
    adata, angle = simulate_arc(200)
    sc.pp.neighbors(adata, method="gauss")
    graph = adata.obsp["connectivities"].copy()
    scgrn.tl.diffmap(adata)
    assert (adata.obsp["connectivities"] != graph).nnz == 0
    adata.uns["iroot"] = int(angle.argmin())
    sc.tl.dpt(adata)
    assert np.corrcoef(adata.obs["dpt_pseudotime"], angle)[0, 1] > 0.9


def test_disconnected_cells_are_connected_and_logged(caplog):
    adata, _ = simulate_arc(200)
    adata.X[:30] += 100
    with caplog.at_level(logging.WARNING, "scgrn"):
        scgrn.tl.diffmap(adata)
    assert "30 of 200 cells" in caplog.text
    assert np.isfinite(adata.obsm["X_diffmap"]).all()


@pytest.mark.parametrize("arguments", [{"sigma": 0}, {"sigma": "wide"}, {"n_comps": 1}, {"key_added": "a/b"}])
def test_invalid_argument_is_named_in_the_error(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        scgrn.tl.diffmap(simulate_arc(50)[0], **arguments)
