"""The fill colors of gene nodes, by lineage or by time of peak. They are light, so that names stay legible."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from matplotlib.typing import ColorType

from scgrn._inference.network_fit import NetworkFit
from scgrn.get._peaks import get_peak_times, make_peak_table
from scgrn.pl._drawing.colors import assign_branch_colors

type NodeColors = Mapping[str, Sequence[str]]  # by gene; several colors are drawn as stripes

COLOR_MODES = ("auto", "lineage", "peak_time")
NEUTRAL_NODE_COLOR = "#f3f3f3"
_NODE_WHITE_FRACTION = 0.5
_LEGEND_TIME_FRACTIONS = (0, 0.25, 0.5, 0.75, 1)


class NodeColoring(NamedTuple):
    """The colors of the genes that are not neutral, and the color of each label in the legend."""

    colors: NodeColors
    legend: Mapping[str, str]


NO_COLORING = NodeColoring({}, {})


def lighten_color(color: ColorType, white_fraction: float = _NODE_WHITE_FRACTION) -> str:
    return to_hex(tuple(np.array(to_rgb(color)) * (1 - white_fraction) + white_fraction))


def color_by_lineage(peak_table: pd.DataFrame, branch_colors: Mapping[str, str]) -> NodeColoring:
    """Give each gene of a table from `get.peaks` the colors of the branches to which it is specific."""
    legend = {branch: lighten_color(branch_colors[branch]) for branch in peak_table["branch"].unique()}
    specific_rows = peak_table[peak_table["specific"]]
    colors: dict[str, list[str]] = {}
    for gene, branch in zip(specific_rows["gene"], specific_rows["branch"], strict=True):
        colors.setdefault(gene, []).append(legend[branch])
    return NodeColoring(colors, legend)


def color_by_peak_time(peak_table: pd.DataFrame, end_time: float) -> NodeColoring:
    """Color each gene of a table from `get.peaks` by the time of its peak, from 0 to `end_time`."""

    def get_time_color(time: float) -> str:
        return lighten_color(colormaps["viridis"](time / end_time), 0.4)

    colors = {str(gene): [get_time_color(time)] for gene, time in get_peak_times(peak_table).items()}
    legend_times = [fraction * end_time for fraction in _LEGEND_TIME_FRACTIONS]
    legend = {f"peak at {float(f'{time:.2g}'):g}": get_time_color(time) for time in legend_times}
    return NodeColoring(colors, legend)


def color_genes(
    adata: AnnData, key: str, network_fit: NetworkFit, genes: Sequence[str], mode: str
) -> NodeColoring:
    """Color `genes` of the fit `key` in one of `COLOR_MODES`."""
    dataset = network_fit.dataset
    branches = [network_fit.branches[branch] for branch in dataset.grid.control_branches]
    peak_table = make_peak_table(network_fit, [gene for gene in genes if gene in dataset.genes])
    if mode == "lineage" or (mode == "auto" and len(branches) > 1):
        coloring = color_by_lineage(
            peak_table[peak_table["branch"].isin(branches)], assign_branch_colors(adata, key, branches)
        )
        neutral_label = "no lineage"
    else:
        end_time = dataset.grid.time.max() * dataset.time_scale
        coloring, neutral_label = color_by_peak_time(peak_table, end_time), "no trend"
    if len(coloring.colors) == len(genes):
        return coloring
    return coloring._replace(legend={**coloring.legend, neutral_label: NEUTRAL_NODE_COLOR})
