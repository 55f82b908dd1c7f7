"""`tl.refine_network`."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.results.logic_models import (
    read_cell_times,
    read_edge_stability,
    read_fit_arguments,
    read_network_fit,
    write_network_fit,
)
from scgrn._anndata.results.provenance import get_producer
from scgrn._inference.pipeline import FitResult
from scgrn._inference.refinement import refine_fit
from scgrn._inference.selection.averaging import average_edges
from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.seeds import to_seed
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import RngLike
from scgrn._utils.validation import is_positive, require_count


@document_common_parameters
def refine_network(
    adata: AnnData,
    *,
    max_rounds: int = 50,
    tolerance: float = 0.05,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    client: Any = None,
    copy: bool = False,
) -> AnnData | None:
    """Replace each regulator's emulator by its fitted curve and fit again, until the parameters converge.

    A curve keeps any trend that its residuals show, so that feedback loops do not drift from the
    data. Genes that were not targets, or whose best effective model is `none` or `external`, keep their
    emulators. At the end all the models that the fit kept are fitted and ranked again.

    Parameters
    ----------
    adata
        With a result of :func:`fit_logic_models`.
    max_rounds
        The maximum number of rounds. A warning is issued if the parameters have not converged by then.
    tolerance
        Convergence means that no parameter changes by more than this fraction of its prior's SD in a round.
    key
        The key of the fit.
    key_added
        The key of the result. By default it replaces the fit, which outdates its posterior and evidence.
    rng
        Stored as `refinement_rng`. The result does not depend on it.
    {n_jobs}
    {client}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets the fields of :func:`fit_logic_models`, with `refinement_rounds` and
    `refinement_settled` in `uns["logic_models"]["params"]`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl(noise=20)
    >>> scgrn.tl.fit_logic_models(adata, pseudotime="true_time")
    >>> scgrn.tl.refine_network(adata)
    >>> scgrn.get.models(adata, "gY")["effective_model"][0]
    'gX+'
    """
    result_key = resolve_result_key(adata, key_added, key, keys.FIT_CALL)
    require_writable(adata, copy=copy)
    require_count("max_rounds", max_rounds, 1)
    if not is_positive(tolerance):
        raise ValueError(f"`tolerance` must be positive, not {tolerance!r}.")
    initial_fit, arguments = read_network_fit(adata, key, current=True), dict(read_fit_arguments(adata, key))
    cell_times, stability = read_cell_times(adata, key), read_edge_stability(adata, key)
    seed, task_runner = to_seed(rng), partial(run_tasks, n_jobs=n_jobs, client=client)
    with limit_blas_threads():
        refined_fit, round_count, change = refine_fit(initial_fit, max_rounds, tolerance, task_runner)
        edges = average_edges(refined_fit)
    has_converged = change <= tolerance
    if not has_converged:
        warnings.warn(
            f"The parameters did not converge in {max_rounds} rounds: one still changed by {change:.2g} of its "
            "prior's SD. Raise `max_rounds`.",
            stacklevel=2,
        )
    built_on = [name for name in arguments.pop("built_on") if get_producer(adata, name)]
    arguments |= {
        "refinement_rounds": round_count,
        "refinement_settled": has_converged,
        "refinement_rng": seed,
    }
    return write_network_fit(
        adata,
        result_key,
        FitResult(refined_fit, edges, cell_times, stability),
        cells=np.arange(adata.n_obs),
        arguments=arguments,
        built_on=built_on,
        copy=copy,
    )
