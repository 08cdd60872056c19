"""How kernels read dense rows of any stored type, a value or `LANES` values at a time.

X is an array, or an array and a scale for each row. uint16 stands for the bits of float16. float64
reads as float64, and every other type as float32.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparsetc._runtime.jit import intrinsic
from sparsetc._runtime.prefetch import CACHE_LINE, emit_prefetch
from sparsetc._runtime.simd import Vector, as_vector

LANES = 16  # one AVX-512 register of float32, or two of AVX2
_INDEX = ir.IntType(32)


def has_feature(context: Any, name: str) -> bool:
    """Whether the processor that numba compiles for has this LLVM feature."""
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def _stored_type(X: Any) -> Any:
    return X if isinstance(X, types.Array) else X[0]


def _read_type(X: Any) -> Any:
    return types.float64 if _stored_type(X).dtype == types.float64 else types.float32


def _array(context: Any, builder: Any, X: Any, value: Any) -> Any:
    stored = value if isinstance(X, types.Array) else builder.extract_value(value, 0)
    return context.make_array(_stored_type(X))(context, builder, stored)


def address_of(context: Any, builder: Any, X: Any, value: Any, row: Any, column: Any) -> Any:
    """The address of a cell of a 2-D array, as a pointer to bytes."""
    array, stored = _array(context, builder, X, value), _stored_type(X)
    row_stride, stride = (builder.extract_value(array.strides, axis) for axis in (0, 1))
    if stored.layout == "C":
        stride = stride.type(stored.dtype.bitwidth // 8)
    offset = builder.add(builder.mul(row, row_stride), builder.mul(column, stride))
    return builder.gep(builder.bitcast(array.data, ir.IntType(8).as_pointer()), [offset])


def _from_half(context: Any, builder: Any, bits: Any, floats: Any) -> Any:
    width = floats.count
    if has_feature(context, "f16c"):
        return builder.fpext(builder.bitcast(bits, ir.VectorType(ir.HalfType(), width)), floats)
    # Elsewhere LLVM may call a library that is not loaded. Move the bits, and mend the exponent.
    words = ir.VectorType(_INDEX, width)
    moved = builder.shl(builder.sext(bits, words), words([13] * width))
    moved = builder.and_(moved, words([0x8FFFE000 - 2**32] * width))
    return builder.fmul(builder.bitcast(moved, floats), floats([2.0**112] * width))


def _read(context: Any, builder: Any, X: Any, arguments: Any, vector: Vector) -> Any:
    (value, row, column), stored = arguments, _stored_type(X)
    raw_type = ir.VectorType(context.get_value_type(stored.dtype), vector.width)

    def load(offset: int, kind: Any) -> Any:
        place = builder.add(column, column.type(offset))
        address = address_of(context, builder, X, value, row, place)
        return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)

    if stored.layout == "C":
        raw = load(0, raw_type)
    else:
        raw = raw_type(ir.Undefined)
        for lane in range(vector.width):
            raw = builder.insert_element(raw, load(lane, raw_type.element), _INDEX(lane))
    floats = context.get_value_type(vector)
    if stored.dtype == types.uint16:
        raw = _from_half(context, builder, raw, floats)
    elif stored.dtype in (types.int8, types.uint8):
        raw = (builder.sitofp if stored.dtype == types.int8 else builder.uitofp)(raw, floats)
    if isinstance(X, types.Array):
        return raw
    scales = context.make_array(X[1])(context, builder, builder.extract_value(value, 1))
    scale = builder.load(builder.gep(scales.data, [row]))
    return builder.fmul(raw, as_vector(context, builder, scale, X[1].dtype, vector))


@intrinsic
def column_count(_: Any, X: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_value(_array(context, builder, X, arguments[0]).shape, 1)

    return types.intp(X), generate


@intrinsic
def value_at(_: Any, X: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = _read(context, builder, X, arguments, Vector(_read_type(X), 1))
        return builder.extract_element(lane, _INDEX(0))

    return _read_type(X)(X, types.intp, types.intp), generate


@intrinsic
def values_at(_: Any, X: Any, row: Any, column: Any) -> Any:
    """`LANES` values from `column` on, which must all lie within the row."""
    vector = Vector(_read_type(X), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _read(context, builder, X, arguments, vector)

    return vector(X, types.intp, types.intp), generate


@intrinsic
def put(_: Any, block: Any, row: Any, column: Any, values: Any) -> Any:
    """Store a vector in a C-ordered block of floats, from `column` on."""
    vector = Vector(block.dtype, values.width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        converted = as_vector(context, builder, arguments[3], values, vector)
        address = address_of(context, builder, block, *arguments[:3])
        builder.store(converted, builder.bitcast(address, converted.type.as_pointer()), align=4)

    return types.void(block, types.intp, types.intp, values), generate


@intrinsic
def prefetch_values(_: Any, X: Any, row: Any) -> Any:
    """Ask for a whole row. Rows that are gathered at random end before the processor follows."""
    step = CACHE_LINE * 8 // _stored_type(X).dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value, row = arguments
        count = builder.extract_value(_array(context, builder, X, value).shape, 1)
        end = builder.add(count, count.type(step - 1))
        with cgutils.for_range_slice(builder, count.type(0), end, count.type(step)) as (column, _):
            emit_prefetch(builder, address_of(context, builder, X, value, row, column))

    return types.void(X, types.intp), generate
