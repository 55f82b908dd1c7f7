"""The two simulations of Ocone et al. 2015."""

from anndata import AnnData

from scgrn._utils.types import RngLike
from scgrn.datasets._sampling import Sampling
from scgrn.datasets._simulate import simulate

_MAX_DURATION = 1000.0


def ffl(
    n_cells: int = 300,
    *,
    noise: float = 0.0,
    noise_kind: str = "additive",
    sampling: Sampling = "uniform",
    rng: RngLike = 0,
) -> AnnData:
    """The incoherent feed-forward loop of supplement 2.1.1: gX grows, gY is `gX+`, and gZ is `or(gX+,gY-)`.

    Arguments and result are those of :func:`simulate`.

    Examples
    --------
    >>> import scgrn
    >>> scgrn.datasets.ffl().shape
    (300, 3)
    """
    return simulate(
        {"gX": "external", "gY": "gX+", "gZ": "or(gX+,gY-)"},
        logistic={"gX": (1 / 7, 1000.0)},
        alpha=100.0,
        decay=0.25,
        kappa={"+": 400.0, "-": 200.0},
        hill={"+": 20.0, "-": 10.0},
        start={"gX": 320.0, "gZ": 400.0},
        stop={"gX": 960.0},
        duration=_MAX_DURATION,
        system_noise=2.0,
        n_cells=n_cells,
        noise=noise,
        noise_kind=noise_kind,
        sampling=sampling,
        rng=rng,
    )


def toggle_switch(
    n_cells: int = 400,
    *,
    noise: float = 20.0,
    noise_kind: str = "additive",
    sampling: Sampling = "uniform",
    rng: RngLike = 0,
) -> AnnData:
    """The nested toggle switches of supplement 2.2.1, with four fates.

    gA and gB inhibit each other. gA activates a second switch between gC and gD, and gB one between gE and gF.
    Arguments and result are those of :func:`simulate`.

    Examples
    --------
    >>> import scgrn
    >>> list(scgrn.datasets.toggle_switch().obs["true_fate"].cat.categories)
    ['gC', 'gD', 'gE', 'gF']
    """
    fates = {"gC": "and(gA+,gD-)", "gD": "and(gA+,gC-)", "gE": "and(gB+,gF-)", "gF": "and(gB+,gE-)"}
    return simulate(
        {"gA": "gB-", "gB": "gA-"} | fates,
        alpha=250.0,
        decay=0.25,
        kappa={"+": 400.0, "-": 200.0},
        hill={"+": 20.0, "-": 2.0},
        start={"gA": 303.0, "gB": 303.0},
        stop=dict.fromkeys(fates, 960.0),
        fate_genes=fates,
        duration=_MAX_DURATION,
        system_noise=6.0,
        n_cells=n_cells,
        noise=noise,
        noise_kind=noise_kind,
        sampling=sampling,
        rng=rng,
    )
