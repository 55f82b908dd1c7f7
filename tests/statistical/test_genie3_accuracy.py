"""`tl.genie3` against known networks and published results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import scgrn
from tests.helpers.genie3 import infer_edges, make_adata


@pytest.mark.parametrize(("arguments", "min_score"), [({}, 0.18), ({"quick": True}, 0.17)])
def test_average_precision_on_dream4(public_data, arguments, min_score):
    scores = []
    for number in range(1, 6):
        prefix = f"{public_data}/dream4_multifactorial/net{number}"
        table = pd.read_csv(f"{prefix}_expression.tsv", sep="\t")
        true = pd.read_csv(f"{prefix}_goldstandard.tsv", sep="\t", header=None)
        truth = pd.crosstab(true[0], true[1]).reindex(
            index=table.columns, columns=table.columns, fill_value=0
        )
        weights = scgrn.tl.genie3(make_adata(table.to_numpy(), table.columns), **arguments, copy=True).varp[
            "genie3"
        ]
        off_diagonal = ~np.eye(100, dtype=bool)
        scores.append(average_precision_score(truth.to_numpy()[off_diagonal], weights[off_diagonal]))
    assert np.mean(scores) >= min_score


# The targets of each regulator in figure 7C of Ocone et al. 2015.
FIGURE_7C = {
    "gata1": "gata2 lyl1 fli1",
    "gata2": "scl gata1 gfi1 gfi1b nfe2",
    "gfi1": "gata2 gfi1b",
    "gfi1b": "gfi1 sfpi1",
    "lmo2": "meis1 nfe2 runx1",
    "meis1": "fli1 erg sfpi1 mitf lmo2 tel",
    "nfe2": "gata2 lmo2 runx1",
    "runx1": "nfe2 tel",
    "scl": "gata2",
    "sfpi1": "lmo2",
    "tel": "ldb1 runx1",
}


def test_published_edges_and_correlations_are_reproduced(public_data):
    table = 15 - pd.read_csv(public_data / "moignard2013" / "dct.csv", index_col=0)
    actual = infer_edges(make_adata(table.to_numpy(), table.columns), n_trees=1000).set_index(
        ["regulator", "target"]
    )
    assert (
        sum(target in FIGURE_7C.get(regulator, "").split() for regulator, target in actual.index[:30]) >= 26
    )
    # Supplementary figure 29, to its printed precision.
    published = {"gata1": 0.42, "scl": 0.47, "nfe2": 0.51, "gfi1": -0.48, "gfi1b": 0.44}
    correlation = actual.xs("gata2", level="target")["correlation"]
    np.testing.assert_allclose(correlation[list(published)], list(published.values()), atol=0.0051)
