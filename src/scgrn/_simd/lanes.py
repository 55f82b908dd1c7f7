"""A SIMD vector of 16 single-precision lanes.

Kernels solve one equation for 16 parameter sets in parallel. LLVM does not auto-vectorize so short a loop;
with this type the state stays in vector registers on any processor. Arithmetic broadcasts scalars. Arrays
of vectors are C-contiguous float32 with a last axis of length `LANE_COUNT`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from scgrn._simd.vectors import VectorType, define_intrinsic, make_codegen
from scgrn._simd.vectors import maximum as maximum
from scgrn._simd.vectors import minimum as minimum

LANE_COUNT = 16
type Lanes = Any  # exists only inside kernels

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_LLVM_FLOATS = ir.VectorType(ir.FloatType(), LANE_COUNT)
_LLVM_INTEGERS = ir.VectorType(ir.IntType(32), LANE_COUNT)
_LANES_TYPE = VectorType(types.float32, LANE_COUNT)


def _make_integer_constant(value: int) -> Any:
    return _LLVM_INTEGERS([value] * LANE_COUNT)


def _emit_row_pointer(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    if (array_type.dtype, array_type.layout) != (types.float32, "C"):
        raise TypeError(f"An array of lanes must be C-contiguous float32, not {array_type}.")
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _LLVM_FLOATS.as_pointer()), [row])


@define_intrinsic
def load(typing_context: Any, array: Any, row: Any) -> Any:
    """`array.reshape(-1, LANE_COUNT)[row]`, without a bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_pointer(context, builder, array, *arguments), align=4, typ=_LLVM_FLOATS)

    return _LANES_TYPE(array, types.intp), generate_code


@define_intrinsic
def store(typing_context: Any, array: Any, row: Any, values: Any) -> Any:
    """`array.reshape(-1, LANE_COUNT)[row] = values`, without a bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _emit_row_pointer(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, _LANES_TYPE), generate_code


@define_intrinsic
def broadcast(typing_context: Any, scalar: Any) -> Any:
    """`scalar` in every lane."""
    return _LANES_TYPE(scalar), make_codegen(lambda builder, values: values)


@define_intrinsic
def where_less(typing_context: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
    """In each lane, `if_true if a < b else if_false`."""

    def emit_code(builder: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), if_true, if_false)

    return _LANES_TYPE(a, b, if_true, if_false), make_codegen(emit_code)


@define_intrinsic
def any_above(typing_context: Any, values: Any, threshold: Any) -> Any:
    """`any(values > threshold)`."""

    def emit_code(builder: Any, values: Any, threshold: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(">", values, threshold), ir.IntType(LANE_COUNT))
        return cgutils.is_not_null(builder, mask)

    return types.boolean(values, threshold), make_codegen(emit_code)


@define_intrinsic
def absolute(typing_context: Any, values: Any) -> Any:
    """`abs(values)`, by clearing the sign bit."""

    def emit_code(builder: Any, values: Any) -> Any:
        bits = builder.bitcast(values, _LLVM_INTEGERS)
        return builder.bitcast(builder.and_(bits, _make_integer_constant(2**31 - 1)), _LLVM_FLOATS)

    return _LANES_TYPE(values), make_codegen(emit_code)


@define_intrinsic
def ldexp(typing_context: Any, values: Any, exponent: Any) -> Any:
    """`values * 2**n`, where the low mantissa bits of `exponent` hold the integer `n`."""

    def emit_code(builder: Any, values: Any, exponent: Any) -> Any:
        shifted = builder.shl(
            builder.bitcast(exponent, _LLVM_INTEGERS), _make_integer_constant(_MANTISSA_BITS)
        )
        return builder.bitcast(builder.add(builder.bitcast(values, _LLVM_INTEGERS), shifted), _LLVM_FLOATS)

    return _LANES_TYPE(values, exponent), make_codegen(emit_code)


@define_intrinsic
def extract_exponent(typing_context: Any, values: Any) -> Any:
    """`floor(log2(values))` for positive, normal values."""

    def emit_code(builder: Any, values: Any) -> Any:
        biased = builder.lshr(builder.bitcast(values, _LLVM_INTEGERS), _make_integer_constant(_MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, _make_integer_constant(_EXPONENT_BIAS)), _LLVM_FLOATS)

    return _LANES_TYPE(values), make_codegen(emit_code)


@define_intrinsic
def sqrt(typing_context: Any, values: Any) -> Any:
    def emit_code(builder: Any, values: Any) -> Any:
        signature, name = ir.FunctionType(_LLVM_FLOATS, [_LLVM_FLOATS]), f"llvm.sqrt.v{LANE_COUNT}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [values])

    return _LANES_TYPE(values), make_codegen(emit_code)
