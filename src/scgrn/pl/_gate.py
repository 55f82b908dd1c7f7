"""The steady-state response of a gate as a curve or a surface."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from scgrn import get
from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.noise_models import make_noise_model
from scgrn._model.gates import Gate
from scgrn._utils.types import FloatArray
from scgrn.get._arguments import validate_gate_regulators
from scgrn.get._stored_fit import read_fit
from scgrn.pl._arguments import select_names
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY, assign_branch_colors, make_white_outline
from scgrn.pl._drawing.labels import (
    format_expression_label,
    set_title,
)
from scgrn.pl._drawing.legend_entries import make_line_entry, make_marker_entry
from scgrn.pl._drawing.panel_grid import AxesLike, PanelGrid, PlotResult

_AXIS_POINT_COUNT = 120


class _Trajectory(NamedTuple):
    """The trends of the varied regulators on one branch."""

    levels: list[FloatArray]
    color: str


def _clip_trend(bins: GeneBinStatistics) -> FloatArray:
    """Return the trend, clipped to non-negative abundances and to the range that the assay resolves."""
    return bins.clip_to_detectable(
        bins.trend if bins.measurement.scale == "log2" else np.maximum(bins.trend, 0)
    )


def _make_axis_levels(bins: GeneBinStatistics) -> FloatArray:
    trend = _clip_trend(bins)
    margin = 0.06 * max(float(np.ptp(trend)), bins.noise_sd)
    start = trend.min() - margin if bins.measurement.scale == "log2" else 0
    return np.linspace(start, trend.max() + margin, _AXIS_POINT_COUNT)


def _select_varied_regulators(
    fitted_gate: Gate, regulators: Sequence[str] | None, held: Mapping[str, float]
) -> list[str]:
    """Return the one or two regulators on the axes."""
    free = [name for name in fitted_gate.regulators if name not in held]
    description = f"a free regulator in {str(fitted_gate)!r}"
    varied = free[:2] if regulators is None else select_names(regulators, free, description)
    if len(varied) not in (1, 2):
        raise ValueError(
            f"One or two inputs must be left for the axes by `regulators` and `held`, not {len(varied)}."
        )
    return varied


def _enumerate_extreme_levels(
    genes: Mapping[str, GeneBinStatistics], regulators: Sequence[str]
) -> list[dict[str, float]]:
    """Return every combination of the minimum and maximum of the regulators' trends."""
    trends = [_clip_trend(genes[name]) for name in regulators]
    combinations = product(*((trend.min(), trend.max()) for trend in trends))
    return [dict(zip(regulators, levels, strict=True)) for levels in combinations]


def _draw_response_curve(
    ax: Axes,
    axis_levels: FloatArray,
    response: FloatArray,
    response_range: tuple[float, float],
    trajectories: Sequence[_Trajectory],
) -> None:
    """Draw the response to one regulator, above a rug plot of that regulator's trend on each branch."""
    ax.plot(axis_levels, response, color=DARK_GRAY, lw=2)
    for row, ((levels,), color) in enumerate(trajectories):
        rug_heights = np.full(len(levels), 0.02 + 0.03 * row)
        ax.plot(levels, rug_heights, "|", color=color, transform=ax.get_xaxis_transform())
    minimum, maximum = response_range
    extent = (maximum - minimum) or 1
    ax.set_ylim(minimum - (0.08 + 0.04 * len(trajectories)) * extent, maximum + 0.05 * extent)


def _draw_response_surface(
    ax: Axes,
    axis_levels: Sequence[FloatArray],
    response: FloatArray,
    response_range: tuple[float, float],
    trajectories: Sequence[_Trajectory],
) -> AxesImage:
    """Draw the response to two regulators as an image, with each branch's trajectory on top."""
    (x, y), (minimum, maximum) = axis_levels, response_range
    image = ax.imshow(
        response,
        "Greys",
        origin="lower",
        extent=(x[0], x[-1], y[0], y[-1]),
        aspect="auto",
        interpolation="bilinear",
        vmin=minimum,
        vmax=maximum,
    )
    end_marker: dict[str, Any] = {"marker": "o", "ms": 5, "markevery": [-1]}
    outline = make_white_outline(3.2)
    for levels, color in trajectories:
        ax.plot(*levels, color=color, lw=1.6, path_effects=outline, clip_on=False, zorder=3, **end_marker)
    return image


