"""Results and options of `tl.genie3`."""

import logging
import signal
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse, stats

import scgrn
from scgrn._anndata.results.genie3 import read_current_genie3_edges, read_genie3_edges, read_genie3_threshold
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


@pytest.mark.parametrize("arguments", [{}, {"method": "random_forest"}, {"quick": True}])
def test_true_edges_are_selected_with_their_signs(adata, arguments):
    assert scgrn.tl.genie3(adata, **arguments) is None
    weights = adata.varp["genie3"]
    np.testing.assert_allclose(weights.sum(axis=0), 1)
    assert not weights.diagonal().any()
    selected = scgrn.get.edges(adata, key="genie3").query("selected and sign_known")
    assert set(zip(selected["regulator"], selected["target"], selected["sign"], strict=True)) == {
        ("Gata1", "Klf1", 1),
        ("Klf1", "Gata1", 1),
        ("PU.1", "Tal1/Scl", -1),
        ("Tal1/Scl", "PU.1", -1),
    }


def test_the_row_regulates_the_column(adata):
    weights = run_genie3(adata, regulators=["Gata1", "Actb"], targets="Klf1").varp["genie3"]
    assert np.argwhere(weights).tolist() == [[0, 1], [5, 1]]
    assert weights[0, 1] > 0.8


def test_correlations_and_p_values_equal_scipy(adata):
    table, values = infer_edges(adata), adata.to_df()
    expected = stats.pearsonr(values[table["regulator"]].to_numpy(), values[table["target"]].to_numpy())
    np.testing.assert_allclose(table["correlation"], expected.statistic, atol=1e-12)
    np.testing.assert_allclose(table["p_value"], expected.pvalue, rtol=1e-6)
    np.testing.assert_array_equal(table["sign"], np.sign(expected.statistic))
    np.testing.assert_array_equal(table["sign_known"], expected.pvalue <= 0.01)
    assert table["score"].is_monotonic_decreasing


def test_the_threshold_and_sign_rules_can_be_set(adata):
    result = run_genie3(adata, threshold=0.3, min_correlation=0.8, max_p_value=1)
    table = read_genie3_edges(result)
    assert read_genie3_threshold(result) == 0.3
    np.testing.assert_array_equal(table["selected"], table["score"] >= 0.3)
    assert set(table.query("sign_known")["target"]) == {"Gata1", "Klf1"}
    assert infer_edges(adata, max_p_value=1)["sign_known"].all()


@pytest.mark.parametrize("arguments", [{}, {"method": "random_forest", "max_samples": 50}, {"quick": True}])
def test_only_the_seed_changes_the_result(adata, arguments):
    arguments = {"n_trees": 300, **arguments}
    expected = infer_edges(adata, n_jobs=1, **arguments)
    assert_same_edges(infer_edges(adata[:, ::-1], n_jobs=5, **arguments), expected)
    single_target = infer_edges(adata, targets="Klf1", **arguments)
    np.testing.assert_array_equal(single_target["score"], expected.query("target == 'Klf1'")["score"])
    assert (infer_edges(adata, rng=1, **arguments)["score"] != expected["score"]).all()


def test_highly_variable_genes_are_the_default_and_named_ones_override_it(adata):
    expected = infer_edges(adata[:, :3])
    adata.var["highly_variable"] = np.arange(6) < 3
    assert_same_edges(infer_edges(adata), expected)
    table = infer_edges(adata, regulators=["Actb", "Gata1"])
    assert (set(table["regulator"]), set(table["target"])) == ({"Actb", "Gata1"}, set(GENES[:3]))


def test_unmeasured_regulators_are_dropped_and_logged(adata, caplog):
    factors = pd.Series([*(f"Zfp{number}" for number in range(1598)), "Gata1", "PU.1"])
    with caplog.at_level(logging.INFO, logger="scgrn"):
        table = infer_edges(adata, regulators=factors)
    assert "2 of the 1600" in caplog.text
    assert_same_edges(table, infer_edges(adata, regulators=["PU.1", "Gata1"]))


@pytest.mark.parametrize("method", METHODS)
def test_constant_genes_get_zero_weights(adata, method):
    adata.X[:5], adata.X[:, 4], adata.X[:, 5] = 0, 0, 0.1
    result = run_genie3(adata, method=method)
    np.testing.assert_allclose(result.varp["genie3"].sum(axis=0), [1, 1, 1, 1, 0, 0])
    assert not result.varp["genie3"][4:].any()
    assert np.isfinite(result.varp["genie3_correlation"]).all()


