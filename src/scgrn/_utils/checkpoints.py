"""Results on disk, from which an interrupted run resumes."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib

from scgrn import __version__

type CheckpointDirectory = str | os.PathLike[str] | None

_SUFFIX = ".pickle"

logger = logging.getLogger("scgrn")


def create_checkpoint_directory(directory: CheckpointDirectory) -> Path | None:
    """Create `directory` unless it is None. Raise an error that names the argument if it is not writable."""
    if directory is None:
        return None
    if not isinstance(directory, str | os.PathLike) or not os.fspath(directory):
        raise TypeError(f"`checkpoint_dir` must be the path of a directory or None, not {directory!r}.")
    path = Path(directory).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise ValueError(f"`checkpoint_dir` {str(path)!r} is not a writable directory: {error}.") from error
    return path


class Checkpoint:
    """The named results of one computation, each in a file. Without a directory, nothing is stored."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory
        self._has_write_failed = False

    def _load(self, name: str | int) -> tuple[Any] | None:
        """Return the stored result as a tuple of one element, or None if there is no intact file."""
        if self._directory is None:
            return None
        try:
            return (pickle.loads((self._directory / f"{name}{_SUFFIX}").read_bytes()),)
        except FileNotFoundError:
            return None
        except Exception as error:  # after a power failure; a damaged pickle can raise any type of error
            logger.warning(
                "Result %s in %s is unreadable, and is recomputed: %r", name, self._directory, error
            )
            return None

    def list_names(self) -> set[str]:
        return (
            set() if self._directory is None else {path.stem for path in self._directory.glob(f"*{_SUFFIX}")}
        )

    def save(self, name: str | int, result: Any) -> None:
        """Store `result` atomically. A full disk does not fail the computation."""
        if self._directory is None or self._has_write_failed:
            return
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._directory, delete_on_close=False) as file:
                pickle.dump(result, file)
                file.close()
                Path(file.name).replace(self._directory / f"{name}{_SUFFIX}")
        except OSError as error:
            self._has_write_failed = True
            logger.warning("The run continues without saving results to `checkpoint_dir`: %s", error)

    def load_or_compute[Result](self, name: str | int, compute: Callable[[], Result]) -> Result:
        if (stored := self._load(name)) is None:
            stored = (compute(),)
            self.save(name, stored[0])
        result: Result = stored[0]
        return result


NO_CHECKPOINT = Checkpoint()


def open_checkpoint(directory: CheckpointDirectory, step: str, *inputs: Any) -> Checkpoint:
    """Return the checkpoint of `step` on `inputs`, which must be everything that its results depend on.

    Its subdirectory is named after a digest of `inputs` and scgrn's version, so no other run reads it.
    """
    if (path := create_checkpoint_directory(directory)) is None:
        return NO_CHECKPOINT
    return Checkpoint(path / f"{step}-{joblib.hash((__version__, inputs), 'sha1')}")
