"""A numba type for a SIMD vector of any element type and width, with its operators.

LLVM lowers its generic vectors to the instruction set of the host. Either operand may be a scalar.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_OPERATORS_BY_INSTRUCTION: dict[str, tuple[Any, ...]] = {
    "add": (operator.add, operator.iadd),
    "sub": (operator.sub, operator.isub),
    "mul": (operator.mul, operator.imul),
    "div": (operator.truediv, operator.itruediv),
    "and_": (operator.and_,),
    "or_": (operator.or_,),
    "xor": (operator.xor,),
    "shl": (operator.lshift,),
    "lshr": (operator.rshift,),
}


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.width))


def define_intrinsic(definition: Callable[..., Any]) -> Any:
    """Apply `numba.extending.intrinsic`, whose static type would count the typing context as an argument."""
    return intrinsic(definition)


def _find_vector_type(*numba_types: Any) -> Any:
    return next((numba_type for numba_type in numba_types if isinstance(numba_type, VectorType)), None)


def make_codegen(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a code generator that calls `emit(builder, *arguments)` with scalars broadcast to all lanes."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = _find_vector_type(signature.return_type, *signature.args)
        if vector_type.dtype == types.boolean:
            vector_type = _find_vector_type(*signature.args)
        zeros = context.get_value_type(vector_type)(None)
        shuffle_mask = ir.VectorType(ir.IntType(32), vector_type.width)(None)

        def to_vector(value: Any, numba_type: Any) -> Any:
            if isinstance(numba_type, VectorType):
                return value
            scalar = context.cast(builder, value, numba_type, vector_type.dtype)
            first_lane = builder.insert_element(zeros, scalar, ir.IntType(32)(0))
            return builder.shuffle_vector(first_lane, zeros, shuffle_mask)

        return emit(builder, *map(to_vector, arguments, signature.args, strict=True))

    return generate_code


def _is_float(vector: Any) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _make_emitter(instruction: str) -> Callable[..., Any]:
    def emit_instruction(builder: Any, a: Any, b: Any) -> Any:
        if _is_float(a):
            return getattr(builder, f"f{instruction}")(a, b, flags=("contract",))
        return getattr(builder, instruction)(a, b)

    return emit_instruction


def _emit_less(builder: Any, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(a) else builder.icmp_signed)("<", a, b)


def _register_operator(function: Any, emit: Callable[..., Any], *, is_comparison: bool = False) -> None:
    def infer_result_type(a: Any, b: Any) -> Any:
        vector_type = _find_vector_type(a, b)
        if is_comparison and vector_type is not None:
            return VectorType(types.boolean, vector_type.width)
        return vector_type

    type_callable(function)(lambda context: infer_result_type)
    for operand_types in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *operand_types)(make_codegen(emit))


for _instruction, _functions in _OPERATORS_BY_INSTRUCTION.items():
    for _function in _functions:
        _register_operator(_function, _make_emitter(_instruction))
_register_operator(operator.lt, _emit_less, is_comparison=True)
_register_operator(operator.gt, lambda builder, a, b: _emit_less(builder, b, a), is_comparison=True)


def emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    """Emit the instructions of :func:`maximum`."""
    return builder.select(_emit_less(builder, b, a), a, b)


def _emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_emit_less(builder, a, b), a, b)


@define_intrinsic
def maximum(typing_context: Any, a: Any, b: Any) -> Any:
    """In each lane, `a if a > b else b`."""
    return _find_vector_type(a, b)(a, b), make_codegen(emit_maximum)


@define_intrinsic
def minimum(typing_context: Any, a: Any, b: Any) -> Any:
    """In each lane, `a if a < b else b`."""
    return _find_vector_type(a, b)(a, b), make_codegen(_emit_minimum)


@define_intrinsic
def where(typing_context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """In each lane, `if_true if mask else if_false`."""
    signature = _find_vector_type(if_true, if_false)(mask, if_true, if_false)
    return signature, make_codegen(lambda builder, *arguments: builder.select(*arguments))
