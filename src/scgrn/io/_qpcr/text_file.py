"""Reading of CSV and TSV files."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE
from scgrn.io._qpcr.fields import is_number, normalize_label, normalize_text
from scgrn.io._qpcr.sheet import MAX_HEADER_SEARCH_ROWS, Sheet

# In descending priority. The comma is last because it can also be the decimal mark.
_SEPARATORS = "\t;,"
_MAX_SAMPLED_FIELDS = 30
_COLUMN_LABELS = frozenset(itertools.chain.from_iterable(LABELS_BY_ROLE.values()))
_MIN_HEADER_LABEL_COUNT = 3
_ENCODING_HINT = (
    "Pass its `encoding`: 'utf-16' for Excel's \"Unicode Text\", or 'cp1252' for Western Windows. "
    "An Excel workbook must end in .xlsx or .xls, and RDML in .rdml. Any other archive must be extracted."
)


def read_text_file(path: Path, separator: str | None, encoding: str, skip_rows: int) -> Sheet:
    """Read a delimited text file. If `separator` is None, detect it."""
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text; it may be UTF-16. {_ENCODING_HINT}") from error
    if "\0" in text:
        raise ValueError(f"The file contains NUL bytes, so it is UTF-16, binary or corrupt. {_ENCODING_HINT}")
    lines = normalize_text(text).split("\n")
    separator = separator or _detect_separator(lines[skip_rows:])
    return Sheet.from_rows(_split_rows(lines, separator), skip_rows, separator=separator)


def _split_rows(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the fields of each row."""
    numbered_lines = enumerate(lines, start=1)
    for line_number, line in numbered_lines:
        if '"' not in line:
            yield line_number, line.split(separator)
            continue
        # A quoted field can span lines. Without `strict`, an unmatched quote consumes the rest of the file.
        remaining_lines = itertools.chain([line], ("\n" + next_line for _, next_line in numbered_lines))
        reader = csv.reader(remaining_lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield line_number, next(reader)
        except csv.Error as error:
            raise ValueError(
                f"Line {line_number} cannot be parsed ({error}). Check for an unmatched quote."
            ) from error


def _detect_separator(lines: list[str]) -> str:
    """Return the separator that yields a long table's header; else the most numeric fields; else the most rows.

    The header comes first because a QuantStudio export starts with hundreds of colors such as RGB(176,23,31).
    """
    nonempty_lines = (line for line in lines if line.strip(_SEPARATORS + " "))
    sampled_lines = list(itertools.islice(nonempty_lines, MAX_HEADER_SEARCH_ROWS))

    def score_separator(separator: str) -> tuple[bool, int, int]:
        rows = [
            line.split(separator, _MAX_SAMPLED_FIELDS)[:_MAX_SAMPLED_FIELDS]
            for line in sampled_lines
            if separator in line
        ]
        numeric_counts = [sum(is_number(field.strip('" ')) for field in fields) for fields in rows]
        has_header = any(
            len(_COLUMN_LABELS.intersection(map(normalize_label, fields))) >= _MIN_HEADER_LABEL_COUNT
            for fields, numeric_count in zip(rows, numeric_counts, strict=True)
            if not numeric_count
        )
        return has_header, sum(numeric_counts), len(rows)

    return max(_SEPARATORS, key=score_separator)
