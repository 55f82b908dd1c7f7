"""The activities of `tl.score_regulators`, in the form that scanpy's plots and tests take."""

from copy import deepcopy

from anndata import AnnData

from scgrn._anndata.keys import ACTIVITY_KEY, get_colors_key
from scgrn._anndata.results.activity import read_activities


def regulator_activity(adata: AnnData, key: str = ACTIVITY_KEY) -> AnnData:
    """Return the activities that `tl.score_regulators` stored, as an AnnData of cells x regulators.

    Returns
    -------
    A new object with copies of `obs`, its colors and the embeddings, so that
    `sc.pl.umap(scgrn.get.regulator_activity(adata), color="Arx")` shows the activity of Arx.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> scgrn.tl.score_regulators(adata)
    >>> "gX" in scgrn.get.regulator_activity(adata).var_names
    True
    """
    activities = read_activities(adata, key)
    color_keys = [name for name in map(get_colors_key, adata.obs) if name in adata.uns]
    return AnnData(
        activities.copy(),
        obs=adata.obs.copy(),
        obsm={name: values.copy() for name, values in adata.obsm.items() if name != key},
        uns={name: deepcopy(adata.uns[name]) for name in color_keys},
    )
