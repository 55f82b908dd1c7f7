"""Fixtures for the tests of `io`."""

import pytest

from scgrn.io import read_qpcr


@pytest.fixture
def read_content(tmp_path):
    """A function that writes text or bytes to a file and calls `read_qpcr` on it."""

    def write_and_read(content, name="plate.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_qpcr(path, **options)

    return write_and_read
