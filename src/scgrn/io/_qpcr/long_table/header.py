"""Detection of a long table's header row."""

from collections.abc import Mapping

from scgrn.io._qpcr.column_labels import CT_LABELS, INSTRUMENT_LABELS, MEAN_CT_LABELS, ROW_NAME_LABELS
from scgrn.io._qpcr.fields import normalize_label
from scgrn.io._qpcr.long_table.columns import REQUIRED_ROLES, ReactionTable, find_role_columns
from scgrn.io._qpcr.long_table.padding import pad_rows
from scgrn.io._qpcr.sheet import Row, Sheet
from scgrn.io._qpcr.table import build_table

_MIN_INSTRUMENT_LABEL_COUNT = 2


def find_long_table(
    sheet: Sheet, columns: Mapping[str, str], *, has_plate_layout: bool
) -> ReactionTable | None:
    """Return None if no row is the header of a long table. The result may lack the cell and gene columns."""
    if (index := _find_header_index(sheet, columns, has_plate_layout)) is None:
        return None
    header, body = sheet.get_row(index), sheet.slice_rows(index + 1)
    column_indices = find_role_columns(header.fields, columns)
    if _is_instrument_header(header):
        body = pad_rows(header, body, column_indices)
    return ReactionTable("long", build_table(header, body), column_indices)


def _find_header_index(sheet: Sheet, columns: Mapping[str, str], has_plate_layout: bool) -> int | None:
    """Return the first row with all required columns; else the first of a table with one Ct per well."""
    candidates = sheet.header_candidates
    incomplete_indices = []
    for index, row in candidates.items():
        roles = find_role_columns(row.fields, columns).keys()
        if {*REQUIRED_ROLES, *columns} <= roles:
            return index
        if {"ct", *columns} <= roles and ("well" in roles if has_plate_layout else _has_one_ct_per_row(row)):
            incomplete_indices.append(index)
    # The title or the unit row of a wide table can also read "Sample, Ct", but has fewer names than its header.
    name_count = max((len(set(row.nonempty_fields)) for row in candidates.values()), default=0)
    return next(
        (index for index in incomplete_indices if len(candidates[index].nonempty_fields) >= name_count), None
    )


def _is_instrument_header(row: Row) -> bool:
    return len(INSTRUMENT_LABELS & set(map(normalize_label, row.fields))) >= _MIN_INSTRUMENT_LABEL_COUNT


def _has_one_ct_per_row(header: Row) -> bool:
    """Whether the Ct column holds the reactions of all genes. In a wide table, `Cp` and `ct` are gene names."""
    labels = list(map(normalize_label, header.nonempty_fields))
    if not any(label in CT_LABELS or label in MEAN_CT_LABELS for label in labels):
        return False
    known_labels = {*INSTRUMENT_LABELS, *ROW_NAME_LABELS, *CT_LABELS, *MEAN_CT_LABELS}
    return _is_instrument_header(header) or (
        known_labels.issuperset(labels) and len(set(labels)) == len(labels)
    )
