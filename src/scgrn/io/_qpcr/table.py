"""A header and its body rows as a rectangular array of fields."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scgrn._utils.types import IntArray
from scgrn.io._qpcr.fields import FieldArray
from scgrn.io._qpcr.sheet import Row, Sheet

# A footer line is a comment or a key-value pair.
_MAX_FOOTER_FIELD_COUNT = 2

logger = logging.getLogger("scgrn")


@dataclass(frozen=True)
class Table:
    """Column names, a rows x columns array of fields, and the line number of each row."""

    header: Sequence[str]
    fields: FieldArray
    line_numbers: IntArray

    def format_location(self, row: int, column: int) -> str:
        return f"Line {self.line_numbers[row]}, column {self.header[column] or int(column) + 1!r},"

    def select_rows(self, indices: IntArray) -> Table:
        return Table(self.header, self.fields[indices], self.line_numbers[indices])


def build_table(header: Row, body: Sheet) -> Table:
    """Convert `body` to an array. Raise a ValueError for a row that may be misaligned with `header`."""
    width = header.width
    body = _drop_footer(body, width)
    if not body:
        raise ValueError(
            f"There are no values under the header on line {header.line_number}. Export the file again."
        )
    rows, field_counts = body.rows, set(map(len, body.rows))
    if field_counts != {width}:
        for row in body:
            _validate_row_width(row, header, body.separator, is_ragged=len(field_counts) > 1)
        rows = [fields[:width] for fields in rows]
    fields = np.fromiter(itertools.chain.from_iterable(rows), dtype=object, count=len(rows) * width)
    return Table(header.fields[:width], fields.reshape(-1, width), np.array(body.line_numbers))


def _validate_row_width(row: Row, header: Row, separator: str | None, *, is_ragged: bool) -> None:
    field_count, width = len(row.fields), header.width
    if field_count < width:
        hint = "The file may be truncated. If that line is not the header, pass `skip_rows`."
    elif separator == "," and (row.width > width or (is_ragged and field_count > len(header.fields))):
        hint = (
            "The comma appears to be both the separator and the decimal mark, and unquoted decimal commas "
            "are ambiguous. Export again with decimal points, or with semicolons as separators."
        )
    elif row.width > width:
        hint = "Name every column, or pass `skip_rows` if that line is not the header."
    else:
        return
    raise ValueError(
        f"Line {row.line_number} has {field_count} fields, but the header on line {header.line_number} has "
        f"{width}. {hint}"
    )


def _drop_footer(body: Sheet, width: int) -> Sheet:
    """Drop trailing one-field comments, and trailing key-value pairs that follow an empty line."""
    footer_start, max_field_count = len(body), min(width - 1, _MAX_FOOTER_FIELD_COUNT)
    while footer_start > 1 and len(body.rows[footer_start - 1]) <= max_field_count:
        footer_start -= 1
    if footer_start == len(body):
        return body
    first_row = body.get_row(footer_start)
    follows_empty_line = first_row.line_number > body.line_numbers[footer_start - 1] + 1
    if not follows_empty_line and any(len(fields) > 1 for fields in body.rows[footer_start:]):
        return body
    log_skipped_footer(first_row.line_number, first_row.nonempty_fields[0])
    return body.slice_rows(0, footer_start)


def log_skipped_footer(line_number: int, first_field: str) -> None:
    logger.warning("The lines from %d (%r) on are treated as a footer and skipped.", line_number, first_field)
