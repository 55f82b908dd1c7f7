"""A write that the operating system cuts short leaves the existing file intact."""

import errno
from contextlib import contextmanager

import pytest

from scgrn.io import write_network, write_sbml
from tests.helpers.fitted_systems import get_fitted_toggle_switch

resource = pytest.importorskip("resource")


@contextmanager
def limit_file_size(byte_count):
    """Make writes fail beyond `byte_count`, as on a full disk. Python ignores the accompanying SIGXFSZ."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("suffix", [".graphml", ".csv", ".tsv", ".xlsx", ".bnet", ".xml"])
def test_existing_file_survives_a_partial_write(tmp_path, suffix):
    adata, path = get_fitted_toggle_switch(), tmp_path / f"network{suffix}"
    write_file = write_sbml if suffix == ".xml" else write_network
    if library := {".xml": "libsbml", ".xlsx": "openpyxl"}.get(suffix):
        pytest.importorskip(library)
    write_file(adata, path)
    original = path.read_bytes()
    with pytest.raises(OSError, match=path.name) as raised, limit_file_size(len(original) - 20):
        write_file(adata, path)
    assert raised.value.errno == errno.EFBIG
    assert path.read_bytes() == original
    assert list(tmp_path.iterdir()) == [path]
