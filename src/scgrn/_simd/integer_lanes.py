"""SIMD vectors of eight lanes, one for each regulator that a tree node evaluates, and their memory operations.

Most nodes have too few cells for a loop over cells to vectorize, so the lanes run across regulators.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from scgrn._simd.vectors import VectorType, define_intrinsic, emit_maximum, make_codegen

VECTOR_WIDTH = 8

_LLVM_INDEX = ir.IntType(32)
_LLVM_FLOAT_PAIR = ir.VectorType(ir.FloatType(), 2)
_TUPLE_TYPES = types.Tuple | types.UniTuple


def _make_vector_type(dtype: Any) -> VectorType:
    return VectorType(dtype, VECTOR_WIDTH)


_FLOAT_VECTOR, _INT_VECTOR = _make_vector_type(types.float32), _make_vector_type(types.int32)


def _make_index_constant(indices: Iterable[int]) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(_LLVM_INDEX, len(indices)), indices)


@define_intrinsic
def broadcast(typing_context: Any, scalar: Any) -> Any:
    """`scalar` in every lane, as a 32-bit float or integer."""
    vector_type = _FLOAT_VECTOR if isinstance(scalar, types.Float) else _INT_VECTOR
    return vector_type(scalar), make_codegen(lambda _, vector: vector)


@define_intrinsic
def get_lane_indices(typing_context: Any) -> Any:
    """The vector (0, ..., 7)."""
    return _INT_VECTOR(), lambda *_: _make_index_constant(range(VECTOR_WIDTH))


@define_intrinsic
def extract_lane(typing_context: Any, vector: Any, index: Any) -> Any:
    """`vector[index]`."""
    return vector.dtype(vector, index), lambda _, builder, __, arguments: builder.extract_element(*arguments)


@define_intrinsic
def reduce_max(typing_context: Any, vector: Any) -> Any:
    """`max(vector)`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (result,) = arguments
        for stride in (4, 2, 1):
            shuffle_mask = _make_index_constant(index ^ stride for index in range(VECTOR_WIDTH))
            result = emit_maximum(builder, result, builder.shuffle_vector(result, result, shuffle_mask))
        return builder.extract_element(result, _LLVM_INDEX(0))

    return vector.dtype(vector), generate_code


