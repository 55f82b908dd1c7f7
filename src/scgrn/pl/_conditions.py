"""The most probable differences between conditions."""

from typing import Any

from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from scgrn import get
from scgrn._anndata.keys import COMPARISON_KEY
from scgrn.pl._arguments import validate_optional_count
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import BLUE, GRAY, ORANGE
from scgrn.pl._drawing.labels import LITERAL_TEXT, format_truncation_note, set_row_labels, set_title
from scgrn.pl._drawing.panel_grid import PlotResult, create_row_chart

_RATE_LABELS = {"kappa": "threshold", "alpha": "synthesis", "decay": "decay"}
_KIND_COLORS = {"edge": BLUE, "rate or threshold": ORANGE, "unexplained": GRAY}


def describe_difference(row: dict[Any, Any]) -> str:
    """Describe a row of `get.condition_differences` without its genes, as in "edge lost"."""
    match row["parameter"], row["difference"]:
        case "edge", difference:
            return "edge lost" if difference < 0 else "edge gained"
        case "basal", difference:
            return f"basal level {difference:+.0%} of the peak"
        case "external", _:
            return "unexplained difference"
        case parameter, difference:
            return f"{_RATE_LABELS[parameter]} x {2**difference:.2g}"


@fill_docstring
def condition_differences(
    adata: AnnData,
    *,
    n_differences: int | None = 15,
    key: str = COMPARISON_KEY,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the probabilities of the leading differences between conditions, labeled with their direction or size.

    Parameters
    ----------
    adata, key
        The result of `tl.compare_conditions`, and its key.
    n_differences
        The number of differences to draw.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> adata.obs["half"] = ["first", "second"] * 150
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.compare_conditions(adata, "half")
    >>> scgrn.pl.condition_differences(adata, show=False).get_xlabel()
    'probability'
    """
    validate_optional_count("n_differences", n_differences)
    table = get.condition_differences(adata, key)
    rows, conditions = table.iloc[:n_differences].to_dict("records"), table["condition"].unique()
    labels = [
        f"{row['regulator']}{' → ' if row['regulator'] else ''}{row['target']}: {describe_difference(row)}"
        + (f" ({row['condition']})" if len(conditions) > 1 else "")
        for row in rows
    ]
    kinds = [
        {"edge": "edge", "external": "unexplained"}.get(row["parameter"], "rate or threshold") for row in rows
    ]

    grid = create_row_chart(ax, labels)
    grid.ax.barh(
        range(len(rows)),
        [row["probability"] for row in rows],
        0.7,
        color=[_KIND_COLORS[kind] for kind in kinds],
    )
    set_row_labels(grid.ax, labels)
    grid.ax.set_xlim(0, 1)
    grid.ax.set_xlabel("probability", **LITERAL_TEXT)
    title = f"{conditions[0] if len(conditions) == 1 else 'Conditions'} against {table.attrs['reference']}"
    set_title(grid.ax, title + format_truncation_note(len(rows), len(table), "differences"))
    grid.add_legend((Patch(color=color), kind) for kind, color in _KIND_COLORS.items() if kind in kinds)
    return grid.finalize_plot(show, return_fig)
