"""Parsing of a table with one row per reaction into a plate."""

import logging
from functools import partial

import numpy as np
import pandas as pd

from scgrn._anndata.keys import PLATE_COLUMN, SAMPLE_COLUMN
from scgrn._utils.types import BoolArray, FloatArray, IntArray
from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE, OBS_COLUMN_BY_ROLE
from scgrn.io._qpcr.controls import is_control_type
from scgrn.io._qpcr.ct_parser import CtParser, parse_failed_calls
from scgrn.io._qpcr.fields import (
    FieldArray,
    is_summary_name,
    is_well_name,
    map_fields,
    normalize_label,
    parse_boolean,
)
from scgrn.io._qpcr.long_table.columns import REQUIRED_ROLES, ReactionTable
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.table import log_skipped_footer

_PLATE_LAYOUT_HINT = (
    "A plate layout is needed: pass `plate_layout`, a table with the columns well, cell and gene. Or export the "
    "file again with sample and target names, or pass the names of these columns as `columns`."
)

logger = logging.getLogger("scgrn")


def parse_reactions(reactions: ReactionTable, parser: CtParser) -> Plate:
    """Parse the rows of `reactions`, other than unused wells, omitted reactions, summaries and a footer."""
    _validate_columns(reactions)
    reactions = _drop_footer(reactions.select_rows((reactions["gene"] != "") | (reactions["ct"] != "")))
    if "omit" in reactions:
        reactions = reactions.select_rows(~_parse_flags(reactions, "omit", default=False))
    if "include" in reactions:
        reactions = reactions.select_rows(_parse_flags(reactions, "include", default=True))
    table = reactions.table
    ct = parser.parse_fields(
        reactions["ct"], partial(table.format_location, column=reactions.column_indices["ct"])
    )
    cells = _get_cell_names(reactions)
    is_named = (cells != "") & (reactions["gene"] != "")
    is_unnamed = ~is_named & ~np.isnan(ct)
    is_unnamed[is_unnamed] = ~map_fields(is_summary_name, table.fields[is_unnamed]).any(axis=1)
    if is_unnamed.any():
        raise ValueError(
            f"Line {table.line_numbers[is_unnamed.argmax()]} has a Ct but no cell or no gene. Complete it or remove "
            "it, or name the wells with `plate_layout`."
        )
    reactions, ct = reactions.select_rows(is_named), ct[is_named]
    samples, sample_indices = _group_samples(reactions, cells[is_named])
    assay_indices, genes = pd.factorize(reactions["gene"])
    called_fail = _find_failed_calls(reactions, ct)
    return Plate(reactions.layout, samples, list(genes), sample_indices, assay_indices, ct, called_fail)


def reject_wells_as_cells(reactions: ReactionTable) -> None:
    """Raise a ValueError if only wells identify the cells, and each well assays one of several genes."""
    if "cell" not in reactions or "gene" not in reactions:
        return
    cell_label = normalize_label(reactions.table.header[reactions.column_indices["cell"]])
    if cell_label not in LABELS_BY_ROLE["well"]:
        return
    assayed = reactions.select_rows(reactions["gene"] != "")
    if len(set(assayed["gene"])) > 1 and pd.Index(assayed["cell"]).is_unique:
        raise ValueError(
            f"Each well has one target, and no column names its sample (cell). {_PLATE_LAYOUT_HINT}"
        )


def _validate_columns(reactions: ReactionTable) -> None:
    """Raise a ValueError if a required column is missing, or is repeated with other values."""
    header, fields = reactions.table.header, reactions.table.fields
    if "gene" not in reactions or "cell" not in reactions:
        missing_name = "target (gene)" if "gene" not in reactions else "sample (cell)"
        ct_name = header[reactions.column_indices["ct"]]
        raise ValueError(
            f"Each row has a {ct_name!r}, but no column names its {missing_name}. {_PLATE_LAYOUT_HINT}"
        )
    labels = list(map(normalize_label, header))
    for index in (reactions.column_indices[role] for role in REQUIRED_ROLES):
        copies = fields[
            :, [other for other in range(index + 1, len(labels)) if labels[other] == labels[index]]
        ]
        if ((copies != "") & (copies != fields[:, [index]])).any():
            raise ValueError(
                f"Several columns are named {header[index]!r}, and their values differ. Keep one."
            )


