"""The process-wide limit on the threads of BLAS."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from scgrn._utils.interrupts import call_deferring_interrupts, install_interrupt_handler


@lru_cache(maxsize=1)
def _get_threadpool_controller(_module_count: int) -> ThreadpoolController:
    """The library scan is slow, so it is repeated only after an import, which may load another BLAS."""
    # The scan can run in a ctypes callback, which discards exceptions.
    return call_deferring_interrupts(ThreadpoolController)


class _BlasThreadLimit:
    """A reference-counted limit: it applies to the whole process, so only the last holder removes it."""

    def __init__(self) -> None:
        self._lock, self._holder_count, self._exit_stack = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._holder_count == 0:
                controller = _get_threadpool_controller(len(sys.modules))
                self._exit_stack.enter_context(controller.limit(limits=1, user_api="blas"))
            self._holder_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holder_count -= 1
            if self._holder_count == 0:
                self._exit_stack.close()


_BLAS_THREAD_LIMIT = _BlasThreadLimit()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread: rounding is then independent of the core count, and no core is oversubscribed."""
    # This context encloses every loop over kernels, which would otherwise install the handler in each call.
    with install_interrupt_handler(), _BLAS_THREAD_LIMIT:
        yield
