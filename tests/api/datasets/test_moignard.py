"""The paper's data, from a local cache. No test may download."""

import shutil

import numpy as np
import pandas as pd
import pooch.core
import pytest

import scgrn

FILE_NAME = "moig_raw_data.rda"


@pytest.fixture(autouse=True)
def disable_downloads(monkeypatch):
    def raise_connection_error(*args, **kwargs):
        raise ConnectionError("offline")

    monkeypatch.setattr(pooch.core, "choose_downloader", lambda *args, **kwargs: raise_connection_error)


def test_cached_file_matches_published_table(public_data, tmp_path, monkeypatch):
    data_directory = public_data / "moignard2013"
    shutil.copyfile(data_directory / FILE_NAME, tmp_path / FILE_NAME)
    monkeypatch.setenv("SCGRN_CACHE_DIR", str(tmp_path))
    adata = scgrn.datasets.moignard13()
    expected, labels = (pd.read_csv(data_directory / name, index_col=0) for name in ("dct.csv", "labels.csv"))
    assert (list(adata.obs_names), list(adata.var_names)) == (list(expected.index), list(expected.columns))
    np.testing.assert_allclose(adata.X, expected)
    assert adata.obs["cell_type"].tolist() == labels["cell_type"].tolist()
    with pytest.raises(ValueError, match="ct_to_expression"):
        scgrn.tl.genie3(adata)
    scgrn.pp.ct_to_expression(adata, limit=15, zero_at=20)
    np.testing.assert_allclose(adata.X, 20 - expected)
    adata.write_h5ad(tmp_path / "saved.h5ad")


@pytest.mark.parametrize("damaged", [False, True])
def test_missing_or_corrupt_file_raises_with_instructions(tmp_path, damaged):
    if damaged:
        (tmp_path / FILE_NAME).write_bytes(b"truncated")
    with pytest.raises(OSError, match=r"missing from .* or damaged.*\(offline\).*Copy https"):
        scgrn.datasets.moignard13(cache_dir=tmp_path)
