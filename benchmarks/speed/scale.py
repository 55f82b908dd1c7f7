"""`tl.infer_grn` from counts at the size of a transcriptome. Each run has a process of its own.

pancreas       122 regulators x 2,000 targets, beside GRNBoost2
transcriptome  50,000 sparse cells, 1,500 regulators x 3,000 targets, beside GRNBoost2
growth         ten times the cells, the regulators or the targets
cores          one core, two cores, and a cluster of two workers of which one is killed
million        1,000,000 cells x 30 genes
"""

import argparse
import logging
import multiprocessing
import os
import signal
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import anndata
import joblib
import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.grnboost2 import time_grnboost2
from benchmarks.common.harness import get_peak_bytes, time_call
from benchmarks.common.large_data import simulate_dense_cells, simulate_transcriptome
from benchmarks.common.real_data import load_pancreas

GROWTH_BASE_SHAPE = {"cell_count": 5_000, "regulator_count": 150, "target_count": 200}


class Job(NamedTuple):
    adata: AnnData
    arguments: dict[str, Any]  # of `tl.infer_grn`


class Run(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int  # with the interpreter and the data
    added_bytes: int  # over the peak before the data were read
    stored_bytes: int  # what the result adds to an h5ad file
    edges: pd.DataFrame


def make_pancreas_job(target_count: int) -> Job:
    source = load_pancreas()
    adata = AnnData(source.layers["counts"], obs=source.obs[["cell_type"]], var=source.var[[]])
    return Job(
        adata,
        {
            "root": "Ductal",
            "groupby": "cell_type",
            "tips": ["Alpha", "Beta", "Epsilon"],
            "regulators": list(adata.var_names[source.var["is_transcription_factor"]]),
            "targets": list(np.random.default_rng(0).permutation(adata.var_names.to_numpy())[:target_count]),
        },
    )


def make_simulated_job(cell_count: int, regulator_count: int, target_count: int) -> Job:
    adata = simulate_transcriptome(cell_count, regulator_count, target_count)
    genes = list(adata.var_names)
    root = adata.obs["true_time"].idxmin()
    return Job(
        adata, {"root": root, "regulators": genes[:regulator_count], "targets": genes[regulator_count:]}
    )


def _run_on_file(path: Path, arguments: dict[str, Any]) -> Run:
    warm_up = scgrn.datasets.toggle_switch(n_cells=150)
    scgrn.tl.infer_grn(warm_up, warm_up.uns["truth"]["root"], n_trees=1)  # compiles or loads the kernels
    initial_bytes, adata = get_peak_bytes(), anndata.read_h5ad(path)
    start = time.perf_counter()
    cpu_seconds, _ = time_call(lambda: scgrn.tl.infer_grn(adata, **arguments))
    wall_seconds, peak_bytes, data_bytes = time.perf_counter() - start, get_peak_bytes(), path.stat().st_size
    adata.write_h5ad(path)
    stored_bytes = path.stat().st_size - data_bytes
    return Run(
        wall_seconds,
        cpu_seconds,
        peak_bytes,
        peak_bytes - initial_bytes,
        stored_bytes,
        scgrn.get.edges(adata),
    )


def run_job(job: Job, n_jobs: int) -> Run:
    # A spawned process would inherit this one's peak memory, but a child of the fork server does not.
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1, context) as pool:
        job.adata.write_h5ad(path := Path(directory, "cells.h5ad"))
        return pool.submit(_run_on_file, path, job.arguments | {"n_jobs": n_jobs}).result()


def format_run(run: Run) -> str:
    return (
        f"{run.wall_seconds:.1f} s, {run.cpu_seconds:.1f} CPU s, peak {run.peak_bytes / 1e9:.2f} GB, "
        f"stored {run.stored_bytes / 1e6:.0f} MB"
    )


def compare_with_grnboost2(job: Job, n_jobs: int, peer_target_count: int) -> None:
    regulators, targets = (
        job.adata.var_names.get_indexer(job.arguments[key]) for key in ("regulators", "targets")
    )
    print(
        f"{job.adata.n_obs:,} cells, {len(regulators):,} regulators x {len(targets):,} targets, {n_jobs} cores"
    )
    run = run_job(job, n_jobs)
    print(f"  scgrn: {format_run(run)}", flush=True)
    peer = time_grnboost2(job.adata.X, regulators, targets, peer_target_count)
    print(
        f"  GRNBoost2: {peer.seconds:.0f} +- {peer.standard_error:.0f} CPU s, from {peer.sample_size} targets"
    )
    totals = {"": peer.seconds}
    if peer.zero_target_seconds:
        print(f"    and {peer.zero_target_seconds:.0f} CPU s for the targets without a count")
        totals = {" without those": peer.seconds, " with those": peer.seconds + peer.zero_target_seconds}
    for label, seconds in totals.items():
        print(
            f"  Speed-up{label}: {seconds / run.cpu_seconds:.1f}x by CPU time, and "
            f"{seconds / n_jobs / run.wall_seconds:.1f}x by wall time if GRNBoost2 uses all cores fully"
        )


