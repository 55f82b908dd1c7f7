"""The stored edge table of either inference method."""

import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.genie3 import is_genie3_key, read_genie3_edges
from scgrn._anndata.results.logic_models import read_edge_table


def edges(adata: AnnData, key: str = "logic_models") -> pd.DataFrame:
    """Return the edges that `tl.fit_logic_models` or `tl.genie3` stored under `key`, by decreasing score.

    Returns
    -------
    `regulator`, `target`, `sign` (+1 activates, -1 inhibits) and `score`. Edges that score 0 are omitted.

    For logic models the score is the edge's probability, averaged over models; `sign_probability` is that of
    its sign, given the edge; and `stability`, after `n_resamples`, is the fraction of resamples that scored it
    above 0.5. An edge counts as an input of a gate, and as a co-regulator of `external` or `none`.

    The columns `log_odds_*` show what each kind of evidence contributed, and sum to the log odds of the score:
    `prior` (the number of candidates and the regulator's out-degree), `prior_network`, `trend` (the bin means),
    `covariation` (of cells at the same stage), `unspliced` (their covariation with the target's unspliced counts)
    and `knockout`. A kind that the fit lacks contributes 0. `trend` is what the others leave, so it includes the
    competition with other regulators.

    For GENIE3 the score is its weight, with `correlation`, `p_value`, `selected` and `sign_known`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.genie3(adata, n_trees=10)
    >>> list(scgrn.get.edges(adata, key="genie3").columns[:4])
    ['regulator', 'target', 'sign', 'score']
    """
    if is_genie3_key(adata, key):
        return read_genie3_edges(adata, key)
    return read_edge_table(adata, key)


def mask_unknown_signs(genie3_edges: pd.DataFrame) -> pd.Series:
    """Return the `sign` column, with 0 where the correlation is too weak to determine it."""
    return genie3_edges["sign"].where(genie3_edges["sign_known"], 0)
