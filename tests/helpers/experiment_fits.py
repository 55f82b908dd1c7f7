"""Fits to unspliced transcripts and to knocked-out cells, of a network with a self-activating gene."""

from functools import cache

import scgrn

NETWORK = {"a": "none", "b": "a+", "c": "b-", "d": "or(b+,d+)"}
SPLICING_RATES = {"a": 5.0, "b": 4.0, "c": 8.0, "d": 2.0}
KINETICS = {"duration": 6, "start": {"c": 1.0}, "kappa": {"d": 1.2}, "splicing": SPLICING_RATES}


@cache
def get_experiment_fit(*, has_controls=True):
    """Return a cached fit of the true gates, with knock-outs of `a` and `b`."""
    adata = scgrn.datasets.simulate(NETWORK, **KINETICS, knockouts=["a", "b"], n_cells=900, noise=0.03)
    scgrn.tl.fit_logic_models(
        adata,
        models={gene: NETWORK[gene] for gene in "bcd"},
        pseudotime="true_time",
        branches="true_fate",
        duration=6,
        delay=False,
        unspliced_layer="unspliced",
        perturbation_key="knockout",
        mask_obs=None if has_controls else (adata.obs["knockout"] != "control").to_numpy(),
    )
    return adata
