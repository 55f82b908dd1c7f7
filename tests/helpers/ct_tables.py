"""Synthetic Ct tables for the tests of `io.read_qpcr`."""

import numpy as np
import pandas as pd

GENES = ["Actb", "Gata1", "PU.1", "Tal1/Scl", "Nkx2-5", "Runx1"]


def make_ct_table(seed=0, cell_count=12):
    rng = np.random.default_rng(seed)
    ct = rng.uniform(8, 27, (cell_count, len(GENES))).round(3)
    ct[:, 1:][rng.random((cell_count, len(GENES) - 1)) < 0.3] = np.nan
    return pd.DataFrame(ct, pd.Index([f"HSC_{index}" for index in range(cell_count)], name="cell"), GENES)


def to_long_table(table):
    return table.melt(ignore_index=False, var_name="gene", value_name="Ct")


CT_TABLE = make_ct_table()


def assert_matches_table(adata, table=CT_TABLE):
    assert list(adata.obs_names) == list(table.index)
    assert list(adata.var_names) == list(table.columns)
    np.testing.assert_array_equal(adata.X, table.to_numpy())


def format_csv(table=CT_TABLE, **options):
    return table.to_csv(lineterminator="\n", **options)
