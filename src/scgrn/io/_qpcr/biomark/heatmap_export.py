"""Parsing of Biomark "Heatmap Results": blocks of samples x assays, the first of which has the Ct values."""

import logging
from dataclasses import replace

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray
from scgrn.io._qpcr.biomark.samples import make_sample_table
from scgrn.io._qpcr.ct_parser import CtParser, LocationFormatter, parse_failed_calls
from scgrn.io._qpcr.fields import FieldArray, is_number, map_fields
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.sheet import Row, Sheet
from scgrn.io._qpcr.table import Table, build_table

# Each row starts with the inlet number and the name of its sample.
_INDEX_COLUMN_COUNT = 2
_CT_TOLERANCE = 0.01
_MAX_QUALITY_SCORE = 1

logger = logging.getLogger("scgrn")


def parse_heatmap_export(inlet_row: Row, gene_row: Row, body: Sheet, parser: CtParser) -> Plate:
    """Parse the blocks in `body`, and sort the samples and assays by inlet."""
    # An assay can be unnamed, so `inlet_row` defines the width.
    header = (gene_row.fields + ("",) * inlet_row.width)[: inlet_row.width]
    ct_block, *quality_blocks = (
        replace(build_table(inlet_row, block), header=header) for block in _split_blocks(body)
    )
    ct = parser.parse_fields(*_get_block_values(ct_block))
    called_fail = _parse_quality_blocks(quality_blocks, ct_block, ct, parser)
    sample_inlets = ct_block.fields[:, 0].astype(int)
    sample_order = np.argsort(sample_inlets)
    assay_order = np.argsort([int(field) for field in inlet_row.nonempty_fields])
    return Plate.from_matrix(
        "Biomark heatmap",
        make_sample_table(ct_block.fields[sample_order, 1], sample_inlets[sample_order]),
        [header[_INDEX_COLUMN_COUNT + index] for index in assay_order],
        ct[np.ix_(sample_order, assay_order)],
        called_fail[np.ix_(sample_order, assay_order)],
    )


def _split_blocks(body: Sheet) -> list[Sheet]:
    """Split `body` into runs of sample rows. The last block has no header: it starts where an inlet repeats."""
    blocks: list[list[int]] = []
    seen_inlets: set[int] = set()
    for index, row in enumerate(body):
        if not row.fields[0].isdecimal():
            if row.fields[0] and any(map(is_number, row.fields[_INDEX_COLUMN_COUNT:])):
                raise ValueError(f"Line {row.line_number} has values but no inlet number. Remove added rows.")
            seen_inlets = set()
            continue
        inlet = int(row.fields[0])
        if not seen_inlets or inlet in seen_inlets:
            blocks.append([])
            seen_inlets = set()
        seen_inlets.add(inlet)
        blocks[-1].append(index)
    if not blocks:
        raise ValueError("No row of the heatmap starts with an inlet number. Export it again.")
    return [body.slice_rows(indices[0], indices[-1] + 1) for indices in blocks]


def _get_block_values(block: Table) -> tuple[FieldArray, LocationFormatter]:
    """Return the samples x assays fields of `block`, and the formatter of their locations."""

    def format_location(row: int, column: int) -> str:
        return block.format_location(row, column + _INDEX_COLUMN_COUNT)

    return block.fields[:, _INDEX_COLUMN_COUNT:], format_location


def _parse_quality_blocks(
    blocks: list[Table], ct_block: Table, ct: FloatArray, parser: CtParser
) -> BoolArray:
    """Return the mask of failed reactions.

    The block that repeats `ct` with 999 for failures takes precedence over a Pass/Fail block: where the two
    differ, it is the one that matches the Table export of the same run.
    """
    called_fail, is_masked = np.zeros(ct.shape, dtype=bool), None
    sample_index = ct_block.fields[:, :_INDEX_COLUMN_COUNT]
    for block in blocks:
        if not np.array_equal(block.fields[:, :_INDEX_COLUMN_COUNT], sample_index):
            raise ValueError(
                f"The block at line {block.line_numbers[0]} lists other samples than the Ct block. The file "
                "may be truncated or partly edited. Export it again."
            )
        fields, format_location = _get_block_values(block)
        if not map_fields(is_number, fields).any():
            called_fail |= parse_failed_calls(fields, format_location)
            continue
        values = parser.parse_fields(fields, format_location)
        if (np.isnan(values) | np.isclose(values, ct, atol=_CT_TOLERANCE)).all():
            is_masked = np.isnan(values)
        elif np.nanmax(values) > _MAX_QUALITY_SCORE:
            raise ValueError(
                f"The block at line {block.line_numbers[0]} contains other Ct values than the first block. "
                "Export one chip and one dye per file."
            )
    if not blocks:
        logger.warning("The heatmap has no Quality Results, so every Ct is treated as passed.")
    if is_masked is None:
        return called_fail
    if overridden_count := (called_fail & ~is_masked).sum():
        logger.info("%d values called Fail are kept, as in the heatmap's last block.", overridden_count)
    return is_masked
