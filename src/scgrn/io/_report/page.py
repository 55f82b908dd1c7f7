"""Rendering of the report's template, with its style and scripts inlined."""

import base64
import hashlib
import math
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from scgrn import __version__
from scgrn.pl._drawing.labels import format_probability

# They share one module scope, in this order.
_SCRIPT_NAMES = (
    "dom.js",
    "data.js",
    "chart.js",
    "layout.js",
    "network.js",
    "gene_panel.js",
    "gene_table.js",
    "main.js",
)


def _read_asset(*path: str) -> str:
    return files(__package__).joinpath("assets", *path).read_text("utf-8")


def _make_script_hash(script: str) -> str:
    """Return the source expression that allows this inline script in a Content Security Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _format_number(value: float, specification: str = ".3g") -> str:
    return "" if math.isnan(value) else format(value, specification)


def render_page(**context: Any) -> str:
    """Return the HTML. Every value of `context` is escaped, and the page's policy forbids any other script."""
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _format_number, "probability": format_probability}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    library_script = _read_asset("vendor", "cytoscape.min.js")
    page_script = "\n".join(map(_read_asset, _SCRIPT_NAMES))
    return environment.get_template("report.html.jinja").render(
        version=__version__,
        style=_read_asset("report.css"),
        library_script=library_script,
        page_script=page_script,
        script_hashes=" ".join(map(_make_script_hash, (library_script, page_script))),
        **context,
    )
