"""Serialization of an edge table as delimited text or an Excel workbook."""

import csv
import re
from io import BytesIO

import pandas as pd

from scgrn.io._xml import validate_xml_names

# The first two columns of an edge table.
_GENE_COLUMNS = ("regulator", "target")
_FORMULA_START_PATTERN = re.compile(r"^(?='*\s*[=+\-@])")


def serialize_delimited(edges: pd.DataFrame, separator: str) -> bytes:
    """Return CSV or TSV that is safe to open in a spreadsheet.

    A name that would be evaluated as a formula is prefixed with an apostrophe. Non-ASCII text gets a
    byte-order mark, without which a spreadsheet decodes it incorrectly.
    """
    escaped_columns = {
        column: edges[column].map(lambda gene: _FORMULA_START_PATTERN.sub("'", gene))
        for column in _GENE_COLUMNS
    }
    text = edges.assign(**escaped_columns).to_csv(sep=separator, index=False, quoting=csv.QUOTE_NONNUMERIC)
    return str(text).encode("utf-8" if text.isascii() else "utf-8-sig")


def serialize_xlsx(edges: pd.DataFrame) -> bytes:
    """Return a workbook in which the gene names are typed as text."""
    try:
        from openpyxl import Workbook
    except ImportError as error:
        raise ImportError("Writing .xlsx requires openpyxl: `pip install 'scgrn[excel]'`.") from error
    validate_xml_names({gene for column in _GENE_COLUMNS for gene in edges[column]})
    workbook, buffer = Workbook(), BytesIO()
    sheet = workbook.active
    for row in [tuple(edges.columns), *edges.itertuples(index=False, name=None)]:
        sheet.append(row)
    for row in sheet.iter_rows(max_col=len(_GENE_COLUMNS)):
        for cell in row:
            cell.data_type, cell.number_format = "s", "@"  # Otherwise openpyxl stores "=x" as a formula.
    workbook.save(buffer)
    return buffer.getvalue()
