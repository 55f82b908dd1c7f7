"""The syntax trees and the import graph of scgrn's source."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx

import scgrn

SOURCE_DIRECTORY = Path(scgrn.__file__).parent
# Keyed like `_model.gates` and `_model.__init__`.
SYNTAX_TREES = {
    ".".join(path.relative_to(SOURCE_DIRECTORY).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in SOURCE_DIRECTORY.glob("*/**/*.py")
}


def iterate_imports(module):
    """Yield the qualified name of everything that `module` imports, also inside functions."""
    for node in ast.walk(SYNTAX_TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name(
                "." * node.level + (node.module or ""), f"scgrn.{module}".rpartition(".")[0]
            )
            yield from (f"{source}.{alias.name}" for alias in node.names)


def build_module_graph():
    """Return a graph with an edge from each module to each module of scgrn that it imports."""
    graph = nx.DiGraph()
    graph.add_nodes_from(SYNTAX_TREES)
    for module in SYNTAX_TREES:
        for name in iterate_imports(module):
            if name.startswith("scgrn."):
                path = name.removeprefix("scgrn.")
                parent = path.rpartition(".")[0]
                candidates = (path, f"{path}.__init__", parent, f"{parent}.__init__")
                if imported := next(filter(SYNTAX_TREES.__contains__, candidates), None):
                    graph.add_edge(module, imported)
    return graph


def build_package_graph():
    """Return the imports between sibling packages: at the top level, and within each package."""
    graph = nx.DiGraph()
    graph.add_nodes_from(module.partition(".")[0] for module in SYNTAX_TREES)
    # A sub-package of a private package is a layer even if it neither imports nor is imported by a sibling.
    paths = (module.split(".") for module in SYNTAX_TREES if module.startswith("_"))
    graph.add_nodes_from(".".join(path[:2]) for path in paths if len(path) > 2)
    for modules in build_module_graph().edges:
        importer, imported = (module.split(".") for module in modules)
        for depth in range(1, min(len(importer), len(imported))):
            if importer[:depth] != imported[:depth]:
                graph.add_edge(".".join(importer[:depth]), ".".join(imported[:depth]))
                break
    return graph
