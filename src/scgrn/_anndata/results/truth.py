"""The stored ground truth of a simulated snapshot."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata import keys
from scgrn._anndata.results.scale import LOG1P_SCALE, LOG2_SCALE
from scgrn._anndata.results.tables import make_long_table
from scgrn._data.measurement import Measurement
from scgrn._data.noise_models import make_noise_model
from scgrn._model.gates import EXTERNAL_NAME
from scgrn._model.network import GeneKinetics, Network
from scgrn._utils.types import BoolArray, FloatArray

CONTROL_LABEL = "control"


def _list_parameter_rows(gene: str, kinetics: GeneKinetics) -> list[tuple[str, str, str, float]]:
    rates = dict(zip(("alpha", "alpha_2"), kinetics.alpha, strict=False)) | {"decay": kinetics.decay}
    optional = {"basal": kinetics.basal, "delay": kinetics.delay}
    rows = [(gene, name, "", value) for name, value in rates.items()]
    rows += [(gene, name, "", value) for name, value in optional.items() if value]
    for regulator, kappa, hill in zip(kinetics.gate.regulators, kinetics.kappa, kinetics.hill, strict=True):
        rows += [(gene, "kappa", regulator, kappa), (gene, "hill", regulator, hill)]
    return rows


def write_truth(
    adata: AnnData,
    network: Network,
    *,
    time: FloatArray,
    fate: Sequence[str],
    duration: float,
    splicing_rates: Mapping[str, float],
    knockouts: Sequence[str],
) -> None:
    """Store the simulated network, and each cell's true time, fate and knocked-out gene ("" for a control)."""
    targets = {gene: model for gene, model in network.items() if isinstance(model, GeneKinetics)}
    models = [(gene, str(targets[gene].gate) if gene in targets else EXTERNAL_NAME) for gene in network]
    edges = [
        (gate_input.regulator, gene, gate_input.sign)
        for gene, kinetics in targets.items()
        for gate_input in kinetics.gate.inputs
    ]
    parameters = [row for gene, kinetics in targets.items() for row in _list_parameter_rows(gene, kinetics)]
    parameters += [(gene, "splicing", "", rate) for gene, rate in splicing_rates.items()]
    if any(knockouts):
        adata.obs[keys.KNOCKOUT_COLUMN] = pd.Categorical([gene or CONTROL_LABEL for gene in knockouts])
    adata.obs[keys.TRUE_TIME_COLUMN] = time
    adata.obs[keys.TRUE_FATE_COLUMN] = pd.Categorical(fate)
    adata.uns[keys.TRUTH_KEY] = {
        "models": make_long_table(models, ["target", "model"]),
        "edges": make_long_table(edges, ["regulator", "target", "sign"]),
        "parameters": make_long_table(parameters, ["target", "parameter", "regulator", "value"]),
        "duration": duration,
        "root": str(adata.obs_names[np.argmin(time)]),
    }


def record_scale(adata: AnnData, measurement: Measurement, detected: BoolArray) -> None:
    """Record the scale and non-detects of simulated values, so that a fit infers the same `measurement`."""
    if measurement.scale == LOG1P_SCALE:
        adata.uns[keys.LOG1P_KEY] = {"base": measurement.log1p_base}
    elif measurement.scale == LOG2_SCALE:
        adata.uns[keys.MEASUREMENT_KEY] = {"scale": LOG2_SCALE}
    if make_noise_model(measurement).needs_detection_limits:
        adata.layers[keys.DETECTED_LAYER] = detected
