"""Deterministic delivery of SIGINT inside a chosen Python function."""

import signal
import sys
from contextlib import contextmanager


@contextmanager
def send_sigint_on_call(function_name):
    """Send SIGINT when a Python function of this name is first entered; fail if none is."""
    signaled_calls = []

    def handle_profile_event(frame, event, _):
        if event == "call" and frame.f_code.co_name == function_name:
            sys.setprofile(None)
            signaled_calls.append(function_name)
            signal.raise_signal(signal.SIGINT)

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setprofile(handle_profile_event)
    try:
        yield
    finally:
        sys.setprofile(None)
        final_handler = signal.signal(signal.SIGINT, previous_handler)
        assert signaled_calls, f"{function_name} was not called"
        assert final_handler is signal.default_int_handler
