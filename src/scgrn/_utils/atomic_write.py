"""Atomic replacement of a file: a write that fails leaves the existing file intact."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, and move that file to `path` if the block raises nothing.

    The temporary file has the name of `path`, so writers that choose a format by suffix work. An existing file keeps
    its permissions, and a symbolic link keeps pointing to it. An `OSError` names `path`, not the temporary file.
    """
    path = Path(path)
    if path.exists() and not path.is_file():  # A pipe or a device, such as /dev/stdout, cannot be replaced.
        yield path
        return
    destination = path.resolve()
    try:
        # Renaming ignores the permissions of the file that it replaces.
        if destination.exists() and not os.access(destination, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        # Renaming is atomic only within one file system.
        with tempfile.TemporaryDirectory(prefix=".scgrn-", dir=destination.parent) as directory:
            temporary_path = Path(directory, path.name)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file)  # Network file systems can defer a write error until here.
            if destination.exists():
                shutil.copymode(destination, temporary_path)
            temporary_path.replace(destination)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write `content` to `path` with `replace_atomically`. Text is encoded as UTF-8."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
