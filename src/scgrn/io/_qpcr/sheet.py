"""A text file or a worksheet as rows of text fields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from scgrn.io._qpcr.fields import is_fractional

MAX_HEADER_SEARCH_ROWS = 200


class Row(NamedTuple):
    line_number: int
    fields: tuple[str, ...]

    @property
    def nonempty_fields(self) -> list[str]:
        return [field for field in self.fields if field]

    @property
    def width(self) -> int:
        """The field count without trailing empty fields."""
        width = len(self.fields)
        while not self.fields[width - 1]:
            width -= 1
        return width


@dataclass(frozen=True)
class Sheet:
    """The non-empty rows and their line numbers. A worksheet has a `title`, a text file a `separator`.

    Rows are stored as plain tuples: with one `Row` object each, garbage collection takes longer than parsing.
    """

    line_numbers: list[int]
    rows: list[tuple[str, ...]]
    title: str | None = None
    separator: str | None = None

    @classmethod
    def from_rows(
        cls,
        numbered_rows: Iterable[tuple[int, Iterable[str]]],
        skip_rows: int,
        *,
        title: str | None = None,
        separator: str | None = None,
    ) -> Self:
        """Build a sheet from (line number, fields) pairs, stripping fields and dropping empty rows."""
        line_numbers, rows = [], []
        for line_number, fields in numbered_rows:
            if line_number > skip_rows and any(stripped_fields := tuple(map(str.strip, fields))):
                line_numbers.append(line_number)
                rows.append(stripped_fields)
        return cls(line_numbers, rows, title, separator)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __iter__(self) -> Iterator[Row]:
        return map(Row, self.line_numbers, self.rows, strict=True)

    def get_row(self, index: int) -> Row:
        return Row(self.line_numbers[index], self.rows[index])

    def slice_rows(self, start: int, stop: int | None = None) -> Self:
        return replace(self, line_numbers=self.line_numbers[start:stop], rows=self.rows[start:stop])

    @cached_property
    def header_candidates(self) -> dict[int, Row]:
        """Those of the first `MAX_HEADER_SEARCH_ROWS` rows that contain no fractional number, by index."""
        first_rows = enumerate(self.slice_rows(0, MAX_HEADER_SEARCH_ROWS))
        return {index: row for index, row in first_rows if not any(map(is_fractional, row.fields))}
