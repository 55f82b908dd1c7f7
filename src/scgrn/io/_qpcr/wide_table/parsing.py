"""Parsing of a wide table into a plate."""

import logging
from collections.abc import Collection

import numpy as np

from scgrn._utils.names import format_names, require_known
from scgrn._utils.types import IntArray
from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE, ROW_NAME_LABELS
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.fields import FieldArray, is_fractional, is_summary_name, map_fields, normalize_label
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.sheet import Sheet
from scgrn.io._qpcr.table import Table
from scgrn.io._qpcr.wide_table.annotations import detect_annotation_columns, is_text_column, make_sample_table
from scgrn.io._qpcr.wide_table.header import find_table
from scgrn.io._qpcr.wide_table.orientation import detect_layout, is_numbered_series

_MAX_LONG_TABLE_VALUE_COLUMNS = 3

logger = logging.getLogger("scgrn")


def parse_wide_table(sheet: Sheet, parser: CtParser, layout: str, annotations: Collection[str]) -> Plate:
    """Parse `sheet` as `layout`: "cells_by_genes", "genes_by_cells", or "auto" to detect which."""
    table = find_table(sheet, parser)
    name_column = _find_name_column(table, parser)
    if name_column is None:
        table, name_column = _prepend_row_numbers(table), 0
    row_indices, column_indices = _find_data_indices(table, name_column)
    row_names = table.fields[row_indices, name_column]
    column_names = np.array(table.header, dtype=object)[column_indices]
    fields = table.fields[np.ix_(row_indices, column_indices)]
    is_annotation = detect_annotation_columns(column_names, fields, parser, annotations)
    if layout == "auto":
        _reject_long_table(row_names, fields[:, is_annotation], int((~is_annotation).sum()))
        layout = detect_layout(table.header[name_column], list(row_names), list(column_names[~is_annotation]))

    # From here on `fields` is cells x variables, where a variable is a gene or an annotation.
    cells, variables = row_names, column_names
    if is_transposed := layout == "genes_by_cells":
        if is_annotation.any():
            logger.warning(
                "The columns %s contain no Ct values and are skipped.",
                format_names(column_names[is_annotation]),
            )
        cells, variables = column_names[~is_annotation], row_names
        column_indices, fields = column_indices[~is_annotation], fields[:, ~is_annotation].T
        is_annotation = detect_annotation_columns(variables, fields, parser, annotations)
    for name in annotations:
        require_known(name, [*column_names, *row_names], "a column or row of the table")
    gene_indices = np.flatnonzero(~is_annotation)

    def format_location(cell: int, gene: int) -> str:
        row, column = (gene_indices[gene], cell) if is_transposed else (cell, gene_indices[gene])
        return table.format_location(row_indices[row], column_indices[column])

    ct = parser.parse_fields(fields[:, gene_indices], format_location)
    samples = make_sample_table(cells, variables[is_annotation], fields[:, is_annotation])
    return Plate.from_matrix(layout, samples, list(variables[gene_indices]), ct)


def _find_name_column(table: Table, parser: CtParser) -> int | None:
    """Return the index of the column of row names, or None if there is none."""
    labels = list(map(normalize_label, table.header))
    labeled_columns = [labels.index(label) for label in ROW_NAME_LABELS if label in labels]
    if labeled_columns and (labeled_columns[0] == 0 or labels[labeled_columns[0]] in LABELS_BY_ROLE["gene"]):
        return labeled_columns[0]
    text_columns = [index for index, column in enumerate(table.fields.T) if is_text_column(column, parser)]
    candidates = [*labeled_columns, *text_columns, *([] if labels[0] else [0])]
    # A "sample" column can name groups of cells, so a column of unique names takes precedence.
    unique_columns = [index for index in candidates if len(set(table.fields[:, index])) == len(table.fields)]
    return next(iter(unique_columns + candidates), None)


def _prepend_row_numbers(table: Table) -> Table:
    """Name the rows 1, 2, ... They are labeled as cells unless the column names look like cell names."""
    row_numbers = np.arange(1, len(table.fields) + 1).astype(str).astype(object)
    corner_field = "" if is_numbered_series(table.header) else "cell"
    return Table([corner_field, *table.header], np.c_[row_numbers, table.fields], table.line_numbers)


def _find_data_indices(table: Table, name_column: int) -> tuple[IntArray, IntArray]:
    """Return the indices of the rows and columns other than names, summaries, spacers and row numbers."""
    row_names = table.fields[:, name_column]
    if (is_unnamed := row_names == "").any():
        raise ValueError(
            f"Line {table.line_numbers[is_unnamed.argmax()]} has no name in column {name_column + 1}. Name it "
            "or remove it."
        )
    column_indices = []
    for index, (name, column) in enumerate(zip(table.header, table.fields.T, strict=True)):
        if index == name_column:
            continue
        if name:
            column_indices.append(index)
        # An unnamed first column may contain row numbers; any other unnamed column must be empty.
        elif map_fields(is_fractional if index == 0 else bool, column).any():
            raise ValueError(f"Column {index + 1} has values but no name. Name it or remove it.")
    if summaries := [name for name in (*row_names.tolist(), *table.header) if is_summary_name(name)]:
        logger.warning("%s: treated as a summary statistic and skipped.", format_names(summaries))
    return (
        np.flatnonzero(~np.isin(row_names, summaries)),
        np.array([index for index in column_indices if table.header[index] not in summaries], dtype=int),
    )


def _reject_long_table(row_names: FieldArray, annotation_fields: FieldArray, value_column_count: int) -> None:
    """Raise a ValueError if the row names repeat with several values of another column, as in a long table."""
    if value_column_count > _MAX_LONG_TABLE_VALUE_COLUMNS or len(set(row_names)) > len(row_names) / 2:
        return
    for column in annotation_fields.T:
        if len(set(zip(row_names, column, strict=True))) >= 2 * len(set(row_names)):
            raise ValueError(
                "This appears to be a long table, with one row per reaction, but its column names are not "
                "recognized. Pass `columns={'cell': ..., 'gene': ..., 'ct': ...}`."
            )
