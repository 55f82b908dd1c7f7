"""Corner plots and trace plots of posterior draws."""

from collections.abc import Iterable
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from scgrn import get
from scgrn._anndata.results.posterior import read_chains
from scgrn._inference.mcmc.intervals import CREDIBLE_QUANTILES
from scgrn.get._posterior import format_parameter_name
from scgrn.pl._arguments import select_names, validate_optional_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import BLUE, DARK_GRAY, PALETTE
from scgrn.pl._drawing.labels import (
    LITERAL_TEXT,
    format_truncation_note,
    set_title,
)
from scgrn.pl._drawing.panel_grid import (
    DEFAULT_PANEL_SIZE,
    AxesLike,
    PanelGrid,
    PlotResult,
)

_NUISANCE_PARAMETERS = ("initial", "noise", "discrepancy")
_HISTOGRAM_BIN_COUNT = 25
# Thresholds on the ratio of the largest draw to the smallest.
_MIN_LOG_SCALE_RATIO = 20
_MIN_DECADE_TICKS_RATIO = 300


class _PosteriorTables(NamedTuple):
    draws: pd.DataFrame
    parameter_names: list[str]
    diagnostics: pd.DataFrame  # indexed by the column names of `draws`
    title: str


def _read_posterior_tables(
    adata: AnnData, target: str, model: str | None, parameters: str | Iterable[str] | None, key: str
) -> _PosteriorTables:
    model_name = str(read_chains(adata, target, model, key)[0])
    draws = get.draws(adata, target, model_name, key=key)
    diagnostics = get.diagnostics(adata, target, key=key)
    diagnostics = diagnostics[diagnostics["model"] == model_name]
    diagnostics.index = list(
        map(format_parameter_name, diagnostics["parameter"], diagnostics["regulator"], strict=True)
    )
    names = select_names(parameters, list(draws.columns.drop(["chain", "step"])), "a parameter of the model")
    title = f"{target}: {model_name}" + ("" if diagnostics["converged"].all() else " (not converged)")
    return _PosteriorTables(draws, names, diagnostics, title)


def _select_axis_scale(values: pd.Series) -> Literal["log", "linear"]:
    return "log" if values.min() > 0 and values.max() > _MIN_LOG_SCALE_RATIO * values.min() else "linear"


def _set_sparse_ticks(axis: Axis, values: pd.Series) -> None:
    """Limit a small panel's axis to about four major ticks."""
    is_log = _select_axis_scale(values) == "log"
    if is_log and values.max() > _MIN_DECADE_TICKS_RATIO * values.min():
        axis.set_major_locator(LogLocator(numticks=4))
    else:
        locator = LogLocator(subs=(1, 3), numticks=10) if is_log else MaxNLocator(4)
        axis.set(major_locator=locator, major_formatter=StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())
    axis.set_tick_params(labelsize="x-small")


def _format_y_axis(ax: Axes, values: pd.Series, label: str) -> None:
    ax.set_yscale(_select_axis_scale(values))
    _set_sparse_ticks(ax.yaxis, values)
    ax.set_ylabel(label, fontsize="small", **LITERAL_TEXT)


def _draw_marginal(ax: Axes, values: pd.Series) -> None:
    """Draw a histogram with lines at the median and at the bounds of the credible interval."""
    make_bin_edges = np.geomspace if _select_axis_scale(values) == "log" else np.linspace
    bin_edges = make_bin_edges(values.min(), values.max(), _HISTOGRAM_BIN_COUNT + 1)
    ax.stairs(np.histogram(values, bin_edges)[0], bin_edges, fill=True, color=BLUE, alpha=0.6)
    for quantile, linestyle in zip(values.quantile([0.5, *CREDIBLE_QUANTILES]), ("-", ":", ":"), strict=True):
        ax.axvline(quantile, color=DARK_GRAY, linestyle=linestyle, lw=0.9)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


