"""Names in the plot tests' data set, and accessors for the artists that a plot has drawn."""

from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text
from numpy.testing import assert_allclose

# matplotlib omits labels with a leading underscore from legends, and fails to parse `$\D$` as mathtext.
GENE_A, GENE_D = "_gA", r"g$\D$"
BRANCH_NAMES = {"gC": "_to C", "gD": r"to $\D$", "gE": "E/1", "gF": "F"}
TRUE_GATE = f"and({GENE_A}+,{GENE_D}-)"
ALTERNATIVE_GATE = f"and({GENE_D}-,gB-)"
NESTED_GATE = "or(and(gB+,gF-),gC+)"
FIT_OPTIONS = {"delay": False, "basal": False, "retime": False}


def get_visible_texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def get_legend_handles(ax):
    """Map each label in the legend of the axes' figure to its handle."""
    figure = ax.figure
    legend, *_ = figure.legends or [panel.get_legend() for panel in figure.axes if panel.get_legend()]
    return dict(zip((text.get_text() for text in legend.get_texts()), legend.legend_handles, strict=True))


def get_row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def get_scatters(ax):
    return [collection for collection in ax.collections if isinstance(collection, PathCollection)]


def get_band_vertices(ax):
    return [band.get_paths()[0].vertices for band in ax.collections if isinstance(band, PolyCollection)]


def get_edge_arrows(ax):
    """Map `"regulator -> target"` to the arrow of that edge."""
    return {arrow.get_gid(): arrow for arrow in ax.findobj(FancyArrowPatch) if arrow.get_gid()}


def assert_band_matches(vertices, table):
    for time, lower, upper in table[["time", "lower", "upper"]].to_numpy():
        heights = vertices[vertices[:, 0] == time, 1]
        assert_allclose([heights.min(), heights.max()], [lower, upper])
