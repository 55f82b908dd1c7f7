"""Detection of a wide table's orientation. A wrong result would be silent, so ambiguity is an error."""

import re
from collections.abc import Callable, Sequence

from scgrn._utils.names import format_names
from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE
from scgrn.io._qpcr.fields import normalize_label

_MAX_SAMPLED_NAMES = 300
_MATCH_FRACTION_THRESHOLD = 0.8
_MIN_NAMES_PER_STEM = 3
_CELL_NAME_PATTERN = re.compile(r"(cell|sample|well|c|s)\d+")
_GENE_NAME_PATTERN = re.compile(r"(gene|assay)\w+|g\d+")


def detect_layout(corner_field: str, row_names: Sequence[str], column_names: Sequence[str]) -> str:
    """Return "cells_by_genes" or "genes_by_cells". `corner_field` is the header of the row names."""

    def find_layouts(predicate: Callable[[Sequence[str], Sequence[str]], bool]) -> set[str]:
        """Return the layout whose (cells, genes) satisfy `predicate`; an empty set if both or neither do."""
        axes = {"cells_by_genes": (row_names, column_names), "genes_by_cells": (column_names, row_names)}
        layouts = {layout for layout, (cells, genes) in axes.items() if predicate(cells, genes)}
        return layouts if len(layouts) == 1 else set()

    layouts = find_layouts(_has_generic_names) or find_layouts(_has_numbered_cells)
    # A spreadsheet's Transpose leaves the corner field unchanged, so it must not override the names.
    if normalize_label(corner_field) in LABELS_BY_ROLE["cell"]:
        layouts.add("cells_by_genes")
    elif normalize_label(corner_field) in LABELS_BY_ROLE["gene"]:
        layouts.add("genes_by_cells")
    if len(layouts) != 1:
        raise ValueError(
            f"It is ambiguous whether the cells are the rows ({format_names(row_names, 3)}) or the columns "
            f"({format_names(column_names, 3)}). Pass `layout='cells_by_genes'` or `layout='genes_by_cells'`."
        )
    return layouts.pop()


def is_numbered_series(names: Sequence[str]) -> bool:
    """Whether `names` are a few stems with serial numbers, which is typical of cells and not of genes."""
    labels = _sample_labels(names)
    return len({re.sub(r"\d+", "", label) for label in labels}) <= len(labels) / _MIN_NAMES_PER_STEM


def _has_generic_names(cells: Sequence[str], genes: Sequence[str]) -> bool:
    return _is_mostly_matched(cells, _CELL_NAME_PATTERN) or _is_mostly_matched(genes, _GENE_NAME_PATTERN)


def _has_numbered_cells(cells: Sequence[str], genes: Sequence[str]) -> bool:
    return is_numbered_series(cells) and not is_numbered_series(genes) and len(cells) >= len(genes) / 2


def _is_mostly_matched(names: Sequence[str], pattern: re.Pattern[str]) -> bool:
    labels = _sample_labels(names)
    match_count = sum(pattern.fullmatch(label) is not None for label in labels)
    return match_count > _MATCH_FRACTION_THRESHOLD * len(labels)


def _sample_labels(names: Sequence[str]) -> list[str]:
    return [normalize_label(name) for name in names[:_MAX_SAMPLED_NAMES]]
