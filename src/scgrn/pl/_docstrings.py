"""Docstring sections that several plots share."""

from collections.abc import Callable
from string import Template

_SECTIONS = {
    "figure_parameters": """\
ax
    The axes to draw on. A plot of several panels takes one axes for each, or subdivides a single one.
show
    Whether to show the figure. By default it is shown unless `ax` or `return_fig` is given.
return_fig
    Whether to return the figure instead of the axes.""",
    "returns": """\
Returns
-------
The figure if `return_fig`, else None if it is shown, else the axes, as a list if there are several.""",
    "embedding_parameters": """\
basis
    A key of `obsm`, with or without `X_`. By default the diffusion map, else UMAP, else PCA.
components, projection
    Two or three components, numbered from 1; by default the leading ones. Three make the plot 3-D.
    `"auto"` selects those of the first five that best separate the tips.
size
    The area of a cell's marker, in square points.
clip
    If a few outliers dominate the range of an axis, draw them at its limit and count them in the title.
ncols
    The number of panels in a row.""",
    "time_series_parameters": """\
branches
    The branches to draw; by default all.
split
    Whether each branch has its own panel.
ncols
    The number of panels in a row.""",
    "cells_parameter": """\
cells
    Whether to draw single cells, subsampled to at most 5,000. If False, the bin means are drawn.""",
    "posterior_parameters": """\
adata, key
    The result of `tl.sample_posterior`, and the key of the fit or of the posterior.
target, model
    A sampled gene, and one of its models; by default the best that was sampled.""",
}


def fill_docstring[Function: Callable[..., object]](function: Function) -> Function:
    """Substitute each `$section` in the docstring. Unlike `str.format`, this leaves the examples' braces alone."""
    if function.__doc__ is not None:  # None under `python -OO`
        function.__doc__ = Template(function.__doc__).substitute(_SECTIONS)
    return function
