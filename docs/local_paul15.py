"""Run before each tutorial of the docs build: `sc.datasets.paul15()` then reads a local subset of that data."""

import os
from pathlib import Path

import pandas as pd
import scanpy as sc
from anndata import AnnData

# The subset's labels merge the numbered clusters of one cell type, such as 14Mo and 15Mo.
_CLUSTER_BY_CELL_TYPE = {
    "Multipotent progenitors": "MEP",
    "Erythrocyte": "Ery",
    "Megakaryocytes": "Mk",
    "GMP": "GMP",
    "Basophils": "Baso",
    "Monocytes": "Mo",
    "Neutrophils": "Neu",
}


def _load_paul15_subset() -> AnnData:
    directory = Path(os.environ["SCGRN_DATA"], "paul2015_subset")
    adata = sc.io.read_csv(directory / "counts.csv")
    labels = pd.read_csv(directory / "labels.csv", index_col=0)["cell_type"]
    adata.obs["paul15_clusters"] = labels.map(_CLUSTER_BY_CELL_TYPE).astype("category")
    return adata


sc.datasets.paul15 = _load_paul15_subset
