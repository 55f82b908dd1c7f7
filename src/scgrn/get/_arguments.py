"""Validation of the arguments that several accessors and plots share."""

from collections.abc import Iterable

import pandas as pd

from scgrn._model.gates import Gate
from scgrn._utils.names import require_known


def filter_by_target(table: pd.DataFrame, target: str | None, description: str) -> pd.DataFrame:
    """Return the rows of `target`, or all rows for None. `description` completes the error "... is not"."""
    if target is None:
        return table
    require_known(target, list(table["target"].unique()), description)
    return table[table["target"] == target].reset_index(drop=True)


def validate_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise ValueError(f"`min_score` must be between 0 and 1, not {min_score!r}.")


def validate_gate_regulators(gate: Gate, target: str, regulators: Iterable[str]) -> None:
    """Raise unless `gate` has at least one input and each of `regulators` is among its inputs."""
    if not gate.inputs:
        raise ValueError(f"The model {str(gate)!r} of {target!r} has no regulator. Pass another as `model`.")
    for regulator in regulators:
        require_known(regulator, gate.regulators, f"a regulator in {str(gate)!r}")
