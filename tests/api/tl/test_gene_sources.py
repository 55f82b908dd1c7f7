"""`gene_symbols` and `use_raw`: each result must equal that of a plain object with the same values and names."""

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import scgrn
from tests.helpers.plots import get_scatters
from tests.helpers.small_fits import (
    FFL_GATES,
    MINIMAL_FIT_OPTIONS,
    add_genes,
    assert_raises_unchanged,
    assert_same_fit,
    fit_models,
    get_best_models,
    save_and_reload,
    simulate_ffl,
)

SOURCE = {"gene_symbols": "feature_name", "use_raw": True}
GENES = ["gX", "gY", "gZ"]


def make_cellxgene(plain, symbols=None):
    """Ensembl ids in the reverse order of the symbols, the values in `.raw`, and scaled values in `X`."""
    ids = [f"ENSG{number:011d}" for number in range(plain.n_vars, 0, -1)]
    var = pd.DataFrame({"feature_name": pd.Categorical(symbols or plain.var_names)}, index=ids)
    adata = anndata.AnnData(
        (plain.X - plain.X.mean(axis=0)) / plain.X.std(axis=0), obs=plain.obs.copy(), var=var
    )
    adata.raw = anndata.AnnData(sparse.csr_matrix(plain.X), var=var.copy())
    return adata


def run_genie3(adata, **options):
    scgrn.tl.genie3(adata, n_trees=10, **options)
    return scgrn.get.edges(adata, key="genie3")


@pytest.fixture(scope="module")
def reference():
    adata = fit_models(simulate_ffl())
    run_genie3(adata)
    return adata


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    """A fit to `.raw`, of whose genes `var` has only gZ and gX."""
    adata = fit_models(make_cellxgene(simulate_ffl())[:, [2, 0]].copy(), **SOURCE)
    run_genie3(adata, **SOURCE)
    return save_and_reload(adata, tmp_path_factory.mktemp("sources"))


def test_tables_hold_every_gene_of_raw(reloaded, reference):
    assert get_best_models(reloaded) == FFL_GATES
    assert_same_fit(reloaded, reference)
    pd.testing.assert_frame_equal(scgrn.get.edges(reloaded, "genie3"), scgrn.get.edges(reference, "genie3"))
    pd.testing.assert_frame_equal(scgrn.get.cells(reloaded, GENES), scgrn.get.cells(reference, GENES))


@pytest.mark.parametrize("key", ["logic_models", "logic_models_sign", "genie3", "genie3_correlation"])
def test_varp_covers_the_genes_of_var(reloaded, reference, key):
    assert reloaded.varp[key].any()
    np.testing.assert_allclose(reloaded.varp[key], reference[:, ["gZ", "gX"]].varp[key])


def test_later_steps_follow_the_fit(reloaded, reference, tmp_path):
    adata, expected = (scgrn.tl.refine_network(one, tolerance=10, copy=True) for one in (reloaded, reference))
    assert_same_fit(adata, expected)
    np.testing.assert_array_equal(adata.varp["logic_models"], expected[:, ["gZ", "gX"]].varp["logic_models"])
    pd.testing.assert_frame_equal(
        *(scgrn.datasets.simulate(one, n_cells=20).to_df() for one in (adata, expected))
    )
    for name, one in {"source": adata, "plain": expected}.items():
        scgrn.io.write_network(one, tmp_path / f"{name}.csv")
    assert (tmp_path / "source.csv").read_text() == (tmp_path / "plain.csv").read_text()


def test_a_plot_draws_the_cells_of_raw_and_bin_means_once_it_is_deleted(reloaded, reference):
    def get_points(adata):
        figure = scgrn.pl.fit(adata, "gY", return_fig=True)
        plt.close(figure)
        return get_scatters(figure.axes[0])[0].get_offsets()

    np.testing.assert_allclose(np.sort(get_points(reloaded)[:, 1]), np.sort(reference[:, "gY"].X.ravel()))
    adata = reloaded.copy()
    del adata.raw
    np.testing.assert_allclose(get_points(adata)[:, 1], scgrn.get.trends(reference, "gY")["observed"])


@pytest.mark.parametrize("backed", [False, True])
def test_infer_grn_passes_the_source_to_every_step(backed, tmp_path):
    plain = simulate_ffl(120)
    adata, root = make_cellxgene(plain), plain.uns["truth"]["root"]
    if backed:
        adata.write_h5ad(tmp_path / "backed.h5ad")
        adata = anndata.read_h5ad(tmp_path / "backed.h5ad", backed="r")
    scgrn.tl.infer_grn(plain, root, targets="gY", n_trees=10, **MINIMAL_FIT_OPTIONS)
    scgrn.tl.infer_grn(adata, root, targets="gY", n_trees=10, **MINIMAL_FIT_OPTIONS, **SOURCE)
    np.testing.assert_array_equal(adata.obsm["wanderlust"], plain.obsm["wanderlust"])
    assert_same_fit(adata, plain)
    pd.testing.assert_frame_equal(scgrn.get.edges(adata, "genie3"), scgrn.get.edges(plain, "genie3"))


