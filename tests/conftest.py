import logging
import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def public_data():
    """The directory of public data sets, which are not part of the project."""
    directory = Path(os.environ.get("SCGRN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip(f"needs the public data sets: {directory} is absent (set SCGRN_DATA)")
    return directory


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A dask client of two worker processes on loopback. A worker that dies is replaced."""
    distributed = pytest.importorskip("distributed")
    with (
        # After this timeout dask permanently closes a lost worker, if a later test has just killed it again.
        pytest.importorskip("dask").config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=logging.CRITICAL,
        ) as local_cluster,
        distributed.Client(local_cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def kill_worker(cluster, tmp_path):
    """In `with kill_worker():`, the first worker to start a fourth task is killed, losing its results."""
    marker_path = tmp_path / "killed"

    class SelfKillPlugin(pytest.importorskip("distributed").WorkerPlugin):
        started_count = 0

        def transition(self, key, start, finish, **_):
            self.started_count += finish == "executing"
            if self.started_count > 3:
                with suppress(FileExistsError):
                    marker_path.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def kill_one_worker():
        cluster.wait_for_workers(2, timeout=120)
        initial_pids = set(cluster.run(os.getpid).values())
        cluster.register_plugin(SelfKillPlugin(), name="self_kill")
        yield
        # The tasks can finish only after the scheduler has removed that worker, so this waits for its replacement.
        cluster.wait_for_workers(2, timeout=120)
        cluster.unregister_worker_plugin("self_kill")
        assert len(initial_pids - set(cluster.run(os.getpid).values())) == 1

    return kill_one_worker


@pytest.fixture
def send_sigint():
    """A function that sends SIGINT to this process, also if the parent shell ignores that signal."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous_handler)
