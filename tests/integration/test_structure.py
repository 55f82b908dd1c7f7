"""The import layers that docs/contributing.md draws, and the conventions of public functions."""

import ast
import inspect
import re
from pathlib import Path

import networkx as nx
import pytest

from tests.helpers.docstrings import PUBLIC_FUNCTIONS
from tests.helpers.imports import SYNTAX_TREES, build_module_graph, build_package_graph, iterate_imports

CONTRIBUTING_PAGE = Path(__file__).parents[2] / "docs" / "contributing.md"
NUMERICAL_PACKAGES = {
    "_prediction",
    "_inference",
    "_likelihood",
    "_solvers",
    "_data",
    "_model",
    "_trajectory",
    "_genie3",
    "_simd",
    "_utils",
}
KEYWORD_DEFAULTS = {
    "layer": None,
    "mask_obs": None,
    "key_added": None,
    "rng": 0,
    "n_jobs": None,
    "copy": False,
}


@pytest.fixture(scope="module")
def documented_layers():
    """The diagram of layers, from top to bottom: each package, and the siblings that its arrow points to."""
    diagram = re.search(r"```text\n(.*?)```", CONTRIBUTING_PAGE.read_text("utf-8"), re.DOTALL)[1]
    layers = {}
    for line in diagram.splitlines():
        package, *imported = re.findall(r"\w+", line)
        if not line.startswith(" "):
            parent, prefix = package, ""
        else:
            prefix = f"{parent}."
        layers[prefix + package] = {prefix + name for name in imported}
    return layers


def find_importing_packages(*libraries):
    return {
        module.partition(".")[0]
        for module in SYNTAX_TREES
        if any(name.partition(".")[0] in libraries for name in iterate_imports(module))
    }


def parametrize_functions(*packages):
    return pytest.mark.parametrize(
        "name", [name for name in PUBLIC_FUNCTIONS if name.split(".")[0] in packages]
    )


def test_imports_point_down_the_documented_layers(documented_layers):
    graph, order = build_package_graph(), list(documented_layers)
    assert set(graph) == set(order)
    assert [edge for edge in graph.edges if order.index(edge[0]) > order.index(edge[1])] == []


def test_documented_arrows_equal_the_reduced_import_graph(documented_layers):
    graph = nx.transitive_reduction(build_package_graph())
    assert {package: set(graph[package]) for package in graph} == documented_layers


def test_modules_have_no_import_cycle():
    graph = build_module_graph()
    assert graph.number_of_edges() > len(SYNTAX_TREES)
    assert next(nx.simple_cycles(graph), None) is None


def test_numerics_do_not_depend_on_anndata():
    graph = build_package_graph()
    assert all(nx.descendants(graph, package) <= NUMERICAL_PACKAGES for package in NUMERICAL_PACKAGES)
    packages = find_importing_packages("anndata", "scanpy")
    assert "_anndata" in packages
    assert packages & NUMERICAL_PACKAGES == set()


def test_only_simd_imports_numba_and_llvmlite():
    assert find_importing_packages("numba", "llvmlite") == {"_simd"}


def test_no_private_name_of_scanpy_or_anndata_is_used():
    private_name = re.compile(r"(scanpy|anndata|sc|ad|adata)(\.\w+)*\._(?!_)")
    names = [name for module in SYNTAX_TREES for name in iterate_imports(module)]
    for tree in SYNTAX_TREES.values():
        names += [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    assert [name for name in names if private_name.match(name)] == []


@parametrize_functions("pp", "tl")
def test_step_takes_adata_at_most_two_more_arguments_and_then_keywords(name):
    parameters = inspect.signature(PUBLIC_FUNCTIONS[name]).parameters
    positional = [
        key for key in parameters if parameters[key].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
    ]
    assert positional[0] == "adata"
    assert len(positional) <= 3
    assert "copy" in parameters
    for key in KEYWORD_DEFAULTS.keys() & parameters.keys():
        assert parameters[key].kind is inspect.Parameter.KEYWORD_ONLY
        assert parameters[key].default == KEYWORD_DEFAULTS[key]


@parametrize_functions("get", "pl")
def test_reader_takes_adata_and_the_key_of_its_result(name):
    parameters = inspect.signature(PUBLIC_FUNCTIONS[name]).parameters
    assert next(iter(parameters)) == "adata"
    assert "key" in parameters


@parametrize_functions("pl")
def test_plot_takes_axes_and_can_return_its_figure(name):
    assert {"ax", "show", "return_fig"} <= set(inspect.signature(PUBLIC_FUNCTIONS[name]).parameters)


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_public_function_has_an_example_that_calls_it(name):
    examples = inspect.getdoc(PUBLIC_FUNCTIONS[name]).partition("Examples\n--------\n")[2]
    assert f"scgrn.{name}(" in examples


@parametrize_functions("pp", "tl")
def test_step_documents_its_parameters_and_stored_fields(name):
    function = PUBLIC_FUNCTIONS[name]
    parameter_section, returns_heading, _ = inspect.getdoc(function).partition("Returns\n-------\n")
    assert returns_heading
    lines = re.findall(r"^\w[\w, ]*$", parameter_section, re.MULTILINE)
    documented = {parameter for line in lines for parameter in line.split(", ")}
    assert set(inspect.signature(function).parameters) - documented <= {"adata"}
