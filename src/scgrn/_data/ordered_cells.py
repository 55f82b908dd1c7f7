"""The cells of a fit, with their pseudotime and branch membership."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from scgrn._data.binning import CellBinning, bin_cells
from scgrn._utils.types import BoolArray, FloatArray

MIN_CELLS_PER_BRANCH = 12


@dataclass(frozen=True, kw_only=True)
class OrderedCells:
    """Every cell is on some branch. Branches that are not fitted still weight the cells before a fork."""

    pseudotime: FloatArray  # cells x branches, NaN off the branch
    membership: FloatArray  # cells x branches
    branch_indices: list[int]  # the columns of the fitted branches
    branch_names: list[str]  # of the fitted branches
    collection_times: FloatArray | None = None  # for each cell
    branch_durations: FloatArray | None = None  # for each fitted branch
    knockouts: Sequence[str] = ()  # for each column: the gene that is knocked out or ""; empty if none is

    @property
    def cell_count(self) -> int:
        return len(self.pseudotime)

    @property
    def min_branch_size(self) -> int:
        """The number of cells on the smallest fitted branch."""
        return int((self.membership[:, self.branch_indices] > 0).sum(axis=0).min())

    def replace_pseudotime(self, times: FloatArray) -> OrderedCells:
        """A copy in which `times`, one for each cell, order every branch."""
        return replace(self, pseudotime=np.where(self.membership > 0, times[:, None], np.nan))

    def make_binning(self, mask: BoolArray | None = None) -> CellBinning:
        """Bin the cells in `mask`, by default all. `bins` has a column for every cell, zero outside `mask`."""
        rows = np.arange(self.cell_count) if mask is None else np.flatnonzero(mask)
        binning = bin_cells(
            self.pseudotime[rows],
            self.membership[rows],
            self.branch_indices,
            collection_times=None if self.collection_times is None else self.collection_times[rows],
            branch_durations=self.branch_durations,
            knockouts=self.knockouts,
        )
        bins = binning.bins
        shape = (bins.shape[0], self.cell_count)
        return binning._replace(bins=sparse.csr_array((bins.data, rows[bins.indices], bins.indptr), shape))
