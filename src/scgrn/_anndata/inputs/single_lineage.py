"""The check that cells which are fitted as one lineage do not fork."""

import numpy as np
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.inputs.endpoints import CYCLE_MESSAGE
from scgrn._anndata.inputs.expression import read_expression
from scgrn._anndata.inputs.representation import compute_gene_features
from scgrn._anndata.inputs.time_axis import TimeAxisInput
from scgrn._anndata.results.provenance import get_producer
from scgrn._anndata.results.trajectory import SINGLE_BRANCH_NAME
from scgrn._data.batch_correction import BatchCorrection
from scgrn._data.reading.result import Reading
from scgrn._trajectory.branching import CycleError
from scgrn._trajectory.canonical_order import compute_canonical_order, sample_systematically
from scgrn._trajectory.forks import count_concurrent_fates
from scgrn._utils.arrays import to_dense
from scgrn._utils.blas import limit_blas_threads

_MIN_CELL_COUNT = 100
_SAMPLE_SIZE = 1000
_MIN_GENE_COUNT = 2


def require_single_lineage(
    adata: AnnData,
    key: str,
    time_axis: TimeAxisInput,
    genes: list[str],
    reading: Reading,
    *,
    layer: str | None,
    correction: BatchCorrection | None,
) -> None:
    """Raise a ValueError if the pseudotime `key` has no branches, but its cells fork in the fitted `genes`."""
    names, times = time_axis.cells.branch_names, time_axis.cells.pseudotime
    is_wanderlust = get_producer(adata, key) == keys.WANDERLUST_CALL
    has_branches = names != [SINGLE_BRANCH_NAME] and (is_wanderlust or key not in adata.obsm)
    if has_branches or times.shape[1] > 1 or len(times) < _MIN_CELL_COUNT or len(genes) < _MIN_GENE_COUNT:
        return
    cell_names = adata.obs_names.to_numpy()[time_axis.cell_indices]
    sample = np.sort(
        compute_canonical_order(times, cell_names)[sample_systematically(len(times), _SAMPLE_SIZE)]
    )
    cells = time_axis.cell_indices[sample]
    values = read_expression(adata, genes, cells, layer=layer)
    if correction is not None:
        values = correction.select_cells(sample).correct_values(to_dense(values), reading.measurement)
    with limit_blas_threads():
        points = compute_gene_features(
            values,
            cells,
            reading,
            None,
            is_censored=keys.DETECTED_LAYER in adata.layers,
        )
        if not np.ptp(points, axis=0).any():
            return
        order = compute_canonical_order(points, cell_names[sample])
        measured = to_dense(reading.normalize_counts(values, cells) if reading.has_counts else values)
        try:
            fate_count = count_concurrent_fates(
                points[order], measured[order].astype(float), times[sample[order], 0]
            )
        except CycleError:
            # Another tool's pseudotime can be a phase, but a distance from the root folds the cycle in two.
            if is_wanderlust:
                raise ValueError(CYCLE_MESSAGE) from None
            return
    if fate_count > 1:
        raise ValueError(
            f"The cells fork into {fate_count} branches, but {key!r} orders them as one lineage, which would average "
            "the fates. Run `scgrn.tl.branches` first, or give `branches` or `fate_probabilities`. To fit one "
            "lineage regardless, give as `branches` a column of `obs` with a single label."
        )
