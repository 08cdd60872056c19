"""Explicit vectors for numba: one row of a narrow block is one value.

LLVM does not vectorise a short loop of unknown length well, but lowers explicit vectors on any CPU.
`lanes` is a tuple whose length, which is part of its type, gives the width of the block.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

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
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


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
    vector = Vector(block.dtype, len(lanes))

    def generate(context: Any, *_: Any) -> Any:
        return context.get_value_type(vector)(None)

    return vector(block, lanes), generate


@intrinsic
def load(_: Any, block: Any, row: Any, lanes: Any) -> Any:
    vector = Vector(block.dtype, len(lanes))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, vector), align=4)

    return vector(block, row, lanes), generate


@intrinsic
def store(_: Any, block: Any, row: Any, value: Any) -> Any:
    vector = Vector(block.dtype, value.width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        converted = as_vector(context, builder, arguments[2], value, vector)
        builder.store(converted, _address(context, builder, signature, arguments, vector), align=4)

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

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                as_vector(context, builder, value, given, vector)
                for value, given in zip(arguments, signature.args, strict=True)
            ]
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return vector(left, right), generate

    @overload(python_operator)
    def on_vectors(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, Vector) or isinstance(right, Vector) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
