"""Deferral of SIGINT."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from scgrn._utils.interrupts import (
    call_deferring_interrupts,
    deliver_deferred_interrupt,
    install_interrupt_handler,
)


@pytest.fixture
def events():
    """A log to which a custom SIGINT handler appends."""
    log = []
    previous_handler = signal.signal(signal.SIGINT, lambda *_: log.append("handler"))
    yield log
    signal.signal(signal.SIGINT, previous_handler)


def send_sigint_and_log(events):
    signal.raise_signal(signal.SIGINT)
    events.append("returned")
    return 7


def test_custom_handler_runs_once_after_the_call_and_is_restored(events):
    handler = signal.getsignal(signal.SIGINT)
    assert call_deferring_interrupts(send_sigint_and_log, events) == 7
    assert events == ["returned", "handler"]
    assert signal.getsignal(signal.SIGINT) is handler


def test_nested_call_defers_until_explicit_delivery(events):
    def run_outer():
        call_deferring_interrupts(send_sigint_and_log, events)
        events.append("before delivery")
        deliver_deferred_interrupt()
        events.append("after delivery")

    call_deferring_interrupts(run_outer)
    assert events == ["returned", "before delivery", "handler", "after delivery"]


def test_installed_handler_defers_only_during_a_deferred_call(events):
    handler = signal.getsignal(signal.SIGINT)
    with install_interrupt_handler():
        call_deferring_interrupts(send_sigint_and_log, events)
        send_sigint_and_log(events)
    assert events == ["returned", "handler", "handler", "returned"]
    assert signal.getsignal(signal.SIGINT) is handler


def test_ignored_signal_stays_ignored(events):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    call_deferring_interrupts(send_sigint_and_log, events)
    assert events == ["returned"]
    assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN


def test_keyboard_interrupt_takes_precedence_over_the_function_error(events):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        call_deferring_interrupts(lambda: send_sigint_and_log(events) / 0)
    assert events == ["returned"]


def test_worker_thread_does_not_replace_the_handler(events):
    with ThreadPoolExecutor(1) as pool:
        handler = pool.submit(call_deferring_interrupts, signal.getsignal, signal.SIGINT).result()
    assert handler is signal.getsignal(signal.SIGINT)
