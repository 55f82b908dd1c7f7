"""Ranking the regulators that each fate depends on."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.keys import DRIVERS_CALL, DRIVERS_KEY
from scgrn._anndata.results.logic_models import read_edge_table
from scgrn._prediction.arguments import get_gene_index
from scgrn._prediction.drivers import compute_driver_table
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import to_name_list
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count
from scgrn.tl._predictor import PredictionContext, require_size

_MAX_CURVE_COUNT = 5_000_000_000  # about an hour on one core


@document_common_parameters
def rank_drivers(
    adata: AnnData,
    regulators: str | Sequence[str] | None = None,
    *,
    n_draws: int = 200,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Knock out each regulator from the root, and rank the regulators by how much each fate changes.

    A cell counts toward a fate by how far it ends from the midpoint between that fate's tip and any other tip or
    the root. The regulator's own level is left out, so a marker that regulates nothing scores 0. The score is
    specific to a fate: what all fates lose alike is subtracted.

    Parameters
    ----------
    adata
        With the result of `tl.fit_logic_models`.
    regulators
        The genes to knock out; by default every regulator in `get.edges`.
    n_draws, key
        As in :func:`perturb`.
    key_added
        The key of the result, by default `"drivers"`.
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `uns["drivers"]`
        The table behind `get.drivers`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.rank_drivers(adata, ["gX", "gY"])
    >>> len(scgrn.get.drivers(adata))
    2
    """
    key_added = resolve_result_key(adata, key_added, DRIVERS_KEY, DRIVERS_CALL)
    require_writable(adata, copy=copy)
    require_count("n_draws", n_draws, 1)
    context = PredictionContext(adata, key, n_draws=n_draws, rivals=True, rng=rng, n_jobs=n_jobs)
    ensemble, reference = context.ensemble, context.ensemble.reference
    names = (
        read_edge_table(adata, key)["regulator"].unique() if regulators is None else to_name_list(regulators)
    )
    if not len(names):
        raise ValueError("There is nothing to knock out: the fit has no edge, or `regulators` is empty.")
    indices = np.unique([get_gene_index(reference, name) for name in names])
    curve_count = len(indices) * len(ensemble.fate_gene_indices) * n_draws * len(reference.branches)
    require_size(curve_count, _MAX_CURVE_COUNT, "`regulators` x all regulators x `n_draws` x branches")
    table = compute_driver_table(context.fate_network, indices, context.run_tasks)
    return context.write_tables(key_added, DRIVERS_CALL, {"drivers": table}, {}, copy=copy)
