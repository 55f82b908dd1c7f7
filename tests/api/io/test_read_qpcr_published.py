"""`io.read_qpcr` and `pp.ct_to_expression` on published Ct tables."""

import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn.io import read_qpcr


def test_guo2010_workbook_and_text_agree(public_data):
    pytest.importorskip("xlrd")
    expected = pd.read_csv(public_data / "guo2010" / "ct_raw.csv", index_col=0)
    for name in ("mmc4.xls", "ct_raw.csv"):
        np.testing.assert_allclose(read_qpcr(public_data / "guo2010" / name).X, expected)


def test_moignard2015_raw_ct_reproduces_published_dct(public_data):
    adata = read_qpcr(public_data / "moignard2015" / "ct_raw.csv")
    scgrn.pp.ct_to_expression(adata, limit=25, housekeepers=["Eif2b1", "Mrpl19", "Polr2a", "Ubc"])
    published = pd.read_csv(public_data / "moignard2015" / "dct.csv", index_col=0)
    published = published.loc[adata.obs_names, adata.var_names].to_numpy()
    assert adata.shape == (3934, 46)
    np.testing.assert_array_equal(adata.layers["detected"], published != -14)
    assert np.ptp((adata.X - published)[published != -14]) < 1e-6


def test_moignard2015_negated_dct_raises(public_data):
    adata = read_qpcr(public_data / "moignard2015" / "dct.csv")
    for limit in (2, 25):
        with pytest.raises(ValueError, match="negate `X` and pass `limit=14`"):
            scgrn.pp.ct_to_expression(adata, limit=limit)


def test_moignard2013_without_cell_names_and_with_per_cell_limits(public_data):
    adata = read_qpcr(public_data / "moignard2013" / "calista_dct_percell_lod.csv")
    assert adata.shape == (597, 18)
    assert set(adata.obs["h"]) == {1, 2, 3}
    adata.obs["lod"] = adata.X.max(axis=1)
    scgrn.pp.ct_to_expression(adata, limit="lod")
    assert (~adata.layers["detected"]).mean() == pytest.approx(0.265, abs=0.005)
