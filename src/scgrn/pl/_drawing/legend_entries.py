"""Proxy artists for legends."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.lines import Line2D

type LegendEntry = tuple[Artist, str]


def make_line_entry(label: str, color: Any, **style: Any) -> LegendEntry:
    return Line2D([], [], color=color, **style), label


def make_marker_entry(label: str, color: Any, marker: str = "o", **style: Any) -> LegendEntry:
    return make_line_entry(label, color, linestyle="", marker=marker, **style)
