"""The sample table of a Biomark chip."""

import pandas as pd

from scgrn._anndata.keys import SAMPLE_COLUMN
from scgrn._utils.types import IntArray
from scgrn.io._qpcr.fields import FieldArray


def make_sample_table(names: FieldArray, inlets: IntArray) -> pd.DataFrame:
    """Return the name and inlet ID of each sample. An empty name defaults to the inlet ID."""
    inlet_ids = [f"S{inlet:02d}" for inlet in inlets]
    sample_names = [name or inlet_id for name, inlet_id in zip(names, inlet_ids, strict=True)]
    return pd.DataFrame({SAMPLE_COLUMN: sample_names, "inlet": inlet_ids})
