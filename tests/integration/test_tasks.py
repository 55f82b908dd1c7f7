"""`run_tasks` on threads and on a cluster of processes."""

import io
import os
import re
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits
from tqdm import tqdm

from scgrn._utils.blas import limit_blas_threads
from scgrn._utils.checkpoints import open_checkpoint
from scgrn._utils.tasks import iterate_task_results, run_tasks


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(params=["one thread", "threads", "cluster"])
def backend(request):
    if request.param == "cluster":
        return {"client": request.getfixturevalue("cluster")}
    return {"n_jobs": 1 if request.param == "one thread" else 3}


@pytest.mark.parametrize("task_count", [0, 1, 250])
def test_results_keep_the_order_of_tasks(backend, task_count):
    results = run_tasks(lambda base, task: base + task, 10, range(task_count), description="", **backend)
    assert results == list(range(10, 10 + task_count))


def test_values_that_resemble_dask_tasks_are_passed_unchanged(backend):
    shared, tasks = (len, "ab"), [(sum, [1, 2]), ["x", {"y": (max, 1, 2)}], (sum, [1, 2])]
    results = run_tasks(lambda *both: both, shared, tasks, description="", **backend)
    assert results == [(shared, task) for task in tasks]


def test_task_exception_propagates_to_the_caller(backend):
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda one, task: one / task, 1, [2, 1, 0, 3], description="", **backend)


def test_ctrl_c_cancels_queued_tasks(backend, send_sigint, tmp_path):
    def touch_and_sleep(directory, task):
        (directory / str(task)).touch()
        time.sleep(0.1)

    def interrupt_after_start():
        while len(list(tmp_path.iterdir())) < 4:
            time.sleep(0.01)
        send_sigint()

    threading.Thread(target=interrupt_after_start, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        run_tasks(touch_and_sleep, tmp_path, range(300), description="", **backend)
    # Any task that was still queued would run before these.
    assert run_tasks(lambda _, task: task, None, [1, 2], description="", **backend) == [1, 2]
    assert len(list(tmp_path.iterdir())) < 150


def test_blas_limit_is_reference_counted():
    with threadpool_limits(2, user_api="blas"):
        before = get_blas_thread_counts()
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert get_blas_thread_counts() <= {1}
        assert get_blas_thread_counts() == before


def test_shared_data_is_serialized_once_per_process(cluster, tmp_path):
    log = tmp_path / "log"

    def log_event(event):
        with log.open("a") as file:
            file.write(f"{event} {os.getpid()}\n")

    def deserialize_payload(values):
        log_event("received")
        return TracedPayload(values)

    class TracedPayload:
        def __init__(self, values):
            self.values = values

        def __reduce__(self):
            log_event("sent")
            return deserialize_payload, (self.values,)

    def run_task(data, task):
        log_event("working")
        while len({line for line in log.read_text().splitlines() if line.startswith("working")}) < 2:
            time.sleep(0.01)  # until both workers have a task
        return os.getpid(), data.values[task]

    cluster.wait_for_workers(2, timeout=120)
    data = TracedPayload(np.arange(3_000_000.0))
    pids, values = zip(*run_tasks(run_task, data, range(100), description="", client=cluster), strict=True)
    assert values == tuple(range(100))
    assert len(set(pids)) == 2
    events = log.read_text().splitlines()
    # The scheduler, which a local cluster runs in this process, and each worker.
    expected = [f"received {process}" for process in {os.getpid(), *pids}]
    assert sorted(event for event in events if event.startswith("received")) == sorted(expected)
    assert sum(event.startswith("sent") for event in events) == len(expected)


def test_results_are_complete_after_all_workers_are_killed(cluster, tmp_path):
    cluster.wait_for_workers(2, timeout=120)
    workers = list(cluster.run(os.getpid).values())

    def run_task(offset, task):
        if task == 20 and os.getpid() in workers:
            for process in sorted(workers, key=lambda process: process == os.getpid()):
                os.kill(process, signal.SIGKILL)
        return offset + task

    assert run_tasks(run_task, 5, range(40), description="", client=cluster) == list(range(5, 45))
    cluster.wait_for_workers(2, timeout=120)
    assert set(cluster.run(os.getpid).values()).isdisjoint(workers)


def test_tasks_are_submitted_only_as_results_are_consumed(backend, tmp_path):
    def touch_file(directory, task):
        (directory / str(task)).touch()

    with iterate_task_results(touch_file, tmp_path, range(5000), description="", **backend) as results:
        next(iter(results))
        submitted_count = len(backend["client"].futures) if "client" in backend else 0
    assert submitted_count + len(list(tmp_path.iterdir())) < 1000


def test_run_resumes_without_repeating_the_saved_tasks(backend, tmp_path):
    def divide_by_distance(failing_task, task):
        return 1 / (task - failing_task) and (task, failing_task)

    checkpoint = open_checkpoint(tmp_path, "test")
    with pytest.raises(ZeroDivisionError):
        run_tasks(divide_by_distance, 150, range(200), description="", checkpoint=checkpoint, **backend)
    saved_tasks = {int(name) for name in checkpoint.list_names()}
    assert len(saved_tasks) > 50
    results = run_tasks(divide_by_distance, -1, range(200), description="", checkpoint=checkpoint, **backend)
    assert results == [(task, 150 if task in saved_tasks else -1) for task in range(200)]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_with_the_time_left_is_shown_only_on_a_terminal(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr("scgrn._utils.progress._DELAY_SECONDS", 0)
    # `TQDM_DISABLE` and the refresh interval would hide the updates.
    monkeypatch.setattr("scgrn._utils.progress.tqdm", partial(tqdm, disable=False, mininterval=0))
    run_tasks(lambda _, seconds: time.sleep(seconds), None, [0.001] * 3, description="Waiting", n_jobs=1)
    if is_terminal:
        assert re.search(r"Waiting: +67%.* 2/3 \[[\d:]+ elapsed, [\d:]+ left\]", stream.getvalue())
    else:
        assert stream.getvalue() == ""
