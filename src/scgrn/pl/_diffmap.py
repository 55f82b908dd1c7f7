"""Diagnostic plots of the diffusion map."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scgrn._anndata.results.diffmap import read_diffmap, read_kernel_width
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import BLUE, VERMILION
from scgrn.pl._drawing.legend_entries import make_line_entry
from scgrn.pl._drawing.panel_grid import PanelGrid, PlotResult


@fill_docstring
def kernel_width(
    adata: AnnData,
    *,
    key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the average dimensionality against the kernel width, and mark the width that `tl.diffmap` used.

    Parameters
    ----------
    adata, key
        The result of `tl.diffmap`, and its `key_added`.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.diffmap(adata)
    >>> scgrn.pl.kernel_width(adata, show=False).get_ylabel()
    'average dimensionality'
    """
    width, grid = read_kernel_width(adata, key), PanelGrid(ax)
    grid.ax.plot(np.log10(width.sigmas), width.dimensionality, color=BLUE)
    grid.ax.axvline(np.log10(width.sigma), color=VERMILION, linestyle="--")
    grid.ax.set(xlabel="log10 of kernel width", ylabel="average dimensionality", ylim=(0, None))
    grid.add_legend([make_line_entry(f"used: {width.sigma:.3g}", VERMILION, linestyle="--")])
    return grid.finalize_plot(show, return_fig)


@fill_docstring
def eigenvalues(
    adata: AnnData,
    *,
    key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the eigenvalue of each diffusion component. The components before a spectral gap are informative.

    Parameters
    ----------
    adata, key
        The result of scgrn's or scanpy's `tl.diffmap`, and its `key_added`.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.diffmap(adata)
    >>> scgrn.pl.eigenvalues(adata, show=False).get_ylabel()
    'eigenvalue'
    """
    values, grid = read_diffmap(adata, key, current=False).eigenvalues[1:], PanelGrid(ax)
    grid.ax.plot(np.arange(1, len(values) + 1), values, "o-", color=BLUE, ms=5, lw=1)
    grid.ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    grid.ax.set(xlabel="diffusion component", ylabel="eigenvalue")
    return grid.finalize_plot(show, return_fig)
