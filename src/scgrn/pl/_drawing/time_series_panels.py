"""Panels of gene expression over time, for trends, fits and predictions."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from scgrn.pl._arguments import select_names
from scgrn.pl._drawing.colors import GRAY, assign_branch_colors, make_white_outline
from scgrn.pl._drawing.labels import format_expression_label, format_time_label, set_title
from scgrn.pl._drawing.legend_entries import LegendEntry, make_line_entry
from scgrn.pl._drawing.panel_grid import DEFAULT_PANEL_SIZE, AxesLike, PanelGrid, PlotResult

_TITLE_CHARACTERS_PER_INCH = 14


class GenePanel(NamedTuple):
    """One axes, with the gene and the branches that it shows."""

    ax: Axes
    gene: str
    branches: list[str]


def _wrap_at_commas(text: str, max_line_length: int) -> str:
    """Wrap a model's notation, which has no spaces for `textwrap` to break at."""
    lines = [""]
    for token in re.split("(?<=,)", text):
        if lines[-1] and len(lines[-1] + token) > max_line_length:
            lines.append("")
        lines[-1] += token
    return "\n".join(lines)


def _select_panel_size(panel_count: int) -> tuple[float, float]:
    if panel_count == 1:
        return DEFAULT_PANEL_SIZE
    return (3.0, 2.4) if panel_count <= 12 else (2.3, 1.8)


class TimeSeriesPanels:
    """One panel for each gene with its branches overlaid, or with `split` one for each gene and branch."""

    def __init__(
        self,
        adata: AnnData,
        key: str,
        table: pd.DataFrame,
        genes: Sequence[str],
        *,
        branches: str | Iterable[str] | None,
        split: bool,
        ncols: int | None,
        ax: AxesLike,
    ) -> None:
        all_branches = list(table["branch"].unique())
        self._branches = select_names(branches, all_branches, "a branch of the result")
        self._is_split = split
        self._legend_entries: dict[str, LegendEntry] = {}
        self.colors = assign_branch_colors(adata, key, all_branches)

        branch_groups = [[branch] for branch in self._branches] if split else [self._branches]
        contents = [(gene, group) for gene in genes for group in branch_groups]
        if ncols is None and len(branch_groups) > 1:
            ncols = len(branch_groups)
        self.grid = PanelGrid(ax, len(contents), panel_size=_select_panel_size(len(contents)), ncols=ncols)
        self.grid.set_outer_labels(
            format_time_label(table.attrs["time_unit"]),
            "unspliced " * ("unspliced" in table.attrs)
            + format_expression_label(table.attrs["scale"], table.attrs["noise"]),
        )
        self.panels = [
            GenePanel(axes, *content) for axes, content in zip(self.grid.panels, contents, strict=True)
        ]

    def add_legend_entry(self, entry: LegendEntry) -> None:
        """Add an entry to the legend. Entries with the same label appear once."""
        _, label = entry
        self._legend_entries[label] = entry

    def draw_curves(
        self, panel: GenePanel, table: pd.DataFrame, column: str, linestyle: str = "-", linewidth: float = 1.7
    ) -> None:
        """Draw `column` against `time` for each branch of the panel."""
        outline = make_white_outline() if linestyle == "-" else []
        for branch in panel.branches:
            rows, color = table[table["branch"] == branch], self.colors[branch]
            panel.ax.plot(
                rows["time"],
                rows[column],
                linestyle,
                color=color,
                lw=linewidth,
                path_effects=outline,
                zorder=4,
            )

    def draw_bands(self, panel: GenePanel, table: pd.DataFrame, label: str) -> None:
        """Fill between `lower` and `upper` for each branch of the panel on which they are defined."""
        for branch in panel.branches:
            rows, color = table[table["branch"] == branch], self.colors[branch]
            if rows["lower"].notna().any():
                panel.ax.fill_between(
                    rows["time"], rows["lower"], rows["upper"], color=color, alpha=0.25, lw=0, zorder=4.5
                )
                self.add_legend_entry((Patch(color=GRAY, alpha=0.4, lw=0), label))

    def set_panel_title(self, panel: GenePanel, subtitle: str = "") -> None:
        title = f"{panel.gene} on {panel.branches[0]}" if self._is_split else panel.gene
        has_multiple_panels = len(self.panels) > 1
        if subtitle and has_multiple_panels:
            max_line_length = int(_TITLE_CHARACTERS_PER_INCH * self.grid.panel_size[0])
            title += "\n" + _wrap_at_commas(subtitle, max_line_length)
        elif subtitle:
            title += f": {subtitle}"
        set_title(panel.ax, title, small=has_multiple_panels)
        panel.ax.tick_params(labelsize="small")

    def finalize_plot(self, show: bool | None, return_fig: bool) -> PlotResult:
        """Give the panels of each gene the same y limits, add the legend, and show or return the plot."""
        y_limits: dict[str, list[float]] = {}
        for panel in self.panels:
            y_limits.setdefault(panel.gene, []).extend(panel.ax.get_ylim())
        for panel in self.panels:
            panel.ax.set_ylim(min(y_limits[panel.gene]), max(y_limits[panel.gene]))
        overlaid_branches = self._branches if len(self._branches) > 1 and not self._is_split else []
        branch_entries = [make_line_entry(branch, self.colors[branch]) for branch in overlaid_branches]
        self.grid.add_legend([*branch_entries, *self._legend_entries.values()])
        return self.grid.finalize_plot(show, return_fig)
