import os
import stat

import pytest

from scgrn._utils.atomic_write import replace_atomically, write_atomically


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_write_leaves_the_existing_file_and_no_temporary_file(tmp_path, error):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(type(error)), replace_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise error
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacement_keeps_permissions_and_symbolic_links(tmp_path):
    path, link = tmp_path / "result.txt", tmp_path / "latest.txt"
    path.write_text("old")
    path.chmod(0o640)
    link.symlink_to(path)
    write_atomically(link, "Gata1 \N{RIGHTWARDS ARROW} Klf1")
    assert link.is_symlink()
    assert path.read_bytes() == b"Gata1 \xe2\x86\x92 Klf1"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_new_file_has_the_default_permissions(tmp_path):
    (tmp_path / "reference.txt").write_bytes(b"")
    write_atomically(tmp_path / "result.txt", b"")
    assert (tmp_path / "result.txt").stat().st_mode == (tmp_path / "reference.txt").stat().st_mode


def test_error_names_the_requested_path(tmp_path):
    path = tmp_path / "missing" / "result.txt"
    with pytest.raises(FileNotFoundError) as raised:
        write_atomically(path, b"new")
    assert raised.value.filename == str(path)


def test_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "result.txt"
    path.write_text("old")
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # chmod does not restrict the superuser.
    with pytest.raises(PermissionError):
        write_atomically(path, b"new")
    assert path.read_text() == "old"


def test_named_pipe_is_written_directly(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(path, b"new")
        assert reader.read() == b"new"
    assert path.is_fifo()
