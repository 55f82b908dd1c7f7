"""`pl.condition_differences`."""

import pandas as pd

from scgrn import pl
from tests.helpers.plots import get_legend_handles, get_row_labels


def test_bars_show_the_probability_and_labels_the_change(adata):
    rows = [
        ("gB", "gE", "edge", -1.0, 0.9, "mutant"),
        ("", "gF", "alpha", -1.0, 0.7, "mutant"),
        ("gB", "gF", "kappa", 2.0, 0.2, "treated"),
        ("", "gC", "basal", 0.1, 0.1, "mutant"),
        ("", "gB", "external", 0.3, 0.05, "mutant"),
        ("gF", "gE", "edge", 0.8, 0.01, "mutant"),
    ]
    entry = adata.uns["condition_differences"]
    entry["differences"] = pd.DataFrame(rows, columns=entry["differences"].columns)
    ax = pl.condition_differences(adata, n_differences=5, show=False)
    assert get_row_labels(ax) == [
        "gB → gE: edge lost (mutant)",
        "gF: synthesis x 0.5 (mutant)",
        "gB → gF: threshold x 4 (treated)",
        "gC: basal level +10% of the peak (mutant)",
        "gB: unexplained difference (mutant)",
    ]
    assert [bar.get_width() for bar in ax.patches] == [row[4] for row in rows[:5]]
    legend, kinds = get_legend_handles(ax), ["edge", *["rate or threshold"] * 3, "unexplained"]
    assert [bar.get_facecolor() for bar in ax.patches] == [legend[kind].get_facecolor() for kind in kinds]
    assert "5 of 6 differences" in ax.get_title()
