"""Where a perturbation moves cells, on an embedding."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from scipy.ndimage import gaussian_filter

from scgrn import get
from scgrn._anndata.keys import PERTURBATION_KEY, UMAP_BASIS
from scgrn._anndata.results.display import read_embedding
from scgrn._anndata.results.perturbation import read_cell_transitions
from scgrn._anndata.source import find_obsm_key
from scgrn._utils.types import FloatArray, IntArray
from scgrn._utils.validation import is_positive, require_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import BLUE, DARK_GRAY, LIGHT_GRAY, VERMILION
from scgrn.pl._drawing.embedding_view import EmbeddingView
from scgrn.pl._drawing.panel_grid import PlotResult
from scgrn.pl._perturbation import describe_interventions, format_perturbation_title

_MIN_ARROW_FRACTION = 0.05  # of the longest arrow
_MAX_ARROW_LENGTH = 2.0  # in grid spacings, at the default scale
# The cells of a grid square that gets an arrow, relative to the mean of the occupied ones.
_MIN_OCCUPANCY = 0.15
_SMOOTHING_SD = 0.7  # in grid spacings
_MIN_COLOR_LIMIT = 0.2
_DENSITY_COLORS = LinearSegmentedColormap.from_list("density_change", [BLUE, LIGHT_GRAY, VERMILION])


def _average_on_grid(
    points: FloatArray, values: FloatArray, grid_size: int
) -> tuple[FloatArray, FloatArray, IntArray]:
    """For each occupied square, its cells' centroid and the mean of `values` around it; and each cell's square."""
    fractions = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-300)
    flat_indices = np.minimum((fractions * grid_size).astype(int), grid_size - 1) @ [grid_size, 1]
    occupied, squares, counts = np.unique(flat_indices, return_inverse=True, return_counts=True)

    def sum_neighborhoods(weights: FloatArray) -> FloatArray:
        sums = np.bincount(flat_indices, weights, grid_size**2).reshape(grid_size, grid_size)
        return np.asarray(gaussian_filter(sums, _SMOOTHING_SD).ravel()[occupied])

    centroids = np.column_stack([np.bincount(squares, column) / counts for column in points.T])
    means = np.column_stack([sum_neighborhoods(column) for column in values.T])
    return centroids, means / sum_neighborhoods(np.ones(len(points)))[:, None], squares


@fill_docstring
def perturbation_shift(
    adata: AnnData,
    basis: str | None = None,
    *,
    components: Sequence[int] = (1, 2),
    grid_size: int = 25,
    arrow_scale: float | None = None,
    size: float | None = None,
    key: str = PERTURBATION_KEY,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot arrows toward the cells that perturbed cells come to resemble, over the change in the density of cells.

    Parameters
    ----------
    adata, key
        The result of `tl.perturb`, and its key.
    basis
        A key of `obsm`, with or without `X_`. By default UMAP, else the embedding of :func:`branches`.
    components
        Two components, numbered from 1.
    grid_size
        The number of arrows along each axis. An arrow is the mean shift of the cells around it.
    arrow_scale
        The length of an arrow over that of its shift. By default the longest spans two squares of the grid, and
        none is longer than its shift. Give one value to compare perturbations.
    size
        The area of a cell's marker, in square points.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"])
    >>> scgrn.tl.perturb(adata, {"gA": 0.0})
    >>> scgrn.pl.perturbation_shift(adata, "diffmap", show=False).get_xlabel()
    'DC1'
    """
    transitions = read_cell_transitions(adata, key)
    require_count("grid_size", grid_size, 2)
    if arrow_scale is not None and not is_positive(arrow_scale):
        raise ValueError(f"`arrow_scale` must be positive, not {arrow_scale!r}.")
    if len(components) != 2:
        raise ValueError(f"`components` must be two integers, not {components!r}.")
    if basis is None and find_obsm_key(adata, UMAP_BASIS):
        basis = UMAP_BASIS
    view = EmbeddingView(
        read_embedding(adata, basis, key),
        np.zeros(adata.n_obs, dtype=bool),
        1,
        components=components,
        projection="2d",
        marker_size=size,
        clip=True,
        ncols=None,
        ax=ax,
    )
    is_embedded = np.isfinite(view.points).all(axis=1)
    points, transitions = view.points[is_embedded], transitions[is_embedded][:, is_embedded]
    shifts = transitions @ points - transitions.sum(axis=1)[:, None] * points
    gains = transitions.sum(axis=0) - transitions.sum(axis=1)
    origins, means, squares = _average_on_grid(points, np.column_stack([shifts, gains]), grid_size)
    counts = np.bincount(squares)
    arrows, density_change = means[:, :2], means[squares, 2]
    lengths = np.linalg.norm(arrows * grid_size / np.maximum(np.ptp(points, axis=0), 1e-300), axis=1)
    lengths[counts < _MIN_OCCUPANCY * counts.mean()] = 0
    if arrow_scale is None:
        arrow_scale = _MAX_ARROW_LENGTH / max(lengths.max(), _MAX_ARROW_LENGTH)
    is_drawn = lengths > max(_MIN_ARROW_FRACTION * lengths.max(), 1e-6)

    limit = float(np.clip(np.abs(density_change).max(), _MIN_COLOR_LIMIT, 1))
    cells = view.draw_cells(
        view.grid.ax,
        is_embedded,
        c=100 * density_change,
        cmap=_DENSITY_COLORS,
        vmin=-100 * limit,
        vmax=100 * limit,
    )
    view.grid.ax.quiver(
        *origins[is_drawn].T,
        *arrows[is_drawn].T,
        angles="xy",
        scale_units="xy",
        scale=1 / arrow_scale,
        color=DARK_GRAY,
        width=0.004,
        minshaft=1.5,
    )
    view.grid.add_colorbar(cells, "change in the density of cells (%)")
    title = format_perturbation_title(describe_interventions(get.perturbation_setup(adata, key)))
    note = f"arrows x {arrow_scale:.2g}" if is_drawn.any() else "no cell moves"
    view.grid.set_title(f"{title} ({note})")
    return view.finalize_plot(show, return_fig)
