"""Deferral of SIGINT (Ctrl-C) during calls into native code that cannot propagate KeyboardInterrupt.

Python runs a signal handler in the next Python frame of the main thread. If native code called that frame
and ignores its error, the KeyboardInterrupt is lost, or becomes a SystemError.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class _DeferringHandler:
    """Forwards a signal to the handler that it replaces, or records it while `is_deferring` is set."""

    def __init__(self, original: Callable[[int, FrameType | None], Any]) -> None:
        self.original = original
        self.is_deferring = False
        self.pending: tuple[int, FrameType | None] | None = None

    def __call__(self, signal_number: int, frame: FrameType | None) -> None:
        self.pending = signal_number, frame
        if not self.is_deferring:
            self.deliver_pending()

    def deliver_pending(self) -> None:
        if self.pending is not None:
            arguments, self.pending = self.pending, None
            self.original(*arguments)


def _get_interrupt_handler() -> Any:
    """Return the SIGINT handler, or None outside the main thread, where no handler runs."""
    is_main_thread = threading.get_ident() == threading.main_thread().ident
    return signal.getsignal(signal.SIGINT) if is_main_thread else None


@contextmanager
def install_interrupt_handler() -> Iterator[None]:
    """Install the deferring handler. Around a loop, this saves two system calls in each deferred call."""
    original = _get_interrupt_handler()
    # SIG_IGN, SIG_DFL and native handlers are not callable, and raise no exception.
    if not callable(original) or isinstance(original, _DeferringHandler):
        yield
        return
    handler = _DeferringHandler(original)
    try:
        signal.signal(signal.SIGINT, handler)
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is handler:
            signal.signal(signal.SIGINT, original)


def call_deferring_interrupts[**Parameters, Result](
    function: Callable[Parameters, Result], /, *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    """Call `function`, and run the SIGINT handler afterwards if the signal arrived during the call."""
    handler = _get_interrupt_handler()
    if not isinstance(handler, _DeferringHandler):
        if not callable(handler):
            return function(*args, **kwargs)
        with install_interrupt_handler():
            return call_deferring_interrupts(function, *args, **kwargs)
    if handler.is_deferring:  # a nested call: the outermost one delivers the signal
        return function(*args, **kwargs)
    try:
        handler.is_deferring = True
        return function(*args, **kwargs)
    finally:
        handler.is_deferring = False
        handler.deliver_pending()


def deliver_deferred_interrupt() -> None:
    """Run the SIGINT handler now if a signal is pending. Call this only where an exception can propagate."""
    if isinstance(handler := _get_interrupt_handler(), _DeferringHandler):
        handler.deliver_pending()
