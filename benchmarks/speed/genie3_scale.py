"""`tl.genie3` with its defaults on large data: time, memory, two-core speed-up, and the effect of `max_samples`.

By default it grows 200 trees of the default size. `--full` grows all 1,000.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.stats import spearmanr

import scgrn
from benchmarks.common.genie3_data import simulate_factor_model
from benchmarks.common.harness import get_peak_bytes, measure_seconds
from scgrn._genie3.forest import ForestConfig

# Cells, genes, fraction of zeros, and the number of regulators, which is also that of targets.
SHAPES = [(40_000, 30, 0, 30), (400_000, 30, 0, 30), (1_000_000, 30, 0, 30), (50_000, 2_000, 0.82, 200)]


FIRST_CALL_SCRIPT = """
import time, anndata, numpy, scgrn
adata = anndata.AnnData(numpy.random.default_rng(0).random((400, 6)))
start = time.process_time()
scgrn.tl.genie3(adata)
print(f"First call on 400 x 6, with compilation: {time.process_time() - start:.1f} CPU s")
"""


def measure_first_call() -> None:
    with tempfile.TemporaryDirectory() as cache_directory:
        subprocess.run(
            [sys.executable, "-c", FIRST_CALL_SCRIPT],
            check=True,
            env=os.environ | {"NUMBA_CACHE_DIR": cache_directory},
        )


def measure_shape(
    cell_count: int, gene_count: int, zero_fraction: float, regulator_count: int, tree_count: int
) -> str:
    scgrn.tl.genie3(simulate_factor_model(50, 3))  # compiles the kernels
    adata = simulate_factor_model(cell_count, gene_count, zero_fraction)
    genes = {"regulators": adata.var_names[:regulator_count], "targets": adata.var_names[-regulator_count:]}
    sample_count = (
        ForestConfig().resolve_max_samples(cell_count, regulator_count, regulator_count).max_samples
    )
    start = time.process_time()
    wall_seconds = measure_seconds(
        lambda: scgrn.tl.genie3(adata, n_trees=tree_count, max_samples=sample_count, **genes)
    )
    peak_gigabytes = get_peak_bytes() / 1e9
    return (
        f"{cell_count:>9,} x {gene_count:<5,} {tree_count} trees of {sample_count:>6,} cells: {wall_seconds:5.1f} s, "
        f"{time.process_time() - start:5.1f} CPU s, peak {peak_gigabytes:.2f} GB with the data"
    )


def measure_parallel_speedup() -> None:
    for adata in (
        simulate_factor_model(600, 18),
        simulate_factor_model(40_000, 30),
        simulate_factor_model(5_000, 100, 0.82),
    ):
        tree_count = 1000 if adata.n_obs < 1000 else 80
        serial_seconds, parallel_seconds = (
            measure_seconds(partial(scgrn.tl.genie3, adata, n_trees=tree_count, n_jobs=n_jobs), 2)
            for n_jobs in (1, 2)
        )
        print(
            f"{adata.n_obs:>9,} x {adata.n_vars:<5} one core {serial_seconds:.2f} s, "
            f"two {parallel_seconds:.2f} s: {serial_seconds / parallel_seconds:.2f}x"
        )


def measure_subsampling_error() -> None:
    adata = simulate_factor_model(50_000, 100, 0.82)

    def compute_weights(max_samples: int | None, tree_count: int) -> np.ndarray:
        scgrn.tl.genie3(adata, targets=adata.var_names[:4], max_samples=max_samples, n_trees=tree_count)
        return adata.varp["genie3"][4:, :4]

    full_weights = compute_weights(None, 150)
    for sample_count in (10_000, 2_000):
        subsampled_weights = compute_weights(sample_count, 1000)
        agreement = np.mean(
            [spearmanr(a, b).statistic for a, b in zip(full_weights.T, subsampled_weights.T, strict=True)]
        )
        print(f"{sample_count:,} of 50,000 cells a tree: Spearman {agreement:.3f} with trees on all cells")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    tree_count = 1000 if parser.parse_args().full else 200
    measure_first_call()
    for shape in SHAPES:
        # Peak memory is a property of the process, so each shape gets a new one.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(measure_shape, *shape, tree_count).result(), flush=True)
    measure_parallel_speedup()
    measure_subsampling_error()


if __name__ == "__main__":
    main()
