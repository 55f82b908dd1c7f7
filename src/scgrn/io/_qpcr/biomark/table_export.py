"""Parsing of Biomark "Table Results": one row per chamber."""

import re
from functools import partial

import numpy as np

from scgrn._anndata.keys import SAMPLE_TYPE_COLUMN
from scgrn._utils.types import IntArray
from scgrn.io._qpcr.biomark.samples import make_sample_table
from scgrn.io._qpcr.ct_parser import CtParser, LocationFormatter, parse_failed_calls
from scgrn.io._qpcr.fields import FieldArray, normalize_label
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.sheet import Row
from scgrn.io._qpcr.table import Table

_CHAMBER_PATTERN = re.compile(r"S(\d+)-A(\d+)")
_UNUSED_ASSAY_TYPES = ("nrc", "blank")


def parse_table_export(group_row: Row, table: Table, parser: CtParser) -> Plate:
    """Parse `table`, whose column names are unique only together with their group in `group_row`."""
    column_keys = list(map(_make_column_key, group_row.fields, table.header, strict=False))

    def find_column(group: str, name: str) -> int:
        if (count := column_keys.count((group, name))) != 1:
            raise ValueError(
                f"A Biomark table requires one column '{group} {name}', but this one has {count}. "
                "Export it again with all columns, one dye per file."
            )
        return column_keys.index((group, name))

    def get_fields(group: str, name: str) -> FieldArray:
        return table.fields[:, find_column(group, name)]

    def make_formatter(group: str, name: str) -> LocationFormatter:
        return partial(table.format_location, column=find_column(group, name))

    inlets = _parse_chamber_ids(get_fields("chamber", "id"), table.line_numbers)
    sample_inlets, sample_rows, sample_indices = np.unique(
        inlets[:, 0], return_index=True, return_inverse=True
    )
    _, assay_rows, assay_indices = np.unique(inlets[:, 1], return_index=True, return_inverse=True)
    for group, first_rows in (("sample", sample_rows[sample_indices]), ("assay", assay_rows[assay_indices])):
        _validate_inlet_names(group, get_fields(group, "name"), first_rows, table.line_numbers)
    samples = make_sample_table(get_fields("sample", "name")[sample_rows], sample_inlets)
    samples[SAMPLE_TYPE_COLUMN] = get_fields("sample", "type")[sample_rows]
    assays = zip(
        get_fields("assay", "name")[assay_rows], get_fields("assay", "type")[assay_rows], strict=True
    )
    return Plate(
        "Biomark table",
        samples,
        ["" if normalize_label(assay_type) in _UNUSED_ASSAY_TYPES else gene for gene, assay_type in assays],
        sample_indices,
        assay_indices,
        parser.parse_fields(get_fields("ct", "value"), make_formatter("ct", "value")),
        parse_failed_calls(get_fields("ct", "call"), make_formatter("ct", "call")),
    )


def _make_column_key(group: str, name: str) -> tuple[str, str]:
    """Normalize a column's group and name. The export names the "assay" group after its dye."""
    group, name = normalize_label(group), normalize_label(name)
    return "assay" if name in ("name", "type") and group != "sample" else group, name


def _parse_chamber_ids(chamber_ids: FieldArray, line_numbers: IntArray) -> IntArray:
    """Return the (sample inlet, assay inlet) of each row."""
    line_by_inlets: dict[tuple[int, int], int] = {}
    for line_number, chamber_id in zip(line_numbers.tolist(), chamber_ids.tolist(), strict=True):
        match = _CHAMBER_PATTERN.fullmatch(chamber_id)
        if not match or line_by_inlets.setdefault((int(match[1]), int(match[2])), line_number) != line_number:
            raise ValueError(
                f"Line {line_number} has the chamber ID {chamber_id!r}, which is a duplicate or not of the "
                "form S01-A01. Keep one chip per file, without added rows."
            )
    return np.array(list(line_by_inlets))


def _validate_inlet_names(
    group: str, names: FieldArray, first_rows: IntArray, line_numbers: IntArray
) -> None:
    """Raise a ValueError if a row's name differs from that in the first row with the same inlet."""
    if (is_inconsistent := names != names[first_rows]).any():
        row = is_inconsistent.argmax()
        raise ValueError(
            f"The same {group} inlet is named {names[row]!r} on line {line_numbers[row]} and "
            f"{names[first_rows[row]]!r} on line {line_numbers[first_rows[row]]}. Keep one chip per file, "
            "with one name for each inlet."
        )
