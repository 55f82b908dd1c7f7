"""Plots of stored results.

Every plot takes the `key` of its result, and:

`ax`
    The axes to draw on. A plot of several panels takes one axes for each, or subdivides a single one.
`show`
    Whether to show the figure. By default it is shown unless `ax` or `return_fig` is given.
`return_fig`
    Return the figure. Otherwise a plot that is not shown returns its axes, as a list if there are several.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
