"""The real data of the paper."""

import os
import re

import numpy as np
import pandas as pd
import rdata
from anndata import AnnData

from scgrn._anndata.results.scale import mark_as_ct
from scgrn._utils.docstrings import document_common_parameters
from scgrn.datasets._download import fetch_file

_URL = "https://raw.githubusercontent.com/cheeyeelim/BTR/8b58e810166e004cda3ca35e5ed3a5e2335b4a75/data/moig_raw_data.rda"
_SHA256 = "55fbe156755c3b86f0c72e5225e3d0a603358b07b71763e2bb3c8d7369575efd"
_CELL_TYPES = ["HSC", "LMPP", "PreMegE", "GMP", "CLP"]


@document_common_parameters
def moignard13(*, cache_dir: str | os.PathLike[str] | None = None) -> AnnData:
    """Single-cell qPCR of 18 transcription factors in 597 blood stem and progenitor cells of the mouse.

    From Moignard et al. (2013), Nat Cell Biol 15:363, doi:10.1038/ncb2709. The file `moig_raw_data.rda` (65 kB) is
    downloaded once from a fixed commit of the R package BTR, and its checksum is verified on every call.

    The values are dCt, already normalised to housekeepers: higher means lower expression, and 15 marks a non-detect.
    So the next step is `scgrn.pp.ct_to_expression(adata, limit=15)`.

    Parameters
    ----------
    {cache_dir}

    Returns
    -------
    Cells x genes, with:

    `X`
        dCt. Gene names are in lower case, as in the file; `sfpi1` is PU.1.
    `obs["cell_type"]`
        The sorted population: HSC, LMPP, PreMegE, GMP or CLP.
    `uns["measurement"]`
        Marks `X` as Ct, which the steps of `tl` reject.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.moignard13()  # doctest: +SKIP
    >>> scgrn.pp.ct_to_expression(adata, limit=15)  # doctest: +SKIP
    """
    table = rdata.read_rda(fetch_file(_URL, _SHA256, cache_dir))["moig_raw_data"]
    cells, genes = (pd.Index([str(name) for name in names], dtype=object) for names in table.axes)
    cell_types = pd.Categorical([re.sub(r"[^A-Za-z].*", "", cell) for cell in cells], categories=_CELL_TYPES)
    adata = AnnData(
        np.array(table, dtype=np.float64, order="C"),
        obs=pd.DataFrame({"cell_type": cell_types}, index=cells),
        var=pd.DataFrame(index=genes),
    )
    mark_as_ct(adata)
    return adata
