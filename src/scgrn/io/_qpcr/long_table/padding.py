"""Padding of the rows of instrument exports, which omit trailing empty fields.

A row's field count then no longer reveals a truncated file or a split number, so these are detected separately.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from scgrn.io._qpcr.fields import is_fractional, is_number, is_well_name, normalize_label
from scgrn.io._qpcr.sheet import Row, Sheet

# Numeric columns that follow a boolean one, such as "Automatic Baseline".
_NUMERIC_LABEL_PATTERN = re.compile(r"(c[tq])?threshold|baseline(start|end)|tm\d")


def pad_rows(header: Row, body: Sheet, column_indices: Mapping[str, int]) -> Sheet:
    """Return `body` with the field count of `header` in each row that has no value beyond it."""
    width, ct_index = header.width, column_indices["ct"]
    if body:
        _reject_truncated_row(body, column_indices)
    rows = [fields if any(fields[width:]) else (fields + ("",) * width)[:width] for fields in body.rows]
    padded_body = replace(body, rows=rows)
    if body.separator == ",":
        _reject_split_numbers(header, padded_body, ct_index)
    return padded_body


def _reject_truncated_row(body: Sheet, column_indices: Mapping[str, int]) -> None:
    """Raise a ValueError if only the last reaction ends before or within its Ct."""
    *other_rows, last_row = body.rows
    well_index = column_indices.get("well", len(last_row))
    if well_index < len(last_row) and not is_well_name(last_row[well_index]):
        return  # a footer
    ct_index = column_indices["ct"]
    gene_index = column_indices.get("gene", ct_index)
    min_field_count = min((len(fields) for fields in other_rows if len(fields) > gene_index), default=0)
    is_shortest = gene_index < len(last_row) < min_field_count
    if is_shortest and (
        len(last_row) <= ct_index or (len(last_row) == ct_index + 1 and is_number(last_row[-1]))
    ):
        raise ValueError(
            f"Line {body.line_numbers[-1]} ends at {last_row[-1]!r}, unlike the other rows. The file may be "
            "truncated. Export it again."
        )


def _reject_split_numbers(header: Row, body: Sheet, ct_index: int) -> None:
    """Raise a ValueError if unquoted commas within numbers have shifted the fields of a row."""
    numeric_indices = [
        index
        for index, name in enumerate(header.fields)
        if _NUMERIC_LABEL_PATTERN.fullmatch(normalize_label(name))
    ]
    has_only_whole_ct = not any(is_fractional(fields[ct_index]) for fields in body.rows)
    for line_number, fields in body:
        ct, following_field, *_ = *fields[ct_index:], ""
        has_split_ct = (
            has_only_whole_ct and ct.isdecimal() and following_field.isdecimal() and following_field != ct
        )
        if has_split_ct or any(fields[index].casefold() in ("true", "false") for index in numeric_indices):
            raise ValueError(
                f"The fields of line {line_number} are shifted against the header on line {header.line_number}: "
                "unquoted thousands separators or decimal commas are ambiguous between commas. Export again with "
                "tabs as separators."
            )
