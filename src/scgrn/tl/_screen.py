"""Ranking single perturbations by their effect."""

from collections.abc import Mapping, Sequence
from typing import Literal

from anndata import AnnData

from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.keys import SCREEN_CALL, SCREEN_KEY
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._prediction.noise import make_system_noise
from scgrn._prediction.perturbations import make_single_interventions
from scgrn._prediction.population import CellPopulation, calibrate_noise
from scgrn._prediction.readout import READOUT_TIME_COUNT
from scgrn._prediction.screens import screen_fate_effects, screen_gene_effects
from scgrn._prediction.windows import Start, make_windows
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import require_choice, require_known, to_name_list
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count
from scgrn.tl._predictor import MAX_SIMULATED_VALUE_COUNT, PredictionContext, require_size


def _resolve_readout_kind(
    ensemble: NetworkEnsemble, readout: str, readout_kind: Literal["gene", "fate"] | None
) -> Literal["gene", "fate"]:
    targets, branches = list(ensemble.network_fit.models), ensemble.reference.branches
    names, description = {
        "gene": (targets, "a fitted target"),
        "fate": (branches, "a fitted branch"),
        None: (targets + branches, "a fitted target or branch"),
    }[readout_kind]
    require_known(readout, names, description)
    if names.count(readout) > 1:
        raise ValueError(f"{readout!r} is both a gene and a branch. Set `readout_kind` to 'gene' or 'fate'.")
    return readout_kind or ("gene" if readout in targets else "fate")


@document_common_parameters
def screen_perturbations(
    adata: AnnData,
    readout: str,
    *,
    readout_kind: Literal["gene", "fate"] | None = None,
    genes: str | Sequence[str] | None = None,
    kinds: str | Sequence[str] = ("knock_out", "over_expression"),
    branches: str | Sequence[str] | None = None,
    start: Start = "root",
    onset: float | None = None,
    end: float | None = None,
    n_draws: int = 200,
    rivals: bool = True,
    n_runs: int = 1000,
    system_noise: float | Mapping[str, float] | None = None,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Rank every single perturbation by its effect on a gene or on a fate.

    Parameters
    ----------
    adata
        With the result of `tl.fit_logic_models`.
    readout
        A fitted target, or a branch.
    readout_kind
        Whether `readout` is a gene or a fate. Needed only if a gene and a branch have the same name.
    genes
        The genes to perturb; by default all of the fit but the readout.
    kinds
        `"knock_out"` holds a gene at 0, `"over_expression"` at the highest level of its trend, and
        `"knock_down"` multiplies its synthesis rate by 0.25.
    branches, start, end
        For a gene as readout, as in :func:`perturb`.
    n_runs, system_noise
        For a fate as readout, as in :func:`perturb`.
    onset, n_draws, rivals, key
        As in :func:`perturb`.
    key_added
        The key of the result, by default `"perturbation_screen"`.
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `uns["perturbation_screen"]`
        The table behind `get.screen`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.screen_perturbations(adata, "gY")
    >>> scgrn.get.screen(adata)["gene"][0]
    'gX'
    """
    key_added = resolve_result_key(adata, key_added, SCREEN_KEY, SCREEN_CALL)
    require_writable(adata, copy=copy)
    require_choice("readout_kind", readout_kind, (None, "gene", "fate"))
    require_count("n_draws", n_draws, 1)
    require_count("n_runs", n_runs, 1)
    context = PredictionContext(adata, key, n_draws=n_draws, rivals=rivals, rng=rng, n_jobs=n_jobs)
    ensemble, reference = context.ensemble, context.ensemble.reference
    readout_kind = _resolve_readout_kind(ensemble, readout, readout_kind)
    gene_index = reference.genes.index(readout) if readout_kind == "gene" else None
    candidates = make_single_interventions(reference, genes, kinds, gene_index)
    windows = make_windows(
        reference, branches=branches, start=start, onset=onset, end=end, time_count=READOUT_TIME_COUNT
    )
    noise = make_system_noise(reference, system_noise)

    curve_count = len(candidates) * len(ensemble.fate_gene_indices)
    if gene_index is None:
        formula = "400 x perturbed `genes` x regulators x `n_runs`"
        require_size(400 * curve_count * n_runs, MAX_SIMULATED_VALUE_COUNT, formula)
        noise = calibrate_noise(context.fate_network, noise, context.run_tasks)
        population = CellPopulation(context.fate_network, noise, n_runs, onset)
        table = screen_fate_effects(population, readout, candidates, context.run_tasks)
    else:
        formula = "100 x perturbed `genes` x regulators x `n_draws` x `branches`"
        require_size(100 * curve_count * n_draws * len(windows), MAX_SIMULATED_VALUE_COUNT, formula)
        table = screen_gene_effects(ensemble, gene_index, candidates, windows, context.run_tasks)
    arguments = {
        "readout": readout,
        "readout_kind": readout_kind,
        "kinds": to_name_list(kinds),
        "onset": onset,
        "start": start,
        "end": end,
        "n_runs": n_runs,
        "system_noise": system_noise,
    }
    return context.write_tables(key_added, SCREEN_CALL, {"screen": table}, arguments, copy=copy)
