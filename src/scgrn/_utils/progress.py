"""Progress bars, which are shown on a terminal and in a notebook, and never written to a file or a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_DELAY_SECONDS = 2
_BAR_FORMAT = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed} elapsed, {remaining} left]"


def _is_interactive() -> bool:
    stream = sys.stderr
    is_notebook = type(stream).__module__.startswith("ipykernel.")
    return is_notebook or (hasattr(stream, "isatty") and stream.isatty())


@contextmanager
def show_progress(description: str, total: int, initial: int = 0) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each of `total` tasks, of which `initial` are finished already."""
    if not _is_interactive():
        yield lambda: None
        return
    # Tasks differ in cost, so the time left is estimated from the mean rate instead of the recent one.
    with tqdm(
        desc=description,
        total=total,
        initial=initial,
        delay=_DELAY_SECONDS,
        leave=False,
        smoothing=0,
        bar_format=_BAR_FORMAT,
    ) as bar:
        yield bar.update
