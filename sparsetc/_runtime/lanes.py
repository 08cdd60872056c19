"""Operations on the vectors of `simd` beyond arithmetic: fill, convert, compare and reduce."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparsetc._runtime.dense import LANES
from sparsetc._runtime.jit import intrinsic
from sparsetc._runtime.simd import Vector, as_vector


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        lanes = ir.VectorType(ir.IntType(32), half)
        halves = (lanes(list(range(first, first + half))) for first in (0, half))
        vector = combine(*(builder.shuffle_vector(vector, vector, part) for part in halves))
    return builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A float in every lane."""
    vector = Vector(number, LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_vector(context, builder, arguments[0], number, vector)

    return vector(number), generate


@intrinsic
def difference(_: Any, left: Any, right: Any) -> Any:
    """left − right, in the higher of their precisions."""
    vector = max(left, right, key=lambda given: given.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return builder.fsub(*(as_vector(context, builder, *pair, vector) for pair in pairs))

    return vector(left, right), generate


@intrinsic
def in_float64(_: Any, values: Any) -> Any:
    vector = Vector(types.float64, values.width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_vector(context, builder, arguments[0], values, vector)

    return vector(values), generate


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _larger(
            builder, arguments[0], as_vector(context, builder, arguments[1], right, left)
        )

    return left(left, right), generate


@intrinsic
def smaller(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _smaller(builder, *arguments)

    return left(left, left), generate


@intrinsic
def square_root(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        name = f"llvm.sqrt.v{values.width}f{values.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return values(values), generate


@intrinsic
def not_above(_: Any, left: Any, right: Any) -> Any:
    """A mask whose bit j is clear if lane j of `left` exceeds `right`. NaN exceeds nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = as_vector(context, builder, arguments[1], right, left)
        bits = builder.fcmp_unordered("<=", arguments[0], limits)
        return builder.zext(builder.bitcast(bits, ir.IntType(left.width)), ir.IntType(64))

    return types.uint64(left, right), generate


@intrinsic
def lane_sum(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, arguments[0], builder.fadd)

    return values.dtype(values), generate


@intrinsic
def lane_max(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, arguments[0], lambda left, right: _larger(builder, left, right))

    return values.dtype(values), generate


@intrinsic
def nth_smallest(_: Any, left: Any, right: Any, n: Any) -> Any:
    """Of the lanes of both vectors, counting from 0. It is Batcher's bitonic sort."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = 2 * left.width
        lanes, picks = range(size), ir.VectorType(ir.IntType(32), size)
        values = builder.shuffle_vector(arguments[0], arguments[1], picks(list(lanes)))
        for run in (1 << bits for bits in range(1, size.bit_length())):
            for gap in (run >> bits for bits in range(1, run.bit_length())):
                others = builder.shuffle_vector(values, values, picks([at ^ gap for at in lanes]))
                ends = _smaller(builder, values, others), _larger(builder, values, others)
                chosen = [at + size * (bool(at & gap) != bool(at & run)) for at in lanes]
                values = builder.shuffle_vector(*ends, picks(chosen))
        return builder.extract_element(values, arguments[2])

    return left.dtype(left, left, types.intp), generate


@intrinsic
def lane_min(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, arguments[0], lambda left, right: _smaller(builder, left, right))

    return values.dtype(values), generate
