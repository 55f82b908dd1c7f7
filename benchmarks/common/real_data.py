"""The public real data sets, from their raw files to an AnnData that is ready for `scgrn.tl`.

Each has its labels in `obs["cell_type"]` and the earliest of them in `uns["root"]`:

    adata = real_data.load_guo2010()
    scgrn.tl.infer_grn(adata, adata.uns["root"], groupby="cell_type")

A reference network is a table with the columns `regulator` and `target`.
"""

import anndata
import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from anndata.acc import A

import scgrn
from benchmarks.common.harness import require_data


def _set_labels(adata: AnnData, labels: pd.Series, root: str) -> AnnData:
    adata.obs["cell_type"] = pd.Categorical(labels.loc[adata.obs_names])
    adata.uns["root"] = root
    return adata


def _read_labels(name: str) -> pd.Series:
    return pd.read_csv(require_data() / name / "labels.csv", index_col=0).iloc[:, 0]


def _to_edge_table(table: pd.DataFrame) -> pd.DataFrame:
    edges = table.set_axis(["regulator", "target"], axis=1)
    return edges.query("regulator != target").drop_duplicates(ignore_index=True)


def _log_normalize_counts(adata: AnnData) -> None:
    adata.layers["counts"] = adata.X.copy()
    sc.pp.normalize_total(adata, out={"normalized": A.X, "norm_factor": A.obs["size_factors"]})
    sc.pp.log1p(adata)


def load_moignard2013() -> AnnData:
    """qPCR of blood progenitors: 597 cells x 18 transcription factors (Moignard et al. 2013)."""
    adata = scgrn.datasets.moignard13(cache_dir=require_data() / "moignard2013")
    scgrn.pp.ct_to_expression(adata, limit=15)
    return _set_labels(adata, adata.obs["cell_type"], "HSC")


def load_guo2010() -> AnnData:
    """qPCR of the mouse embryo from 1 to 64 cells: 442 cells x 46 genes (Guo et al. 2010)."""
    adata = scgrn.io.read_qpcr(require_data() / "guo2010" / "ct_raw.csv")
    scgrn.pp.ct_to_expression(adata, limit=28, housekeepers=["Actb", "Gapdh"])
    return _set_labels(adata[:, ~adata.var["housekeeper"]].copy(), _read_labels("guo2010"), "1C")


def load_moignard2015() -> AnnData:
    """qPCR of early blood and endothelium: 3,934 cells x 42 genes (Moignard et al. 2015)."""
    adata = scgrn.io.read_qpcr(require_data() / "moignard2015" / "ct_raw.csv")
    scgrn.pp.ct_to_expression(adata, limit=25, housekeepers=["Eif2b1", "Mrpl19", "Polr2a", "Ubc"])
    return _set_labels(adata[:, ~adata.var["housekeeper"]].copy(), _read_labels("moignard2015"), "PS")


def load_paul2015_subset() -> AnnData:
    """UMI counts of myeloid progenitors: 2,660 cells x 240 genes (Paul et al. 2015).

    `X` is log-normalized. `layers["counts"]` and `obs["size_factors"]` are for count models.
    """
    adata = sc.io.read_csv(require_data() / "paul2015_subset" / "counts.csv")
    _log_normalize_counts(adata)
    return _set_labels(adata, _read_labels("paul2015_subset"), "Multipotent progenitors")


def load_pancreas() -> AnnData:
    """UMI counts of the mouse endocrine pancreas: 3,696 cells x 2,000 genes (Bastidas-Ponce et al. 2019).

    The layers are as in `load_paul2015_subset`. `var["is_transcription_factor"]` follows AnimalTFDB 4.
    """
    adata = anndata.read_h5ad(require_data() / "pancreas" / "pancreas.h5ad")
    adata.X = adata.X.astype(np.float32)
    _log_normalize_counts(adata)
    factors = (require_data() / "priors" / "mouse_tfs_animaltfdb4.txt").read_text().split()
    adata.var["is_transcription_factor"] = adata.var_names.isin(factors)
    return _set_labels(adata, adata.obs["cell_type"], "Ductal")


def load_scode() -> AnnData:
    """Log expression from stem cells to primitive endoderm: 456 cells x 100 factors (Matsumoto et al. 2017).

    `obs` also has the `hours` of collection and the authors' `pseudotime`.
    """
    directory, splits = require_data() / "scode" / "data", ("train", "test")
    adata = AnnData(np.vstack([np.loadtxt(directory / f"exp_{split}.txt").T for split in splits]))
    adata.var_names = (directory / "tf.txt").read_text().split()
    adata.obs[["hours", "pseudotime"]] = np.vstack(
        [np.loadtxt(directory / f"time_{split}.txt") for split in splits]
    )
    adata.uns["log1p"] = {"base": None}  # Zero means not detected; the source does not state the base.
    return _set_labels(adata, adata.obs["hours"].map("{:g}h".format), "0h")


def load_scode_reference() -> pd.DataFrame:
    """The network among the factors of `load_scode` that its authors scored against."""
    path = require_data() / "scode" / "data" / "reference_TFTF_network.txt"
    return _to_edge_table(pd.read_csv(path, sep="\t", header=None)[[1, 0]])


def load_beeline_mdc() -> AnnData:
    """Log expression of dendritic cells after LPS: 383 cells x 821 genes (Shalek et al. 2014, via BEELINE).

    `obs["hours"]` is the time of collection.
    """
    adata = sc.io.read_csv(require_data() / "beeline_mDC" / "ExpressionData.csv").T
    adata.obs["hours"] = adata.obs_names.str.extract(r"_(\d+)h_", expand=False).astype(float)
    adata.uns["log1p"] = {"base": None}  # As in `load_scode`.
    return _set_labels(adata, adata.obs["hours"].map("{:g}h".format), "1h")


def load_beeline_mdc_reference(kind: str = "Specific") -> pd.DataFrame:
    """`"Specific"` (ChIP in this cell type), `"Non-Specific"` (ChIP in any) or `"STRING"`."""
    return _to_edge_table(
        pd.read_csv(require_data() / "beeline_mDC" / f"refNetwork_{kind}.csv")[["Gene1", "Gene2"]]
    )


REAL_DATA_LOADERS = {
    "moignard2013": load_moignard2013,
    "guo2010": load_guo2010,
    "moignard2015": load_moignard2015,
    "paul2015_subset": load_paul2015_subset,
    "scode": load_scode,
    "beeline_mdc": load_beeline_mdc,
}
