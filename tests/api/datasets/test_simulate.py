"""Simulated snapshots, against independently written equations that scipy solves."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scgrn.datasets import ffl, simulate, toggle_switch
from tests.helpers.known_systems import (
    compute_ffl_drift,
    compute_unperturbed_ranges,
    evaluate_activation,
    evaluate_inhibition,
    simulate_toggle_runs,
    solve_with_scipy,
)


def solve_at_cell_times(adata, compute_drift, start):
    times, cells = np.unique(np.append(adata.obs["true_time"], 0), return_inverse=True)
    return solve_with_scipy(compute_drift, start, times)[cells[:-1]]


def test_noise_free_network_matches_scipy():
    def compute_drift(state):
        a, b, c, d = state
        return np.array(
            [
                0.8 * a * (1 - a / 2),
                0.05 + 2 * evaluate_activation(a, 1, 3) - 1.5 * b,
                evaluate_activation(a, 0.5, 3) * evaluate_inhibition(b, 0.9, 6) - c,
                evaluate_activation(a, 0.5, 3) * evaluate_inhibition(c, 0.3, 6)
                + evaluate_activation(b, 0.5, 3)
                - d,
            ]
        )

    adata = simulate(
        {"a": "external", "b": "a+", "c": "and(a+,b-)", "d": "or(and(a+,c-),b+)"},
        logistic={"a": (0.8, 2)},
        alpha={"b": 2},
        decay={"b": 1.5},
        basal={"b": 0.05},
        kappa={("a", "b"): 1, ("b", "c"): 0.9, "c": 0.3},
        hill={"+": 3, "-": 6},
        start={"a": 0.1, "d": 1},
        system_noise=0,
        step=0.001,
        n_cells=50,
    )
    np.testing.assert_allclose(adata.X, solve_at_cell_times(adata, compute_drift, [0.1, 0, 0, 1]), atol=3e-3)


def test_delay_matches_explicit_protein_equation():
    def compute_drift(state):
        a, b, c, protein = state
        return np.array(
            [
                1 - a,
                evaluate_inhibition(protein, 0.5, 4) - b,
                evaluate_inhibition(a, 0.5, 4) - c,
                (a - protein) / 2,
            ]
        )

    network = {"a": "none", "b": "a-", "c": "a-"}
    adata = simulate(network, delay={"b": 2}, start={"a": 0.2}, system_noise=0, step=0.001, n_cells=50)
    np.testing.assert_allclose(
        adata.X, solve_at_cell_times(adata, compute_drift, [0.2, 0, 0, 0.2])[:, :3], atol=2e-3
    )
    assert adata.uns["truth"]["parameters"].query("parameter == 'delay'")["value"].tolist() == [2]


def test_system_noise_gives_ornstein_uhlenbeck_variance():
    adata = simulate({"a": "none"}, decay=2, start=0.5, system_noise=0.2, duration=6, n_cells=3000)
    assert adata.X[adata.obs["true_time"] > 2].std() == pytest.approx(0.2 / np.sqrt(2 * 2), rel=0.06)


def test_ffl_residuals_from_ode_are_small():
    adata = ffl()
    residuals = (
        adata.X - solve_at_cell_times(adata, compute_ffl_drift, [320, 0, 400])
    ) / compute_unperturbed_ranges("ffl")
    assert np.abs(residuals.mean(axis=0)).max() < 0.01
    assert residuals.std(axis=0).max() < 0.06
    truth = adata.uns["truth"]
    assert truth["duration"] == pytest.approx(7 * np.log(960 / 40 * 680 / 320), rel=0.03)
    assert truth["models"]["model"].tolist() == ["external", "gX+", "or(gX+,gY-)"]
    assert truth["root"] == adata.obs["true_time"].idxmin()


def test_toggle_switch_distribution_matches_independent_simulation():
    rng = np.random.default_rng(1)
    states, end_times = simulate_toggle_runs(800, rng)
    expected = states[np.ceil(end_times * rng.random(800)).astype(int), :, np.arange(800)]
    adata = toggle_switch(noise=0)
    assert adata.uns["truth"]["duration"] == pytest.approx(end_times.mean(), rel=0.04)
    for genes in (slice(0, 2), slice(2, 6)):
        for reduce_genes in (np.max, np.min):
            assert (
                stats.ks_2samp(reduce_genes(adata.X[:, genes], 1), reduce_genes(expected[:, genes], 1)).pvalue
                > 0.005
            )
    assert stats.chisquare(adata.obs["true_fate"].value_counts()).pvalue > 0.005
    is_late = adata.X[:, 2:].max(axis=1) > 700
    assert (adata.to_df().iloc[:, 2:].idxmax(axis=1) == adata.obs["true_fate"].astype(str))[is_late].all()


@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_observation_noise_is_added_to_same_cells(kind):
    clean, noisy = ffl().X, ffl(noise=0.1, noise_kind=kind).X
    errors = noisy - clean if kind == "additive" else noisy / clean - 1
    assert errors.std() == pytest.approx(0.1, rel=0.08)


def test_collection_times_follow_sampling_density():
    def simulate_times(sampling):
        return simulate({"a": "none"}, duration=1, n_cells=2000, sampling=sampling).obs["true_time"]

    assert stats.kstest(simulate_times("uniform"), "uniform").pvalue > 0.01
    assert stats.kstest(simulate_times(lambda fraction: fraction) ** 2, "uniform").pvalue > 0.01
    assert simulate_times("gaps").between(0.27, 0.33).mean() < 0.003


def test_snapshot_depends_only_on_seed():
    network = {"b": "a+", "a": "b-"}
    first = simulate(network, n_cells=40, noise=0.1, n_jobs=1).to_df()
    repeated = simulate(dict(reversed(network.items())), n_cells=40, noise=0.1, n_jobs=2).to_df()
    assert list(first) == ["b", "a"]
    pd.testing.assert_frame_equal(first, repeated[["b", "a"]], check_exact=True)
    assert not first.equals(simulate(network, n_cells=40, noise=0.1, rng=1).to_df())


def test_snapshot_is_writable():
    adata = ffl(20)
    adata.X[:, 0] = 0
    assert not adata.to_df()["gX"].any()


def test_truth_round_trips_through_h5ad(tmp_path):
    adata = simulate({"Tal1/Scl": "none", "PU.1": "Tal1/Scl-"}, n_cells=20)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert ad.read_h5ad(tmp_path / "cells.h5ad").uns["truth"]["edges"].to_numpy().tolist() == [
        ["Tal1/Scl", "PU.1", -1]
    ]


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ({}, {}, "must be a dict"),
        ({"Gata1": "none", "b": "GATA1+"}, {}, "Did you mean 'Gata1'"),
        ({"a": "external"}, {}, "logistic"),
        ({"a": "external"}, {"logistic": {"a": (1, 0)}}, "positive capacity"),
        ({"a": "none"}, {"decay": 500}, "`step` is too long"),
        ({"a": "none"}, {"delay": -1}, "`delay` of 'a'"),
        ({"a": "none"}, {"alpha": {"z": 1}}, "'z' is not a gene"),
        ({"a": "none"}, {"start": np.nan}, "`start` of 'a'"),
        ({"a": "none"}, {"n_cells": 0}, "`n_cells`"),
        ({"a": "none"}, {"noise": -1}, "`noise`"),
        ({"a": "none"}, {"duration": 1e9}, "`duration`"),
        ({"a": "none"}, {"sampling": "even"}, "`sampling`"),
    ],
)
def test_invalid_arguments_raise(network, options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        simulate(network, **options)
