"""The code blocks of each page run in order from an empty namespace, without a warning."""

import logging
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.examples import assert_block_runs, write_ct_tables

REPOSITORY_ROOT = Path(__file__).parents[2]
BLOCKS_BY_PAGE = {
    path.relative_to(REPOSITORY_ROOT).as_posix(): blocks
    for path in [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.DOTALL | re.MULTILINE))
}


def mock_slurm_cluster(request, monkeypatch):
    """The recipe's `SLURMCluster` submits no job, and its `Client` is that of the tests' local cluster."""
    client = request.getfixturevalue("cluster")
    job_queue = SimpleNamespace(
        SLURMCluster=lambda **_: nullcontext(SimpleNamespace(scale=lambda jobs: None))
    )
    monkeypatch.setitem(sys.modules, "dask_jobqueue", job_queue)
    monkeypatch.setattr("dask.distributed.Client", lambda _: nullcontext(client))
    monkeypatch.setattr(client, "wait_for_workers", lambda _: None)


@pytest.mark.usefixtures("example_environment")
@pytest.mark.parametrize("page", BLOCKS_BY_PAGE)
def test_page_runs_without_a_warning(page, request, monkeypatch, caplog):
    namespace = {}
    for index, source in enumerate(BLOCKS_BY_PAGE[page]):
        if "chip1.csv" in source:
            write_ct_tables()
        if "SLURMCluster" in source:
            mock_slurm_cluster(request, monkeypatch)
        assert_block_runs(source, namespace, f"<{page}, block {index}>")
    assert not [record.message for record in caplog.records if record.levelno >= logging.WARNING]
