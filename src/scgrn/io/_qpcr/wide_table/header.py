"""Detection of a wide table's header row."""

from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE, ROW_NAME_LABELS
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.fields import is_fractional, is_number, normalize_label
from scgrn.io._qpcr.sheet import Row, Sheet
from scgrn.io._qpcr.table import Table, build_table

_UNIT_LABELS = (*LABELS_BY_ROLE["ct"], "cycles", "cycle")


def find_table(sheet: Sheet, parser: CtParser) -> Table:
    """Return the table below the header row, without a row of units."""
    candidates = {
        index: row for index, row in sheet.header_candidates.items() if _is_header_like(row, parser)
    }
    if not candidates:
        raise ValueError(
            "No header row of gene or cell names was found. The table requires one, with commas, semicolons "
            "or tabs as separators; pass `sep` for another separator."
        )
    header_index = max(candidates, key=lambda index: _score_header(candidates[index]))
    header = candidates[header_index]
    for row in sheet.slice_rows(0, header_index):
        if row.width >= max(header.width, 3) and sum(map(is_fractional, row.fields)) > 1:
            raise ValueError(
                f"Line {row.line_number} has values above the header on line {header.line_number}. Keep one "
                "table per file, or pass `skip_rows`."
            )
    body = sheet.slice_rows(header_index + 1)
    if body and _is_unit_row(body.get_row(0)):
        body = body.slice_rows(1)
    if _is_corner_missing(header, body):
        header = Row(header.line_number, ("", *header.fields))
    return build_table(header, body)


def _has_corner_field(row: Row) -> bool:
    """Whether the first field of `row` is empty or a known header of the row names."""
    return normalize_label(row.fields[0]) in ("", *ROW_NAME_LABELS)


def _is_header_like(row: Row, parser: CtParser) -> bool:
    if any(map(is_number, row.fields)):
        return _has_corner_field(row)  # Cell names can be integers.
    return any(map(parser.is_text, row.fields[1:]))


def _score_header(row: Row) -> tuple[int, bool]:
    """Rank `row` by its count of unique names: title, group and unit rows have fewer than the header."""
    corner_field, *names = row.fields
    return len(set(names) - {""}), normalize_label(corner_field) in ROW_NAME_LABELS


def _is_unit_row(row: Row) -> bool:
    """Whether `row` lists units. A named row of only dashes or blanks is a cell without amplification."""
    labels = set(map(normalize_label, row.fields[1:]))
    return labels <= {"", *_UNIT_LABELS} and (any(labels) or not row.fields[0])


def _is_corner_missing(header: Row, body: Sheet) -> bool:
    """Whether `header` has no field above the row names, as in the output of R's `write.table`."""
    return (
        not _has_corner_field(header)
        and set(map(len, body.rows)) == {len(header.fields) + 1}
        and any(fields[-1] for fields in body.rows)
        and (body.separator != "," or any(is_fractional(field) for fields in body.rows for field in fields))
    )
