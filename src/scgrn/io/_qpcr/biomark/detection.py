"""Detection of the format of a Biomark export."""

from scgrn.io._qpcr.biomark.heatmap_export import parse_heatmap_export
from scgrn.io._qpcr.biomark.table_export import parse_table_export
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.fields import normalize_label
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.sheet import MAX_HEADER_SEARCH_ROWS, Row, Sheet
from scgrn.io._qpcr.table import build_table


def parse_biomark_export(sheet: Sheet, parser: CtParser) -> Plate | None:
    """Return None if `sheet` is not a Biomark export.

    The format is detected from its two header rows, because users often delete the title rows.
    """
    for index, second_row in sheet.header_candidates.items():
        if (first_row := sheet.header_candidates.get(index - 1)) is None:
            continue
        if _is_table_header(first_row, second_row):
            return parse_table_export(first_row, build_table(second_row, sheet.slice_rows(index + 1)), parser)
        if _is_heatmap_header(first_row, second_row):
            return parse_heatmap_export(first_row, second_row, sheet.slice_rows(index + 1), parser)
    if any(normalize_label(fields[0]) == "chipruninfo" for fields in sheet.rows[:MAX_HEADER_SEARCH_ROWS]):
        raise ValueError(
            "This is a Biomark export, but its header rows are missing or modified. "
            "Export it again as 'Table Results' or 'Heatmap Results'."
        )
    return None


def _is_table_header(group_row: Row, name_row: Row) -> bool:
    groups, names = (set(map(normalize_label, row.fields)) for row in (group_row, name_row))
    return {"sample", "ct"} <= groups and (
        {"name", "value"} <= names or ("chamber" in groups and "id" in names)
    )


def _is_heatmap_header(inlet_row: Row, gene_row: Row) -> bool:
    has_empty_corner = not any(inlet_row.fields[:2] + gene_row.fields[:2])
    return has_empty_corner and all(field.isdecimal() for field in inlet_row.nonempty_fields)
