"""The arguments, return values and errors that all plots share."""

import inspect
import pickle

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pytest

from scgrn import get, pl
from tests.helpers.plots import (
    GENE_A,
    TRUE_GATE,
)

REQUIRED_ARGUMENTS = dict.fromkeys(["gate", "posterior", "traces", "fit", "models"], ("gC",))


@pytest.mark.parametrize("name", pl.__all__)
def test_plot_follows_axes_and_show_conventions(name, adata, monkeypatch):
    """The plot also renders outdated results, and modifies neither `adata` nor `rcParams`."""
    plot, arguments, shown_figures = getattr(pl, name), REQUIRED_ARGUMENTS.get(name, ()), []
    assert {"key", "ax", "show", "return_fig"} <= set(inspect.signature(plot).parameters)
    monkeypatch.setattr(plt, "show", lambda: shown_figures.append(plt.gcf()))
    subset = adata[::2, :5].copy()
    serialized_state, rc_params = pickle.dumps((subset.uns, subset.obs)), dict(plt.rcParams)

    figure, (ax, adjacent_ax) = plt.subplots(1, 2, figsize=(12, 6))
    assert np.ravel(plot(subset, *arguments, ax=ax))[0] is ax
    assert ax.has_data() or ax.texts
    assert not adjacent_ax.has_data() and not shown_figures and plt.get_fignums() == [figure.number]
    assert all(panel.get_position().x1 < adjacent_ax.get_position().x0 for panel in figure.axes[2:])

    assert plot(subset, *arguments) is None
    (new_figure,) = shown_figures
    new_figure.canvas.draw()
    assert (np.asarray(new_figure.canvas.buffer_rgba())[..., :3] < 200).any(axis=2).mean() > 0.005
    bounding_box = new_figure.get_tightbbox()
    assert (bounding_box.min > -0.05).all() and (bounding_box.max < new_figure.get_size_inches() + 0.05).all()
    assert pickle.dumps((subset.uns, subset.obs)) == serialized_state and dict(plt.rcParams) == rc_params


@pytest.mark.parametrize("name", pl.__all__)
def test_missing_result_names_the_step_and_opens_no_figure(name):
    with pytest.raises(KeyError, match=r"Run `scgrn\.tl\."):
        getattr(pl, name)(anndata.AnnData(np.ones((3, 2))), *REQUIRED_ARGUMENTS.get(name, ()))
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda adata: pl.fit(adata, "gc"), "Did you mean 'gC'"),
        (lambda adata: pl.fit(adata, []), "empty"),
        (lambda adata: pl.fit(adata, "gC", "gB+"), "not among the models"),
        (lambda adata: pl.trends(adata, branches="f"), "Did you mean 'F'"),
        (lambda adata: pl.trends(adata, ncols=0), "ncols"),
        (lambda adata: pl.branches(adata, "umap"), "not an embedding"),
        (lambda adata: pl.branches(adata, components=(0, 1)), "from 1 to"),
        (lambda adata: pl.network(adata, positions={"gB": (0, 0)}), "lacks"),
        (lambda adata: pl.network(adata, min_score=2), "between 0 and 1"),
        (lambda adata: pl.gate(adata, "gC", "none"), "no regulator"),
        (lambda adata: pl.gate(adata, "gB", held={GENE_A: 1}), "left for the axes"),
        (lambda adata: pl.models(adata, by="aic"), "one gene"),
        (lambda adata: pl.posterior(adata, "gB"), "sample_posterior"),
        (lambda adata: pl.traces(adata, "gC", parameters="Decay"), "Did you mean 'decay'"),
        (lambda adata: get.response(adata, "gC", {GENE_A: 1}, model=TRUE_GATE), "lacks"),
    ],
)
def test_invalid_argument_raises_and_opens_no_figure(stored_adata, call, message):
    with pytest.raises((KeyError, ValueError), match=message):
        call(stored_adata)
    assert not plt.get_fignums()


def test_ax_takes_one_axes_per_panel(stored_adata):
    figure, axes = plt.subplots(2, 1)
    assert pl.fit(stored_adata, ["gB", "gE"], ax=axes, return_fig=True) is figure
    assert [ax.get_title() for ax in axes] == [f"gB\n{GENE_A}-", "gE\nand(gB+,gF-)"]
    with pytest.raises(ValueError, match="3 panels"):
        pl.fit(stored_adata, ["gB", "gE", "gF"], ax=axes)
    with pytest.raises(ValueError, match="projection"):
        pl.branches(stored_adata, projection="3d", ax=axes[0])


@pytest.mark.parametrize("name", pl.__all__)
def test_docstring_describes_every_parameter(name):
    plot = getattr(pl, name)
    parameter_section = inspect.getdoc(plot).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    headings = [line for line in parameter_section.splitlines() if not line.startswith(" ")]
    assert sorted(", ".join(headings).split(", ")) == sorted(inspect.signature(plot).parameters)
