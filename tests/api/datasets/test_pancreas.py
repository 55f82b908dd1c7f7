"""The pancreas data, from a local cache or a loopback server. No test contacts the real host."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import anndata
import numpy as np
import pytest

import scgrn
from scgrn.datasets import _pancreas

FILE_NAME = "pancreas.rda"


@pytest.fixture(autouse=True)
def served_directory(tmp_path_factory, monkeypatch):
    """An empty directory that a loopback server offers in place of the real host."""
    directory = tmp_path_factory.mktemp("served")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(_pancreas, "_URL", f"http://127.0.0.1:{server.server_port}/{FILE_NAME}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield directory
        server.shutdown()


def test_cached_file_matches_an_independent_conversion(public_data, tmp_path):
    shutil.copyfile(public_data / "pancreas" / FILE_NAME, tmp_path / FILE_NAME)
    scgrn.datasets.pancreas(cache_dir=tmp_path).write_h5ad(tmp_path / "saved.h5ad")
    adata = anndata.read_h5ad(tmp_path / "saved.h5ad")
    expected = anndata.read_h5ad(public_data / "pancreas" / "pancreas.h5ad")
    assert list(adata.obs_names) == list(expected.obs_names)
    assert list(adata.var_names) == list(expected.var_names)
    assert (adata.X - expected.X).nnz == (adata.layers["unspliced"] - expected.layers["unspliced"]).nnz == 0
    assert adata.obs["cell_type"].tolist() == expected.obs["cell_type"].tolist()
    assert adata.obs["clusters"].tolist() == expected.obs["clusters"].astype(str).tolist()
    np.testing.assert_array_equal(adata.obs[["S_score", "G2M_score"]], expected.obs[["S.score", "G2M.score"]])


def test_file_is_downloaded_once(public_data, served_directory, tmp_path, monkeypatch):
    shutil.copyfile(public_data / "pancreas" / FILE_NAME, served_directory / FILE_NAME)
    monkeypatch.setenv("SCGRN_CACHE_DIR", str(tmp_path / "cache"))
    assert scgrn.datasets.pancreas().shape == (3696, 2000)
    (served_directory / FILE_NAME).unlink()
    assert scgrn.datasets.pancreas().shape == (3696, 2000)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [FILE_NAME]


@pytest.mark.parametrize(("served_content", "cause"), [(None, "404"), (b"truncated", "SHA256")])
def test_failed_download_leaves_the_cache_intact(served_directory, tmp_path, served_content, cause):
    if served_content:
        (served_directory / FILE_NAME).write_bytes(served_content)
    (tmp_path / FILE_NAME).write_text("original")
    with pytest.raises(OSError, match=f"downloading it failed.*{cause}.*`cache_dir`"):
        scgrn.datasets.pancreas(cache_dir=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["original"]
