"""The steady-state response of a fitted gate to its inputs."""

from collections.abc import Mapping

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from scgrn._inference.parameter_transforms import make_kinetics
from scgrn._utils.names import format_names
from scgrn._utils.types import FloatArray
from scgrn.get._arguments import validate_gate_regulators
from scgrn.get._stored_fit import read_fit


def response(
    adata: AnnData,
    target: str,
    levels: Mapping[str, ArrayLike],
    *,
    model: str | None = None,
    key: str = "logic_models",
) -> FloatArray:
    """Compute the target's steady-state level, synthesis over decay, at constant levels of its regulators.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`, and its key.
    target, model
        A fitted gene, and one of its models; by default the best. It is evaluated at its posterior mode.
    levels
        For each regulator of the model a number or an array, on the scale of the data.

    Returns
    -------
    The level on the scale of the data, in the shape to which `levels` broadcast.

    Examples
    --------
    >>> import scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", regulators="gX", pseudotime="true_time")
    >>> low, high = scgrn.get.response(adata, "gY", {"gX": [100, 900]})
    >>> bool(low < high)
    True
    """
    network_fit = read_fit(adata, key, [target])
    model_fit = network_fit.get_model(target, model)
    measurement = network_fit.dataset.genes[target].measurement
    gate = model_fit.gate
    validate_gate_regulators(gate, target, levels)
    if missing := [name for name in gate.regulators if name not in levels]:
        raise KeyError(f"`levels` lacks {format_names(missing)}.")
    kinetics = make_kinetics(gate, network_fit.compute_natural_parameters(target, model_fit))
    abundances = {name: measurement.to_abundance(np.asarray(levels[name], dtype=float)) for name in levels}
    return measurement.from_abundance(kinetics.compute_steady_state(abundances))
