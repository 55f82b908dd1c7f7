"""Dispatch of a file to the parser of its format."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from scgrn.io._qpcr.biomark.detection import parse_biomark_export
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.loading import load_sheets
from scgrn.io._qpcr.long_table.columns import ReactionTable
from scgrn.io._qpcr.long_table.header import find_long_table
from scgrn.io._qpcr.long_table.parsing import parse_reactions, reject_wells_as_cells
from scgrn.io._qpcr.long_table.plate_layout import apply_plate_layout
from scgrn.io._qpcr.long_table.quantstudio import find_quantstudio_table
from scgrn.io._qpcr.long_table.rdml import extract_rdml_reactions
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.rdml_document import RDML_SUFFIXES, read_rdml_document
from scgrn.io._qpcr.sheet import Sheet
from scgrn.io._qpcr.wide_table.parsing import parse_wide_table


@dataclass(frozen=True)
class ReadOptions:
    """The validated arguments of `read_qpcr` that apply to each file."""

    parser: CtParser
    layout: str
    columns: Mapping[str, str]
    annotations: Collection[str]
    plate_layout: ReactionTable | None
    sheet_keys: Sequence[str | int] | None
    separator: str | None
    encoding: str
    skip_rows: int


def read_plates(path: Path, file_key: str, options: ReadOptions) -> Iterator[tuple[str, Plate]]:
    """Yield the name and the reactions of each plate in `path`. Only a workbook can have several."""
    if path.suffix.lower() in RDML_SUFFIXES and not path.is_dir():
        reactions = extract_rdml_reactions(read_rdml_document(path), options.parser, options.columns)
        yield file_key, _parse_reaction_table(reactions, file_key, options)
        return
    sheets = load_sheets(path, options.sheet_keys, options.separator, options.encoding, options.skip_rows)
    for sheet in sheets:
        plate_name = file_key if len(sheets) == 1 else f"{file_key}:{sheet.title}"
        yield plate_name, _parse_sheet(sheet, plate_name, options)


def _parse_sheet(sheet: Sheet, plate_name: str, options: ReadOptions) -> Plate:
    """Parse `sheet` as the first layout that applies: Biomark, QuantStudio, long table, wide table."""
    has_plate_layout = options.plate_layout is not None
    plate = parse_biomark_export(sheet, options.parser)
    if plate is None and options.layout in ("auto", "long"):
        reactions = find_quantstudio_table(sheet, options.columns) or find_long_table(
            sheet, options.columns, has_plate_layout=has_plate_layout
        )
        if reactions is not None:
            return _parse_reaction_table(reactions, plate_name, options)
        if options.layout == "long" or options.columns:
            raise ValueError(
                "No header row has the cell, gene and Ct columns of a long table. Pass their names: "
                "`columns={'cell': ..., 'gene': ..., 'ct': ...}`."
            )
    if has_plate_layout:
        raise ValueError(
            "`plate_layout` applies only to a table with a column of wells and one of Ct values. Omit it, or pass "
            "their names: `columns={'well': ..., 'ct': ...}`."
        )
    return plate or parse_wide_table(sheet, options.parser, options.layout, options.annotations)


def _parse_reaction_table(reactions: ReactionTable, plate_name: str, options: ReadOptions) -> Plate:
    if options.plate_layout is not None:
        reactions = apply_plate_layout(reactions, options.plate_layout, plate_name)
    if "cell" not in options.columns:
        reject_wells_as_cells(reactions)
    return parse_reactions(reactions, options.parser)
