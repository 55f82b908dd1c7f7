"""Time and memory of `tl.diffmap`, `tl.branches` and `tl.wanderlust`.

palantir   40,000 cells, beside Palantir (pip install palantir)
scale      400 to 1,000,000 cells x 30 genes
sparse     50,000 x 20,000 counts
"""

import contextlib
import io
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.harness import get_peak_bytes, run_subcommands
from benchmarks.common.large_data import simulate_dense_cells, simulate_sparse_counts
from benchmarks.common.trajectory_data import score_trajectory


def run_scgrn(adata: AnnData) -> None:
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, adata.obs["true_time"].idxmin())
    scgrn.tl.wanderlust(adata)


def run_palantir(adata: AnnData) -> None:
    """Run its defaults on the same 30 features, except for exact neighbors, which need no compilation."""
    import palantir

    with contextlib.redirect_stdout(io.StringIO()):
        palantir.utils.run_diffusion_maps(adata, pca_key="features", kernel_backend="sklearn")
        palantir.utils.determine_multiscale_space(adata)
        palantir.core.run_palantir(adata, adata.obs["true_time"].idxmin())


def measure_times(run: Callable[[AnnData], None], adata: AnnData) -> pd.Series:
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    run(adata)
    return pd.Series({"wall_s": time.perf_counter() - wall_start, "cpu_s": time.process_time() - cpu_start})


def compute_spearman_within_fates(adata: AnnData, column: str) -> float:
    fates = adata.obs.groupby("true_fate", observed=True)
    return np.mean([cells[column].corr(cells["true_time"], method="spearman") for _, cells in fates])


def compare_with_palantir() -> None:
    rows = {}
    for name, run, column in [
        ("scgrn", run_scgrn, "wanderlust_pseudotime"),
        ("Palantir", run_palantir, "palantir_pseudotime"),
    ]:
        for cell_count in (1500, 40_000):  # the first call imports and compiles
            adata = simulate_dense_cells(cell_count)
            adata.obsm["features"] = adata.X
            rows[name] = measure_times(run, adata)
        rows[name]["spearman"] = compute_spearman_within_fates(adata, column)
        rows[name]["branches"] = adata.obsm.get(
            "palantir_fate_probabilities", adata.obsm.get("branches")
        ).shape[1]
    print(pd.DataFrame(rows).T.round(3))
    print("Palantir / scgrn:", (rows["Palantir"] / rows["scgrn"])[["wall_s", "cpu_s"]].round(1).to_dict())


def measure_scaling() -> None:
    run_scgrn(simulate_dense_cells(400))
    for cell_count in (400, 4000, 40_000, 400_000, 1_000_000):
        adata = simulate_dense_cells(cell_count)
        row = measure_times(run_scgrn, adata)
        row["process_peak_gb"] = get_peak_bytes() / 1e9
        print(cell_count, (row.to_dict() | score_trajectory(adata)), flush=True)


def measure_sparse_counts() -> None:
    adata = simulate_sparse_counts(50_000, 20_000)
    tracemalloc.start()
    row = measure_times(run_scgrn, adata)
    row["added_gb"] = tracemalloc.get_traced_memory()[1] / 1e9
    row["dense_float32_gb"] = 4 * adata.n_obs * adata.n_vars / 1e9
    row["branches"] = adata.obsm["branches"].shape[1]
    row["spearman"] = compute_spearman_within_fates(adata, "wanderlust_pseudotime")
    print(row.round(3).to_string())


SUBCOMMANDS = {"palantir": compare_with_palantir, "scale": measure_scaling, "sparse": measure_sparse_counts}

if __name__ == "__main__":
    run_subcommands(SUBCOMMANDS, ["palantir"], __doc__)
