"""The decorators that compile every kernel."""

from collections.abc import Callable
from typing import Any, cast, override

from numba.core import event, types
from numba.core.registry import CPUDispatcher

from scgrn._simd.cache import make_kernel_cache
from scgrn._simd.pipeline import CalleeCompiler, KernelCompiler
from scgrn._utils.interrupts import call_deferring_interrupts, deliver_deferred_interrupt

_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # Fused multiply-add only: NaN, infinity and the order of sums keep their IEEE semantics.
    "fastmath": {"contract"},
}


class _CalleeDispatcher(CPUDispatcher):
    """The form of a function that other kernels call. It has no machine code of its own."""

    @override
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # A constant argument would otherwise compile another copy. LLVM propagates constants anyway.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    @override
    def add_overload(self, cres: Any) -> None:
        # numba finds the code of a call by its entry point, which can be any hashable object.
        self.targetctx.insert_user_function(cres.fndesc, cres.fndesc, [cres.library])
        self.overloads[tuple(cres.signature.args)] = cres._replace(entry_point=cres.fndesc)


class _KernelDispatcher(CPUDispatcher):
    """A dispatcher that defers Ctrl-C while it runs.

    numba calls Python from native code to type arguments and box results, and llvmlite does so during
    compilation. A KeyboardInterrupt there is discarded or becomes another error. Calls between kernels are
    native, and do not pass through `__call__`.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._callee = _CalleeDispatcher(function, targetoptions=options, pipeline_class=CalleeCompiler)
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._cache = make_kernel_cache(function)

    @property
    @override
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return call_deferring_interrupts(super().__call__, *args, **kwargs)


class _InterruptListener(event.Listener):
    """Delivers a deferred Ctrl-C between compiler passes, because a compilation can take many seconds."""

    @override
    def on_start(self, event: Any) -> None:
        deliver_deferred_interrupt()

    @override
    def on_end(self, event: Any) -> None:
        pass


event.register("numba:run_pass", _InterruptListener())


def _make_dispatcher[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return cast(Function, _KernelDispatcher(function, **_OPTIONS | options))


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, to run without the GIL, and cache it on disk."""
    return _make_dispatcher(function)


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function that is always inlined into kernels, so that the enclosing loop vectorizes."""
    return _make_dispatcher(function, forceinline=True)


def compile_borrowing[Function: Callable[..., Any]](function: Function) -> Function:
    """As :func:`compile_inline`, for a function that neither creates nor returns arrays.

    It counts no references. Those of a tuple of arrays would cost two atomic operations for each array and use.
    """
    return _make_dispatcher(function, forceinline=True, _nrt=False)
