"""The figure and axes of one plot: creation, sizes, decorations and the return value."""

from collections.abc import Iterable, Sequence
from math import ceil, sqrt
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpecBase

from scgrn.pl._arguments import validate_optional_count
from scgrn.pl._drawing.labels import LITERAL_TEXT, estimate_label_width, set_title
from scgrn.pl._drawing.legend_entries import LegendEntry

type AxesLike = Axes | Sequence[Axes] | np.ndarray | None
type PlotResult = Figure | Axes | list[Axes] | None

DEFAULT_PANEL_SIZE = (4.4, 3.3)  # inches
MAX_PANEL_COUNT = 200
MAX_VECTOR_POINT_COUNT = 5000  # larger scatter plots are rasterized, to keep PDF and SVG files small


class PanelGrid:
    """The panels of one plot: on a new figure, on one given axes each, or in a subdivision of a single axes."""

    def __init__(
        self,
        ax: AxesLike,
        panel_count: int = 1,
        *,
        panel_size: tuple[float, float] = DEFAULT_PANEL_SIZE,
        ncols: int | None = None,
        projection: str | None = None,
        lower_triangle: bool = False,
    ) -> None:
        if panel_count > MAX_PANEL_COUNT:
            raise ValueError(
                f"{panel_count:,} panels exceed the limit of {MAX_PANEL_COUNT}. Select fewer genes."
            )
        validate_optional_count("ncols", ncols)
        default_column_count = panel_count if panel_count <= 3 else ceil(sqrt(panel_count))
        self.column_count = min(panel_count, ncols or default_column_count)
        self.panel_size = panel_size
        self.owns_figure = ax is None
        self._is_3d = projection == "3d"
        self._has_colorbar = False
        self.panels = self._create_panels(ax, panel_count, projection, lower_triangle)
        self.figure = cast(Figure, self.ax.figure.figure)  # the root figure, if `ax` is in a subfigure
        if projection is None:
            for panel in self.panels:
                panel.grid(False)
                panel.spines[["top", "right"]].set_visible(False)

    def _create_panels(
        self, ax: AxesLike, panel_count: int, projection: str | None, lower_triangle: bool
    ) -> list[Axes]:
        row_count, column_count = ceil(panel_count / self.column_count), self.column_count
        indices = [
            index
            for index in range(panel_count)
            if not lower_triangle or index % column_count <= index // column_count
        ]
        if ax is None:
            width, height = self.panel_size
            figure = plt.figure(figsize=(width * column_count, height * row_count), layout="constrained")
            gridspec: GridSpecBase = figure.add_gridspec(row_count, column_count)
            return [figure.add_subplot(gridspec[index], projection=projection) for index in indices]

        user_axes = list(np.ravel(np.asarray(ax, dtype=object)))
        if any((axes.name == "3d") != self._is_3d for axes in user_axes):
            raise ValueError("`ax` must have `projection='3d'` if and only if the plot is 3-D.")
        if len(user_axes) == panel_count:
            panels = [user_axes[index] for index in indices]
            for unused_axes in set(user_axes).difference(panels):
                unused_axes.set_axis_off()
            return panels
        if len(user_axes) != 1:
            raise ValueError(
                f"This plot has {panel_count} panels, so `ax` must hold 1 or {panel_count} axes, "
                f"not {len(user_axes)}."
            )
        gridspec, parent = _subdivide_axes(user_axes[0], row_count, column_count), user_axes[0].figure
        return user_axes + [
            parent.add_subplot(gridspec[index], projection=projection) for index in indices[1:]
        ]

    @property
    def ax(self) -> Axes:
        """The first panel."""
        return self.panels[0]

    def set_outer_labels(self, xlabel: str, ylabel: str) -> None:
        """Label the x axis of each column's last panel and the y axis of each row's first."""
        for panel in self.panels[-self.column_count :]:
            panel.set_xlabel(xlabel, **LITERAL_TEXT)
        for panel in self.panels[:: self.column_count]:
            panel.set_ylabel(ylabel, **LITERAL_TEXT)

    def set_title(self, text: str, *, small: bool = False) -> None:
        """Set the figure's title; on a single panel or the caller's figure, prepend to the first panel's."""
        if self.owns_figure and len(self.panels) > 1:
            self.figure.suptitle(text, fontsize="small" if small else "medium", **LITERAL_TEXT)
        else:
            set_title(self.ax, f"{text}\n{self.ax.get_title()}".strip(), small=small)

    def add_colorbar(self, mappable: ScalarMappable, label: str) -> None:
        colorbar = self.ax.figure.colorbar(mappable, ax=self.panels, shrink=0.8)
        colorbar.set_label(label, **LITERAL_TEXT)
        self._has_colorbar = True

    def add_legend(self, entries: Iterable[LegendEntry]) -> None:
        """Add a legend to the right of the panels, where it covers no data."""
        if not (entries := list(entries)):
            return
        handles, labels = zip(*entries, strict=True)
        # matplotlib drops labels that start with an underscore, so the texts are set after construction.
        placeholders = [""] * len(labels)
        style: dict[str, Any] = {"frameon": False, "fontsize": "small", "handlelength": 1.8}
        if self.owns_figure:
            self.figure.set_figwidth(self.figure.get_figwidth() + estimate_label_width(labels) + 0.55)
        # Constrained layout reserves too little space for an axes legend beside axes of fixed aspect ratio.
        has_fixed_aspect = self.ax.get_aspect() != "auto" or self._is_3d
        has_multiple_rows = len(self.panels) > self.column_count
        if self.owns_figure and (has_multiple_rows or has_fixed_aspect or self._has_colorbar):
            legend = self.figure.legend(handles, placeholders, loc="outside right center", **style)
        elif self._has_colorbar:
            legend = self.ax.legend(handles, placeholders, loc="best", **style | {"frameon": True})
        else:
            top_right_panel = self.panels[self.column_count - 1]
            anchor = (1.15 if self._is_3d else 1.0, 0.5)
            legend = top_right_panel.legend(
                handles, placeholders, loc="center left", bbox_to_anchor=anchor, **style
            )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **LITERAL_TEXT)

    def finalize_plot(self, show: bool | None, return_fig: bool) -> PlotResult:
        """Follow scanpy's convention: return the figure if `return_fig`, else None if shown, else the axes."""
        if show is None:
            show = self.owns_figure and not return_fig
        if show:
            plt.show()
        if return_fig:
            return self.figure
        if show:
            return None
        return self.ax if len(self.panels) == 1 else self.panels


def _subdivide_axes(ax: Axes, row_count: int, column_count: int) -> GridSpecBase:
    """Create a gridspec over the area of `ax`, and move `ax` into its first cell."""
    if (subplot_spec := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        subplot_spec = ax.figure.add_gridspec(1, 1, left=left, bottom=bottom, right=right, top=top)[0]
    spacing = {} if ax.figure.get_constrained_layout() else {"wspace": 0.4, "hspace": 0.6}
    gridspec = subplot_spec.subgridspec(row_count, column_count, **spacing)
    ax.set_subplotspec(gridspec[0])
    return gridspec


def create_row_chart(
    ax: AxesLike, row_labels: Sequence[str], *, panel_count: int = 1, data_width: float = 3.6
) -> PanelGrid:
    """Create adjacent panels with one row for each label, and `data_width` inches in total beside the labels."""
    width = data_width + estimate_label_width(row_labels)
    height = 1.3 + 0.2 * max(len(row_labels), 4)
    return PanelGrid(ax, panel_count, panel_size=(width / panel_count, height))
