"""Validation of input paths, and dispatch to the reader of each file format."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from scgrn.io._qpcr.sheet import Sheet
from scgrn.io._qpcr.text_file import read_text_file
from scgrn.io._qpcr.workbook import WORKBOOK_SUFFIXES, read_workbook

PathLike = str | os.PathLike[str]
PlatePaths = PathLike | Iterable[PathLike] | Mapping[str, PathLike]

_MAX_TEXT_FILE_MB = 100
_MAX_WORKBOOK_MB = 20
_NATIVE_SUFFIXES = (".eds", ".sds", ".pcrd", ".ixo", ".lc96p", ".rex", ".bml")


def resolve_plate_paths(path_or_paths: PlatePaths) -> dict[str, Path]:
    """Return the paths by plate name: the mapping's key, or else the shortest form that is unique."""
    entries = [path_or_paths] if isinstance(path_or_paths, str | os.PathLike) else path_or_paths
    paths = [
        Path(path).expanduser() for path in (entries.values() if isinstance(entries, Mapping) else entries)
    ]
    if not paths:
        raise ValueError("No files were given. If `path_or_paths` came from a glob, it matched nothing.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("A file is listed twice in `path_or_paths`, which would duplicate its cells.")
    if isinstance(entries, Mapping):
        return dict(zip(map(str, entries), paths, strict=True))
    for paths_by_name in (
        {path.stem: path for path in paths},
        {f"{path.parent.name}/{path.name}": path for path in paths},
    ):
        if len(paths_by_name) == len(paths):
            return paths_by_name
    return {str(path): path for path in paths}


def validate_file_size(byte_count: int, max_size_mb: int) -> None:
    if byte_count > max_size_mb * 10**6:
        raise ValueError(
            f"The file exceeds the limit of {max_size_mb} MB. Split it by plate, and pass the list of files."
        )


def load_sheets(
    path: Path, sheet_keys: Sequence[str | int] | None, separator: str | None, encoding: str, skip_rows: int
) -> list[Sheet]:
    """Read a text file as one sheet, or the worksheets `sheet_keys` of a workbook."""
    if path.is_dir():
        raise ValueError("The path is a directory. Pass a list of the files in it.")
    if path.suffix.lower() in _NATIVE_SUFFIXES:
        raise ValueError(
            f"{path.suffix} is an instrument's own format. Open the run in its software, and export the results "
            "as text, Excel or RDML."
        )
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    validate_file_size(path.stat().st_size, _MAX_WORKBOOK_MB if is_workbook else _MAX_TEXT_FILE_MB)
    if is_workbook:
        sheets = read_workbook(path, sheet_keys, skip_rows)
    else:
        sheets = [read_text_file(path, separator, encoding, skip_rows)]
    if not sheets or not all(sheets):
        raise ValueError("The file or sheet is empty. Export it again.")
    return sheets
