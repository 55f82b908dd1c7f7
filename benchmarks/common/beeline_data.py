"""The BEELINE simulations (Pratapa et al. 2020), with true times removed from the names and order of cells."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from benchmarks.common.harness import DATA_DIRECTORY

BEELINE_DIRECTORY = DATA_DIRECTORY / "beeline"
SYNTHETIC_NETWORKS = ("dyn-LI", "dyn-BF", "dyn-CY")
CURATED_NETWORKS = ("mCAD", "HSC", "GSD")


class NetworkCase(NamedTuple):
    """A snapshot and the network that generated it."""

    adata: AnnData
    root: str
    edges: pd.DataFrame  # regulator, target, sign; without self-loops
    rules: dict[str, str]  # each target's Boolean rule, as a Python expression


def read_beeline_expression(name: str) -> pd.DataFrame:
    """Return cells x genes of one data set, such as `HSC_2000_1`. A cell's name encodes its run and time."""
    return pd.read_csv(BEELINE_DIRECTORY / name / "ExpressionData.csv", index_col=0).T


def load_beeline_case(name: str, seed: int = 0) -> NetworkCase:
    """Load one data set with its cells shuffled and renamed, and BEELINE's `obsm["pseudotime"]`."""
    directory, expression = BEELINE_DIRECTORY / name, read_beeline_expression(name)
    expression = expression.iloc[np.random.default_rng(seed).permutation(len(expression))]
    pseudotime = pd.read_csv(directory / "PseudoTime.csv", index_col=0).reindex(expression.index)
    root_index = np.argmin([float(".".join(cell.split("_")[1:])) for cell in expression.index])
    cells = pd.Index([f"cell_{index}" for index in range(len(expression))])
    adata = AnnData(expression.set_axis(cells), obsm={"pseudotime": pseudotime.set_axis(cells)})
    edges = pd.read_csv(directory / "refNetwork.csv").set_axis(["regulator", "target", "sign"], axis=1)
    edges = edges[edges["regulator"] != edges["target"]].drop_duplicates(["regulator", "target"])
    edges["sign"] = edges["sign"].map({"+": 1, "-": -1})
    rules = pd.read_csv(BEELINE_DIRECTORY / "rules" / f"{name.split('_')[0]}.txt", sep="\t", index_col=0)
    return NetworkCase(adata, cells[root_index], edges, dict(rules["Rule"]))


def read_genie3_baselines() -> pd.Series:
    """Return the AUPRC ratio of scikit-learn's GENIE3 on each data set, which is stored with the data."""
    return pd.read_csv(BEELINE_DIRECTORY / "baseline.csv", index_col="dataset")["genie3"]
