"""The input of all fits: every gene's bin statistics on one grid, with the hyperparameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.time_grid import TimeGrid
from scgrn._model.hyperparameters import Hyperparameters
from scgrn._utils.types import FloatArray, IntArray

_EARLY_TIME = 0.15  # in branch lengths


@dataclass(frozen=True)
class BinnedDataset:
    grid: TimeGrid
    genes: Mapping[str, GeneBinStatistics]
    hyperparameters: Hyperparameters
    time_scale: float = 1.0  # the grid's unit of time, in the time unit of the results
    stimuli: frozenset[str] = frozenset()  # the genes that are doses: known exactly, and without a regulator
    unspliced: Mapping[str, GeneBinStatistics] = field(default_factory=dict)

    @property
    def identifies_self_activation(self) -> bool:
        """Spliced transcripts of unperturbed cells alone cannot distinguish it from a slow decay."""
        return bool(self.unspliced) or any(self.grid.knockouts)

    @cached_property
    def starts_at_rest(self) -> bool:
        """Whether the process starts with a change of a stimulus, before which the cells were at a steady state."""
        early_nodes = self.grid.time <= max(_EARLY_TIME, self.grid.time[1:2].sum())
        return any(
            np.ptp(self.genes[name].trend[early_nodes]) > 0.5 * np.ptp(self.genes[name].trend)
            for name in self.stimuli
        )

    def replace_hyperparameters(self, **changes: Any) -> BinnedDataset:
        return replace(self, hyperparameters=replace(self.hyperparameters, **changes))

    def correlate_trends(self, first_genes: Collection[str], second_genes: Collection[str]) -> FloatArray:
        """Return the Pearson correlation of each pair of detectable trends, weighted by cells; 0 if one is constant."""
        weights = self.grid.weight / self.grid.weight.sum()

        def standardize_trends(genes: Collection[str]) -> tuple[IntArray, FloatArray]:
            indices, names = pd.factorize(pd.Index(genes))
            trends = np.reshape(
                [self.genes[name].detectable_trend for name in names], (len(names), len(weights))
            )
            deviations = (trends - (trends @ weights)[:, None]) * np.sqrt(weights)
            return indices, deviations / np.maximum(np.linalg.norm(deviations, axis=1, keepdims=True), 1e-150)

        (rows, first), (columns, second) = map(standardize_trends, (first_genes, second_genes))
        return np.asarray((first @ second.T)[rows, columns])
