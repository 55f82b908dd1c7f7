"""`tl.genie3`."""

import logging
from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.destination import require_writable, resolve_result_key
from scgrn._anndata.inputs.expression import (
    MaskLike,
    select_cells,
)
from scgrn._anndata.inputs.observations import read_regression_values
from scgrn._anndata.inputs.reading import read_measurement
from scgrn._anndata.inputs.regression import prepare_regression, select_regression_genes
from scgrn._anndata.inputs.representation import read_representation
from scgrn._anndata.results.genie3 import write_genie3
from scgrn._anndata.source import ExpressionSource
from scgrn._genie3.edges import compute_correlations, find_gap_threshold, find_top_pairs
from scgrn._genie3.forest import require_feasible, resolve_forest
from scgrn._genie3.importances import compute_importances
from scgrn._utils.checkpoints import CheckpointDirectory
from scgrn._utils.docstrings import document_common_parameters
from scgrn._utils.seeds import to_seed
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count

MIN_CELLS = 3

logger = logging.getLogger("scgrn")


def _require_fraction(argument: str, value: Any, alternative: str = "") -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"`{argument}` must be {alternative}a number from 0 to 1, not {value!r}.")


@document_common_parameters
def genie3(
    adata: AnnData,
    *,
    regulators: str | Iterable[str] | None = None,
    targets: str | Iterable[str] | None = None,
    method: Literal["extra_trees", "random_forest"] = "extra_trees",
    n_trees: int | Literal["auto"] = 1000,
    max_samples: int | Literal["auto"] | None = "auto",
    min_samples_split: int | Literal["auto"] = "auto",
    quick: bool = False,
    threshold: float | Literal["gap"] = "gap",
    min_correlation: float = 0.0,
    max_p_value: float = 0.01,
    max_edges: int | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    batch_key: str | None = None,
    scale: Literal["linear", "log2", "log1p"] | None = None,
    noise: Literal["gaussian", "censored", "nb"] | None = None,
    size_factors: str | None = None,
    mask_obs: MaskLike = None,
    key_added: str | None = None,
    rng: RngLike = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint_dir: CheckpointDirectory = None,
    copy: bool = False,
) -> AnnData | None:
    """Score each candidate regulator of each gene by how well it predicts that gene (GENIE3).

    A forest of regression trees predicts each target from the regulators. An edge's weight is the fraction
    of the target's variance that splits on the regulator remove. Its sign is that of Pearson's correlation.
    Counts are first divided by their size factors.

    Parameters
    ----------
    adata
        Cells x genes, dense or sparse.
    regulators
        Candidate regulators. A list is matched without regard to case, and genes that were not measured are
        dropped. Up to 300 genes the default is that of `targets`. Above, it is
        `datasets.transcription_factors()`, and genes detected in too few cells to have a trend are dropped.
    targets
        Genes to explain. By default those in `var["highly_variable"]`, or all if that column is absent.
    method
        Extra trees draw each split at random; random forests take the best split on a bootstrap sample.
    n_trees
        The number of trees for each target. `"auto"` is 1,000 for a small job, and for a larger one as few
        as 100 small, shallow trees: about 3 ms for each target with 100 regulators.
    max_samples
        The maximum number of cells in a tree; each tree draws its own. `"auto"` is 10,000, decreasing to
        2,000 with the number of genes and trees. None gives every tree all cells.
    min_samples_split
        The minimum number of cells in a node that is split. `"auto"` is 2, as in scikit-learn, except for
        extra trees on few cells: there it is 10 x regulators / cells, and at most a quarter of the cells.
    quick
        Grow a tenth of `n_trees`, small and shallow: for exploration, or for thousands of genes.
    threshold
        The minimum weight of a selected edge. `"gap"` takes the widest gap in the weights among those
        that leave 1 to 3 inputs for the average target.
    min_correlation, max_p_value
        A sign counts as known if the absolute correlation is above the first and its p-value at most the
        second. The paper uses `min_correlation=0.5` on simulations and the default on real data.
    max_edges
        The maximum number of pairs to store. Each target keeps an equal number of its best regulators, and at
        least one. By default all pairs are stored.
    {layer}
    {use_raw}
    {gene_symbols}
    {batch_key}
    {scale}
    {noise}
    {size_factors}
    {mask_obs}
    key_added
        The key of the result, by default `"genie3"`.
    {rng}
    {n_jobs}
    {client}
    {checkpoint_dir}
    {copy}

    Returns
    -------
    A copy if `copy`, else None. Read the edges with `scgrn.get.edges(adata, key="genie3")`. Sets:

    `varp["genie3"]`
        Weights; the row regulates the column. A column sums to 1 or is all zero, unless `max_edges` cuts it.
        Sparse above 1,000 genes.
    `varp["genie3_correlation"]`
        Pearson's r of each regulator and target.
    `uns["genie3"]`
        `threshold`, the weight that selects edges; `n_cells`; and `params`, where `trees_per_target`,
        `cells_per_tree` and `cells_per_split` are the resolved `n_trees`, `max_samples` and `min_samples_split`.
        If `.raw` has genes that `var` lacks, `varp` omits them and the table `edges` holds every pair.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.toggle_switch()
    >>> scgrn.tl.genie3(adata, n_trees=100)
    >>> adata.varp["genie3"].sum(axis=0).round(6).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    """
    key = resolve_result_key(adata, key_added, keys.GENIE3_KEY, keys.GENIE3_CALL)
    require_writable(adata, copy=copy)
    if threshold != "gap":
        _require_fraction("threshold", threshold, "'gap' or ")
    _require_fraction("min_correlation", min_correlation)
    _require_fraction("max_p_value", max_p_value)
    if max_edges is not None:
        require_count("max_edges", max_edges, 1)
    view = ExpressionSource(layer=layer, use_raw=use_raw, gene_symbols=gene_symbols).open_view(adata)
    regulators, targets = select_regression_genes(view, regulators, targets)
    genes, cells = sorted({*regulators, *targets}), select_cells(adata, mask_obs)
    if len(genes) < 2 or len(cells) < MIN_CELLS:
        raise ValueError(
            f"GENIE3 needs at least 2 genes and {MIN_CELLS} cells, not {len(genes)} and {len(cells)}. "
            "Widen `regulators`, `targets` or `mask_obs`."
        )
    shape = (len(cells), len(regulators), len(targets))
    forest = resolve_forest(
        shape,
        method=method,
        n_trees=n_trees,
        max_samples=max_samples,
        min_samples_split=min_samples_split,
        quick=quick,
    )
    require_feasible(forest, *shape, n_jobs=n_jobs, client=client)
    if (cells_per_tree := forest.get_sample_size(len(cells))) < len(cells):
        logger.info("Each tree draws %d of the %d cells.", cells_per_tree, len(cells))

    seed = to_seed(rng)
    reading = read_measurement(view, cells, layer=layer, scale=scale, noise=noise, size_factors=size_factors)
    cells = cells[reading.is_usable[cells]]
    values = read_regression_values(view, genes, cells, reading, layer=layer)
    source: dict[str, Any] = {
        "layer": layer,
        "use_raw": use_raw,
        "gene_symbols": gene_symbols,
        "batch_key": batch_key,
    }
    source |= {"scale": scale, "noise": noise}
    values, regulators = prepare_regression(
        view,
        values,
        genes,
        cells,
        regulators=regulators,
        batch_key=batch_key,
        is_counts=reading.has_counts,
        read_features=lambda: read_representation(
            adata, cells, use_rep=None, size_factors=size_factors, mask_obs=mask_obs, **source
        )[0],
    )
    weights = compute_importances(
        values,
        genes,
        regulators=regulators,
        targets=targets,
        forest=forest,
        seed=seed,
        n_jobs=n_jobs,
        client=client,
        checkpoint_dir=checkpoint_dir,
    )
    correlations = compute_correlations(
        values, np.searchsorted(genes, regulators), np.searchsorted(genes, targets), n_jobs
    )
    min_weight = find_gap_threshold(weights) if threshold == "gap" else float(threshold)
    if max_edges is not None and weights.size > max_edges:
        is_dropped = ~find_top_pairs(weights, max_edges)
        weights[is_dropped] = correlations[is_dropped] = 0
    return write_genie3(
        adata,
        key,
        weights,
        correlations,
        regulators=regulators,
        targets=targets,
        cell_count=len(cells),
        threshold=min_weight,
        arguments={
            "method": method,
            "n_trees": n_trees,
            "trees_per_target": forest.n_trees,
            "max_samples": max_samples,
            "cells_per_tree": cells_per_tree,
            "min_samples_split": min_samples_split,
            "cells_per_split": forest.min_split,
            "quick": quick,
            "threshold": threshold,
            "min_correlation": min_correlation,
            "max_p_value": max_p_value,
            "max_edges": max_edges,
            **source,
            "size_factors": size_factors if isinstance(size_factors, str) else None,
            "measurement": reading.description,
            "mask_obs": mask_obs if isinstance(mask_obs, str) else None,
            "rng": seed,
        },
        copy=copy,
    )
