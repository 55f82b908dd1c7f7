"""The roles of a long table's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scgrn._utils.types import BoolArray
from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE
from scgrn.io._qpcr.fields import FieldArray, normalize_label
from scgrn.io._qpcr.table import Table

REQUIRED_ROLES = ("cell", "gene", "ct")
# LightCycler software calls the sample "Name". Without any sample column, each well is a cell.
_CELL_LABELS = (*LABELS_BY_ROLE["cell"], "name", *LABELS_BY_ROLE["well"])


@dataclass(frozen=True)
class ReactionTable:
    """One row per reaction. `column_indices` maps roles, the keys of `LABELS_BY_ROLE`, to columns of `table`."""

    layout: str
    table: Table
    column_indices: Mapping[str, int]

    def __contains__(self, role: str) -> bool:
        return role in self.column_indices

    def __getitem__(self, role: str) -> FieldArray:
        return self.table.fields[:, self.column_indices[role]]

    def select_rows(self, mask: BoolArray) -> Self:
        return self if mask.all() else replace(self, table=self.table.select_rows(np.flatnonzero(mask)))


def find_role_columns(header: Sequence[str], columns: Mapping[str, str]) -> dict[str, int]:
    """Return the column index of each role in `header`. `columns` maps roles to custom column names."""
    labels = list(map(normalize_label, header))
    custom_labels = {role: (normalize_label(name),) for role, name in columns.items()}
    return {
        role: matches[0]
        for role, role_labels in (LABELS_BY_ROLE | {"cell": _CELL_LABELS} | custom_labels).items()
        if (matches := [labels.index(label) for label in role_labels if label in labels])
    }
