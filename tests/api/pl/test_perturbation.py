"""`pl.perturbation` and `pl.fates`."""

import numpy as np
from numpy.testing import assert_allclose

from scgrn import get, pl, tl
from tests.helpers.plots import (
    BRANCH_NAMES,
    GENE_A,
    assert_band_matches,
    get_band_vertices,
    get_legend_handles,
)
from tests.helpers.workflow import read_fixture


def test_perturbation_draws_perturbed_and_unperturbed_curves(stored_adata):
    table = get.perturbation(stored_adata).query("gene == 'gC' and branch == '_to C'")
    ax = pl.perturbation(stored_adata, "gC", branches="_to C", show=False)
    perturbed, unperturbed = ax.lines
    assert_allclose(perturbed.get_xydata(), table[["time", "mean"]])
    assert_allclose(unperturbed.get_ydata(), table["unperturbed"])
    assert unperturbed.get_linestyle() == get_legend_handles(ax)["unperturbed"].get_linestyle() == "--"
    assert_band_matches(get_band_vertices(ax)[0], table)
    assert ax.get_title() == f"{GENE_A} knocked out\ngC"


def test_perturbation_truncates_to_the_most_changed_genes(stored_adata, monkeypatch):
    monkeypatch.setattr("scgrn.pl._perturbation._DEFAULT_MAX_GENE_COUNT", 2)
    table = get.perturbation(stored_adata)
    first_panel, second_panel = pl.perturbation(stored_adata, show=False)
    rows = table[table["gene"] == second_panel.get_title()]
    assert first_panel.get_title() == GENE_A and (rows["mean"] - rows["unperturbed"]).abs().max() > 500
    assert "2 of 6 genes" in first_panel.figure.get_suptitle()


def test_fates_draws_simulated_and_observed_fractions(stored_adata):
    table, ax = get.fates(stored_adata), pl.fates(stored_adata, show=False)
    for bars, column in zip(ax.containers, ["unperturbed", "perturbed"], strict=True):
        assert_allclose([bar.get_height() for bar in bars], 100 * table[column])
    assert_allclose(ax.lines[0].get_ydata(), 100 * table["observed"])
    assert [label.get_text() for label in ax.get_xticklabels()] == [*BRANCH_NAMES.values(), "none"]


def test_perturbation_omits_genes_that_do_not_change(adata):
    tl.perturb(adata, {"gE": 0.0}, n_draws=8, n_runs=0)
    assert [ax.get_title() for ax in pl.perturbation(adata, show=False)] == ["gE", "gF"]


def test_overlaid_branches_have_interval_bars_at_different_times(stored_adata):
    table, ax = (
        get.perturbation(stored_adata).query("gene == 'gE'"),
        pl.perturbation(stored_adata, "gE", show=False),
    )
    bars = [np.array(lines.get_segments()) for lines in ax.collections]
    for segments, (_, rows) in zip(bars, table.groupby("branch", sort=False), strict=True):
        assert_allclose(segments[..., 1], rows.set_index("time").loc[segments[:, 0, 0], ["lower", "upper"]])
    assert np.diff([segments[0, 0, 0] for segments in bars]).min() > 0.02 * table["time"].max()


def test_prediction_of_format_1_is_drawn():
    adata = read_fixture(1)
    assert len(pl.perturbation(adata, show=False)) == 3 and len(pl.fates(adata, show=False).containers) == 2
