"""Simulating the fitted network under a perturbation."""

from collections.abc import Mapping, Sequence

from anndata import AnnData

from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.keys import PERTURBATION_CALL, PERTURBATION_KEY
from scgrn._anndata.results.logic_models import read_cell_times
from scgrn._anndata.results.perturbation import NO_FATE
from scgrn._prediction.arguments import Level
from scgrn._prediction.curves import compute_prediction_tables, make_gene_table, make_start_table
from scgrn._prediction.fates import compute_fate_table
from scgrn._prediction.noise import make_system_noise
from scgrn._prediction.perturbations import make_intervention, warn_of_extrapolation
from scgrn._prediction.population import CellPopulation, calibrate_noise
from scgrn._prediction.transitions import compute_cell_transitions
from scgrn._prediction.windows import Start, make_windows
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count
from scgrn.tl._predictor import (
    MAX_SIMULATED_VALUE_COUNT,
    MAX_STORED_VALUE_COUNT,
    PredictionContext,
    require_size,
)

_DEFAULT_RUN_COUNT = 1000


@document_common_parameters
def perturb(
    adata: AnnData,
    levels: Mapping[str, Level] | None = None,
    *,
    synthesis: Mapping[str, float] | None = None,
    decay: Mapping[str, float] | None = None,
    branches: str | Sequence[str] | None = None,
    start: Start | None = None,
    state: Mapping[str, Level] | None = None,
    onset: float | None = None,
    end: float | None = None,
    n_times: int = 101,
    n_draws: int = 200,
    rivals: bool = True,
    n_runs: int | None = None,
    system_noise: float | Mapping[str, float] | None = None,
    key: str = "logic_models",
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Hold genes at a level or change their rates, and simulate the coupled network (supplement 2.1.3).

    The prediction is the average over posterior draws of the network, each calibrated to reproduce the observed
    trends. Genes that were not fitted as targets follow their emulators. Levels are linear abundance, so 0 is a
    knock-out on any scale of data. Times are in the fit's unit.

    Parameters
    ----------
    adata
        With the result of `tl.fit_logic_models`.
    levels
        The level at which to hold each gene: `{"gA": 0.0}` is a knock-out, and `"high"` is the highest level
        of the gene's trend. `{}` is the unperturbed run.
    synthesis, decay
        Factors on genes' rates: `synthesis={"gA": 0.25}` is a knock-down to a quarter.
    branches
        The branches to predict curves and effects on, by default all.
    start
        Where on each branch the curves start, in the state that the emulators have there. `"root"` is its
        beginning, and `"committed"` the first point clearly past its last branch point. Or a time, or a dict with
        one for each branch. By default `"root"`, and with `n_draws=0` `"committed"`.
    state
        Initial levels that override the emulators'.
    onset
        The time at which the perturbation begins; by default at `start`. If it is earlier than `"committed"` or
        `"root"`, the curves start at `onset`.
    end, n_times
        The last time, by default the end of each branch, and how many evenly spaced times are reported.
    n_draws
        Networks to draw: models by their weights, and parameters from `tl.sample_posterior` where it has run,
        else from the Laplace approximation. With 0, the prediction is the best network's, without intervals.
    rivals
        Whether the draws range over all of a target's models, or use only its best.
    n_runs
        Stochastic runs from the root, for the proportions of fates: by default 1,000 if there are several
        branches, else none. Of the time arguments, only `onset` applies to them.
    system_noise
        Their noise, as an SD per square root of time, for all genes or by gene. By default it is the part
        of the cells' variance with which unperturbed runs reproduce the snapshot.
    key, key_added
        The key of the fit, and of the result (by default `"perturbation"`).
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Sets:

    `uns["perturbation"]`
        The tables behind `get.effects`, `get.perturbation`, `get.perturbation_setup` and `get.fates`.
    `obsp["perturbation_transitions"]`
        The probability that the row's cell, once perturbed, resembles the column's. `pl.perturbation_shift` draws
        it, and CellRank's `PrecomputedKernel` reads it.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.perturb(adata, {"gX": 0.0})
    >>> gy = scgrn.get.perturbation(adata).query("gene == 'gY'").iloc[-1]
    >>> bool(gy["best"] < 1 and gy["mean"] < 0.1 * gy["unperturbed"])
    True
    """
    key_added = resolve_result_key(adata, key_added, PERTURBATION_KEY, PERTURBATION_CALL)
    require_writable(adata, copy=copy)
    context = PredictionContext(adata, key, n_draws=n_draws, rivals=rivals, rng=rng, n_jobs=n_jobs)
    ensemble, reference = context.ensemble, context.ensemble.reference
    gene_count = len(reference.genes)
    require_count("n_times", n_times, 2)
    stored_value_count = max(n_draws, gene_count) * n_times * len(reference.branches)
    require_size(stored_value_count, MAX_STORED_VALUE_COUNT, "max(`n_draws`, genes) x `n_times` x branches")
    if start is None:
        # Without calibration, a small error in a rate decides the side of a fork that a curve takes.
        start = "root" if n_draws else "committed"
    intervention = make_intervention(reference, levels, synthesis, decay)
    windows = make_windows(
        reference, branches=branches, start=start, state=state, onset=onset, end=end, time_count=n_times
    )
    if n_runs is None:
        n_runs = _DEFAULT_RUN_COUNT if len(reference.branches) > 1 else 0
    require_count("n_runs", n_runs, 0)
    noise = make_system_noise(reference, system_noise)
    require_size(
        1000 * n_runs * len(ensemble.fate_gene_indices),
        MAX_SIMULATED_VALUE_COUNT,
        "1,000 x `n_runs` x regulators",
    )
    warn_of_extrapolation(reference, intervention)

    network, run_tasks = context.fate_network, context.run_tasks
    noise = calibrate_noise(network, noise, run_tasks)
    tables = {
        **compute_prediction_tables(ensemble, windows, intervention, run_tasks),
        "start": make_start_table(reference, windows),
        "genes": make_gene_table(ensemble, intervention, noise),
    }
    if n_runs:
        population = CellPopulation(network, noise, n_runs, onset)
        tables["fates"] = compute_fate_table(population, intervention, NO_FATE, run_tasks)
    transitions = compute_cell_transitions(
        network, windows, intervention, read_cell_times(adata, key), run_tasks
    )
    arguments = {
        "start": start,
        "onset": onset,
        "end": end,
        "n_times": n_times,
        "n_runs": n_runs,
        "system_noise": system_noise,
    }
    return context.write_tables(
        key_added, PERTURBATION_CALL, tables, arguments, transitions=transitions, copy=copy
    )
