"""The path of an edge between the outlines of two nodes."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import ConnectionStyle
from matplotlib.path import Path

from scgrn._utils.types import FloatArray
from scgrn.pl._drawing.network_layout import ARC_PARAMETERS, compute_control_point, sample_arc

POINTS_PER_INCH = 72


class NodeOutline(NamedTuple):
    """A rounded rectangle around the origin, in points."""

    half_size: FloatArray
    corner_radius: float

    def find_exit(self, points: FloatArray) -> float:
        """Return the parameter at which an arc, sampled at `ARC_PARAMETERS`, leaves the outline; 0 if it does not."""
        excess = np.abs(points) - self.half_size + self.corner_radius
        signed_distances = np.hypot(*np.maximum(excess, 0).T) + np.minimum(excess.max(axis=1), 0)
        signed_distances -= self.corner_radius
        if not (index := int(np.argmax(signed_distances > 0))):
            return 0.0
        interval = slice(index - 1, index + 1)
        return float(np.interp(0, signed_distances[interval], ARC_PARAMETERS[interval]))


class ClippedArc(ConnectionStyle.Arc3):
    """`arc3`, clipped to the outlines around its ends. matplotlib's `patchA` and `patchB` take 10 ms an edge."""

    def __init__(
        self, curvature: float, source: NodeOutline, destination: NodeOutline, figure: Figure | SubFigure
    ) -> None:
        super().__init__(rad=curvature)
        self._source, self._destination, self._figure = source, destination, figure

    def __call__(self, start: Any, end: Any, *_: Any, **__: Any) -> Path:  # type: ignore[override]
        """`start` and `end` are in pixels, whose size depends on the output that is being rendered."""
        start, end, pixels_per_point = np.asarray(start), np.asarray(end), self._figure.dpi / POINTS_PER_INCH
        points = sample_arc(start, end, self.rad)
        first = self._source.find_exit((points - start) / pixels_per_point)
        last = 1 - self._destination.find_exit((points[::-1] - end) / pixels_per_point)
        if first >= last:  # The nodes overlap.
            first, last = 0.0, 1.0
        # The control points of a section of a Bezier curve are values of its polar form.
        weights = [
            [(1 - s) * (1 - t), s + t - 2 * s * t, s * t]
            for s, t in ((first, first), (first, last), (last, last))
        ]
        vertices = np.array(weights) @ [start, compute_control_point(start, end, self.rad), end]
        return Path(vertices, [Path.MOVETO, Path.CURVE3, Path.CURVE3])
