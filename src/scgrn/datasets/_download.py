"""Download of a public file into the cache directory."""

import os
import warnings
from pathlib import Path

with warnings.catch_warnings():
    # In a notebook without ipywidgets, importing pooch warns about a progress bar that is not used here.
    warnings.filterwarnings("ignore", "IProgress not found")
    import pooch


def fetch_file(url: str, sha256: str, cache_dir: str | os.PathLike[str] | None) -> Path:
    """Return the path of the cached copy of `url`, after downloading it unless its checksum is `sha256`.

    pooch downloads to a temporary file, and replaces the cached copy only after verifying the checksum.
    """
    file_name = url.rpartition("/")[2]
    cache_directory = cache_dir or os.environ.get("SCGRN_CACHE_DIR") or pooch.os_cache("scgrn")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=file_name, path=cache_directory))
    except (OSError, ValueError) as error:  # pooch raises a ValueError for a checksum mismatch.
        raise OSError(
            f"{file_name} is missing from {cache_directory} or damaged, and downloading it failed ({error}). "
            f"Copy {url} into that directory, or name another with `cache_dir` or SCGRN_CACHE_DIR."
        ) from error
