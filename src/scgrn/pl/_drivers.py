"""The regulators that each fate depends on."""

from collections.abc import Iterable

from anndata import AnnData

from scgrn import get
from scgrn._anndata.keys import DRIVERS_KEY
from scgrn._utils.validation import require_count
from scgrn.pl._arguments import select_names
from scgrn.pl._docstrings import fill_docstring
from scgrn.pl._drawing.colors import DARK_GRAY, SIGN_COLORS
from scgrn.pl._drawing.labels import estimate_label_width, set_row_labels, set_title
from scgrn.pl._drawing.legend_entries import make_line_entry, make_marker_entry
from scgrn.pl._drawing.panel_grid import AxesLike, PanelGrid, PlotResult

_SIGN_LABELS = {1: "promotes the fate", -1: "opposes it"}


@fill_docstring
def drivers(
    adata: AnnData,
    fates: str | Iterable[str] | None = None,
    *,
    n_regulators: int = 10,
    ncols: int | None = None,
    key: str = DRIVERS_KEY,
    ax: AxesLike = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> PlotResult:
    """Plot the top drivers of each fate, with their signs and 95% intervals.

    Parameters
    ----------
    adata, key
        The result of `tl.rank_drivers`, and its key.
    fates
        One panel for each; by default all.
    n_regulators
        The number of regulators in a panel.
    ncols
        The number of panels in a row.
    $figure_parameters

    $returns

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.rank_drivers(adata)
    >>> scgrn.pl.drivers(adata, show=False).get_yticklabels()[0].get_text()
    'gX'
    """
    require_count("n_regulators", n_regulators, 1)
    table = get.drivers(adata, key).groupby("fate").head(n_regulators)
    shown_fates = select_names(fates, list(table["fate"].unique()), "a fate of the result")
    row_count = max(table["regulator"].groupby(table["fate"]).size().max(), 4)
    panel_size = 2.4 + estimate_label_width(list(table["regulator"])), 1.1 + 0.2 * row_count
    grid = PanelGrid(ax, len(shown_fates), panel_size=panel_size, ncols=ncols)
    for panel, fate in zip(grid.panels, shown_fates, strict=True):
        rows = table[table["fate"] == fate].reset_index()
        panel.barh(rows.index, rows["score"], color=rows["sign"].map(SIGN_COLORS), height=0.7)
        panel.hlines(rows.index, rows["lower"], rows["upper"], color=DARK_GRAY, lw=0.8)
        panel.tick_params(labelsize="small")
        set_row_labels(panel, list(rows["regulator"]))
        set_title(panel, fate)
    grid.set_outer_labels("specific change of the fate\nafter a knock-out", "")
    entries = [make_marker_entry(label, SIGN_COLORS[sign], "s") for sign, label in _SIGN_LABELS.items()]
    grid.add_legend([*entries, make_line_entry("95% interval", DARK_GRAY, lw=0.8)])
    return grid.finalize_plot(show, return_fig)
