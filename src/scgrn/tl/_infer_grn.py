"""`tl.infer_grn`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.candidates import Names, PerTarget
from scgrn._anndata.inputs.destination import require_writable
from scgrn._anndata.inputs.expression import MaskLike, align_to_cells, select_cells
from scgrn._anndata.inputs.fit import parse_fit_arguments, validate_fit_genes
from scgrn._anndata.inputs.prior_network import PriorNetwork
from scgrn._anndata.inputs.shared_readings import share_readings
from scgrn._anndata.results.diffmap import covers_cells
from scgrn._anndata.results.draft import get_changed_fields, get_fields, make_draft
from scgrn._anndata.results.provenance import commit_fields
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.names import format_names, require_known
from scgrn._utils.types import RngLike
from scgrn.tl._branches import branches
from scgrn.tl._diffmap import diffmap
from scgrn.tl._genie3 import genie3
from scgrn.tl._logic_models import fit_logic_models
from scgrn.tl._wanderlust import wanderlust

type Step = Callable[..., Any]

STEPS: tuple[Step, ...] = (diffmap, branches, wanderlust, genie3, fit_logic_models)
# The steps read one another's results under the default keys, so these cannot be overridden.
RESERVED_PARAMETERS = {"adata", "key_added", "branches_key", "genie3_key", "pseudotime"}
STEP_PARAMETERS = {step: set(inspect.signature(step).parameters) - RESERVED_PARAMETERS for step in STEPS}
SIZED_FOREST_ARGUMENTS: dict[str, Any] = {"n_trees": "auto", "max_edges": 300_000}


def _select_step_arguments(step: Step, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name in STEP_PARAMETERS[step]}


@document_common_parameters
@share_readings()
def infer_grn(
    adata: AnnData,
    root: str | Sequence[str],
    *,
    groupby: str | None = None,
    tips: str | Sequence[str] | None = None,
    regulators: PerTarget | None = None,
    targets: Names | None = None,
    prior_network: PriorNetwork | None = None,
    unspliced_layer: str | None = None,
    perturbation_key: str | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    batch_key: str | None = None,
    mask_obs: MaskLike = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Run `diffmap`, `branches`, `wanderlust`, `genie3` and `fit_logic_models`.

    An existing diffusion map is kept, unless a mask has left cells out of it.
    GENIE3 runs with `n_trees="auto"` and `max_edges=300_000`, unless `candidates="genie3"`.
    Nothing is stored unless every step succeeds.

    Parameters
    ----------
    adata
        Cells x genes, unscaled.
    root
        The name of a cell at the start, a label of `obs[groupby]`, or a list of either.
    groupby, tips
        As in :func:`branches`. Tips are found when not given.
    regulators, targets, prior_network, unspliced_layer, perturbation_key
        As in :func:`fit_logic_models`.
    use_rep
        A key of `obsm`, such as `"X_pca"`, in which the trajectory steps compare cells.
    {layer}
    {use_raw}
    {gene_symbols}
    {batch_key}
    mask_obs, rng, n_jobs
        Passed to every step.
    {copy}
    options
        Any other argument of the five steps, such as `n_branches`, `duration`, `client` or `checkpoint_dir`.
        It goes to each step that takes it: for example, `n_neighbors` to both `branches` and `wanderlust`.

    Returns
    -------
    A copy if `copy`, else None. Sets the fields of all five steps.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.infer_grn(adata, root=adata.uns["truth"]["root"])
    >>> scgrn.get.models(adata, "gC")["model"][0]
    'and(gA+,gD-)'
    """
    for name in options:
        require_known(name, sorted(set.union(*STEP_PARAMETERS.values())), "an argument of `infer_grn`")
    require_writable(adata, copy=copy)
    keeps_diffmap = covers_cells(adata, options.get("diffmap_key"), select_cells(adata, mask_obs))
    if keeps_diffmap and (unused := [name for name in ("sigma", "n_comps") if name in options]):
        raise ValueError(
            f"The existing diffusion map is kept, so {format_names(unused)} would have no effect. "
            "To replace it, run `scgrn.tl.diffmap` first."
        )
    arguments = options | {"layer": layer, "mask_obs": mask_obs, "n_jobs": n_jobs}
    arguments |= {"use_raw": use_raw, "gene_symbols": gene_symbols, "batch_key": batch_key}
    arguments |= {
        "prior_network": prior_network,
        "unspliced_layer": unspliced_layer,
        "perturbation_key": perturbation_key,
    }
    # The fit is the last step, but its errors are raised before the first.
    selection, config = parse_fit_arguments(
        adata, targets, regulators=regulators, rng=rng, **_select_step_arguments(fit_logic_models, arguments)
    )
    candidate_regulators = validate_fit_genes(adata, selection)
    # Parsing has consumed any iterator or random generator, so the steps get the parsed values.
    arguments |= {
        "targets": selection.targets,
        "regulators": selection.regulators,
        "models": selection.models,
        "rng": config.seed,
    }
    draft = make_draft(adata)
    initial_fields = get_fields(draft)
    if not isinstance(selection.size_factors, str | None):
        # The trajectory steps accept only the name of a column.
        arguments["size_factors"] = keys.get_size_factor_column(keys.FIT_KEY)
        draft.obs[arguments["size_factors"]] = align_to_cells(adata, selection.size_factors).astype(float)

    def run_step(step: Step, **overrides: Any) -> None:
        step(draft, **_select_step_arguments(step, arguments) | overrides)

    representation = {"use_rep": use_rep} | (
        {"layer": None, "use_raw": None} if use_rep not in (None, "X") else {}
    )
    if not keeps_diffmap:
        run_step(diffmap, key_added=options.get("diffmap_key"), **representation)
    run_step(branches, root=root, tips=tips, groupby=groupby, **representation)
    run_step(wanderlust, **representation)
    if selection.candidates != "genie3":  # else the forest decides which edges are fitted
        arguments = SIZED_FOREST_ARGUMENTS | arguments
    run_step(genie3, regulators=candidate_regulators)
    run_step(fit_logic_models)
    return commit_fields(adata, copy=copy, **get_changed_fields(initial_fields, draft))
