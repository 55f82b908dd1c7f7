"""A plate layout: the cell and the gene of each well, for exports that do not name them."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from scgrn._utils.names import format_names
from scgrn.io._qpcr.fields import FieldArray, is_number, map_fields
from scgrn.io._qpcr.loading import PathLike, load_sheets
from scgrn.io._qpcr.long_table.columns import ReactionTable, find_role_columns
from scgrn.io._qpcr.sheet import Sheet
from scgrn.io._qpcr.table import Table, build_table

_WELL_PATTERN = re.compile(r"([A-Z]*)\s*0*(\d+)(\.0)?")

logger = logging.getLogger("scgrn")


def load_plate_layout(source: PathLike | pd.DataFrame, encoding: str) -> ReactionTable:
    """Read a table with a well column and a cell or gene column. Wells without either name are dropped."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if source.index.name else source
        rows = [frame.columns, *frame.astype(object).where(frame.notna(), "").to_numpy()]
        sheet = Sheet.from_rows(enumerate((map(str, row) for row in rows), start=1), skip_rows=0)
    else:
        (sheet,) = load_sheets(Path(source).expanduser(), None, None, encoding, skip_rows=0)
    for index, row in sheet.header_candidates.items():
        column_indices = find_role_columns(row.fields, {})
        column_indices.pop("ct", None)
        if "well" not in column_indices:
            continue
        if column_indices["cell"] == column_indices["well"]:
            del column_indices["cell"]
        if name_indices := [column_indices[role] for role in ("cell", "gene") if role in column_indices]:
            table = build_table(row, sheet.slice_rows(index + 1))
            is_used = (table.fields[:, name_indices] != "").any(axis=1)
            return ReactionTable("plate layout", table, column_indices).select_rows(is_used)
    raise ValueError(
        "It requires one row per well, with the column `well` and one or both of `cell` and `gene`."
    )


def apply_plate_layout(
    reactions: ReactionTable, plate_layout: ReactionTable, plate_name: str
) -> ReactionTable:
    """Join the columns of `plate_layout` to `reactions` by well. They replace columns of the same role."""
    if "well" not in reactions:
        raise ValueError(
            "`plate_layout` requires a column of wells. Pass its name as `columns={'well': ...}`."
        )
    if "plate" in plate_layout:
        plate_layout = _select_plate(plate_layout, plate_name)
    layout_wells = _normalize_wells(plate_layout["well"])
    if layout_wells.has_duplicates:
        raise ValueError(
            f"`plate_layout` lists {format_names(layout_wells[layout_wells.duplicated()].unique())} more than once. "
            "Keep one row per well, or add a `plate` column."
        )
    wells = _normalize_wells(reactions["well"])
    layout_rows = layout_wells.get_indexer(wells)
    is_listed = layout_rows >= 0
    if not is_listed.any():
        raise ValueError(
            f"None of the wells ({format_names(wells, 3)}) is in `plate_layout` ({format_names(layout_wells, 3)})."
        )
    if "gene" in plate_layout and (is_repeated := wells.duplicated() & is_listed).any():
        raise ValueError(
            f"The well {wells[is_repeated][0]!r} has several reactions, but `plate_layout` gives it one gene. Name "
            "the targets in the instrument's software, or pass the column of dyes as `columns={'gene': ...}`."
        )
    if (is_skipped := ~is_listed & map_fields(is_number, reactions["ct"])).any():
        logger.warning(
            "%s: wells with a Ct that are not in `plate_layout`, and skipped.",
            format_names(wells[is_skipped]),
        )
    table = reactions.select_rows(is_listed).table
    joined_table = Table(
        [*table.header, *plate_layout.table.header],
        np.hstack([table.fields, plate_layout.table.fields[layout_rows[is_listed]]]),
        table.line_numbers,
    )
    layout_indices = {role: len(table.header) + index for role, index in plate_layout.column_indices.items()}
    return replace(
        reactions, table=joined_table, column_indices={**reactions.column_indices, **layout_indices}
    )


def _select_plate(plate_layout: ReactionTable, plate_name: str) -> ReactionTable:
    """Return the rows of one plate. The plate column loses its name and role, so that it is no annotation."""
    if plate_name not in (plate_names := pd.unique(plate_layout["plate"])):
        raise ValueError(
            f"`plate_layout` has the plates {format_names(plate_names)}, but not {plate_name!r}."
        )
    table = plate_layout.select_rows(plate_layout["plate"] == plate_name).table
    column_indices, header = dict(plate_layout.column_indices), list(table.header)
    header[column_indices.pop("plate")] = ""
    return replace(plate_layout, table=replace(table, header=header), column_indices=column_indices)


def _normalize_wells(wells: FieldArray) -> pd.Index:
    """Spell `a01` as `A1`."""
    return pd.Index(
        [match[1] + match[2] if (match := _WELL_PATTERN.fullmatch(well.upper())) else well for well in wells]
    )
