"""Detection of control wells."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from scgrn._anndata.keys import SAMPLE_COLUMN, SAMPLE_TYPE_COLUMN
from scgrn._utils.names import require_known
from scgrn._utils.types import BoolArray
from scgrn.io._qpcr.fields import map_fields, normalize_label

# Excludes "control", which is often a condition, and "H20", which is a well of a 384-well plate.
_CONTROL_NAME_PATTERN = re.compile(
    r"(?<![a-z])(ntc|nrt|no[ _-]?(rt|template|cells?)|h2o"
    r"|(neg(ative)?|pos(itive)?)[ _.-]*(ctrl|control))(?![a-z])"
    r"|^(water|blank|empty|-rt|rt-)[ _-]*\d*$",
    re.IGNORECASE,
)
_CONTROL_TYPE_PATTERN = re.compile(
    r"(ntc|nac|nrt|ntp|opticalcalibrator|blank|standard|std|(neg|pos)(ative|itive)?(ctrl|control))\d*"
)


def detect_controls(obs: pd.DataFrame, control_names: Collection[str]) -> BoolArray:
    """Return the mask of the samples that are in `control_names`, or have a control's name or type."""
    sample_names = obs[SAMPLE_COLUMN].tolist()
    for name in control_names:
        require_known(name, sample_names, "a sample, but is in `control_names`")
    is_control = np.array(
        [name in control_names or bool(_CONTROL_NAME_PATTERN.search(name)) for name in sample_names]
    )
    if SAMPLE_TYPE_COLUMN in obs:
        is_control |= map_fields(is_control_type, obs[SAMPLE_TYPE_COLUMN].to_numpy())
    return is_control


def is_control_type(sample_type: str) -> bool:
    return _CONTROL_TYPE_PATTERN.fullmatch(normalize_label(sample_type)) is not None
