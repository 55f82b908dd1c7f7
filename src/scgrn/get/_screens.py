"""The ranked results of perturbation screens, of fate drivers and of experiment design."""

import pandas as pd
from anndata import AnnData

from scgrn._anndata.keys import (
    DRIVERS_CALL,
    DRIVERS_KEY,
    EXPERIMENTS_CALL,
    EXPERIMENTS_KEY,
    SCREEN_CALL,
    SCREEN_KEY,
)
from scgrn._anndata.results.perturbation import read_prediction_table


def screen(adata: AnnData, key: str = SCREEN_KEY) -> pd.DataFrame:
    """Return the perturbations that `tl.screen_perturbations` simulated, largest effect first.

    Returns
    -------
    `gene`, `perturbation`, `level`
        The gene, the kind of perturbation, and the level at which it was clamped (NaN for a knock-down).
    `branch`
        For a gene as readout, the branch on which the effect is largest. For a fate, that fate.
    `effect`, `lower`, `upper`
        For a gene, its mean change over time as a fraction of its range; for a fate, the shift in its
        proportion. The interval is the central 95% of the draws.

    `attrs` holds the `readout` and its `readout_kind`, `"gene"` or `"fate"`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.screen_perturbations(adata, "gY")
    >>> scgrn.get.screen(adata).loc[0, ["gene", "perturbation"]].tolist()
    ['gX', 'knock_out']
    """
    return read_prediction_table(adata, key, SCREEN_CALL, "screen")


def drivers(adata: AnnData, key: str = DRIVERS_KEY) -> pd.DataFrame:
    """Return the regulators that `tl.rank_drivers` ranked, by decreasing `score` within each fate.

    Returns
    -------
    `fate`, `regulator`
        One row for each pair.
    `score`
        The fraction of the fate that the regulator's knock-out removes or adds, beyond the fraction of all fates
        that it removes. It is averaged over draws of the network.
    `sign`
        +1 if the fate needs the regulator, and -1 if the regulator opposes it.
    `lower`, `upper`
        The central 95% interval of `score`. A negative bound means that some draws have the other sign.
    `loss`
        The whole fraction of the fate that is removed; negative for a gain. It is high for a regulator that all
        fates need, whose `score` is low.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> scgrn.tl.rank_drivers(adata)
    >>> scgrn.get.drivers(adata)["regulator"][0]
    'gX'
    """
    return read_prediction_table(adata, key, DRIVERS_CALL, "drivers")


def experiments(adata: AnnData, key: str = EXPERIMENTS_KEY) -> pd.DataFrame:
    """Return the experiments that `tl.suggest_experiments` compared, by decreasing `separation`.

    Returns
    -------
    `experiment`
        A description of the perturbation, such as `"gA knock_out + gB knock_out"`.
    `gene`, `perturbation`, `level`, `gene_2`, `perturbation_2`, `level_2`
        Its components. The second is empty for a single perturbation.
    `branch`, `time`
        Where and when to measure the target.
    `model`, `rival`, `predicted`, `predicted_rival`
        The two gates, and what each predicts there on the scale of the data.
    `separation`
        The difference between the predictions, in SDs of one cell's measurement and of the predictions together.

    `attrs` holds the `target`.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> gates = ["or(gX+,gY-)", "or(gX-,gY+)"]
    >>> scgrn.tl.fit_logic_models(adata, models={"gY": "gX+", "gZ": gates}, pseudotime="true_time")
    >>> scgrn.tl.suggest_experiments(adata, "gZ", models=gates)
    >>> bool(scgrn.get.experiments(adata)["separation"][0] > 3)
    True
    """
    return read_prediction_table(adata, key, EXPERIMENTS_CALL, "experiments")