@fill_docstring
def posterior(
    adata: AnnData,
    target: str,
    model: str | None = None,
    *,
    parameters: str | Iterable[str] | None = None,
    key: str = "logic_models",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot each parameter's marginal posterior, with its median and 95% interval, and each pair's draws.

    The panels are the lower triangle of a square of parameters x parameters, and are returned row by row.
    Several axes in `ax` must form the whole square.

    Parameters
    ----------
    $posterior_parameters
    parameters
        Columns of `get.draws`; by default all but `initial`, `noise` and `discrepancy`.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.sample_posterior(adata)
    >>> len(scgrn.pl.posterior(adata, "gY", parameters=["alpha", "decay"], show=False))
    3
    """
    draws, names, _, title = _read_posterior_tables(adata, target, model, parameters, key)
    if parameters is None:
        names = [name for name in names if name not in _NUISANCE_PARAMETERS]
    parameter_count = len(names)
    side_length = max(1.25, 3.6 / parameter_count)
    grid = PanelGrid(
        ax,
        parameter_count**2,
        panel_size=(side_length, side_length),
        ncols=parameter_count,
        lower_triangle=True,
    )
    for panel, row, column in zip(grid.panels, *np.tril_indices(parameter_count), strict=True):
        x, y = draws[names[column]], draws[names[row]]
        is_first_column, is_last_row = bool(column == 0), bool(row == parameter_count - 1)
        panel.set_xscale(_select_axis_scale(x))
        if row == column:
            _draw_marginal(panel, x)
        else:
            panel.scatter(x, y, 3, BLUE, alpha=0.25, lw=0, rasterized=True)
            _format_y_axis(panel, y, names[row] if is_first_column else "")
            panel.tick_params(labelleft=is_first_column)
        _set_sparse_ticks(panel.xaxis, x)
        panel.tick_params(axis="x", labelbottom=is_last_row, labelrotation=45)
        panel.set_xlabel(names[column] if is_last_row else "", fontsize="small", **LITERAL_TEXT)
    grid.set_title(title)
    if grid.owns_figure:
        grid.figure.align_labels()
    return grid.finalize_plot(show, return_fig)


@fill_docstring
def traces(
    adata: AnnData,
    target: str,
    model: str | None = None,
    *,
    parameters: str | Iterable[str] | None = None,
    n_chains: int = 6,
    ncols: int | None = None,
    key: str = "logic_models",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the stored draws of each parameter against the step, with its R-hat and effective sample size.

    Parameters
    ----------
    $posterior_parameters
    parameters
        Columns of `get.draws`; by default all.
    n_chains
        The number of chains to draw, starting from the first.
    ncols
        The number of panels in a row.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.sample_posterior(adata)
    >>> scgrn.pl.traces(adata, "gY", parameters="decay", show=False).get_ylabel()
    'decay'
    """
    validate_optional_count("n_chains", n_chains)
    draws, names, diagnostics, title = _read_posterior_tables(adata, target, model, parameters, key)
    chains = [rows for _, rows in draws.groupby("chain")]
    shown_chains = chains[:n_chains]
    grid = PanelGrid(
        ax, len(names), panel_size=(3.2, 1.9) if len(names) > 1 else DEFAULT_PANEL_SIZE, ncols=ncols
    )
    grid.set_outer_labels("step", "")
    for panel, name in zip(grid.panels, names, strict=True):
        for chain, color in zip(shown_chains, cycle(PALETTE)):
            panel.plot(chain["step"], chain[name], color=color, lw=0.8)
        _format_y_axis(panel, draws[name], name)
        panel.tick_params(labelsize="x-small")
        r_hat, ess = diagnostics.loc[name, ["r_hat", "ess"]]
        set_title(panel, f"R-hat {r_hat:.3f}, ESS {ess:,.0f}", small=True)
    grid.set_title(title + format_truncation_note(len(shown_chains), len(chains), "stored chains"))
    return grid.finalize_plot(show, return_fig)
