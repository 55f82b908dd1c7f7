"""GENIE3 on arrays: one forest for each target, partitioned into tasks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scgrn._genie3.code_table import CodeTable, build_code_table
from scgrn._genie3.codes import encode_distances, encode_ranks
from scgrn._genie3.forest import ForestConfig
from scgrn._genie3.trees import sum_tree_importances
from scgrn._utils.arrays import to_dense
from scgrn._utils.checkpoints import CheckpointDirectory, open_checkpoint
from scgrn._utils.seeds import make_named_rng
from scgrn._utils.tasks import get_worker_count, iterate_task_results
from scgrn._utils.types import FloatArray, IntArray

_TASK_SECONDS_RANGE = (0.002, 0.5)
_TASKS_PER_WORKER = 32
_TARGET_VALUES_PER_TASK = 2_000_000


class _ForestProblem(NamedTuple):
    forest: ForestConfig
    table: CodeTable
    targets: Any  # targets x cells, dense or CSR
    self_columns: IntArray
    seeds: IntArray


def _run_forest_task(problem: _ForestProblem, task: tuple[slice, range]) -> IntArray:
    targets, trees = task
    block = problem.targets[targets]
    return sum_tree_importances(
        problem.table,
        np.ascontiguousarray(to_dense(block), dtype=np.float64),
        problem.self_columns[targets],
        problem.seeds[targets],
        trees,
        sample_size=problem.forest.get_sample_size(problem.targets.shape[1]),
        bootstrap=problem.forest.method == "random_forest",
        min_split=int(problem.forest.min_split),
    )


def _plan_tasks(problem: _ForestProblem, worker_count: int) -> list[tuple[slice, range]]:
    """Batch small forests and split large ones, so that tasks are short enough to balance and to cancel."""
    (target_count, cell_count), n_trees = problem.targets.shape, int(problem.forest.n_trees)
    tree_seconds = problem.forest.estimate_tree_seconds(cell_count, problem.table.gene_count)
    seconds = np.clip(
        tree_seconds * n_trees * target_count / (_TASKS_PER_WORKER * worker_count), *_TASK_SECONDS_RANGE
    )
    trees_per_task = math.ceil(seconds / tree_seconds)
    targets_per_task = max(1, min(trees_per_task // n_trees, _TARGET_VALUES_PER_TASK // cell_count))
    return [
        (slice(target, target + targets_per_task), range(tree, min(n_trees, tree + trees_per_task)))
        for target in range(0, target_count, targets_per_task)
        for tree in range(0, n_trees, trees_per_task)
    ]


def compute_importances(
    values: Any,
    genes: Sequence[str],
    *,
    regulators: Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    forest: ForestConfig,
    seed: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint_dir: CheckpointDirectory = None,
) -> FloatArray:
    """Return regulators x targets: the fraction of a target's variance reduction due to each regulator.

    `values` is finite, cells x `genes`, dense or sparse. A column sums to 1, or is all zero if no split
    exists. Self-edges are excluded. Each tree uses all cells unless `forest.max_samples` is set.
    """
    regulators, targets = genes if regulators is None else regulators, genes if targets is None else targets
    if forest.pool_size is not None and forest.pool_size < values.shape[0]:
        pool = make_named_rng(seed, "genie3 cells").choice(values.shape[0], forest.pool_size, replace=False)
        values = values[np.sort(pool)]
    values = sparse.csc_array(values) if sparse.issparse(values) else np.asfortranarray(values)
    column_by_gene = {gene: index for index, gene in enumerate(genes)}
    row_by_gene = {gene: index for index, gene in enumerate(regulators)}
    encode = encode_ranks if forest.method == "random_forest" else encode_distances
    problem = _ForestProblem(
        forest,
        build_code_table(
            values,
            [column_by_gene[gene] for gene in regulators],
            encode,
            cells_per_tree=forest.get_sample_size(values.shape[0]),
            n_jobs=n_jobs,
        ),
        values.T if list(targets) == list(genes) else values.T[[column_by_gene[gene] for gene in targets]],
        np.array([row_by_gene.get(gene, -1) for gene in targets], dtype=np.int64),
        np.array([make_named_rng(seed, "genie3", gene).integers(2**63) for gene in targets], dtype=np.int64),
    )
    tasks = _plan_tasks(problem, get_worker_count(n_jobs, client))
    checkpoint = open_checkpoint(checkpoint_dir, "genie3", problem, tasks)
    if client is None:
        # An empty task compiles the kernel in the calling thread, where Ctrl-C interrupts compilation.
        _run_forest_task(problem, (slice(0), range(0)))
    totals = np.zeros((len(targets), len(regulators)), dtype=np.int64)
    with iterate_task_results(
        _run_forest_task,
        problem,
        tasks,
        description="GENIE3",
        n_jobs=n_jobs,
        client=client,
        checkpoint=checkpoint,
    ) as results:
        for (target_slice, _), result in zip(tasks, results, strict=True):
            totals[target_slice] += result
    return (totals / np.maximum(1, totals.sum(axis=1, keepdims=True))).T
