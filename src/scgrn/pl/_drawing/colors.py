"""Colors that remain distinguishable under the common color vision deficiencies."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.patheffects import AbstractPathEffect, withStroke

from scgrn._anndata.results.display import get_branch_colors, get_branch_order
from scgrn._anndata.results.trajectory import SHARED_LABEL

# Okabe and Ito's palette without its yellow, which has low contrast on white; then four of Paul Tol's muted colors.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
BLUE, ORANGE, GREEN, VERMILION = PALETTE[0], PALETTE[1], PALETTE[2], PALETTE[5]
DARK_GRAY, GRAY, LIGHT_GRAY = "#222222", "#999999", "#dddddd"
SIGN_COLORS = {1: BLUE, -1: VERMILION, 0: GRAY}
SIGN_LABELS = {1: "activates", -1: "inhibits", 0: "sign unknown"}


def _make_palette(color_count: int) -> list[str]:
    if color_count <= len(PALETTE):
        return list(PALETTE[:color_count])
    return [to_hex(color) for color in colormaps["viridis"](np.linspace(0, 0.95, color_count))]


def assign_branch_colors(adata: AnnData, key: str, branches: Sequence[str]) -> dict[str, str]:
    """Map each branch of the result `key`, and the label of shared cells, to the same color in every plot."""
    all_branches = list(dict.fromkeys([*get_branch_order(adata, key), *branches]))
    defaults = dict(zip(all_branches, _make_palette(len(all_branches)), strict=True))
    return {SHARED_LABEL: GRAY} | defaults | get_branch_colors(adata, key, branches)


def make_white_outline(linewidth: float = 3) -> list[AbstractPathEffect]:
    """Return `path_effects` that keep a line or marker visible on top of other artists."""
    return [withStroke(linewidth=linewidth, foreground="white")]
