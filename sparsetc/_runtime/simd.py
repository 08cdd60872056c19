"""Explicit vectors for numba: one row of a narrow block is one value.

LLVM does not vectorise a short loop of unknown length well, but lowers explicit vectors on any CPU.
`lanes` is a tuple whose length, which is part of its type, gives the width of the block. A block
of uint16 holds the bits of float16, and its values are float32.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from sparsetc._runtime.half import from_half, to_half
from sparsetc._runtime.jit import intrinsic
from sparsetc._runtime.prefetch import CACHE_LINE, emit_prefetch


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    """Of a row, for intrinsics whose first two arguments are a C-ordered block and a row number."""
    block = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.gep(block.data, [builder.mul(row, row.type(vector.width))])
    stored = ir.VectorType(context.get_data_type(signature.args[0].dtype), vector.width)
    return builder.bitcast(first, stored.as_pointer())


def _row_of(block: Any, width: int) -> Vector:
    return Vector(types.float32 if block.dtype == types.uint16 else block.dtype, width)


def as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """A number in every lane, or a vector in another precision."""
    target = context.get_value_type(vector)
    if given == vector:
        return value
    if isinstance(given, Vector):
        widens = given.dtype.bitwidth < vector.dtype.bitwidth
        return builder.fpext(value, target) if widens else builder.fptrunc(value, target)
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(target(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.width)(None))


@intrinsic
def zero(_: Any, block: Any, lanes: Any) -> Any:
    vector = _row_of(block, len(lanes))

    def generate(context: Any, *_: Any) -> Any:
        return context.get_value_type(vector)(None)

    return vector(block, lanes), generate


@intrinsic
def load(_: Any, block: Any, row: Any, lanes: Any) -> Any:
    vector = _row_of(block, len(lanes))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        raw = builder.load(_address(context, builder, signature, arguments, vector), align=2)
        return from_half(context, builder, raw) if block.dtype == types.uint16 else raw

    return vector(block, row, lanes), generate


@intrinsic
def store(_: Any, block: Any, row: Any, value: Any) -> Any:
    vector = _row_of(block, value.width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        raw = as_vector(context, builder, arguments[2], value, vector)
        raw = to_half(context, builder, raw) if block.dtype == types.uint16 else raw
        builder.store(raw, _address(context, builder, signature, arguments, vector), align=2)

    return types.void(block, row, value), generate


@intrinsic
def prefetch(_: Any, block: Any, row: Any, lanes: Any) -> Any:
    vector = Vector(block.dtype, len(lanes))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = _address(context, builder, signature, arguments, vector)
        first = builder.bitcast(first, ir.IntType(8).as_pointer())
        for offset in range(0, vector.width * block.dtype.bitwidth // 8, CACHE_LINE):
            emit_prefetch(builder, builder.gep(first, [ir.IntType(32)(offset)]))

    return types.void(block, row, lanes), generate


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    """The result has the type of the left operand if that is a vector, else of the right one."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, Vector) else right if isinstance(right, Vector) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            as_vector(context, builder, value, given, signature.return_type)
            for value, given in zip(arguments, signature.args, strict=True)
        ]
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(python_operator)(lambda _: result_type)
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(python_operator, *operands)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