def measure_pancreas(options: argparse.Namespace) -> None:
    compare_with_grnboost2(
        make_pancreas_job(options.targets or 2000), options.n_jobs, options.peer_targets or 400
    )


def measure_transcriptome(options: argparse.Namespace) -> None:
    job = make_simulated_job(options.cells or 50_000, options.regulators or 1500, options.targets or 3000)
    compare_with_grnboost2(job, options.n_jobs, options.peer_targets or 10)


def measure_growth(options: argparse.Namespace) -> None:
    counts = (options.cells, options.regulators, options.targets)
    shape = {
        name: count or base for (name, base), count in zip(GROWTH_BASE_SHAPE.items(), counts, strict=True)
    }
    base_run = run_job(make_simulated_job(**shape), options.n_jobs)
    print(f"{shape}: {format_run(base_run)}", flush=True)
    for name, count in shape.items():
        run = run_job(make_simulated_job(**shape | {name: 10 * count}), options.n_jobs)
        print(
            f"  10x {name}: {format_run(run)}; {run.cpu_seconds / base_run.cpu_seconds:.1f}x the CPU time, "
            f"{run.added_bytes / base_run.added_bytes:.1f}x the added memory",
            flush=True,
        )


def infer_edges_with_killed_worker(job: Job) -> pd.DataFrame:
    """Kill one of two workers once a tenth of the targets are fitted."""
    from distributed import Client, LocalCluster

    with (
        tempfile.TemporaryDirectory() as directory,
        LocalCluster(
            2,
            1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=directory,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        worker_pid = min(client.run(os.getpid).values())
        future = pool.submit(
            scgrn.tl.infer_grn, job.adata, **job.arguments, client=client, checkpoint_dir=directory, copy=True
        )
        while len(list(Path(directory).glob("fit-*/*"))) < 2 + len(job.arguments["targets"]) // 10:
            if wait([future], timeout=0.05).done:
                future.result()
                raise SystemExit("The run ended before a worker was killed: give more --targets.")
        os.kill(worker_pid, signal.SIGKILL)
        return scgrn.get.edges(future.result())


def measure_cores(options: argparse.Namespace) -> None:
    job = make_pancreas_job(options.targets or 2000)
    serial, parallel = (run_job(job, n_jobs) for n_jobs in (1, 2))
    print(f"One core: {format_run(serial)}\nTwo cores: {format_run(parallel)}")
    print(
        f"  {serial.wall_seconds / parallel.wall_seconds:.2f}x; same edges: {parallel.edges.equals(serial.edges)}"
    )
    print(
        f"Cluster with a killed worker, same edges: {infer_edges_with_killed_worker(job).equals(serial.edges)}"
    )


def measure_million_cells(options: argparse.Namespace) -> None:
    adata = simulate_dense_cells(options.cells or 1_000_000)
    run = run_job(Job(adata, {"root": adata.obs["true_time"].idxmin()}), options.n_jobs)
    print(f"{adata.n_obs:,} cells x {adata.n_vars} genes: {format_run(run)}")


SUBCOMMANDS = {
    "pancreas": measure_pancreas,
    "transcriptome": measure_transcriptome,
    "growth": measure_growth,
    "cores": measure_cores,
    "million": measure_million_cells,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=list(SUBCOMMANDS), help="default: pancreas")
    for name in ("cells", "regulators", "targets"):
        parser.add_argument(f"--{name}", type=int, help=f"another number of {name}, for a shorter run")
    parser.add_argument("--peer-targets", type=int, help="the number of targets on which GRNBoost2 is timed")
    parser.add_argument("--n-jobs", type=int, default=joblib.cpu_count())
    options = parser.parse_args()
    for name in options.names or ["pancreas"]:
        SUBCOMMANDS[name](options)


if __name__ == "__main__":
    main()
