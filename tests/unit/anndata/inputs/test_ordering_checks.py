"""Placeholders in another tool's table of pseudotimes."""

import numpy as np
import pytest

from scgrn._anndata.inputs.ordering_checks import require_pseudotime_values
from scgrn._anndata.results.trajectory import Ordering


def make_ordering(off_branch_value):
    """Two branches of 100 cells. The second projects ten cells of the first onto its start, as Slingshot does."""
    times = np.full((200, 2), off_branch_value, dtype=float)
    times[:100, 0] = times[100:, 1] = np.linspace(0.01, 2, 100)
    times[20:30, 1] = 0
    return Ordering(["a", "b"], ["a", "b"], times, np.isfinite(times).astype(float))


def test_zeros_are_placeholders_unless_the_table_marks_other_cells_by_nan():
    require_pseudotime_values(make_ordering(np.nan), "table")
    with pytest.raises(ValueError, match="seems to mark the cells off that lineage"):
        require_pseudotime_values(make_ordering(0), "table")