def _drop_footer(reactions: ReactionTable) -> ReactionTable:
    """Drop a trailing footer, whose key-value pairs can resemble reactions without a Ct."""
    cells, genes, has_ct = reactions["cell"], reactions["gene"], reactions["ct"] != ""
    if not has_ct.any() or has_ct[-1]:
        return reactions
    start = np.flatnonzero(has_ct)[-1] + 1
    known_cells, known_genes = {"", *cells[:start]}, {"", *genes[:start]}
    for index in range(start, len(cells)):
        has_invalid_well = "well" in reactions and not is_well_name(reactions["well"][index])
        is_note = has_invalid_well or np.count_nonzero(reactions.table.fields[index] != "") == 2
        if is_note and cells[index] not in known_cells and genes[index] not in known_genes:
            log_skipped_footer(reactions.table.line_numbers[index], cells[index])
            return reactions.select_rows(np.arange(len(cells)) < index)
        known_cells.add(cells[index])
        known_genes.add(genes[index])
    return reactions


def _parse_flags(reactions: ReactionTable, role: str, default: bool) -> BoolArray:
    """Parse a boolean column. An empty field is `default`."""
    flags = map_fields(partial(parse_boolean, default=default), reactions[role], object)
    if (is_invalid := pd.isna(flags)).any():
        row = int(is_invalid.argmax())
        location = reactions.table.format_location(row, reactions.column_indices[role])
        raise ValueError(f"{location} contains {reactions[role][row]!r}. Use true or false.")
    return flags.astype(bool)


def _get_cell_names(reactions: ReactionTable) -> FieldArray:
    """Return the cell column, with each unnamed control named after its type."""
    cells = reactions["cell"].copy()
    if "type" in reactions:
        types = reactions["type"]
        # Unnamed standards differ in concentration, so only no-template controls are replicates of each other.
        has_wells = "well" in reactions
        wells = reactions["well"] if has_wells else reactions.table.line_numbers
        for row in np.flatnonzero((cells == "") & map_fields(is_control_type, types)):
            cells[row] = types[row] if normalize_label(types[row]) == "ntc" else f"{types[row]} {wells[row]}"
    return cells


def _find_failed_calls(reactions: ReactionTable, ct: FloatArray) -> BoolArray:
    """Return the mask of the reactions whose call is Fail, or whose amplification status is No Amp."""
    called_fail = np.zeros(len(ct), dtype=bool)
    if "call" in reactions:
        format_location = partial(reactions.table.format_location, column=reactions.column_indices["call"])
        called_fail = parse_failed_calls(reactions["call"], format_location)
    if "amp_status" in reactions:
        is_flat = map_fields(lambda status: normalize_label(status) == "noamp", reactions["amp_status"])
        if count := np.count_nonzero(is_flat & ~np.isnan(ct)):
            logger.warning(
                "%d reactions have a Ct and the status No Amp. `failed_calls` applies to them.", count
            )
        called_fail |= is_flat
    return called_fail


def _group_samples(reactions: ReactionTable, cells: FieldArray) -> tuple[pd.DataFrame, IntArray]:
    """Return one row per sample, and the sample index of each reaction.

    Columns without a role that are constant within each sample become annotations.
    """
    samples = pd.DataFrame(
        {
            name: cells if role == "cell" else reactions[role]
            for role, name in OBS_COLUMN_BY_ROLE.items()
            if role in reactions
        }
    )
    group_keys = [samples[name] for name in (PLATE_COLUMN, SAMPLE_COLUMN) if name in samples]
    if "type" in reactions:
        # A control well can carry the name of a sample, and is no replicate of it.
        group_keys.append(np.where(map_fields(is_control_type, reactions["type"]), reactions["type"], ""))
    sample_indices = samples.groupby(group_keys, sort=False).ngroup().to_numpy()
    first_rows = np.unique(sample_indices, return_index=True)[1]
    header = reactions.table.header
    role_names = {header[index] for role, index in reactions.column_indices.items() if role != "well"}
    for name, values in zip(header, reactions.table.fields.T, strict=True):
        is_new = name and name not in role_names and name not in samples
        if is_new and any(values) and (values == values[first_rows][sample_indices]).all():
            samples[name] = values
    return samples.iloc[first_rows].reset_index(drop=True), sample_indices
