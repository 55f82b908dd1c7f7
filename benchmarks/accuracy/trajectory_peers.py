"""Palantir and CellRank on the pancreas, scored as `trajectory_lineages` scores scgrn.

This script does not import scgrn, so it runs in the peers' own environment:

    python benchmarks/accuracy/trajectory_peers.py PANCREAS_H5AD
"""

import contextlib
import io
import sys
import time

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData

TIPS = ["Alpha", "Beta", "Delta", "Epsilon"]
MIN_RELATIVE_ODDS = 0.3  # as in `scgrn.tl.branches`
CELLS_PER_TERMINAL_STATE = 30  # CellRank's default


def find_central_cells(adata: AnnData, cell_type: str) -> pd.Index:
    """The cells of this type, by their distance from its median."""
    cells = adata[adata.obs["cell_type"] == cell_type]
    points = cells.obsm["X_pca"]
    return cells.obs_names[np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1))]


def print_scores(name: str, fates: pd.DataFrame, cell_types: pd.Series) -> None:
    odds = fates[TIPS] / fates[TIPS][cell_types == "Ductal"].mean()
    members = odds.gt(MIN_RELATIVE_ODDS * odds.max(axis=1), axis=0)
    exclusive = [(members[tip] & (members.sum(axis=1) == 1))[cell_types == tip].mean() for tip in TIPS]
    print(
        name,
        members[cell_types == "Ngn3 high EP"].mean().round(2).to_numpy(),
        np.round(exclusive, 2),
        flush=True,
    )


def main(path: str) -> None:
    import cellrank
    import palantir

    adata = sc.read_h5ad(path)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.pca(adata, n_comps=50)
    cell_types, root = adata.obs["cell_type"], find_central_cells(adata, "Ductal")[0]
    terminal_cells = {tip: list(find_central_cells(adata, tip)[:CELLS_PER_TERMINAL_STATE]) for tip in TIPS}
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.process_time()
        palantir.utils.run_diffusion_maps(adata, kernel_backend="sklearn")
        palantir.utils.determine_multiscale_space(adata)
        detected = palantir.core.run_palantir(adata, root, n_jobs=1).branch_probs.columns
        seconds = time.process_time() - start
        tip_names = pd.Series({cells[0]: tip for tip, cells in terminal_cells.items()})
        palantir.core.run_palantir(adata, root, terminal_states=tip_names, n_jobs=1)
    print(f"Palantir from the root alone: {sorted(cell_types[detected])}, {seconds:.1f} CPU s")
    print_scores("Palantir", adata.obsm["palantir_fate_probabilities"], cell_types)

    sc.pp.neighbors(adata)
    kernel = cellrank.kernels.PseudotimeKernel(adata, "palantir_pseudotime")
    estimator = cellrank.estimators.GPCCA(kernel.compute_transition_matrix(show_progress_bar=False))
    estimator.set_terminal_states(terminal_cells)
    estimator.compute_fate_probabilities(solver="direct", use_petsc=False, show_progress_bar=False)
    fates = estimator.fate_probabilities
    print_scores("CellRank", pd.DataFrame(fates.X, adata.obs_names, fates.names), cell_types)


if __name__ == "__main__":
    main(sys.argv[1])
