"""The differences between conditions."""

import pandas as pd
from anndata import AnnData

from scgrn._anndata.keys import COMPARISON_KEY
from scgrn._anndata.results.conditions import read_differences


def condition_differences(adata: AnnData, key: str = COMPARISON_KEY) -> pd.DataFrame:
    """Return the differences that `tl.compare_conditions` stored under `key`, most probable first.

    Returns
    -------
    `regulator`, `target`
        The regulator is empty for a difference of the target alone.
    `parameter`, `difference`
        What differs, and its posterior mean given that it does, as the condition against the reference.

        - `"edge"`: -1 if only the reference has the edge, and +1 if only the condition has it.
        - `"kappa"`, `"alpha"`, `"decay"`: the log2 fold change of the edge's threshold, of synthesis or of decay.
        - `"basal"`: the shift of the basal level, as a fraction of the gene's peak.
        - `"external"`: a difference that none of these explains, as the mean log2 fold change of the trend.
    `probability`
        The posterior probability of this difference. An edge has one row, for its loss or gain and a shift of its
        threshold together, and `parameter` names the more probable. A target's rows are alternatives: their sum is
        the probability that it differs at all. Rows below 0.0001 are omitted, but for each target's first.
    `condition`
        The condition that is compared with `attrs["reference"]`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> adata.obs["half"] = ["first", "second"] * 150
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.compare_conditions(adata, "half")
    >>> bool(scgrn.get.condition_differences(adata)["probability"].max() < 0.5)
    True
    """
    return read_differences(adata, key)
