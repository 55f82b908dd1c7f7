"""The stored fields of `io.read_qpcr`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.provenance import compute_digest, make_params
from scgrn._anndata.results.scale import mark_as_ct
from scgrn._anndata.results.tables import make_long_table
from scgrn._utils.types import BoolArray, FloatArray, IntArray

FILE_COLUMNS = ["plate", "file", "layout", "n_samples", "n_genes"]


class PlateFile(NamedTuple):
    """One file or worksheet, including its controls. The fields are in the order of `FILE_COLUMNS`."""

    plate: str
    file: str
    layout: str
    sample_count: int
    gene_count: int


class QpcrDataset(NamedTuple):
    """All plates as cells x genes, and the controls and genes that were excluded."""

    cells: pd.DataFrame
    genes: list[str]
    ct: FloatArray
    failed: BoolArray
    called_fail: BoolArray
    n_assays: IntArray
    controls: pd.DataFrame
    dropped_genes: list[str]


def make_qpcr_anndata(dataset: QpcrDataset, files: list[PlateFile], arguments: Mapping[str, Any]) -> AnnData:
    """The result of `io.read_qpcr`."""
    adata = AnnData(
        np.ascontiguousarray(dataset.ct),
        obs=dataset.cells,
        var=pd.DataFrame(
            {keys.ASSAY_COUNT_COLUMN: dataset.n_assays}, index=pd.Index(dataset.genes, dtype=object)
        ),
        layers={keys.FAILED_LAYER: dataset.failed, keys.CALLED_FAIL_LAYER: dataset.called_fail},
    )
    mark_as_ct(adata)
    adata.uns[keys.QPCR_KEY] = {
        "files": make_long_table(files, FILE_COLUMNS),
        "controls": make_long_table(dataset.controls),
        "dropped_genes": np.array(dataset.dropped_genes, dtype=object),
        "params": make_params(adata, keys.QPCR_CALL, arguments, result_id=compute_digest(adata.X)),
    }
    return adata
