"""A fit of the pancreas with all its transcription factors as regulators."""

import numpy as np
from anndata import AnnData

import scgrn
from benchmarks.common.real_data import load_pancreas
from benchmarks.common.trajectory_data import PANCREAS_TIPS


def fit_pancreas(target_count: int = 100) -> AnnData:
    """The targets are the most variable transcription factors and as many other genes."""
    adata = load_pancreas()
    is_factor = adata.var["is_transcription_factor"]
    ranked = is_factor.iloc[np.argsort(-adata.X.toarray().var(axis=0))]
    targets = list(ranked.groupby(ranked).head(target_count // 2).index)
    regulators = list(adata.var_names[is_factor])
    scgrn.tl.infer_grn(
        adata, "Ductal", groupby="cell_type", tips=PANCREAS_TIPS, targets=targets, regulators=regulators
    )
    return adata
