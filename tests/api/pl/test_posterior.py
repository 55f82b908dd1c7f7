"""`pl.posterior` and `pl.traces`."""

from numpy.testing import assert_allclose

from scgrn import get, pl
from tests.helpers.plots import GENE_D, TRUE_GATE, get_scatters, get_visible_texts


def test_posterior_and_traces_match_the_draws(stored_adata):
    draws, kappa = get.draws(stored_adata, "gC"), f"kappa[{GENE_D}]"
    decay_panel, pair_panel, kappa_panel = pl.posterior(
        stored_adata, "gC", parameters=["decay", kappa], show=False
    )
    assert_allclose(get_scatters(pair_panel)[0].get_offsets(), draws[["decay", kappa]])
    assert (pair_panel.get_xlabel(), pair_panel.get_ylabel()) == ("decay", kappa)
    assert decay_panel.patches[0].get_data().values.sum() == len(draws)
    assert_allclose(
        [line.get_xdata()[0] for line in kappa_panel.lines], draws[kappa].quantile([0.5, 0.025, 0.975])
    )
    ax = pl.traces(stored_adata, "gC", parameters=kappa, n_chains=2, show=False)
    assert_allclose(ax.lines[1].get_xydata(), draws.loc[draws["chain"] == 1, ["step", kappa]])
    r_hat = get.diagnostics(stored_adata).set_index(["parameter", "regulator"])["r_hat"]["kappa", GENE_D]
    assert len(ax.lines) == 2 and f"R-hat {r_hat:.3f}" in ax.get_title()


def test_unconverged_draws_are_flagged_in_titles(adata):
    adata.uns["logic_models_posterior"]["models"]["converged"] = False
    for plot in (pl.fit, pl.posterior, pl.traces):
        assert any(
            "not converged" in text
            for text in get_visible_texts(plot(adata, "gC", TRUE_GATE, return_fig=True))
        )
