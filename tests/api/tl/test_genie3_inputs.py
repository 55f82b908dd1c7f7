"""Storage formats and input validation of `tl.genie3`."""

import tracemalloc

import anndata
import numpy as np
import pytest
from anndata import AnnData
from scipy import sparse

import scgrn
from scgrn._anndata.results.genie3 import read_genie3_edges
from scgrn._genie3 import code_table
from scgrn._genie3.forest import METHODS
from tests.helpers.genie3 import (
    GENES,
    assert_same_edges,
    infer_edges,
    make_adata,
    run_genie3,
    simulate_counts,
)


@pytest.fixture
def adata():
    return simulate_counts()


def make_read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def make_csr_with_explicit_zeros(values):
    matrix = sparse.csr_matrix(values + 1)
    matrix.data -= 1
    return matrix


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.csc_matrix,
        sparse.csr_array,
        sparse.csc_array,
        make_csr_with_explicit_zeros,
        np.asfortranarray,
        make_read_only,
        lambda values: values.astype(np.float32),
        lambda values: values.astype(np.uint8),
        lambda values: sparse.csr_matrix(values.astype(np.int32)),
    ],
)
def test_result_is_independent_of_storage_format(adata, method, convert):
    other = make_adata(convert(adata.X), GENES)
    scgrn.tl.genie3(other, method=method, n_trees=30)
    assert_same_edges(read_genie3_edges(other), infer_edges(adata, method=method))
    np.testing.assert_array_equal(other.to_df(), adata.X)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_file_gives_the_in_memory_result(adata, convert, tmp_path):
    make_adata(convert(adata.X), GENES).write_h5ad(tmp_path / "data.h5ad")
    backed = anndata.read_h5ad(tmp_path / "data.h5ad", backed="r")
    scgrn.tl.genie3(backed, n_trees=30)
    backed.file.close()
    assert_same_edges(read_genie3_edges(backed), infer_edges(adata))


def test_a_view_a_mask_and_a_layer_equal_the_subset(adata):
    adata.obs["included"] = np.arange(200) % 3 > 0
    expected = infer_edges(adata[adata.obs["included"]].copy())
    view = adata[adata.obs["included"]]
    scgrn.tl.genie3(view, n_trees=30)
    assert_same_edges(read_genie3_edges(view), expected)
    assert not adata.varp
    assert not adata.uns
    adata.layers["counts"], adata.X = adata.X, np.zeros(adata.shape)
    assert_same_edges(infer_edges(adata, layer="counts", mask_obs="included"), expected)


@pytest.mark.parametrize("flags", [False, "yes", [True, None] * 3])
def test_invalid_highly_variable_column_raises(adata, flags):
    adata.var["highly_variable"] = flags
    with pytest.raises(ValueError, match="highly_variable"):
        run_genie3(adata)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"regulators": ["GATA1", "Klf1"]}, KeyError, "Did you mean 'Gata1'"),
        ({"targets": ["Klf2"]}, KeyError, "Did you mean 'Klf1'"),
        ({"regulators": ["Sox2", "Pou5f1"]}, KeyError, "not among the genes"),
        ({"regulators": []}, ValueError, "empty"),
        ({"regulators": "Klf1", "targets": "Klf1"}, ValueError, "at least 2 genes"),
        ({"mask_obs": np.arange(200) < 2}, ValueError, "3 cells"),
        ({"method": "RF"}, ValueError, "random_forest"),
        ({"n_trees": 0}, ValueError, "n_trees"),
        ({"n_trees": 10.5}, ValueError, "n_trees"),
        ({"max_samples": 0.5}, ValueError, "max_samples"),
        ({"min_samples_split": 1}, ValueError, "min_samples_split"),
        ({"threshold": "auto"}, ValueError, "'gap' or a number"),
        ({"min_correlation": 2}, ValueError, "min_correlation"),
        ({"max_p_value": np.nan}, ValueError, "max_p_value"),
        ({"layer": "counts"}, KeyError, "not a layer"),
        ({"key_added": "a/b"}, ValueError, "key_added"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"n_jobs": 1.5}, ValueError, "n_jobs"),
    ],
)
def test_invalid_arguments_raise_and_leave_adata_unchanged(adata, arguments, error, message):
    with pytest.raises(error, match=message):
        scgrn.tl.genie3(adata, **arguments)
    assert not adata.varp
    assert not adata.uns


def test_transposed_input_raises(adata):
    with pytest.raises(KeyError, match="transposed"):
        run_genie3(adata.T, regulators=GENES)


def test_duplicate_gene_names_raise(adata):
    adata.var_names = [*GENES[:5], "Klf1"]
    with pytest.raises(ValueError, match="share the name 'Klf1'"):
        run_genie3(adata)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_values_raise(adata, convert, value):
    adata.X[17, 2] = value
    with pytest.raises(ValueError, match=r"'PU\.1' is (nan|inf) in cell '17'"):
        run_genie3(make_adata(convert(adata.X), GENES))


def test_raw_ct_values_raise(adata, tmp_path):
    (28 - np.log2(1 + adata.to_df())).rename(index="cell_{}".format).to_csv(tmp_path / "ct.csv")
    with pytest.raises(ValueError, match="ct_to_expression"):
        run_genie3(scgrn.io.read_qpcr(tmp_path / "ct.csv"))


def test_infeasible_problem_size_raises():
    wide = AnnData(sparse.csr_matrix((50_000, 20_000)))
    with pytest.raises(ValueError, match=r"limit of 50,000,000 pairs.*Narrow"):
        scgrn.tl.genie3(wide, regulators=wide.var_names)
    with pytest.raises(ValueError, match=r"hours on 2 threads.*quick=True"):
        scgrn.tl.genie3(wide[:, :5000], regulators=wide.var_names[:5000], max_samples=None, n_jobs=2)


def test_large_sparse_matrix_is_not_densified(adata, monkeypatch):
    with monkeypatch.context() as patch:
        # Compile the kernel for packed tables now, so that the compiler's memory is not counted.
        patch.setattr(code_table, "MAX_DENSE_VALUES", 0)
        run_genie3(make_adata(sparse.csr_matrix(adata.X), GENES))
    rng = np.random.default_rng(0)
    cell_count, gene_count, value_count = 50_000, 20_000, 1_000_000
    coordinates = rng.integers(cell_count, size=value_count), rng.integers(gene_count, size=value_count)
    wide = AnnData(
        sparse.csr_matrix((np.ones(value_count, np.float32), coordinates), shape=(cell_count, gene_count))
    )
    tracemalloc.start()
    try:
        scgrn.tl.genie3(wide, regulators=wide.var_names[:4000], targets=["1", "2"], n_trees=10, n_jobs=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < cell_count * 4000, "less than a byte for each cell and regulator"
    assert sparse.issparse(wide.varp["genie3"])
    assert set(read_genie3_edges(wide)["target"]) == {"1", "2"}
