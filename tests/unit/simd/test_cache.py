"""The kernel cache, in fresh processes, on a copy of `_simd` with a small kernel package beside it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import scgrn

SOURCES = {
    "__init__.py": "",
    "pl/style.py": "COLOR = 'red'",
    "_example/__init__.py": "",
    "_example/constants.py": "FACTOR = 2",
    "_example/inner.py": """
from scgrn._example.constants import FACTOR
from scgrn._simd.compilation import compile_inline

@compile_inline
def scale_value(x):
    return FACTOR * x
""",
    "_example/outer.py": """
from scgrn._example.inner import scale_value
from scgrn._simd.compilation import compile_kernel

@compile_kernel
def compute_result(x):
    return scale_value(x) + 1
""",
}
SCRIPT = """
from scgrn._example.outer import compute_result
{after_import}
print(compute_result(10), "hit" if compute_result.stats.cache_hits else "miss")
"""


@pytest.fixture
def package(tmp_path):
    directory = tmp_path / "scgrn"
    for name in ("_simd", "_utils"):
        source = Path(scgrn.__file__).parent / name
        shutil.copytree(source, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in SOURCES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    return directory


def run_kernel(package, after_import="", **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    # -B: Python's bytecode cache misses an edit that keeps a file's size and modification time.
    return subprocess.check_output(
        [sys.executable, "-B", "-c", SCRIPT.format(after_import=after_import)],
        cwd=package.parent,
        env=environment | {"PYTHONPATH": str(package.parent)} | variables,
        text=True,
    ).strip()


def replace_text(path, old, new):
    """Edit a file and restore its modification time, so that only its content differs."""
    status = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def list_entries(directory):
    return set(directory.rglob("*.nb[ic]"))


def test_only_a_change_of_kernel_sources_recompiles_and_stale_entries_are_deleted(package):
    assert run_kernel(package) == "21 miss"
    first_entries = list_entries(package)

    replace_text(package / "pl/style.py", "red", "blue")
    (package / "_example/inner.py").touch()
    assert run_kernel(package) == "21 hit"

    replace_text(package / "_example/inner.py", "FACTOR * x", "FACTOR + x")
    assert run_kernel(package) == "13 miss"

    replace_text(package / "_example/constants.py", "2", "5")
    # numba names entries by line number, so a moved kernel would not overwrite its old entry.
    replace_text(package / "_example/inner.py", "@compile_inline", "\n@compile_inline")
    assert run_kernel(package) == "16 miss"
    assert len(list_entries(package)) == len(first_entries) > 0
    assert list_entries(package).isdisjoint(first_entries)


def test_module_reloaded_after_an_edit_neither_reads_nor_writes_the_cache(package):
    assert run_kernel(package) == "21 miss"
    edit_and_reload = """
import importlib, pathlib
from scgrn._example import constants, inner, outer
pathlib.Path(constants.__file__).write_text("FACTOR = 5")
for module in (constants, inner, outer):
    importlib.reload(module)
compute_result = outer.compute_result
"""
    assert run_kernel(package, edit_and_reload) == "51 miss"
    replace_text(package / "_example/constants.py", "5", "2")
    assert run_kernel(package) == "21 hit"


def test_numba_cache_dir_selects_the_location(package, tmp_path):
    assert run_kernel(package, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "21 miss"
    assert list_entries(tmp_path / "cache")
    assert not list_entries(package)


def test_kernel_runs_without_a_writable_cache_directory(package, tmp_path):
    # A regular file blocks the creation of a directory even for root, which ignores permissions.
    for name in ("_simd/__pycache__", "_example/__pycache__", "../home"):
        (package / name).touch()
    home = str(tmp_path / "home")
    assert run_kernel(package, HOME=home, XDG_CACHE_HOME=home) == "21 miss"
    assert not list_entries(tmp_path)
