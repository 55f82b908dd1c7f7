"""The nodes on which trends and ODEs are evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scgrn._utils.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class TimeGrid:
    """The nodes of all branches, concatenated. Each node represents one bin of cells.

    `position` runs from 0 to 1 on each branch and is the coordinate of smoothing. The ODE is solved in `time`.
    """

    branch: IntArray
    position: FloatArray
    time: FloatArray
    weight: FloatArray  # the sum of the branch weights of the bin's cells
    n_effective: FloatArray  # Kish's effective sample size of the bin
    fates: FloatArray  # nodes x branches: the mean branch weights of the bin's cells
    # The part of the bin's cells that lies in other bins, because their pseudotimes tie.
    tied_fraction: FloatArray
    knockouts: Sequence[str] = ()  # for each branch, the gene that is knocked out or ""; empty if none is

    @property
    def _branch_knockouts(self) -> NDArray[np.str_]:
        return np.array(self.knockouts or [""] * len(self.branch_slices))

    def find_knocked_out_nodes(self, genes: Sequence[str]) -> BoolArray:
        """Return genes x nodes."""
        return np.asarray(np.array(genes, dtype=str)[:, None] == self._branch_knockouts)[:, self.branch]

    @cached_property
    def control_branches(self) -> list[int]:
        """The branches on which no gene is knocked out."""
        return [branch for branch, gene in enumerate(self._branch_knockouts) if not gene]

    @cached_property
    def is_branch_start(self) -> BoolArray:
        return np.diff(self.branch, prepend=-1) != 0

    @cached_property
    def is_branch_end(self) -> BoolArray:
        return np.roll(self.is_branch_start, -1)

    @cached_property
    def branch_slices(self) -> list[slice]:
        """The nodes of each branch."""
        boundaries = [*np.flatnonzero(self.is_branch_start), len(self.branch)]
        return [slice(start, end) for start, end in pairwise(boundaries)]

    @cached_property
    def fate_overlap(self) -> FloatArray:
        """Nodes x nodes: the cosine similarity of `fates`, 1 on a common trunk and 0 across a bifurcation."""
        directions = self.fates / np.linalg.norm(self.fates, axis=1, keepdims=True)
        return np.asarray(directions @ directions.T)

    @cached_property
    def time_steps(self) -> FloatArray:
        return self.compute_time_steps(self.time)

    @property
    def observation_count(self) -> float:
        """The number of bins, with those of a common trunk counted once."""
        return float(np.sum(self.weight / self.n_effective))

    def select_nodes(self, nodes: IntArray | BoolArray) -> TimeGrid:
        """Return the grid of these nodes. Branches without any are dropped, and the others are renumbered."""
        columns = {
            field.name: getattr(self, field.name)[nodes]
            for field in fields(self)
            if field.name != "knockouts"
        }
        branches, columns["branch"] = np.unique(columns["branch"], return_inverse=True)
        knockouts = tuple(self.knockouts[branch] for branch in branches) if self.knockouts else ()
        return TimeGrid(**columns, knockouts=knockouts)

    def compute_time_steps(self, times: FloatArray) -> FloatArray:
        """Return the time since the previous node; -1 at the start of a branch."""
        return np.where(self.is_branch_start, -1.0, np.maximum(np.diff(times, prepend=0), 1e-9))

    @cached_property
    def _neighbors(self) -> tuple[IntArray, IntArray]:
        """The previous and the next node, or the node itself at the ends of a branch."""
        nodes = np.arange(len(self.branch))
        return nodes - ~self.is_branch_start, nodes + ~self.is_branch_end

    def differentiate(self, values: FloatArray) -> FloatArray:
        """Return the central difference of `values` (nodes first) with respect to `position`."""
        before, after = self._neighbors
        steps = np.maximum(self.position[after] - self.position[before], 1e-9)
        return np.asarray((values[after] - values[before]).T / steps).T

    def smooth_over_neighbors(self, values: FloatArray) -> FloatArray:
        before, after = self._neighbors
        return np.asarray((values[before] + 2 * values + values[after]) / 4)
