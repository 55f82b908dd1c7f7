"""The reduction of cells to each gene's bin statistics. No later step of a fit reads individual cells."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scgrn._data.bin_moments import BinAggregator
from scgrn._data.bin_statistics import BIN_COLUMNS, GeneBinStatistics
from scgrn._data.emulators import Emulator
from scgrn._data.measurement import CellMeasurements, Measurement
from scgrn._data.noise_models import make_noise_model
from scgrn._data.time_grid import TimeGrid


@dataclass(frozen=True)
class BinSummarizer:
    """Summarizes any number of chunks of genes on the same bins."""

    grid: TimeGrid
    bins: sparse.csr_array  # nodes x cells
    emulator: Emulator
    measurement: Measurement

    def __call__(self, cells: CellMeasurements) -> list[GeneBinStatistics]:
        usable = np.ones(cells.values.shape, dtype=bool) if cells.usable is None else cells.usable
        columns = make_noise_model(self.measurement).summarize_bins(
            cells, usable, BinAggregator(self.grid, self.bins), self.emulator
        )
        shape = columns["mean"].shape
        matrices = [np.broadcast_to(columns.get(name, 0.0), shape) for name in BIN_COLUMNS]
        return [
            GeneBinStatistics(self.measurement, *(np.array(matrix[gene]) for matrix in matrices))
            for gene in range(shape[0])
        ]