@fill_docstring
def gate(
    adata: AnnData,
    target: str,
    model: str | None = None,
    *,
    regulators: Sequence[str] | None = None,
    held: Mapping[str, float] | None = None,
    key: str = "logic_models",
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the steady-state level of a gate's target against the levels of one or two inputs.

    The trajectory of each branch through those levels is drawn too. Elsewhere the response is extrapolated.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`, and its key.
    target, model
        A fitted gene, and one of its models; by default the best.
    regulators
        The one or two inputs on the axes; by default the first that are not in `held`.
    held
        Constant levels of other inputs, on the scale of the data. An input in neither `regulators` nor `held`
        gets one panel at the minimum of its trend and one at the maximum.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, models={"gZ": "or(gX+,gY-)"}, pseudotime="true_time")
    >>> scgrn.pl.gate(adata, "gZ", show=False).get_ylabel()
    'gY'
    """
    network_fit, held = read_fit(adata, key, [target]), dict(held or {})
    fitted_gate, genes = network_fit.get_model(target, model).gate, network_fit.dataset.genes
    validate_gate_regulators(fitted_gate, target, held)
    varied = _select_varied_regulators(fitted_gate, regulators, held)
    remaining = [name for name in fitted_gate.regulators if name not in held and name not in varied]
    conditions = [held | levels for levels in _enumerate_extreme_levels(genes, remaining)]
    axis_levels = [_make_axis_levels(genes[name]) for name in varied]
    mesh = dict(zip(varied, np.meshgrid(*axis_levels), strict=True))
    steady_states = [
        get.response(adata, target, mesh | condition, model=str(fitted_gate), key=key)
        for condition in conditions
    ]
    responses = genes[target].clip_to_detectable(np.array(steady_states))
    response_range = responses.min(), responses.max()

    time_grid = network_fit.dataset.grid
    is_knocked_out = time_grid.find_knocked_out_nodes([target])[0]
    spans = zip(network_fit.branches, time_grid.branch_slices, strict=True)
    branches = {branch: span for branch, span in spans if not is_knocked_out[span.start]}
    colors = assign_branch_colors(adata, key, list(branches))
    trajectories = [
        _Trajectory([_clip_trend(genes[name])[span] for name in varied], colors[branch])
        for branch, span in branches.items()
    ]
    grid = PanelGrid(ax, len(conditions), panel_size=(4.6, 3.6) if len(conditions) == 1 else (3.5, 3.3))
    for panel, condition, response in zip(grid.panels, conditions, responses, strict=True):
        set_title(panel, ", ".join(f"{name} = {level:.3g}" for name, level in condition.items()))
        if len(varied) == 1:
            _draw_response_curve(panel, axis_levels[0], response, response_range, trajectories)
        else:
            image = _draw_response_surface(panel, axis_levels, response, response_range, trajectories)

    measurement = genes[target].measurement
    is_plain_abundance = measurement.scale == "linear" and not make_noise_model(measurement).needs_counts
    unit = "" if is_plain_abundance else f" ({format_expression_label(measurement.scale, measurement.noise)})"
    response_label = f"steady level of {target}{unit}"
    grid.set_title(f"{target}: {fitted_gate}")
    if len(varied) == 1:
        grid.set_outer_labels(varied[0] + unit, response_label)
        grid.add_legend(make_marker_entry(branch, colors[branch], "|") for branch in branches)
    else:
        grid.set_outer_labels(varied[0] + unit, varied[1] + unit)
        grid.add_colorbar(image, response_label)
        branch_entries = [make_line_entry(branch, colors[branch]) for branch in branches]
        grid.add_legend([*branch_entries, make_marker_entry("end of branch", DARK_GRAY, ms=5)])
    return grid.finalize_plot(show, return_fig)
