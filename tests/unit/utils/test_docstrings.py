"""Shared parameter documentation."""

import re

import pytest

import scgrn
from scgrn._utils.docstrings import document_common_parameters


def test_only_whole_lines_are_placeholders():
    @document_common_parameters
    def run_step():
        """Takes `{"a": 1}` or {layer}.

        {layer}
            It must be dense.
        """

    assert run_step.__doc__.splitlines() == [
        'Takes `{"a": 1}` or {layer}.',
        "",
        "layer",
        "    The layer to use instead of `X`.",
        "    It must be dense.",
    ]


@pytest.mark.parametrize("name", scgrn.tl.__all__)
def test_no_placeholder_remains_in_a_public_docstring(name):
    assert not re.search(r"^\s*\{\w+\}$", getattr(scgrn.tl, name).__doc__, re.MULTILINE)
