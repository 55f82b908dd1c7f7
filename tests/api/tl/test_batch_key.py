"""`batch_key`: offsets between batches are not regulation."""

import numpy as np
import pandas as pd
import pytest

import scgrn
from tests.helpers.batches import FLAT_GENES, measure_batches, simulate_fork
from tests.helpers.small_fits import (
    FFL_GATES,
    MINIMAL_FIT_OPTIONS,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    save_and_reload,
    simulate_ffl,
)


def get_max_flat_score(adata):
    edges = scgrn.get.edges(adata)
    return edges["score"][edges["regulator"].isin(FLAT_GENES)].to_numpy().max(initial=0)


def fit_flat_genes(adata, **options):
    return fit_models(adata, FLAT_GENES[:2], regulators=FLAT_GENES, branches="lineage", **options)


@pytest.mark.parametrize("kind", ["counts", "log1p", "log2", "shifted"])
def test_a_batch_that_coincides_with_a_branch_gives_no_edge_between_flat_genes(kind):
    adata, options = measure_batches(simulate_fork("one_fate"), kind)
    assert get_max_flat_score(fit_flat_genes(adata, **options)) > 0.3
    assert get_max_flat_score(fit_flat_genes(adata, batch_key="batch", **options)) < 0.05
    assert set(get_best_models(adata, FLAT_GENES[:2]).values()) == {"none"}


@pytest.mark.parametrize("composition", ["mostly_late", "one_fate"])
def test_real_trends_are_kept(composition):
    truth = simulate_fork(composition)
    adata, _ = measure_batches(truth, "counts")
    fit_models(adata, ["mk", "ery"], regulators="early", branches="lineage", batch_key="batch")
    fit_models(truth, ["mk", "ery"], regulators="early", branches="lineage", noise="gaussian")
    for gene in ("early", "mk", "ery"):
        observed, expected = (scgrn.get.trends(one, gene)["observed"] for one in (adata, truth))
        assert np.abs(observed / observed.mean() - expected / expected.mean()).mean() < 0.06


def test_gates_are_recovered_from_batches_that_cover_different_times():
    adata = simulate_ffl(600)
    is_second_batch = np.random.default_rng(0).random(600) < 0.1 + 0.8 * adata.obs["true_time"].rank(pct=True)
    adata.obs["batch"] = is_second_batch
    adata.X[is_second_batch] *= [2.0, 0.4, 1.5]
    assert get_best_models(fit_models(adata, list(FFL_GATES), batch_key="batch")) == FFL_GATES


def test_cells_are_reported_without_the_offsets_after_refining_and_reloading(tmp_path):
    adata, _ = measure_batches(simulate_fork("one_fate"), "counts")
    scgrn.tl.refine_network(fit_flat_genes(adata, batch_key="batch"))
    adata = save_and_reload(adata, tmp_path)
    offsets = adata.uns["logic_models"]["params"]["batch_offsets"].set_index(["gene", "batch"])["factor"]
    assert offsets["flat_2", "b"] / offsets["flat_2", "a"] == pytest.approx(3, rel=0.05)
    cells = scgrn.get.cells(adata, ["flat_2", "early"])
    flat_cells = cells[cells["gene"] == "flat_2"]
    means = flat_cells["value"].groupby(adata.obs["batch"][flat_cells["cell"]].to_numpy()).mean()
    np.testing.assert_allclose(means, scgrn.get.trends(adata, "flat_2")["observed"].mean(), rtol=0.03)
    unfitted_cells = cells[cells["gene"] == "early"]
    np.testing.assert_array_equal(unfitted_cells["value"], adata.to_df()["early"][unfitted_cells["cell"]])


@pytest.mark.parametrize("kind", ["counts", "log2", "shifted"])
@pytest.mark.parametrize("composition", ["mostly_late", "one_fate"])
def test_genie3_finds_no_correlation_between_flat_genes(composition, kind):
    truth = simulate_fork(composition)
    adata, _ = measure_batches(truth, kind)
    scgrn.tl.genie3(adata, n_trees=5)
    assert adata.varp["genie3_correlation"][0, 1] > 0.6
    scgrn.tl.genie3(adata, n_trees=5, batch_key="batch")
    correlations = adata.varp["genie3_correlation"]
    assert np.abs(correlations[:4, :4] - np.eye(4)).max() < 0.15
    true_values = np.log2(truth.X[:, 4:]) if kind == "log2" else truth.X[:, 4:]
    np.testing.assert_allclose(correlations[4:, 4:], np.corrcoef(true_values.T), atol=0.1)


@pytest.mark.parametrize("kind", ["counts", "shifted"])
@pytest.mark.parametrize("composition", ["mixed", "one_fate"])
def test_infer_grn_finds_the_fates_and_not_the_batches(composition, kind):
    adata, _ = measure_batches(simulate_fork(composition), kind)
    root, options = adata.obs["true_time"].idxmin(), MINIMAL_FIT_OPTIONS | {"n_trees": 5}
    scgrn.tl.infer_grn(adata, root, targets=FLAT_GENES[:2], batch_key="batch", **options)
    late_cells = adata.obs[adata.obs["true_time"] > 0.7]
    counts = pd.crosstab(late_cells["fate"], late_cells["branch"].astype(str))
    assert adata.obsm["branches"].shape[1] == 2
    assert counts.idxmax(axis=1).is_unique
    assert counts.max(axis=1).sum() > 0.95 * len(late_cells)
    assert adata.obs["wanderlust_pseudotime"].corr(adata.obs["true_time"], method="spearman") > 0.9
    assert get_max_flat_score(adata) < 0.1


@pytest.mark.parametrize(
    ("composition", "branches"),
    [("one_fate", "fate"), ("one_branch_without_trunk", "lineage"), ("only_late", "lineage")],
)
def test_batches_without_a_common_stage_are_rejected(composition, branches):
    adata, _ = measure_batches(simulate_fork(composition), "counts")
    with assert_raises_unchanged(adata, ValueError, "'a' and 'b'.*cannot be separated"):
        fit_models(adata, "flat_1", branches=branches, batch_key="batch")


def test_one_batch_changes_nothing():
    adata = simulate_ffl()
    adata.obs["batch"] = "only"
    assert_same_fit(fit_models(adata, "gY", batch_key="batch"), fit_models(simulate_ffl(), "gY"))


@pytest.mark.parametrize("step", [scgrn.tl.diffmap, scgrn.tl.genie3, fit_models])
@pytest.mark.parametrize(
    ("batch_key", "error", "message"),
    [
        ("bach", KeyError, "Did you mean 'batch'"),
        ("batch", ValueError, "missing for cell 'cell_3'"),
        ("true_time", ValueError, "coarser labels"),
        (["batch"], TypeError, "must be a name"),
    ],
)
def test_invalid_batches_are_rejected(step, batch_key, error, message):
    adata = simulate_ffl()
    adata.obs["batch"] = pd.Series("a", adata.obs_names).mask(adata.obs_names == "cell_3")
    with assert_raises_unchanged(adata, error, message):
        step(adata, batch_key=batch_key)
