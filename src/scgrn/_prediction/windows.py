"""The time span and the initial state of a simulation on one branch."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from scgrn._prediction.arguments import Level, parse_gene_values, parse_number
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._utils.names import require_choice, require_known, to_name_list
from scgrn._utils.types import FloatArray

type Start = Literal["committed", "root"] | float | Mapping[str, float]


class SimulationWindow(NamedTuple):
    branch: int
    times: FloatArray  # the output times; the simulation starts at the first
    state: FloatArray  # initial abundance
    proteins: FloatArray  # initial inputs of the gates that have a delay
    onset: float  # of the intervention
    given_levels: Mapping[int, float]  # the entries of `state` that override the emulators


def _get_branch_index(reference: ReferenceTrajectories, name: str) -> int:
    require_known(name, reference.branches, "a fitted branch")
    return reference.branches.index(name)


def _resolve_start_time(
    reference: ReferenceTrajectories, branch: int, start: Start, onset: float | None
) -> float:
    node_times, name = reference.get_branch_times(branch), reference.branches[branch]
    branch_start = start.get(name, "committed") if isinstance(start, Mapping) else start
    if isinstance(branch_start, str):
        require_choice("start", branch_start, ("committed", "root"))
        time = reference.find_commitment_time(branch) if branch_start == "committed" else float(node_times[0])
        return time if onset is None else min(time, onset)
    time = parse_number(branch_start, "`start`")
    if time > node_times[-1]:
        raise ValueError(f"`start` is {time:g}, but the branch {name!r} ends at time {node_times[-1]:.4g}.")
    if onset is not None and onset < time:
        raise ValueError(f"`onset` ({onset:g}) must not come before `start` ({time:g}).")
    return time


def make_windows(
    reference: ReferenceTrajectories,
    *,
    branches: str | Sequence[str] | None,
    start: Start,
    state: Mapping[str, Level] | None = None,
    onset: float | None = None,
    end: float | None = None,
    time_count: int = 2,
) -> list[SimulationWindow]:
    """One window for each of `branches`."""
    for name in start if isinstance(start, Mapping) else ():
        _get_branch_index(reference, name)
    onset = None if onset is None else parse_number(onset, "`onset`")
    levels = parse_gene_values(reference, "state", state, allow_high=True)
    windows = []
    for name in reference.branches if branches is None else to_name_list(branches):
        branch = _get_branch_index(reference, name)
        start_time = _resolve_start_time(reference, branch, start, onset)
        end_time = (
            float(reference.get_branch_times(branch)[-1]) if end is None else parse_number(end, "`end`")
        )
        onset_time = start_time if onset is None else onset
        if end_time <= onset_time:
            raise ValueError(
                f"On {name!r} the simulation would end at time {end_time:.4g}, but the perturbation begins at "
                f"{onset_time:.4g}. Give a later `end`, or an earlier `start` or `onset`."
            )
        abundance = reference.interpolate_branch(branch, np.array([start_time]))[0]
        proteins = reference.compute_proteins(branch, start_time)
        abundance[list(levels)] = proteins[list(levels)] = list(levels.values())
        times = np.linspace(start_time, end_time, time_count)
        windows.append(SimulationWindow(branch, times, abundance, proteins, onset_time, levels))
    if not windows:
        raise ValueError("`branches` must name at least one branch.")
    return windows
