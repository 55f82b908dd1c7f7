"""The reactions of one file or worksheet, independent of its layout."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from scgrn._utils.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Plate:
    """Reactions in coordinate format, so that replicates and missing reactions need no special case.

    `samples` has one row per cell: `sample` (its name, not necessarily unique) and any annotations.
    `assay_genes` has the gene of each assay, or "" for an unused assay. The arrays have one element per
    reaction; `sample_indices` and `assay_indices` index `samples` and `assay_genes`.
    """

    layout: str
    samples: pd.DataFrame
    assay_genes: list[str]
    sample_indices: IntArray
    assay_indices: IntArray
    ct: FloatArray
    called_fail: BoolArray

    @classmethod
    def from_matrix(
        cls,
        layout: str,
        samples: pd.DataFrame,
        assay_genes: list[str],
        ct: FloatArray,
        called_fail: BoolArray | None = None,
    ) -> Self:
        """Build a plate from samples x assays arrays."""
        sample_indices, assay_indices = np.indices(ct.shape).reshape(2, -1)
        called_fail = np.zeros(ct.size, dtype=bool) if called_fail is None else called_fail.ravel()
        return cls(layout, samples, assay_genes, sample_indices, assay_indices, ct.ravel(), called_fail)
