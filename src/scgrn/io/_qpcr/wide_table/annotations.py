"""Detection of the columns of a wide table that annotate cells and are not genes."""

import logging
from collections.abc import Collection

import numpy as np
import pandas as pd

from scgrn._anndata.keys import PLATE_COLUMN, SAMPLE_COLUMN, SAMPLE_TYPE_COLUMN
from scgrn._utils.names import format_names
from scgrn._utils.types import BoolArray
from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE, ROW_NAME_LABELS
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.fields import FieldArray, is_fractional, is_number, normalize_label, parse_number

_ANNOTATION_LABELS = (
    *ROW_NAME_LABELS,
    *LABELS_BY_ROLE["plate"],
    *("batch", "run", "replicate", "group", "cluster", "stage", "time", "timepoint", "day", "hour", "hours"),
    *("pseudotime", "embryo", "donor", "comment", "comments", "note", "notes"),
)
# Annotation labels that are also gene names.
_AMBIGUOUS_LABELS = ("run", "chip")
_OBS_COLUMN_BY_LABEL = dict.fromkeys(LABELS_BY_ROLE["plate"], PLATE_COLUMN) | {
    "sampletype": SAMPLE_TYPE_COLUMN
}
_MIN_GROUP_CODE_ROWS = 10

logger = logging.getLogger("scgrn")


def detect_annotation_columns(
    names: FieldArray, fields: FieldArray, parser: CtParser, annotations: Collection[str]
) -> BoolArray:
    """Return the mask of the columns in `annotations`, or with an annotation's name, text or group codes."""
    has_fractional_values = any(is_fractional(str(field)) for field in fields.flat)
    return np.array(
        [
            name in annotations
            or _has_annotation_name(name, column)
            or is_text_column(column, parser)
            or (has_fractional_values and _is_group_code_column(column))
            for name, column in zip(names, fields.T, strict=True)
        ],
        dtype=bool,
    )


def make_sample_table(cells: FieldArray, annotation_names: FieldArray, fields: FieldArray) -> pd.DataFrame:
    """Return the cell names and the cells x annotations `fields` as one table."""
    samples = pd.DataFrame({SAMPLE_COLUMN: cells})
    for name, column in zip(annotation_names, fields.T, strict=True):
        obs_column = _OBS_COLUMN_BY_LABEL.get(normalize_label(name), name)
        while obs_column in samples:
            obs_column += "_in_file"
        samples[obs_column] = column
    if len(annotation_names):
        logger.warning(
            "%s: treated as cell annotations and stored in `obs`.", format_names(annotation_names, 20)
        )
    return samples


def is_text_column(column: FieldArray, parser: CtParser) -> bool:
    """Whether most fields are text. One fractional value makes it a gene, so that the text raises an error."""
    if any(map(is_fractional, column)):
        return False
    return sum(map(parser.is_text, column)) > sum(map(is_number, column))


def _has_annotation_name(name: str, column: FieldArray) -> bool:
    label = normalize_label(name)
    return label in _ANNOTATION_LABELS and not (
        label in _AMBIGUOUS_LABELS and any(map(is_fractional, column))
    )


def _is_group_code_column(column: FieldArray) -> bool:
    """Whether `column` contains non-constant integers that start at 0 or 1."""
    if len(column) < _MIN_GROUP_CODE_ROWS or not all(field.isdecimal() for field in column):
        return False
    return min(map(parse_number, column)) <= 1 and len(set(column)) > 1