@pytest.mark.parametrize("method", METHODS)
def test_all_zero_matrix_and_single_regulator(adata, method):
    assert infer_edges(make_adata(sparse.csr_matrix((20, 6)), GENES), method=method).empty
    assert infer_edges(adata, regulators="Gata1", method=method)["score"].tolist() == [1] * 5


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [({}, 10_000), ({"max_samples": None}, 12_000), ({"max_samples": 300}, 300), ({"quick": True}, 1000)],
)
def test_max_samples_resolves_to_cells_per_tree(arguments, expected):
    large = AnnData(np.random.default_rng(0).random((12_000, 3)))
    assert run_genie3(large, n_trees=2, **arguments).uns["genie3"]["params"]["cells_per_tree"] == expected


@pytest.mark.parametrize(
    ("shape", "arguments", "expected"),
    [
        ((200, 50), {}, 2),
        ((100, 80), {}, 8),
        ((20, 80), {}, 5),
        ((100, 80), {"method": "random_forest"}, 2),
        ((100, 80), {"min_samples_split": 2}, 2),
        ((100, 80), {"quick": True}, 25),
        ((100, 80), {"quick": True, "min_samples_split": 4}, 4),
    ],
)
def test_min_samples_split_resolves_to_cells_per_split(shape, arguments, expected):
    result = run_genie3(AnnData(np.random.default_rng(0).random(shape)), n_trees=2, **arguments)
    assert result.uns["genie3"]["params"]["cells_per_split"] == expected


@pytest.mark.filterwarnings("ignore:.*zarr v[23]", "ignore:Consolidated metadata")
@pytest.mark.parametrize("gene_count", [6, 1200])
@pytest.mark.parametrize("file_format", ["h5ad", "zarr"])
def test_result_survives_a_file_round_trip(adata, file_format, gene_count, tmp_path):
    padded = make_adata(
        np.pad(adata.X, ((0, 0), (0, gene_count - 6))), [*GENES, *map(str, range(gene_count - 6))]
    )
    result = run_genie3(padded, regulators=GENES, targets=GENES, key_added="forest")
    getattr(result, f"write_{file_format}")(tmp_path / f"data.{file_format}")
    reloaded = getattr(anndata, f"read_{file_format}")(tmp_path / f"data.{file_format}")
    assert_same_edges(read_current_genie3_edges(reloaded, "forest"), infer_edges(adata))


def test_a_subset_outdates_the_result_for_later_steps_only(adata):
    with pytest.raises(KeyError, match=r"Run `scgrn\.tl\.genie3`"):
        read_genie3_edges(adata)
    result = run_genie3(adata)
    for subset in (result[:50], result[:, :3]):
        with pytest.raises(ValueError, match=r"outdated.*tl\.genie3"):
            read_current_genie3_edges(subset)
    assert len(read_genie3_edges(result[:, :3])) == 6


UNGUARDED_SCRIPT = """
import signal, sys, anndata, numpy, scgrn
sys.stderr.isatty = lambda: True  # shows the progress bar
signal.signal(signal.SIGINT, signal.default_int_handler)
adata = anndata.AnnData(numpy.random.default_rng(0).random((2000, 10)))
scgrn.tl.genie3(adata, n_trees=20, n_jobs=2, key_added="short")
try:
    scgrn.tl.genie3(adata, n_trees=1_000_000, n_jobs=2)
except KeyboardInterrupt:
    print(*adata.uns)
"""


def test_a_script_without_a_main_guard_runs_and_ctrl_c_stops_it(tmp_path, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("GENIE3") for line in process.stderr), "no progress bar"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "short\n"
        finally:
            process.kill()


def test_max_edges_keeps_the_best_regulators_of_each_target():
    adata = scgrn.datasets.toggle_switch()
    full, cut = (
        scgrn.tl.genie3(adata, n_trees=10, max_edges=max_edges, copy=True) for max_edges in (None, 13)
    )
    expected = scgrn.get.edges(full, "genie3").groupby("target").head(2).reset_index(drop=True)
    pd.testing.assert_frame_equal(scgrn.get.edges(cut, "genie3"), expected)
    assert np.count_nonzero(cut.varp["genie3_correlation"]) == 12


def test_smallest_automatic_forest_finds_each_regulator_in_a_pool_of_sparse_cells(monkeypatch):
    monkeypatch.setattr("scgrn._genie3.forest._BUDGET_CORE_SECONDS", 0)
    monkeypatch.setattr("scgrn._genie3.forest._POOL_VALUE_COUNT", 0)
    rng = np.random.default_rng(0)
    regulators = rng.poisson(0.5, (8000, 40))
    values = np.hstack([regulators, rng.poisson(0.2 + regulators[:, :5])])
    results = []
    for matrix in (values, sparse.csr_array(values)):
        adata = AnnData(matrix)
        names = adata.var_names
        scgrn.tl.genie3(adata, regulators=names[:40], targets=names[40:], n_trees="auto", noise="gaussian")
        results.append(adata.varp["genie3"][:40, 40:])
    assert adata.uns["genie3"]["params"]["trees_per_target"] == 100
    assert results[0].argmax(axis=0).tolist() == list(range(5))
    np.testing.assert_array_equal(*results)
