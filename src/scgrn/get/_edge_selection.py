"""The edges that a network diagram shows: the candidates, a neighborhood, and the truncation to a readable count.

An edge table has the columns `regulator`, `target`, `sign`, `score` and `in_gate`, which marks the inputs of the
target's best gate. A gate is selected whole or not at all.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from scgrn._model.gates import Gate
from scgrn.get._coregulators import MIN_PROBABLE_SCORE
from scgrn.get._edges import mask_unknown_signs

# The default minimum probability of an edge that its target's best gate lacks, and of one whose target has no gate.
MIN_ALTERNATIVE_EDGE_SCORE, MIN_UNGATED_EDGE_SCORE = 0.5, 0.1
_LEADING_EDGES_PER_REGULATOR = 6
_PAIR_COLUMNS = ["regulator", "target"]


def list_logic_edges(edges: pd.DataFrame, gates: Mapping[str, Gate], min_score: float | None) -> pd.DataFrame:
    """Return the inputs of the `gates` in which any input reaches `min_score`, and the other probable `edges`."""
    inputs = pd.DataFrame(
        [(regulator, target, sign) for target, gate in gates.items() for regulator, sign in gate.inputs],
        columns=[*_PAIR_COLUMNS, "sign"],
    ).astype({"regulator": str, "target": str, "sign": int})
    has_gate = edges["target"].isin(inputs["target"])
    inputs = inputs.merge(edges.loc[has_gate, [*_PAIR_COLUMNS, "score"]], how="left").fillna({"score": 0.0})
    inputs = inputs[inputs.groupby("target")["score"].transform("max") >= (min_score or 0)]
    default_thresholds = np.where(has_gate, MIN_ALTERNATIVE_EDGE_SCORE, MIN_UNGATED_EDGE_SCORE)
    others = edges.loc[
        edges["score"] >= (default_thresholds if min_score is None else min_score), inputs.columns
    ]
    candidates = pd.concat([inputs.assign(in_gate=True), others.assign(in_gate=False)])
    return candidates.drop_duplicates(_PAIR_COLUMNS, ignore_index=True)


def list_genie3_edges(edges: pd.DataFrame, min_score: float | None) -> pd.DataFrame:
    """Return the `edges` that reach `min_score`, or for None those that GENIE3 selected."""
    selected = edges[edges["selected"] if min_score is None else edges["score"] >= min_score]
    return selected[[*_PAIR_COLUMNS, "score"]].assign(sign=mask_unknown_signs(selected), in_gate=False)


def compute_edge_distances(edges: pd.DataFrame, centers: Collection[str], depth: int) -> pd.Series:
    """Return each edge's step, from 1, on the shortest directed path into or out of `centers`.

    Other edges between genes within `depth` steps get `depth + 1`, and the remaining ones infinity.
    """
    distances, neighbors = pd.Series(np.inf, index=edges.index), set(centers)
    for near_end, far_end in (_PAIR_COLUMNS, _PAIR_COLUMNS[::-1]):
        visited, frontier = set(centers), set(centers)
        for step in range(1, depth + 1):
            is_adjacent = edges[near_end].isin(frontier)
            distances[is_adjacent] = distances[is_adjacent].clip(upper=step)
            if not (frontier := set(edges.loc[is_adjacent, far_end]) - visited):
                break
            visited |= frontier
        neighbors |= visited
    is_internal = edges["regulator"].isin(neighbors) & edges["target"].isin(neighbors)
    return distances.mask(is_internal, distances.clip(upper=depth + 1))


def rank_edges(
    edges: pd.DataFrame, distances: pd.Series | float, focus_genes: Collection[str] = ()
) -> pd.DataFrame:
    """Sort the edges at a finite distance, and give each the `rank` of its gate, or its own if it is in none.

    At equal distance the order is: edges into `focus_genes`; probable edges; each regulator's leading edges; edges
    into another regulator; score. By score alone, a large fit would show only the leaves of one hub.
    """
    is_probable = edges["score"] >= MIN_PROBABLE_SCORE
    ranked = edges.assign(
        distance=distances,
        is_focus=edges["target"].isin(focus_genes),
        is_probable=is_probable,
        is_core=is_probable & edges["target"].isin(edges.loc[is_probable, "regulator"]),
    ).sort_values(
        ["distance", "is_core", "score", *_PAIR_COLUMNS], ascending=[True, False, False, True, True]
    )
    is_leading = ranked.groupby("regulator").cumcount() < _LEADING_EDGES_PER_REGULATOR
    ranked = ranked.assign(is_leading=is_leading & ranked["is_probable"]).sort_values(
        ["distance", "is_focus", "is_probable", "is_leading"], ascending=[True, False, False, False]
    )
    units = ranked.groupby(["target", ranked["regulator"].mask(ranked["in_gate"], "")], sort=False)
    ranked = ranked.assign(rank=units.ngroup())[np.isfinite(units["distance"].transform("min"))]
    return ranked.sort_values("rank", kind="stable")


def truncate_edges(ranked_edges: pd.DataFrame, max_edges: int | None) -> pd.DataFrame:
    """Keep the leading ranks that have at most `max_edges` edges in total, and always the first."""
    if max_edges is None or len(ranked_edges) <= max_edges:
        return ranked_edges
    ranks = ranked_edges["rank"]
    return ranked_edges[ranks < max(ranks.iloc[max_edges], 1)]
