"""Compare 64 products with a floor at once, and visit only those that pass."""

from typing import Any

from llvmlite import ir
from numba import types

from sparsetc._runtime.jit import intrinsic

CHUNK = 64


@intrinsic
def passing(_: Any, values: Any, start: Any, floor: Any) -> Any:
    """Bit j is clear if values[start + j] is below `floor`. An overflowed product is never below.

    `values` is float32, and must reach CHUNK places past `start`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.FloatType(), CHUNK)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        chunk = builder.load(address, align=4)
        first = builder.insert_element(vector(ir.Undefined), arguments[2], ir.IntType(32)(0))
        floors = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), CHUNK)(None))
        high = builder.fcmp_unordered(">=", chunk, floors)
        overflowed = builder.fcmp_ordered("==", chunk, vector([float("-inf")] * CHUNK))
        return builder.bitcast(builder.or_(high, overflowed), ir.IntType(CHUNK))

    return types.uint64(values, types.intp, types.float32), generate


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.uint64), generate


@intrinsic
def bit_count(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate
