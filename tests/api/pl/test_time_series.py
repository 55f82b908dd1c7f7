"""`pl.fit` and `pl.trends`."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.integrate import solve_ivp

import scgrn
from scgrn import get, pl, tl
from tests.helpers.plots import (
    ALTERNATIVE_GATE,
    BRANCH_NAMES,
    FIT_OPTIONS,
    GENE_A,
    GENE_D,
    TRUE_GATE,
    assert_band_matches,
    get_band_vertices,
    get_legend_handles,
    get_scatters,
)


def test_fit_draws_cells_curves_and_bands(stored_adata):
    ax, times = pl.fit(stored_adata, "gC", TRUE_GATE, show=False), stored_adata.obsm["logic_models_time"]
    values, is_fitted = stored_adata[:, "gC"].X.ravel(), times.notna().any(axis=1)
    assert_allclose(
        get_scatters(ax)[0].get_offsets(), np.column_stack([times.mean(axis=1), values])[is_fitted]
    )
    table = get.fit(stored_adata, "gC", TRUE_GATE)
    for line, band, name, (_, time) in zip(
        ax.lines, get_band_vertices(ax), BRANCH_NAMES.values(), times.items(), strict=True
    ):
        assert np.nanmedian(np.abs(np.interp(time, *line.get_data()) - values)) < 30
        assert line.get_color() == get_legend_handles(ax)[name].get_color()
        assert_band_matches(band, table[table["branch"] == name])
    assert 1 < (table["upper"] - table["lower"]).max() < 300
    assert not get_band_vertices(pl.fit(stored_adata, "gB", show=False))


def test_cells_are_subsampled_and_reported_in_the_legend(stored_adata, monkeypatch):
    monkeypatch.setattr("scgrn.pl._drawing.observations.MAX_CELL_COUNT", 50)
    ax = pl.fit(stored_adata, "gC", show=False)
    assert len(get_scatters(ax)[0].get_offsets()) == 50 and "50 random cells" in get_legend_handles(ax)


def test_fitted_curve_matches_scipy_ode_solution(stored_adata):
    estimates = get.parameters(stored_adata, "gB").set_index("parameter")["estimate"]
    regulator = get.trends(stored_adata, GENE_A).query("branch == 'F'")

    def compute_derivative(time, level):
        x = max(np.interp(time, regulator["time"], regulator["trend"]), 0)
        return (
            estimates["alpha"] / (1 + (x / estimates["kappa"]) ** estimates["hill"])
            - estimates["decay"] * level
        )

    time, curve = pl.fit(stored_adata, "gB", branches="F", show=False).lines[0].get_data()
    expected = solve_ivp(compute_derivative, time[[0, -1]], curve[:1], t_eval=time, rtol=1e-6).y[0]
    assert_allclose(curve, expected, atol=0.01 * np.ptp(expected))


def test_fit_compares_models_and_splits_branches(stored_adata):
    panels = pl.fit(stored_adata, "gC", [TRUE_GATE, ALTERNATIVE_GATE], split=True, show=False)
    assert [panel.get_title() for panel in panels] == [f"gC on {name}" for name in BRANCH_NAMES.values()]
    assert [line.get_linestyle() for line in panels[0].lines] == ["-", "--"]
    assert get_legend_handles(panels[0])[ALTERNATIVE_GATE].get_linestyle() == "--"
    assert len({panel.get_ylim() for panel in panels}) == 1


def test_fit_shows_the_r_squared_of_each_model_once(stored_adata):
    models = [TRUE_GATE, ALTERNATIVE_GATE]
    quality = get.fit_quality(stored_adata, "gC", models)
    first, *others = pl.fit(stored_adata, "gC", models, split=True, show=False)
    shown = [float(number) for number in re.findall(r"\d\.\d+", first.texts[0].get_text())]
    assert_allclose(shown, [*quality["r_squared"], quality["emulator_r_squared"][0]], atol=0.005)
    assert not any(panel.texts for panel in others)


def test_trends_draws_bands_for_a_gene_removed_from_adata(stored_adata):
    table = get.trends(stored_adata, GENE_D).query("branch == 'F'")
    ax = pl.trends(stored_adata[:, ["gB"]], GENE_D, branches="F", show=False)
    assert_allclose(ax.lines[0].get_xydata(), table[["time", "trend"]])
    assert_band_matches(get_band_vertices(ax)[0], table)
    assert_allclose(get_scatters(ax)[0].get_offsets(), table[["time", "observed"]])
    assert ax.get_title() == GENE_D and (table["upper"] > table["trend"]).all()


def fit_measured_ffl(kind):
    adata, rng = scgrn.datasets.ffl(), np.random.default_rng(0)
    abundance = np.maximum(adata.X, 0)
    if kind == "censored":
        adata.X = 30 - np.log2(abundance + 1) + rng.normal(0, 0.3, abundance.shape)
        scgrn.pp.ct_to_expression(adata, limit=25)
    else:
        adata.obs["size_factors"] = rng.uniform(0.5, 2, adata.n_obs)
        counts = rng.poisson(abundance / 50 * (adata.obs[["size_factors"]].to_numpy() if kind == "nb" else 1))
        adata.X = sparse.csr_matrix(counts if kind == "nb" else np.log1p(counts))
        adata.uns.update({} if kind == "nb" else {"log1p": {"base": None}})
    tl.fit_logic_models(adata, models={"gY": "gX+"}, pseudotime="true_time", **FIT_OPTIONS)
    return adata


@pytest.mark.parametrize(
    ("kind", "label"),
    [("censored", "log2 expression"), ("log1p", "log1p expression"), ("nb", "normalised counts")],
)
def test_cells_and_curves_use_the_data_scale(kind, label):
    adata = fit_measured_ffl(kind)
    ax, values = pl.fit(adata, show=False), adata.to_df()["gY"]
    if kind == "nb":
        values = values / adata.obs["size_factors"] * adata.obs["size_factors"].median()
    cell_scatters = get_scatters(ax) if kind == "censored" else get_scatters(ax)[:1]
    assert_allclose(
        np.sort(np.concatenate([scatter.get_offsets()[:, 1] for scatter in cell_scatters])),
        np.sort(values),
        1e-6,
    )
    terminal_mean = values[adata.obsm["logic_models_time"].iloc[:, 0] > 0.7].mean()
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(terminal_mean, rel=0.12) and ax.get_ylabel() == label
    assert ax.get_ylim()[0] <= values.min() and ax.get_ylim()[1] >= values.max()
    if kind == "censored":
        assert len(cell_scatters[0].get_offsets()) == (~adata[:, "gY"].layers["detected"]).sum() > 0
        assert "not detected" in get_legend_handles(ax)
    assert pl.gate(adata, "gY", show=False).lines[0].get_ydata()[-1] == pytest.approx(terminal_mean, rel=0.2)
