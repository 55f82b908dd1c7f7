"""Scores of a table of regulators x targets against known edges. Self-loops are excluded."""

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.metrics import average_precision_score


def label_pairs(scores: pd.DataFrame, edges: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each regulator-target pair is in `edges`, and its score."""
    pairs = scores.stack()
    pairs = pairs[pairs.index.get_level_values(0) != pairs.index.get_level_values(1)]
    return pairs.index.isin(list(zip(edges["regulator"], edges["target"], strict=True))), pairs.to_numpy()


def compute_auprc_ratio(scores: pd.DataFrame, edges: pd.DataFrame) -> float:
    """Return the average precision, divided by that of a random ranking."""
    is_edge, values = label_pairs(scores, edges)
    return float(average_precision_score(is_edge, values) / is_edge.mean())


def compute_early_precision_ratio(scores: pd.DataFrame, edges: pd.DataFrame) -> float:
    """Return the precision of the top k pairs, for k true edges, divided by that of a random ranking.

    Pairs that tie at the threshold contribute their mean precision.
    """
    is_edge, values = label_pairs(scores, edges)
    threshold = np.sort(values)[-is_edge.sum()]
    is_above, is_tied = values > threshold, values == threshold
    true_positives = is_edge[is_above].sum() + is_edge[is_tied].mean() * (is_edge.sum() - is_above.sum())
    return float(true_positives / is_edge.sum() / is_edge.mean())


def label_matrix(adata: AnnData, matrix: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(matrix, adata.var_names, adata.var_names)


def collect_edge_scores(adata: AnnData) -> dict[str, pd.DataFrame]:
    """Return the stored scores of the fit and of GENIE3, and the absolute Pearson correlations."""
    return {
        "scgrn": label_matrix(adata, adata.varp["logic_models"]),
        "GENIE3": label_matrix(adata, adata.varp["genie3"]),
        "correlation": label_matrix(adata, adata.to_df().corr().abs().fillna(0).to_numpy()),
    }
