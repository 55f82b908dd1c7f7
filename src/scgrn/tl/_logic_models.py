"""`tl.fit_logic_models`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from scgrn._anndata import keys
from scgrn._anndata.inputs.candidates import Names, PerTarget
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.inputs.expression import MaskLike
from scgrn._anndata.inputs.fit import FitInput, FitSelection, parse_fit_arguments, read_fit_input
from scgrn._anndata.inputs.observations import compute_abundance_divisors
from scgrn._anndata.results.batch_offsets import make_offset_table
from scgrn._anndata.results.logic_models import write_network_fit
from scgrn._anndata.results.tables import mapping_to_table
from scgrn._inference.config import FitConfig
from scgrn._inference.pipeline import fit_network
from scgrn._utils.checkpoints import CheckpointDirectory
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.types import RngLike


@document_common_parameters
def fit_logic_models(
    adata: AnnData,
    targets: Names | None = None,
    *,
    regulators: PerTarget | None = None,
    models: PerTarget | None = None,
    pseudotime: str = "wanderlust",
    branches: str | Sequence[str] | None = None,
    fate_probabilities: str | None = None,
    duration: float | Mapping[str, float] | None = None,
    collection_time: str | None = None,
    decay_prior: tuple[float, float] | None = None,
    max_inputs: int = 3,
    scale: Literal["linear", "log2", "log1p"] | None = None,
    noise: Literal["gaussian", "censored", "nb"] | None = None,
    size_factors: str | ArrayLike | None = None,
    prior_network: pd.DataFrame | Mapping[str, Names] | None = None,
    unspliced_layer: str | None = None,
    perturbation_key: str | None = None,
    candidates: Literal["all", "genie3"] = "all",
    genie3_key: str = "genie3",
    emulator: Literal["gp", "linear"] = "gp",
    delay: bool | float | None = None,
    basal: bool | None = None,
    retime: bool | None = None,
    screen: bool | None = None,
    n_resamples: int = 0,
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    batch_key: str | None = None,
    mask_obs: MaskLike = None,
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint_dir: CheckpointDirectory = None,
    copy: bool = False,
) -> AnnData | None:
    """Fit Hill-function ODEs to each target along pseudotime, and rank its AND/OR gates.

    Two models without a regulator are always fitted: `none` (a constant level) and `external` (a trend that
    an unmeasured regulator drives, or a relaxation from the initial level).

    Parameters
    ----------
    adata
        Cells x genes, unscaled.
    targets
        Genes to explain. By default those in `var["highly_variable"]`, or all, without housekeepers.
    regulators
        Candidate regulators; a dict gives each target its own. The default is that of `targets` up to 300
        genes, and `datasets.transcription_factors()` above. A list is matched without regard to case. Genes
        that were not measured, or are detected in too few cells to have a trend, are dropped.
    models
        Models such as `"and(gA+,gD-)"` to fit instead of a search. A dict gives each target its own.
    pseudotime
        The key of `tl.wanderlust`, any column of `obs`, or a table in `obsm` of cells x branches with NaN
        off the branch. Only its order matters.
    branches
        The names of the branches to fit, by default all. Or where membership is stored: a boolean table in
        `obsm`, or a column of `obs` in which `"shared"` marks cells before the fork. A single column of
        pseudotime takes Palantir's fate probabilities or `obsm["branches"]` if they are there.
    fate_probabilities
        A table in `obsm` of cells x fates, as from Palantir or CellRank, to use as membership.
    duration
        The mean length of a branch in real time, or a dict with each branch's. Rates are then per that unit.
    collection_time
        A column of `obs` with the time at which each cell was sampled. It sets the time axis and its unit.
    decay_prior
        Mean and SD of the decay rates. Without `duration` or `collection_time` it sets the unit of time.
    max_inputs
        The maximum number of regulators in a gate, up to 4.
    {scale}
        The ODE runs on linear abundance, so `"linear"` on log values gives the paper's log-scale fit.
    {noise}
    {size_factors}
        An array is accepted too.
    prior_network
        Edges that are known or suspected: a table with `target` and `source`, `regulator` or `tf`, with signs
        in `weight`, `mor` or `sign`; or a dict of each target's regulators. They get a higher prior probability,
        by a factor that is estimated from the data. Names are matched without regard to case.
    unspliced_layer
        A layer of unspliced counts, which show each target's synthesis directly.
    perturbation_key
        A column of `obs` with the gene that is knocked out in each cell. A value that is missing, or is not
        the name of a gene, marks a control. Each knock-out gets its own copy of the branches.
    candidates
        `"genie3"` is the paper's procedure: only the edges that `tl.genie3` selected, with the sign of the
        correlation where that is known.
    genie3_key
        The result of `tl.genie3`, for `candidates="genie3"`.
    emulator
        The regulators' trajectories: Gaussian processes, or piecewise linear.
    delay
        Whether regulators act through a protein that lags behind its transcript, or that protein's lifetime.
        All genes have the same lifetime. By default it is inferred from the data.
    basal
        Whether synthesis has a constant term. By default it has for counts, and is inferred for other data.
    retime
        Whether to warp the time axis to fit the models, for gaps, uneven sampling and unequal branches.
        By default it is inferred, unless `collection_time` or each branch's `duration` is given.
    screen
        Whether to screen all regulator-target pairs by least squares, and fit gates only over each target's
        best inputs, about 40 at most. By default this is done above 20,000 pairs.
    n_resamples
        Repeat the fit on this many random halves of the cells, to give each edge a `stability`.
    {layer}
    {use_raw}
    {gene_symbols}
    {batch_key}
    {mask_obs}
    key_added
        The key of the result, by default `"logic_models"`.
    rng
        The seed of the halves of `n_resamples`. The fit itself is deterministic.
    {n_jobs}
    {client}
    {checkpoint_dir}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Read the result with `get.models`, `get.parameters` and `get.edges`. Sets:

    `uns["logic_models"]`
        The models with their parameters, the edges, and the binned data that later steps use.
    `varp["logic_models"]`, `varp["logic_models_sign"]`
        The probability and the sign of each edge; the row regulates the column. Sparse above 1,000 genes.
    `obsm["logic_models_time"]`
        Each cell's time on each branch.
    `obs["logic_models_size_factors"]`
        For counts, the divisor of each cell's stored abundances that gives the fitted ones.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.get.models(adata, "gY")["model"][0]
    'gX+'
    """
    key = resolve_result_key(adata, key_added, keys.FIT_KEY, keys.FIT_CALL)
    require_writable(adata, copy=copy)
    selection, config = parse_fit_arguments(
        adata,
        targets,
        regulators=regulators,
        models=models,
        pseudotime=pseudotime,
        branches=branches,
        fate_probabilities=fate_probabilities,
        duration=duration,
        collection_time=collection_time,
        decay_prior=decay_prior,
        max_inputs=max_inputs,
        scale=scale,
        noise=noise,
        size_factors=size_factors,
        prior_network=prior_network,
        unspliced_layer=unspliced_layer,
        perturbation_key=perturbation_key,
        candidates=candidates,
        genie3_key=genie3_key,
        emulator=emulator,
        delay=delay,
        basal=basal,
        retime=retime,
        screen=screen,
        n_resamples=n_resamples,
        layer=layer,
        use_raw=use_raw,
        gene_symbols=gene_symbols,
        batch_key=batch_key,
        mask_obs=mask_obs,
        rng=rng,
        n_jobs=n_jobs,
        client=client,
        checkpoint_dir=checkpoint_dir,
    )
    fit_input = read_fit_input(adata, selection)
    result = fit_network(fit_input.data, config)
    return write_network_fit(
        adata,
        key,
        result,
        cells=fit_input.cell_indices,
        size_factors=compute_abundance_divisors(fit_input.reading, fit_input.cell_indices),
        arguments=_get_stored_arguments(selection, config, fit_input),
        built_on=fit_input.built_on,
        copy=copy,
    )


def _get_stored_arguments(selection: FitSelection, config: FitConfig, fit_input: FitInput) -> dict[str, Any]:
    """The arguments for `params`, with `scale` and `noise` resolved and without per-cell arrays."""
    measurement = fit_input.data.observations.measurement
    return {
        "targets": selection.targets,
        "regulators": mapping_to_table(selection.regulators),
        "models": mapping_to_table(selection.models),
        "pseudotime": selection.pseudotime,
        "branches": selection.branches,
        "fate_probabilities": selection.fate_probabilities,
        "duration": mapping_to_table(selection.duration),
        "collection_time": selection.collection_time,
        "decay_prior": config.decay_prior,
        "max_inputs": selection.max_inputs,
        "scale": measurement.scale,
        "noise": measurement.noise,
        "measurement": fit_input.reading.description,
        "size_factors": selection.size_factors if isinstance(selection.size_factors, str) else None,
        "prior_network": selection.prior_network is not None,
        "unspliced_layer": selection.unspliced_layer,
        "perturbation_key": selection.perturbation_key,
        "candidates": selection.candidates,
        "genie3_key": selection.genie3_key if fit_input.uses_genie3 else None,
        "emulator": config.emulator,
        "delay": config.delay,
        "basal": config.basal,
        "retime": config.retime,
        "screen": config.screen,
        "n_resamples": config.n_resamples,
        "layer": selection.layer,
        "use_raw": selection.use_raw,
        "gene_symbols": selection.gene_symbols,
        "batch_key": selection.batch_key,
        "batch_offsets": make_offset_table(fit_input.data.observations),
        "mask_obs": selection.mask_obs if isinstance(selection.mask_obs, str) else None,
        "rng": config.seed,
    }
