"""Calls between kernels, and Ctrl-C at each point where numba or llvmlite calls Python from native code."""

import weakref
from typing import NamedTuple

import numpy as np
import pytest

from scgrn._simd.compilation import compile_kernel
from tests.helpers.interrupts import send_sigint_on_call


class Operands(NamedTuple):
    values: np.ndarray
    offset: float


def make_kernel():
    def add_offset(operands):
        operands.values[0] += operands.offset
        return operands.values, operands.offset

    return compile_kernel(add_offset)


def assert_kernel_is_usable(kernel):
    values, offset = kernel(Operands(np.ones(2), 2.0))
    assert (values.tolist(), offset) == ([3, 1], 2)


def test_sigint_while_boxing_results_raises_keyboard_interrupt():
    kernel = make_kernel()
    assert_kernel_is_usable(kernel)
    with pytest.raises(KeyboardInterrupt), send_sigint_on_call("_numba_unpickle"):
        kernel(Operands(np.ones(2), 2.0))
    assert_kernel_is_usable(kernel)


@pytest.mark.parametrize(
    "function_name", ["typeof_pyval", "_raw_object_cache_getbuffer", "_raw_object_cache_notify", "__del__"]
)
def test_sigint_in_a_callback_of_the_first_call_raises_keyboard_interrupt(function_name):
    kernel = make_kernel()
    with pytest.raises(KeyboardInterrupt), send_sigint_on_call(function_name):
        kernel(Operands(np.ones(2), 2.0))
    assert_kernel_is_usable(kernel)


def test_sigint_aborts_compilation_before_it_completes():
    kernel = make_kernel()
    with pytest.raises(KeyboardInterrupt), send_sigint_on_call("run_pass"):
        kernel(Operands(np.ones(2), 2.0))
    assert kernel.signatures == []
    assert_kernel_is_usable(kernel)


def test_callee_works_from_kernels_and_from_python_and_releases_its_arrays():
    @compile_kernel
    def scale_values(values, factor):
        if factor < 0:
            raise ValueError("negative factor")
        return values * factor

    @compile_kernel
    def sum_scaled_values(values, factor):
        return scale_values(values, 2).sum() + scale_values(values, factor).sum()

    values = np.arange(4.0)
    assert sum_scaled_values(values, 3) == 30
    assert scale_values.signatures == []  # no machine code of its own
    assert scale_values(values, 2).tolist() == [0, 2, 4, 6]
    reference = weakref.ref(values)
    del values
    assert reference() is None
    with pytest.raises(ValueError, match="negative factor"):
        sum_scaled_values(np.arange(4.0), -1)