def test_trajectory_steps_inherit_the_source_of_the_diffusion_map():
    plain = simulate_ffl(120)
    adata = make_cellxgene(plain)
    for one, options in ((plain, {}), (adata, SOURCE)):
        scgrn.tl.diffmap(one, **options)
        scgrn.tl.branches(one, plain.uns["truth"]["root"])
        scgrn.tl.wanderlust(one)
    np.testing.assert_array_equal(adata.obsm["wanderlust"], plain.obsm["wanderlust"])


def test_raw_is_not_read_by_default(reference):
    adata = simulate_ffl()
    adata.raw = simulate_ffl(seed=1)
    pd.testing.assert_frame_equal(run_genie3(adata), scgrn.get.edges(reference, "genie3"))


def test_symbols_and_flags_added_after_raw_was_set_are_used():
    adata = make_cellxgene(simulate_ffl())
    del adata.raw.var["feature_name"]
    adata = adata[:, [1, 0]].copy()
    assert set(run_genie3(adata, **SOURCE)["target"]) == {"gX", "gY", "ENSG00000000001"}
    adata.var["highly_variable"] = True
    assert set(run_genie3(adata, **SOURCE)["target"]) == {"gX", "gY"}


def test_var_names_replaced_by_symbols_still_align_with_raw(reference):
    adata = make_cellxgene(simulate_ffl())
    adata.var = pd.DataFrame(index=GENES)
    run_genie3(adata, **SOURCE)
    np.testing.assert_array_equal(adata.varp["genie3"], reference.varp["genie3"])


def test_duplicate_symbols_matter_only_if_used_and_missing_ones_fall_back_to_ids():
    noise = np.random.default_rng(0).normal(10, 1, (4, 300))
    plain = add_genes(simulate_ffl(), **dict(zip("abcd", noise, strict=True)))
    adata = make_cellxgene(plain, [*GENES, "TBCE", "TBCE", None, ""])
    edges = run_genie3(
        adata, regulators=GENES, targets=["gY", "ENSG00000000001", "ENSG00000000004"], **SOURCE
    )
    assert set(edges["target"]) == {"gY", "ENSG00000000001", "ENSG00000000004"}
    assert np.flatnonzero(adata.varp["genie3"].any(axis=0)).tolist() == [1, 3, 6]
    for options in (
        {},
        {"regulators": GENES, "targets": "TBCE"},
        {"regulators": ["gX", "TBCE"], "targets": "gY"},
    ):
        with assert_raises_unchanged(adata, ValueError, "share the symbol 'TBCE'.*'ENSG00000000004'"):
            run_genie3(adata, **options, **SOURCE)


@pytest.mark.parametrize("step", [fit_models, run_genie3])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"targets": "gY"}, KeyError, "gene_symbols='feature_name'.*use_raw=True"),
        ({"targets": "gZ"}, KeyError, "use_raw=True.*gene_symbols='feature_name'"),
        ({"targets": "Sox2"}, KeyError, "are ids.*gene_symbols"),
        ({"targets": "gZ", "gene_symbols": "feature_name"}, KeyError, "use_raw=True"),
        ({"targets": "ENSG00000000002", **SOURCE}, KeyError, "named by symbol: 'gY'"),
        ({"targets": "GY", **SOURCE}, KeyError, "Did you mean 'gY'"),
        ({"gene_symbols": "feature_names"}, KeyError, "Did you mean 'feature_name'"),
        ({"gene_symbols": GENES}, TypeError, "name of a column"),
        ({"use_raw": "counts"}, TypeError, "True or False"),
        ({"use_raw": True, "layer": "counts"}, ValueError, "not both"),
    ],
)
def test_an_error_names_the_argument_to_give(step, options, error, message):
    adata = make_cellxgene(simulate_ffl())[:, :2].copy()
    with assert_raises_unchanged(adata, error, message):
        step(adata, **options)


def test_use_raw_requires_raw():
    with pytest.raises(ValueError, match=r"`adata\.raw` is None"):
        scgrn.tl.diffmap(simulate_ffl(), use_raw=True)


def test_ct_values_in_raw_are_rejected():
    adata = simulate_ffl()
    adata.X = 30 - np.log2(adata.X.clip(1))
    adata.raw = adata.copy()
    scgrn.pp.ct_to_expression(adata, limit=35)
    with assert_raises_unchanged(adata, ValueError, "holds Ct values"):
        fit_models(adata, use_raw=True)