def _define_conversion(instruction: str, result_type: VectorType) -> Any:
    def convert_vector(typing_context: Any, vector: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(arguments[0], context.get_value_type(result_type))

        return result_type(vector), generate_code

    return define_intrinsic(convert_vector)


to_float32 = _define_conversion("sitofp", _FLOAT_VECTOR)
to_int32 = _define_conversion("sext", _INT_VECTOR)
to_int16 = _define_conversion("trunc", _make_vector_type(types.int16))
bitcast_to_int = _define_conversion("bitcast", _INT_VECTOR)
bitcast_to_float = _define_conversion("bitcast", _FLOAT_VECTOR)


def _to_pointer_type(numba_type: Any) -> Any:
    if isinstance(numba_type, _TUPLE_TYPES):
        return types.BaseTuple.from_types([_to_pointer_type(item_type) for item_type in numba_type])
    return types.CPointer(numba_type.dtype) if isinstance(numba_type, types.Array) else numba_type


@define_intrinsic
def to_pointer(typing_context: Any, array: Any) -> Any:
    """The data pointer of a contiguous array: indexing it needs no reference count or negative-index check.

    The array must be an argument from Python, which keeps it alive. Tuples are converted recursively.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def convert_value(numba_type: Any, value: Any) -> Any:
            if isinstance(numba_type, _TUPLE_TYPES):
                items = map(convert_value, numba_type, cgutils.unpack_tuple(builder, value), strict=True)
                return context.make_tuple(builder, _to_pointer_type(numba_type), list(items))
            if isinstance(numba_type, types.Array):
                return context.make_array(numba_type)(context, builder, value).data
            return value

        return convert_value(array, arguments[0])

    return _to_pointer_type(array)(array), generate_code


@define_intrinsic
def offset_pointer(typing_context: Any, pointer: Any, offset: Any) -> Any:
    """`pointer[offset:]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), generate_code


def _emit_vector_pointer(builder: Any, pointer: Any, index: Any, element_type: Any) -> Any:
    return builder.bitcast(
        builder.gep(pointer, [index]), ir.VectorType(element_type, VECTOR_WIDTH).as_pointer()
    )


def _emit_lane_pointer(builder: Any, pointer: Any, offsets: Any, lane: Any) -> Any:
    return builder.gep(pointer, [builder.zext(builder.extract_element(offsets, lane), ir.IntType(64))])


@define_intrinsic
def load(typing_context: Any, pointer: Any, index: Any) -> Any:
    """`pointer[index : index + 8]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element_type = context.get_value_type(pointer.dtype)
        return builder.load(_emit_vector_pointer(builder, arguments[0], arguments[1], element_type), align=1)

    return _make_vector_type(pointer.dtype)(pointer, types.int64), generate_code


@define_intrinsic
def store(typing_context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """`pointer[index : index + 8] = vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        base, offset, values = arguments
        builder.store(values, _emit_vector_pointer(builder, base, offset, values.type.element), align=1)

    return types.void(pointer, types.int64, _make_vector_type(pointer.dtype)), generate_code


@define_intrinsic
def gather(typing_context: Any, pointer: Any, start: Any, offsets: Any) -> Any:
    """`pointer[start + offsets]`, by scalar loads: the gather instruction is slower on many processors."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base = builder.gep(arguments[0], [arguments[1]])
        vector = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in map(_LLVM_INDEX, range(VECTOR_WIDTH)):
            element = builder.load(_emit_lane_pointer(builder, base, arguments[2], lane))
            vector = builder.insert_element(vector, element, lane)
        return vector

    return _make_vector_type(pointer.dtype)(pointer, types.int64, offsets), generate_code


@define_intrinsic
def scatter(typing_context: Any, pointer: Any, offsets: Any, vector: Any) -> Any:
    """`pointer[offsets] = vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for lane in map(_LLVM_INDEX, range(VECTOR_WIDTH)):
            destination = _emit_lane_pointer(builder, arguments[0], arguments[1], lane)
            builder.store(builder.extract_element(arguments[2], lane), destination)

    return types.void(pointer, offsets, _make_vector_type(pointer.dtype)), generate_code


@define_intrinsic
def pack_pair(typing_context: Any, first: Any, second: Any) -> Any:
    """Two float32 values in the 64 bits of a float64."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = ir.Constant(_LLVM_FLOAT_PAIR, ir.Undefined)
        for index, value in enumerate(arguments):
            pair = builder.insert_element(pair, value, _LLVM_INDEX(index))
        return builder.bitcast(pair, ir.DoubleType())

    return types.float64(types.float32, types.float32), generate_code


@define_intrinsic
def add_pairs(typing_context: Any, left: Any, right: Any) -> Any:
    """The elementwise sum of two packed pairs."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = builder.fadd(*(builder.bitcast(pair, _LLVM_FLOAT_PAIR) for pair in arguments))
        return builder.bitcast(total, ir.DoubleType())

    return types.float64(left, right), generate_code


@define_intrinsic
def unpack_pairs(typing_context: Any, pairs: Any) -> Any:
    """Deinterleave eight packed pairs into a vector of first elements and a vector of second elements."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = builder.bitcast(arguments[0], ir.VectorType(ir.FloatType(), 2 * VECTOR_WIDTH))
        masks = [_make_index_constant(range(start, 2 * VECTOR_WIDTH, 2)) for start in (0, 1)]
        return cgutils.pack_array(builder, [builder.shuffle_vector(floats, floats, mask) for mask in masks])

    return types.UniTuple(_FLOAT_VECTOR, 2)(pairs), generate_code


@define_intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """The number of set bits."""
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])
