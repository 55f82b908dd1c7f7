"""The validated options of a fit."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from scgrn._data.emulators import EMULATOR_KINDS
from scgrn._utils.checkpoints import CheckpointDirectory, create_checkpoint_directory
from scgrn._utils.names import require_choice
from scgrn._utils.tasks import get_worker_count
from scgrn._utils.validation import is_positive, require_count

type TimeSource = Literal["pseudotime", "mean_duration", "branch_durations", "collection_time"]


@dataclass(frozen=True, kw_only=True)
class FitConfig:
    """Construction raises a ValueError for options that are invalid for any data.

    `time_source` is what the time axis is derived from. The other fields are documented in
    `tl.fit_logic_models`; None means that the data decide.
    """

    time_source: TimeSource = "pseudotime"
    decay_prior: tuple[float, float] | None = None
    emulator: str = "gp"
    delay: bool | float | None = None
    basal: bool | None = None
    retime: bool | None = None
    screen: bool | None = None
    n_resamples: int = 0
    seed: int = 0
    n_jobs: int | None = None
    client: Any = None
    checkpoint_dir: CheckpointDirectory = None

    def __post_init__(self) -> None:
        require_choice("emulator", self.emulator, EMULATOR_KINDS)
        require_choice("basal", self.basal, (None, True, False))
        require_choice("retime", self.retime, (None, True, False))
        require_choice("screen", self.screen, (None, True, False))
        delay, decay_prior = self.delay, self.decay_prior
        if delay is not None and delay != 0 and not is_positive(delay):
            raise ValueError(f"`delay` must be None, True, False or a positive time, not {delay!r}.")
        if delay and delay is not True and decay_prior is not None and not self.has_real_time:
            raise ValueError("A `delay` in real time needs `duration` or `collection_time`.")
        if decay_prior is not None and (
            np.shape(decay_prior) != (2,) or not all(map(is_positive, decay_prior))
        ):
            raise ValueError(f"`decay_prior` must be a positive mean and SD, not {decay_prior!r}.")
        require_count("n_resamples", self.n_resamples, 0)
        get_worker_count(self.n_jobs, self.client)  # validates both
        create_checkpoint_directory(self.checkpoint_dir)

    @property
    def has_real_time(self) -> bool:
        """Whether the length of the time axis is known."""
        return self.time_source != "pseudotime"

    @property
    def has_fixed_time_axis(self) -> bool:
        """Whether the given times rule out a time warp, unless `retime` requests one."""
        return self.time_source in ("branch_durations", "collection_time")

    @property
    def time_unit(self) -> str:
        return "time" if self.has_real_time or self.decay_prior is not None else "branch length"
