"""The docstrings' examples run, and the pages name functions and commands that exist."""

import importlib
import json
import re
from operator import attrgetter
from pathlib import Path

import pytest

from tests.helpers.docstrings import PUBLIC_FUNCTIONS, assert_doctest_passes, parse_examples

REPOSITORY_ROOT = Path(__file__).parents[2]
DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
BENCHMARK_MODULES = sorted(
    f"benchmarks.{kind}.{path.stem}"
    for kind in ("accuracy", "speed")
    for path in (REPOSITORY_ROOT / "benchmarks" / kind).glob("[!_]*.py")
)


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_docstring_example_passes(name):
    docstring = PUBLIC_FUNCTIONS[name].__doc__
    assert any(f"scgrn.{name}(" in source for source, _ in parse_examples(docstring)), "no example calls it"
    assert_doctest_passes(docstring, name)


def test_api_page_lists_every_public_function():
    page = (DOCS_DIRECTORY / "api.md").read_text("utf-8")
    assert sorted(re.findall(r"^   (\w+\.\w+)$", page, re.MULTILINE)) == sorted(PUBLIC_FUNCTIONS)


def test_equation_table_names_existing_functions():
    page = (DOCS_DIRECTORY / "contributing.md").read_text("utf-8")
    rows = re.findall(r"\| `([\w/]+)\.py` \| (.+) \|", page)
    assert rows
    for path, names in rows:
        module = importlib.import_module(f"scgrn.{path.replace('/', '.')}")
        for name in re.findall(r"`([\w.]+)`", names):
            assert callable(attrgetter(name)(module)), f"{name} in {path}.py"


def test_benchmark_pages_give_a_command_for_every_benchmark():
    pages = "".join(path.read_text("utf-8") for path in (DOCS_DIRECTORY / "benchmarks").glob("*.md"))
    assert sorted(set(re.findall(r"python -m (benchmarks[\w.]+)", pages))) == BENCHMARK_MODULES


@pytest.mark.parametrize("name", BENCHMARK_MODULES)
def test_benchmark_imports_and_describes_itself(name):
    assert importlib.import_module(name).__doc__


def test_tutorials_are_stored_without_outputs():
    notebooks = list((REPOSITORY_ROOT / "tutorials").glob("*.ipynb"))
    assert notebooks
    for path in notebooks:
        assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"]), path.name
