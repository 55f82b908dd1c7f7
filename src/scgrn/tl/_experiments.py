"""Choosing the perturbation that best discriminates between two gates."""

from collections.abc import Sequence

from anndata import AnnData

from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.keys import EXPERIMENTS_CALL, EXPERIMENTS_KEY
from scgrn._inference.network_fit import NetworkFit
from scgrn._inference.selection.ranking import ModelFit
from scgrn._prediction.experiments import enumerate_experiments, rank_experiments
from scgrn._prediction.perturbations import make_single_interventions
from scgrn._prediction.readout import READOUT_TIME_COUNT
from scgrn._prediction.windows import Start, make_windows
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import to_name_list
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count
from scgrn.tl._predictor import MAX_SIMULATED_VALUE_COUNT, PredictionContext, require_size


def _select_model_pair(
    network_fit: NetworkFit, target: str, models: Sequence[str] | None
) -> tuple[ModelFit, ModelFit]:
    best = network_fit.get_model(target)
    if models is None:
        alternatives = [
            model for model in network_fit.models[target] if model.effective_gate != best.effective_gate
        ]
        if not alternatives:
            raise ValueError(
                f"{target!r} has no alternative to {str(best.gate)!r}. Fit more models with `fit_logic_models`."
            )
        return best, alternatives[0]
    selected = [network_fit.get_model(target, text) for text in to_name_list(models)]
    if len(selected) != 2 or selected[0].gate == selected[1].gate:
        raise ValueError(f"`models` must be two different models of {target!r}, not {models!r}.")
    return selected[0], selected[1]


@document_common_parameters
def suggest_experiments(
    adata: AnnData,
    target: str,
    *,
    models: Sequence[str] | None = None,
    genes: str | Sequence[str] | None = None,
    kinds: str | Sequence[str] = ("knock_out", "over_expression"),
    pairs: bool = True,
    branches: str | Sequence[str] | None = None,
    start: Start = "committed",
    end: float | None = None,
    n_draws: int = 200,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Rank perturbations by how far they separate the predictions of two competing gates.

    Each gate is simulated in the same draws of the rest of the network, so an experiment that depends on an
    uncertain edge elsewhere ranks lower.

    Parameters
    ----------
    adata
        With the result of `tl.fit_logic_models`.
    target
        The gene whose gate is uncertain.
    models
        Two of its models. By default the best, and the best with another effective model.
    genes, kinds
        What to perturb, as in :func:`screen_perturbations`.
    pairs
        Also perturb two of the gates' regulators at once. Where regulators control each other, one alone
        may separate the gates only transiently.
    branches, start, end, n_draws, key
        As in :func:`perturb`, but by default the runs start where each branch is committed.
    key_added
        The key of the result, by default `"experiments"`.
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `uns["experiments"]`
        The table behind `get.experiments`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.suggest_experiments(adata, "gZ", pairs=False)
    >>> len(scgrn.get.experiments(adata))
    4
    """
    key_added = resolve_result_key(adata, key_added, EXPERIMENTS_KEY, EXPERIMENTS_CALL)
    require_writable(adata, copy=copy)
    require_count("n_draws", n_draws, 2)
    context = PredictionContext(
        adata, key, n_draws=n_draws, rivals=True, rng=rng, n_jobs=n_jobs, reads_all_models=True
    )
    ensemble, reference = context.ensemble, context.ensemble.reference
    model_pair = _select_model_pair(ensemble.network_fit, target, models)
    interventions = make_single_interventions(reference, genes, kinds, reference.genes.index(target))
    experiments = enumerate_experiments(interventions, model_pair if pairs else ())
    windows = make_windows(reference, branches=branches, start=start, end=end, time_count=READOUT_TIME_COUNT)
    require_size(
        200 * len(experiments) * len(ensemble.fate_gene_indices) * n_draws * len(windows),
        MAX_SIMULATED_VALUE_COUNT,
        "200 x perturbed `genes` x regulators x `n_draws` x `branches`",
    )
    table = rank_experiments(ensemble, target, model_pair, experiments, windows, context.run_tasks)
    arguments = {"target": target, "kinds": to_name_list(kinds), "pairs": pairs, "end": end, "start": start}
    return context.write_tables(key_added, EXPERIMENTS_CALL, {"experiments": table}, arguments, copy=copy)
