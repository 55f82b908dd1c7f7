"""10x data of the developing mouse pancreas."""

import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import rdata
from anndata import AnnData
from scipy import sparse

from scgrn._utils.docstrings import document_common_parameters
from scgrn.datasets._download import fetch_file

_URL = "https://raw.githubusercontent.com/GfellerLab/SuperCell/5de820e93ba4991b532ed2ac7ac7a09820bb0164/data/pancreas.rda"
_SHA256 = "df3719108994a3cb2c20aaed8083026c6f4532774ba656cbaa38eea10580d5cf"
# In the order of the file's cluster codes.
_CELL_TYPES = ["Ductal", "Ngn3 low EP", "Ngn3 high EP", "Pre-endocrine", "Beta", "Alpha", "Delta", "Epsilon"]


@document_common_parameters
def pancreas(*, cache_dir: str | os.PathLike[str] | None = None) -> AnnData:
    """10x counts of 2,000 genes in 3,696 cells of the mouse pancreas at E15.5, with four endocrine fates.

    From Bastidas-Ponce et al. (2019), Development 146:dev173849, doi:10.1242/dev.173849. The file `pancreas.rda`
    (2.6 MB) is downloaded once from a fixed commit of the R package SuperCell (Gfeller lab, GPL-3), and its checksum
    is verified on every call.

    Parameters
    ----------
    {cache_dir}

    Returns
    -------
    Cells x genes, with:

    `X`, `layers["unspliced"]`
        Raw spliced and unspliced counts, as sparse float32.
    `obs["clusters"]`
        The file's cluster codes, 0 to 7.
    `obs["cell_type"]`
        Their names, model-labelled from marker genes: Ductal, Ngn3 low EP, Ngn3 high EP and Pre-endocrine, then
        the fates Beta, Alpha, Delta and Epsilon.
    `obs["S_score"]`, `obs["G2M_score"]`
        The file's cell cycle scores.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.pancreas()  # doctest: +SKIP
    >>> scgrn.tl.diffmap(adata)  # doctest: +SKIP
    """
    # rdata warns about a class without a constructor.
    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "dgCMatrix": lambda slots, _: slots}
    dataset = rdata.read_rda(fetch_file(_URL, _SHA256, cache_dir), constructor_dict=constructors)["pancreas"]
    genes, cells = (pd.Index(names.tolist(), dtype=object) for names in dataset["emat"].Dimnames)
    metadata = dataset["meta"].loc[cells]
    cluster_codes = metadata["clusters"].to_numpy(dtype=int)
    obs = {
        "clusters": pd.Categorical(cluster_codes.astype(str)),
        "cell_type": pd.Categorical.from_codes(cluster_codes, _CELL_TYPES),
        "S_score": metadata["S.score"].to_numpy(),
        "G2M_score": metadata["G2M.score"].to_numpy(),
    }
    return AnnData(
        _convert_counts(dataset["emat"]),
        obs=pd.DataFrame(obs, index=cells),
        var=pd.DataFrame(index=genes),
        layers={"unspliced": _convert_counts(dataset["nmat"])},
    )


def _convert_counts(slots: SimpleNamespace) -> sparse.csr_matrix:
    """Convert the slots of R's genes x cells `dgCMatrix`, which is CSC, to a cells x genes CSR matrix."""
    return sparse.csr_matrix((slots.x, slots.i, slots.p), shape=tuple(slots.Dim[::-1]), dtype=np.float32)
