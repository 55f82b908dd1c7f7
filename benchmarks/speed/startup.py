"""Start-up time: `python -m scgrn` with and without compiled kernels, and `import scgrn`."""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.common.harness import REPOSITORY_ROOT, get_peak_bytes

REPEAT_COUNT = 3
IMPORT_TIMER_SCRIPT = """
import time, scanpy
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def measure_main_job(source_directory: Path, directory: Path) -> tuple[float, float, float]:
    """Return wall seconds, CPU seconds and peak megabytes of one run, with numba's cache in `directory`."""
    command = [sys.executable, "-m", "scgrn", "--output", str(directory / "demo")]
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(directory / "cache"),
        "PYTHONPATH": str(source_directory),
    }
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise SystemExit(log.read())
    return wall_seconds, usage.ru_utime + usage.ru_stime, get_peak_bytes(usage) / 1e6


def measure_import_seconds(statement: str) -> float:
    command = [sys.executable, "-c", IMPORT_TIMER_SCRIPT.format(statement)]
    return min(float(subprocess.check_output(command)) for _ in range(REPEAT_COUNT))


def measure_release(source_directory: Path) -> dict[str, tuple[float, float, float]]:
    """Measure a copy of the package with bytecode, as pip installs it."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        shutil.copytree(source_directory, directory / "site", ignore=shutil.ignore_patterns("__pycache__"))
        compileall.compile_dir(directory / "site", quiet=1)
        measure = partial(measure_main_job, directory / "site", directory)
        return {"first run": measure(), "later runs": min(measure() for _ in range(REPEAT_COUNT))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--baseline", type=Path, metavar="CLONE", help="a checkout of another release, to compare"
    )
    clones = {"this version": REPOSITORY_ROOT, "baseline": parser.parse_args().baseline}
    print("| `python -m scgrn` | Wall time | CPU time | Peak memory |\n|---|---|---|---|")
    for version, clone in clones.items():
        for label, figures in (measure_release(clone / "src") if clone else {}).items():
            print("| {}, {} | {:.1f} s | {:.1f} s | {:.0f} MB |".format(version, label, *figures), flush=True)
    print("\n| After `import scanpy` | Adds |\n|---|---|")
    for statement in ("import scgrn", "from scgrn.tl import infer_grn"):
        print(f"| `{statement}` | {measure_import_seconds(statement):.3f} s |")


if __name__ == "__main__":
    main()
