"""The cache through which the steps of `tl.infer_grn` read each matrix only once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from scgrn._anndata.results.provenance import compute_digest

_shared_readings: ContextVar[dict[str, Any] | None] = ContextVar("shared_readings", default=None)


@contextmanager
def share_readings() -> Iterator[None]:
    """Within this context, in which no matrix may change, each is read, logged and reduced to features once."""
    token = _shared_readings.set({})
    try:
        yield
    finally:
        _shared_readings.reset(token)


def compute_shared[Result](
    compute: Callable[[], Result], list_inputs: Callable[[], tuple[Any, ...]]
) -> Result:
    """Return `compute()`. Within :func:`share_readings` it is called once for the same `list_inputs()`."""
    if (results := _shared_readings.get()) is None:
        return compute()
    if (digest := compute_digest(*list_inputs())) not in results:
        results[digest] = compute()
    result: Result = results[digest]
    return result
