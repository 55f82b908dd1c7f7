"""Execution of independent tasks on threads or on a dask cluster, with a progress bar and a checkpoint."""

import logging
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from numbers import Integral
from queue import SimpleQueue
from typing import Any

import joblib

from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.checkpoints import NO_CHECKPOINT, Checkpoint
from scgrn._utils.cluster import send_function, submit_tasks
from scgrn._utils.progress import show_progress

# `run_tasks` with `n_jobs` and `client` bound.
type TaskRunner = Callable[..., list[Any]]

# Tasks are submitted as others finish, so that neither a scheduler nor its workers hold a whole run.
_PENDING_TASKS_PER_WORKER = 8
_MIN_CLUSTER_WINDOW = 64
_THIS_THREAD = threading.local()

logger = logging.getLogger("scgrn")


def get_thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None means all allowed cores, and negative values follow joblib."""
    if n_jobs is None:
        return int(joblib.cpu_count())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"`n_jobs` cannot be {n_jobs!r}: give a positive count, or None for all allowed cores."
        )
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def get_worker_count(n_jobs: int | None, client: Any) -> int:
    """Return the number of concurrent tasks, which is 1 for a cluster whose workers have not started."""
    if client is None:
        return get_thread_count(n_jobs)
    if getattr(client, "status", None) != "running" or not hasattr(client, "gather"):
        raise ValueError(
            "`client` must be a running `dask.distributed.Client`, such as `Client(cluster)`; "
            f"this {type(client).__name__} is not one."
        )
    return _count_cluster_threads(client)


def _count_cluster_threads(client: Any) -> int:
    return max(1, int(sum(client.nthreads().values())))


def raise_if_cancelled() -> None:
    """Raise CancelledError in a worker thread after Ctrl-C or another task's error. Long tasks poll this."""
    if hasattr(_THIS_THREAD, "cancel_event") and _THIS_THREAD.cancel_event.is_set():
        raise CancelledError


def run_tasks[Shared, Task, Result](
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    description: str,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> list[Result]:
    """Return `function(shared, task)` for each task, in order.

    Each result is saved to `checkpoint` when its task finishes, and a task with a saved result is not run.
    Ctrl-C waits for the running tasks only, so a task should take a few seconds at most, or call
    :func:`raise_if_cancelled`.
    """
    with iterate_task_results(
        function, shared, tasks, description=description, n_jobs=n_jobs, client=client, checkpoint=checkpoint
    ) as results:
        return list(results)


@contextmanager
def iterate_task_results[Shared, Task, Result](
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    description: str,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> Iterator[Iterable[Result]]:
    """Stream the results of :func:`run_tasks`, for reductions over results that do not fit in memory together."""
    worker_count, saved_names = get_worker_count(n_jobs, client), checkpoint.list_names()
    remaining = {index: task for index, task in enumerate(tasks) if str(index) not in saved_names}
    if saved_count := len(tasks) - len(remaining):
        logger.info(
            "%s: %d of %d results are read from `checkpoint_dir`.", description, saved_count, len(tasks)
        )
    if client is None:
        completions = _run_on_threads(partial(function, shared), remaining, worker_count)
    else:
        completions = _run_on_cluster(
            partial(_call_with_one_blas_thread, function, shared), remaining, client
        )

    def iterate_in_order(count_task: Callable[[], object]) -> Iterator[Result]:
        finished: dict[int, Result] = {}
        for index, task in enumerate(tasks):
            if index not in remaining:
                yield checkpoint.load_or_compute(index, partial(function, shared, task))
                continue
            while index not in finished:
                finished_index, result = next(completions)
                checkpoint.save(finished_index, result)
                finished[finished_index] = result
                count_task()
            yield finished.pop(index)

    with (
        limit_blas_threads(),
        closing(completions),
        show_progress(description, len(tasks), saved_count) as count,
    ):
        yield iterate_in_order(count)


def _stream_tasks(
    tasks: Mapping[int, Any],
    pending: dict[Any, int],
    submit: Callable[[list[Any]], list[Any]],
    gather: Callable[[list[Any]], Iterable[Any]],
    get_window: Callable[[], int],
) -> Iterator[tuple[int, Any]]:
    """Yield (index, result) in the order of completion, with at most `get_window()` futures in `pending`."""
    unsubmitted, window = iter(tasks), 0
    completed: SimpleQueue[Any] = SimpleQueue()
    while True:
        if len(pending) <= window // 2:  # a submission is a round trip, so tasks are submitted in batches
            window = get_window()
            indices = list(islice(unsubmitted, max(0, window - len(pending))))
            for future, index in zip(submit([tasks[index] for index in indices]), indices, strict=True):
                pending[future] = index
                future.add_done_callback(completed.put)
        if not pending:
            return
        futures = [completed.get() for _ in range(max(1, completed.qsize()))]
        for future, result in zip(futures, gather(futures), strict=True):
            yield pending.pop(future), result


def _run_on_threads(
    function: Callable[[Any], Any], tasks: Mapping[int, Any], thread_count: int
) -> Generator[tuple[int, Any]]:
    if thread_count == 1 or len(tasks) <= 1:
        yield from ((index, function(task)) for index, task in tasks.items())
        return
    cancel_event = threading.Event()
    pool = ThreadPoolExecutor(
        thread_count, initializer=lambda: setattr(_THIS_THREAD, "cancel_event", cancel_event)
    )
    try:
        yield from _stream_tasks(
            tasks,
            {},
            submit=lambda batch: [pool.submit(function, task) for task in batch],
            gather=lambda futures: (future.result() for future in futures),
            get_window=lambda: _PENDING_TASKS_PER_WORKER * thread_count,
        )
    finally:
        cancel_event.set()
        pool.shutdown(cancel_futures=True)


def _call_with_one_blas_thread(function: Callable[[Any, Any], Any], shared: Any, task: Any) -> Any:
    with limit_blas_threads():
        return function(shared, task)


def _run_on_cluster(
    function: Callable[[Any], Any], tasks: Mapping[int, Any], client: Any
) -> Generator[tuple[int, Any]]:
    function_future, pending = send_function(client, function), dict[Any, int]()
    try:
        yield from _stream_tasks(
            tasks,
            pending,
            submit=partial(submit_tasks, client, function_future),
            gather=client.gather,
            # Workers can join during a run.
            get_window=lambda: max(
                _MIN_CLUSTER_WINDOW, _PENDING_TASKS_PER_WORKER * _count_cluster_threads(client)
            ),
        )
    finally:
        client.cancel([function_future, *pending])
