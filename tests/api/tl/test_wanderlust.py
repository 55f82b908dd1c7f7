"""Pseudotime from `tl.wanderlust`."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.stats import f_oneway, spearmanr

import scgrn

MARKERS = (
    "CD45 CD19 IgD CD79b CD20 CD34 CD179a CD72 IgM-i Kappa CD10 Lambda CD179b CD49d CD24 CD127 TdT CD38 CD40 CD117 "
    "HLADR IgM-s"
)


def compute_pseudotime(values, **options):
    adata = AnnData(values)
    scgrn.tl.wanderlust(adata, root="0", **options)
    return adata.obs["wanderlust_pseudotime"].to_numpy()


@pytest.mark.parametrize("cell_count", [400, 5000])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_sequentially_expressed_genes_give_the_true_order(metric, cell_count):
    time = np.linspace(0, 1, cell_count)
    values = np.exp(-np.square((time[:, None] - np.linspace(0, 1, 8)) / 0.2))
    values += np.random.default_rng(0).normal(0, 0.05, values.shape)
    assert spearmanr(compute_pseudotime(values, metric=metric), time).statistic > 0.99


def test_outliers_do_not_short_circuit_an_open_arc():
    angle = np.linspace(0, 5.6, 1000)
    angle = np.append(angle, np.linspace(5.7, 6.2, 4))
    values = np.column_stack([np.cos(angle), np.sin(angle)]) + np.random.default_rng(0).normal(
        0, 0.03, (1004, 2)
    )
    assert spearmanr(compute_pseudotime(values)[:1000], angle[:1000]).statistic > 0.99


def test_steady_state_cells_get_one_pseudotime():
    time = np.linspace(0, 3, 1200)
    values = np.clip(3 * time[:, None] - [0, 0, 1, 1, 2, 2], 0, 1)
    values += np.random.default_rng(0).normal(0, 0.1, values.shape)
    pseudotime = compute_pseudotime(values)
    assert (pseudotime[time > 1] == 1).mean() > 0.9
    assert spearmanr(pseudotime[time < 0.9], time[time < 0.9]).statistic > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_high_variance_noise_gene_gets_no_trend(seed):
    adata = scgrn.datasets.ffl(noise=20, rng=seed)
    noise = np.random.default_rng(seed).normal(3000, 1000, adata.n_obs)
    order = np.argsort(adata.obs["true_time"].to_numpy())
    pseudotime = compute_pseudotime(np.column_stack([adata.X, noise])[order])
    assert f_oneway(*np.array_split(noise[order][np.argsort(pseudotime)], 10)).pvalue > 0.001
    assert spearmanr(pseudotime, np.arange(adata.n_obs)).statistic > 0.97


def test_branches_run_from_0_to_1_and_agree_with_one_ordering():
    adata = scgrn.datasets.toggle_switch()
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, adata.uns["truth"]["root"])
    scgrn.tl.wanderlust(adata)
    table = adata.obsm["wanderlust"]
    assert table.notna().equals(adata.obsm["branches"])
    assert (table.min() == 0).all()
    assert (table.max() == 1).all()
    np.testing.assert_allclose(table.corrwith(adata.obs["wanderlust_pseudotime"]), 1)
    assert table.corrwith(adata.obs["true_time"], method="spearman").min() > 0.8


def test_b_cell_pseudotime_matches_the_published_score(public_data):
    events = pd.read_csv(public_data / "bendall2014_bcell" / "events.csv.gz").sort_values(
        "wanderlust", kind="stable"
    )
    pseudotime = compute_pseudotime(np.arcsinh(events[MARKERS.split()].to_numpy() / 5), metric="cosine")
    assert spearmanr(pseudotime, events["wanderlust"]).statistic >= 0.88


@pytest.mark.parametrize("options", [{"metric": "manhattan"}, {"n_graphs": 0}, {"n_neighbors": 1.5}])
def test_invalid_option_is_named_in_the_error(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        compute_pseudotime(np.eye(20), **options)


def test_outlier_does_not_connect_duplicate_roots_to_the_tip():
    angle = np.concatenate([np.zeros(40), np.linspace(0.3, 5.6, 1000), [6.1]])
    values = np.column_stack([np.cos(angle), np.sin(angle)])
    values[40:] += np.random.default_rng(0).normal(0, 0.02, (1001, 2))
    assert spearmanr(compute_pseudotime(values)[:-1], angle[:-1]).statistic > 0.99
