"""Snapshots from a network in model notation, or from a fitted one."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.keys import UNSPLICED_LAYER
from scgrn._anndata.results.truth import write_truth
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import format_names, require_choice, require_known, to_name_list
from scgrn._utils.seeds import make_named_rng, to_seed
from scgrn._utils.tasks import run_tasks
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count
from scgrn.datasets._equations import (
    DEFAULT_PARAMETERS,
    PerGene,
    PerInput,
    expand_per_gene,
    make_equation,
    make_splicing_rates,
)
from scgrn.datasets._sampling import (
    Sampling,
    add_noise,
    draw_time_fractions,
    list_cell_knockouts,
    make_cell_batches,
    make_snapshot,
)
from scgrn.datasets._stochastic_system import StochasticSystem, simulate_batch

_DEFAULT_CELL_COUNT = 400
_DEFAULT_DURATION = 10.0
_DEFAULT_SYSTEM_NOISE = 0.02
_DEFAULT_STEP = 0.01
_MAX_STEP_COUNT = 10_000_000


@document_common_parameters
def simulate(
    network: Mapping[str, str] | AnnData,
    *,
    n_cells: int | None = None,
    duration: float = _DEFAULT_DURATION,
    alpha: PerGene = DEFAULT_PARAMETERS["alpha"],
    decay: PerGene = DEFAULT_PARAMETERS["decay"],
    basal: PerGene = DEFAULT_PARAMETERS["basal"],
    delay: PerGene = DEFAULT_PARAMETERS["delay"],
    splicing: PerGene | None = None,
    kappa: PerInput = DEFAULT_PARAMETERS["kappa"],
    hill: PerInput = DEFAULT_PARAMETERS["hill"],
    logistic: Mapping[str, tuple[float, float]] | None = None,
    start: PerGene = 0.0,
    stop: Mapping[str, float] | None = None,
    fate_genes: Iterable[str] | None = None,
    knockouts: str | Iterable[str] | None = None,
    system_noise: PerGene | None = None,
    noise: float | None = None,
    noise_kind: str = "additive",
    sampling: Sampling = "uniform",
    step: float = _DEFAULT_STEP,
    key: str = "logic_models",
    rng: RngLike = 0,
    n_jobs: int | None = None,
) -> AnnData:
    """Simulate noisy cells of a network, and collect each at one random time.

    Parameters
    ----------
    network
        Each gene's model, such as `{"gA": "none", "gB": "gA+", "gC": "and(gA+,gB-)"}`. Or an AnnData with
        the result of `tl.fit_logic_models`: its best network then runs from the root, the values are on the
        scale of its data, and the arguments from `duration` to `fate_genes`, and `step`, do not apply.
    n_cells
        Cells in the snapshot: by default 400, or as many as were fitted, without knocked-out ones.
    duration
        How long a cell runs, unless `stop` ends it sooner.
    alpha, decay, basal
        Synthesis, decay and basal rates: one number, or one for each gene that differs from the default.
    delay
        The lifetime of the proteins that mediate a gene's regulation, given as the rates are.
    splicing
        Splicing rates, given as the other rates are, by default 5 in a dict. They add `layers["unspliced"]`, which
        is synthesis over this rate. A fit with `unspliced_layer` gives that layer at its own rates.
    kappa, hill
        Thresholds and Hill coefficients: one number, or a mapping whose keys are, from the most specific,
        `(regulator, target)`, a regulator, or a sign (`"+"`, `"-"`).
    logistic
        `(rate, capacity)` of the logistic growth of each gene whose model is `external`.
    start
        Initial values.
    stop
        Levels at which a cell's run ends: it does when any of these genes passes its level.
    fate_genes
        A cell's fate is whichever of these genes is highest when its run ends.
    knockouts
        Genes to knock out from the start, one in each cell. The cells are divided evenly among these and the
        controls, and `obs["knockout"]` holds the gene or `"control"`.
    system_noise
        Standard deviation of the noise in the equations, per square root of time. By default 0.02, or
        for a fit as in `tl.perturb`.
    noise, noise_kind
        Standard deviation of the observation noise, and whether it is `"additive"` or `"multiplicative"`.
        By default none, or for a fit the variance of its cells that the system noise leaves unexplained.
    sampling
        When cells are collected: `"uniform"`, `"three_peaks"`, `"two_peaks"`, `"gaps"`,
        or a density over the elapsed fraction of a cell's run, 0 to 1.
    step
        Time step of the Euler-Maruyama method; it must be well below 1 / decay.
    key
        The key of the fit.
    {rng}
    {n_jobs}

    Returns
    -------
    Cells x genes, with `obs["true_time"]`, `obs["true_fate"]` and `uns["truth"]`, which holds the tables
    `models`, `edges` and `parameters`, the mean `duration` of a run, and the earliest cell as `root`.

    Examples
    --------
    >>> import scgrn
    >>> scgrn.datasets.simulate({"a": "none", "b": "a+", "c": "and(a+,b-)"}, n_cells=100).shape
    (100, 3)
    """
    require_choice("noise_kind", noise_kind, ("additive", "multiplicative"))
    if n_cells is not None:
        require_count("n_cells", n_cells, 1)
    if not 0 <= (noise or 0) < np.inf:
        raise ValueError(f"`noise` must be finite and at least 0, not {noise!r}.")
    parameters = {
        "alpha": alpha,
        "decay": decay,
        "basal": basal,
        "delay": delay,
        "kappa": kappa,
        "hill": hill,
    }
    if isinstance(network, AnnData):
        # Deferred: reading a fit imports the inference code, which other simulations do not need.
        from scgrn.datasets._from_fit import simulate_fit

        arguments = parameters | {"duration": duration, "start": start, "step": step}
        optional_arguments = {
            "splicing": splicing,
            "logistic": logistic,
            "stop": stop,
            "fate_genes": fate_genes,
        }
        defaults = DEFAULT_PARAMETERS | {"duration": _DEFAULT_DURATION, "start": 0.0, "step": _DEFAULT_STEP}
        if unused := [
            name for name, value in (arguments | optional_arguments).items() if value != defaults.get(name)
        ]:
            raise ValueError(
                f"A fitted `network` defines its own kinetics and times, so leave out {format_names(unused)}."
            )
        return simulate_fit(
            network, key, n_cells, knockouts, system_noise, noise, noise_kind, sampling, to_seed(rng), n_jobs
        )
    if not isinstance(network, Mapping) or not network:
        raise ValueError(
            "`network` must be a dict such as `{'gA': 'none', 'gB': 'gA+'}`, or a fitted AnnData."
        )
    if not 0 < step <= duration <= _MAX_STEP_COUNT * step:
        raise ValueError(
            f"`duration` must be from 1 to {_MAX_STEP_COUNT:,} times `step`, and both must be positive."
        )
    genes, n_cells = sorted(network), n_cells or _DEFAULT_CELL_COUNT
    equations = {gene: make_equation(gene, network, parameters, logistic or {}, step) for gene in genes}
    markers = sorted(to_name_list(fate_genes or ()))
    for gene in markers:
        require_known(gene, genes, "a gene of the network")
    seed = to_seed(rng)
    fractions = draw_time_fractions(sampling, n_cells, make_named_rng(seed, "sampling"))
    system_noise = _DEFAULT_SYSTEM_NOISE if system_noise is None else system_noise
    splicing_rates = make_splicing_rates(splicing, genes)
    system = StochasticSystem(
        equations,
        expand_per_gene("start", start, genes, 0.0),
        expand_per_gene("system_noise", system_noise, genes, 0.0),
        expand_per_gene("stop", stop or {}, genes, np.inf),
        fractions,
        float(duration),
        float(step),
        seed,
        records_synthesis=bool(splicing_rates),
    )
    batches = make_cell_batches(knockouts, genes, n_cells)
    results = run_tasks(simulate_batch, system, batches, description="Simulating", n_jobs=n_jobs)
    values, synthesis, final_states, end_times = map(np.concatenate, zip(*results, strict=True))

    observed = add_noise(values, noise or 0.0, noise_kind, make_named_rng(seed, "observation"))
    adata = make_snapshot(observed, genes, gene_order=list(network))
    if splicing_rates:
        unspliced = synthesis / list(splicing_rates.values())
        # Additive noise is scaled, so that both layers have the same noise relative to their means.
        ratios = np.abs(unspliced).mean(axis=0) / np.maximum(np.abs(values).mean(axis=0), 1e-30)
        sd = (noise or 0.0) * (ratios if noise_kind == "additive" else 1)
        unspliced = add_noise(unspliced, sd, noise_kind, make_named_rng(seed, "unspliced"))
        adata.layers[UNSPLICED_LAYER] = make_snapshot(unspliced, genes, list(network)).X
    fates = (
        pd.DataFrame(final_states, columns=genes)[markers].idxmax(axis=1) if markers else ["all"] * n_cells
    )
    write_truth(
        adata,
        equations,
        time=fractions * end_times,
        fate=list(fates),
        duration=float(end_times.mean()),
        splicing_rates=splicing_rates,
        knockouts=list_cell_knockouts(batches),
    )
    return adata
