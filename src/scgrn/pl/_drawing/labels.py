"""The text of titles and axis labels."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from scgrn._data.noise_models import NOISE_MODELS

# Gene and branch names are user input, in which `$` must not start mathtext.
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_SMALL_CHARACTER_INCHES = 0.068


def set_title(ax: Axes, text: str, *, small: bool = False) -> None:
    ax.set_title(text, fontsize="small" if small else "medium", **LITERAL_TEXT)


def set_row_labels(ax: Axes, labels: Sequence[str]) -> None:
    """Label y = 0, 1, ... and invert the y axis, so that the first row is at the top."""
    ax.set_yticks(range(len(labels)), labels, fontsize="small", **LITERAL_TEXT)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def estimate_label_width(labels: Sequence[str]) -> float:
    """Estimate the width in inches of the longest label at font size `small`."""
    return _SMALL_CHARACTER_INCHES * max(map(len, labels), default=0)


def format_time_label(time_unit: str) -> str:
    return "time" if time_unit == "time" else f"time ({time_unit}s)"


def format_expression_label(scale: str, noise: str) -> str:
    if NOISE_MODELS[noise].needs_counts:
        return "normalised counts"
    return "expression" if scale == "linear" else f"{scale} expression"


def format_probability(probability: float) -> str:
    """Format with two decimals, without rounding to 0 or 1."""
    return ">0.99" if probability >= 0.995 else "<0.01" if probability < 0.005 else f"{probability:.2f}"


def format_truncation_note(shown_count: int, total_count: int, noun: str) -> str:
    """Return a title suffix such as " (10 of 25 models)", or "" if nothing is omitted."""
    return f" ({shown_count:,} of {total_count:,} {noun})" if shown_count < total_count else ""
