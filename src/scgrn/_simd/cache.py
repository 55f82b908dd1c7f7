"""A disk cache of compiled kernels, keyed on the content of all kernel sources.

numba checks only the file that defines a kernel, although the machine code also contains functions, constants
and tuple layouts from other files. Here all entries are in one directory that is named after a digest of
every such file. A new digest therefore never reads an old entry, even after an interrupted write.
"""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, override

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The layers above the numerics: no kernel can import them, so editing them needs no recompilation.
_NON_KERNEL_PACKAGES = frozenset({"_anndata", "datasets", "get", "io", "pl", "pp", "tl"})
_DIRECTORY_PREFIX = "scgrn-kernels-"


def _list_kernel_sources() -> list[Path]:
    sources = []
    for directory, subdirectories, names in _PACKAGE_DIRECTORY.walk(follow_symlinks=True):
        excluded = _NON_KERNEL_PACKAGES if directory == _PACKAGE_DIRECTORY else ()
        subdirectories[:] = [name for name in subdirectories if name not in (*excluded, "__pycache__")]
        # An editor's lock file, such as `.#module.py`, is not importable.
        sources += [directory / name for name in names if name.endswith(".py") and name[:-3].isidentifier()]
    return sorted(sources)


def _compute_digest(sources: list[Path]) -> str:
    digest = hashlib.blake2b(digest_size=10)
    for path in sources:
        digest.update(
            b"\0".join([bytes(path).removeprefix(bytes(_PACKAGE_DIRECTORY)), path.read_bytes(), b""])
        )
    return digest.hexdigest()


@cache
def _get_imported_sources() -> tuple[frozenset[Path], str]:
    """Return the kernel sources and their digest, as of the first kernel definition in this process."""
    sources = _list_kernel_sources()
    return frozenset(sources), _compute_digest(sources)


@cache
def _get_cache_root() -> Path:
    """Return numba's choice for this file: under `NUMBA_CACHE_DIR`, `__pycache__` or the user's cache."""
    return Path(FunctionCache(_compute_digest).cache_path)


class _KernelCache(FunctionCache):
    """Bypassed once a source changes: the process may then hold a mix of old and new modules."""

    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        super().__init__(function)
        self._digest = digest
        self._directory = _get_cache_root() / f"{_DIRECTORY_PREFIX}{digest}"
        self._cache_path = str(self._directory)
        # numba's file name has the module's last component only, which two packages can share.
        file_stem = f"{function.__module__.rpartition('.')[0]}.{self._impl.filename_base}"
        self._cache_file = IndexDataCacheFile(self._cache_path, file_stem, digest)

    def _is_current(self) -> bool:
        return _compute_digest(_list_kernel_sources()) == self._digest

    @override
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would import all of its compiler here, but machine code needs only the memory allocator.
        rtsys.initialize(target_context)
        with suppress(OSError):
            if self._directory.is_dir() and self._is_current():
                return self._load_overload(sig, target_context)
        return None

    @override
    def _save_overload(self, sig: Any, data: Any) -> None:
        # A full disk, or a concurrent upgrade that deletes the directory, must not fail the computation.
        with suppress(OSError):
            if self._is_current():
                self._directory.mkdir(parents=True, exist_ok=True)
                self._delete_stale_directories()
                super()._save_overload(sig, data)

    def _delete_stale_directories(self) -> None:
        for directory in self._directory.parent.glob(f"{_DIRECTORY_PREFIX}*"):
            if directory != self._directory:
                shutil.rmtree(directory, ignore_errors=True)


def make_kernel_cache(function: Callable[..., Any]) -> Any:
    """Return the cache of `function`, which stores nothing if the digest does not cover its source file."""
    # numba raises RuntimeError if no cache directory is writable.
    with suppress(RuntimeError, OSError):
        sources, digest = _get_imported_sources()
        if Path(function.__code__.co_filename) in sources:
            return _KernelCache(function, digest)
    return NullCache()
