"""Scatter plots of cells on two or three components of an embedding."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from scipy.spatial.distance import pdist

from scgrn._anndata.results.display import Embedding
from scgrn._utils.names import require_choice
from scgrn._utils.types import BoolArray, FloatArray
from scgrn.pl._drawing.colors import DARK_GRAY, make_white_outline
from scgrn.pl._drawing.labels import LITERAL_TEXT
from scgrn.pl._drawing.panel_grid import MAX_VECTOR_POINT_COUNT, AxesLike, PanelGrid, PlotResult

type Components = Sequence[int] | Literal["auto"] | None

_CANDIDATE_COMPONENT_COUNT = 5
# An axis is clipped if the central 96% of the cells span less than this fraction of its range.
_MIN_CENTRAL_RANGE_FRACTION = 0.3


def _compute_clip_bounds(points: FloatArray) -> FloatArray:
    """Return the lower and upper bound of each axis; infinite unless outliers dominate its range."""
    finite_points = points[np.isfinite(points).all(axis=1)]
    if not len(finite_points):
        return np.zeros((2, points.shape[1]))
    lower, upper = np.quantile(finite_points, [0.02, 0.98], axis=0)
    has_outliers = upper - lower < _MIN_CENTRAL_RANGE_FRACTION * np.ptp(finite_points, axis=0)
    margin = np.where(has_outliers, 0.4 * (upper - lower), 0)
    margin[margin == 0] = np.inf
    return np.array([lower - margin, upper + margin])


def _select_separating_components(
    coordinates: FloatArray, is_landmark: BoolArray, dimension_count: int
) -> list[int]:
    """Return the leading components, numbered from 1, that maximize the minimum distance between landmarks."""
    candidates = coordinates[:, :_CANDIDATE_COMPONENT_COUNT]
    is_finite = np.isfinite(candidates).all(axis=1)
    if (is_landmark & is_finite).sum() < 2 or candidates.shape[1] < dimension_count:
        return list(range(1, dimension_count + 1))
    extent = np.ptp(np.clip(candidates[is_finite], *_compute_clip_bounds(candidates)), axis=0)
    landmarks = candidates[is_landmark & is_finite] / np.where(extent > 0, extent, 1)
    subsets = combinations(range(candidates.shape[1]), dimension_count)
    return [index + 1 for index in max(subsets, key=lambda subset: pdist(landmarks[:, subset]).min())]


def _resolve_components(
    coordinates: FloatArray, components: Components, projection: str, is_landmark: BoolArray
) -> list[int]:
    """Validate `components` and `projection`, and return the component numbers to draw."""
    require_choice("projection", projection, ("2d", "3d"))
    dimension_count, available_count = 3 if projection == "3d" else 2, coordinates.shape[1]
    if isinstance(components, str):
        require_choice("components", components, ("auto",))
        components = _select_separating_components(coordinates, is_landmark, dimension_count)
    numbers = list(range(1, dimension_count + 1) if components is None else components)
    if len(numbers) not in {dimension_count, 3} or set(numbers) - set(range(1, available_count + 1)):
        raise ValueError(
            f"`components` must be two integers, or three for a 3-D plot, from 1 to {available_count}, "
            f"not {numbers}."
        )
    return numbers


class EmbeddingView:
    """Panels that all show the same components of an embedding."""

    def __init__(
        self,
        embedding: Embedding,
        is_landmark: BoolArray,
        panel_count: int,
        *,
        components: Components,
        projection: str,
        marker_size: float | None,
        clip: bool,
        ncols: int | None,
        ax: AxesLike,
    ) -> None:
        coordinates, axis_prefix = embedding
        numbers = _resolve_components(coordinates, components, projection, is_landmark)
        points = coordinates[:, np.subtract(numbers, 1)]
        self.points: FloatArray = np.clip(points, *_compute_clip_bounds(points)) if clip else points
        self._clipped_count = int((np.abs(self.points - points) > 0).any(axis=1).sum())
        self._is_3d = len(numbers) == 3
        default_marker_size = float(np.clip(12000 / max(len(points), 1), 0.5, 16))
        self._marker_size = default_marker_size if marker_size is None else marker_size
        self.grid = PanelGrid(
            ax,
            panel_count,
            panel_size=(4.2, 4.0) if panel_count == 1 else (2.9, 2.9),
            ncols=ncols,
            projection="3d" if self._is_3d else None,
        )
        for panel in self.grid.panels:
            self._format_axes(panel, [f"{axis_prefix}{number}" for number in numbers])

    def _format_axes(self, ax: Axes, labels: Sequence[str]) -> None:
        for axis_name, label in zip(("xaxis", "yaxis", "zaxis"), labels, strict=False):
            axis = getattr(ax, axis_name)
            axis.set_ticks([])
            axis.set_label_text(label, **LITERAL_TEXT)
            axis.labelpad = -12 if self._is_3d else 4
        if self._is_3d:
            ax.computed_zorder = False  # type: ignore[attr-defined]
            ax.set_box_aspect(None, zoom=0.88)  # type: ignore[call-arg]

    def draw_cells(self, ax: Axes, cell_mask: BoolArray, **style: Any) -> PathCollection:
        rasterized = len(self.points) > MAX_VECTOR_POINT_COUNT
        style |= {"s": self._marker_size, "linewidths": 0, "rasterized": rasterized}
        if self._is_3d:
            style["depthshade"] = False
        return ax.scatter(*self.points[cell_mask].T, **style)

    def highlight_cell(self, ax: Axes, cell_mask: BoolArray, marker: str, size: float, color: str) -> None:
        """Draw a marker on the first cell of `cell_mask`, which is empty if subsetting removed the cell."""
        if cell_mask.any():
            ax.plot(
                *self.points[cell_mask][:1].T,
                marker=marker,
                linestyle="",
                mfc=color,
                mec=DARK_GRAY,
                ms=size,
                path_effects=make_white_outline(),
                zorder=5,
            )

    def finalize_plot(self, show: bool | None, return_fig: bool) -> PlotResult:
        """Report the clipped cells in the title, and show or return the plot."""
        if self._clipped_count:
            counts = f"{self._clipped_count:,} of {len(self.points):,} cells"
            self.grid.set_title(f"Far outliers are drawn at the edge ({counts})", small=True)
        return self.grid.finalize_plot(show, return_fig)
