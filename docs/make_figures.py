"""Draw the figures of the README and of `plots.md` from the toggle switch: `python docs/make_figures.py`."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from anndata import AnnData
from matplotlib.figure import Figure

import scgrn
from scgrn import pl, tl

OUTPUT_DIRECTORY = Path(__file__).parent / "_static"
GALLERY = {
    "kernel_width": pl.kernel_width,
    "eigenvalues": pl.eigenvalues,
    "branches": partial(pl.branches, components="auto"),
    "wanderlust": partial(pl.wanderlust, components="auto", ncols=4),
    "genie3": pl.genie3,
    "trends": pl.trends,
    "fit": partial(pl.fit, targets="gC"),
    "models": partial(pl.models, target="gC", n_models=6),
    "network": pl.network,
    "gate": partial(pl.gate, target="gC"),
    "posterior": partial(pl.posterior, target="gC", parameters=["alpha", "decay", "kappa[gD]", "hill[gD]"]),
    "traces": partial(pl.traces, target="gC", parameters=["decay", "hill[gD]"]),
    "perturbation": partial(pl.perturbation, genes=["gC", "gD"]),
    "fates": pl.fates,
    "perturbation_shift": partial(pl.perturbation_shift, basis="diffmap", components=(2, 3)),
    "drivers": pl.drivers,
    "screen": pl.screen,
    "experiments": partial(pl.experiments, n_experiments=6),
}


def run_analysis() -> AnnData:
    adata = scgrn.datasets.toggle_switch()
    tl.infer_grn(adata, adata.uns["truth"]["root"])
    tl.sample_posterior(adata, "gC")
    tl.model_evidence(adata, "gC")
    tl.perturb(adata, {"gD": 0.0})
    tl.rank_drivers(adata)
    tl.screen_perturbations(adata, "gC")
    tl.suggest_experiments(adata, "gC")
    return adata


def draw_overview(adata: AnnData) -> Figure:
    figure, (branches_ax, fit_ax, network_ax) = plt.subplots(
        1, 3, figsize=(14, 4.3), width_ratios=(1, 1, 1.7), layout="constrained", gridspec_kw={"wspace": 0.05}
    )
    pl.branches(adata, components="auto", ax=branches_ax)
    pl.fit(adata, "gC", ax=fit_ax)
    fit_ax.get_legend().remove()
    figure.draw_without_rendering()  # the network is laid out for the size that its axes have
    pl.network(adata, ax=network_ax)
    network_ax.set_anchor("N")
    branches_ax.set_title("1. Branches in one snapshot")
    fit_ax.set_title(f"2. Kinetics of {fit_ax.get_title()}")
    network_ax.set_title("3. The network with its logic")
    return figure


def save_figure(figure: Figure, name: str, dpi: int) -> None:
    figure.savefig(
        OUTPUT_DIRECTORY / f"{name}.png", dpi=dpi, bbox_inches="tight", pil_kwargs={"optimize": True}
    )
    plt.close(figure)


if __name__ == "__main__":
    adata = run_analysis()
    save_figure(draw_overview(adata), "overview", dpi=110)
    for name, plot in GALLERY.items():
        save_figure(plot(adata, return_fig=True), f"pl_{name}", dpi=80)
