"""Snapshots simulated from a fitted network."""

import numpy as np
import pytest

import scgrn
from scgrn.datasets import simulate

CHAIN = {"a": "none", "b": "a+", "c": "b-"}


def simulate_chain(kind):
    """A snapshot of `CHAIN` with the scale and noise model that `kind` names."""
    adata = simulate(
        CHAIN, alpha=40, kappa=20, start={"a": 1, "b": 1, "c": 40}, basal=1, duration=5, n_cells=900
    )
    rng = np.random.default_rng(0)
    if kind == "linear":
        adata.X = adata.X + rng.normal(0, 3, adata.shape)
    elif kind == "log2":
        values = np.log2(adata.X) + rng.normal(0, 1, adata.shape)
        adata.X, adata.layers["detected"], adata.uns["measurement"] = (
            np.maximum(values, 1),
            values > 1,
            {"scale": "log2"},
        )
    else:
        adata.X = rng.poisson(adata.X * rng.gamma(10, 0.1, adata.shape)).astype(float)
        if kind == "log1p":
            adata.X, adata.uns["log1p"] = np.log1p(adata.X), {"base": None}
    return adata


def fit_chain(adata):
    scgrn.tl.fit_logic_models(
        adata, models={"b": "a+", "c": "b-"}, pseudotime="true_time", duration=5, basal=True
    )
    return [adata.uns["logic_models"]["params"][name] for name in ("scale", "noise")]


@pytest.mark.parametrize("kind", ["linear", "log2", "counts", "log1p"])
def test_fitted_network_reproduces_its_snapshot(kind):
    adata = simulate_chain(kind)[:, ["c", "a", "b"]].copy()
    measurement = fit_chain(adata)
    repeated = simulate(adata)
    assert repeated.shape == adata.shape
    assert list(repeated.var_names) == ["c", "a", "b"]
    original, simulated = (
        snapshot.to_df().groupby(snapshot.obs["true_time"].clip(upper=4.9) // 1)
        for snapshot in (adata, repeated)
    )
    gene_sd = adata.to_df().std()
    assert ((original.mean() - simulated.mean()).abs() / gene_sd).max(axis=None) < 0.45
    assert (simulated.std().mean() / original.std().mean()).between(0.7, 1.4).all()
    assert repeated.uns["truth"]["models"]["model"].tolist() == ["external", "a+", "b-"]
    assert fit_chain(repeated) == measurement


def test_noise_free_fitted_network_matches_prediction():
    adata = simulate_chain("linear")
    fit_chain(adata)
    cells = simulate(adata, n_cells=37, system_noise=0, noise=0)
    scgrn.tl.perturb(adata, {}, n_draws=0)
    for gene, curve in scgrn.get.perturbation(adata).groupby("gene"):
        expected = np.interp(cells.obs["true_time"], curve["time"], curve["mean"])
        np.testing.assert_allclose(cells.to_df()[gene], expected, atol=0.02 * np.ptp(expected))
    with pytest.raises(ValueError, match="leave out 'alpha'"):
        simulate(adata, alpha=3)
    with pytest.raises(KeyError, match="fit_logic_models"):
        simulate(cells)
