"""How kernels read dense rows of any stored type, a value or `LANES` values at a time.

X is a C-ordered array of floats, or `AnyRows`. Each type of X has the whole search compiled again,
so all the other ways to store rows share that one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparsetc._runtime.half import from_half
from sparsetc._runtime.jit import intrinsic
from sparsetc._runtime.prefetch import CACHE_LINE, emit_prefetch
from sparsetc._runtime.simd import Vector, as_vector

LANES = 16  # one AVX-512 register of float32, or two of AVX2
KINDS: tuple[Any, ...] = (np.float16, np.int8, np.uint8, np.float32, np.float64)
HALF, SIGNED, UNSIGNED = range(3)
_INDEX = ir.IntType(32)
_UNSCALED = np.ones(1, np.float32)


class AnyRows(NamedTuple):
    """Rows of the type `KINDS[kind]`, with any strides, which read in the precision of `one`.

    `first` is the first value's bytes. Row i is multiplied by `scales[i * scale_step]`.
    """

    first: Any
    n_columns: int
    row_stride: int
    stride: int
    kind: int
    scales: Any
    scale_step: int
    one: Any


def any_rows(values: Any, scales: Any, precision: Any) -> AnyRows:
    first = np.asarray(values)[:1, :1].view(np.uint8)
    own = _UNSCALED.view() if scales is None else scales.view(np.ndarray)
    first.flags.writeable = own.flags.writeable = False
    layout = values.shape[1], *values.strides, KINDS.index(values.dtype.type)
    fields: Any = first, *layout, own, int(scales is not None), np.dtype(precision).type(1)
    return AnyRows(*fields)


class _Fields:
    """What generated code needs of either kind of X."""

    def __init__(self, context: Any, builder: Any, X: Any, value: Any) -> None:
        if isinstance(X, types.Array):
            assert X.layout == "C"
            array = context.make_array(X)(context, builder, value)
            self.n_columns = builder.extract_value(array.shape, 1)
            self.row_stride = builder.extract_value(array.strides, 0)
            self.stride = self.row_stride.type(X.dtype.bitwidth // 8)
        else:
            parts = AnyRows(*cgutils.unpack_tuple(builder, value, len(X)))
            array = context.make_array(X[0])(context, builder, parts.first)
            self.n_columns, self.row_stride, self.stride, self.kind = parts[1:5]
            self.scales = context.make_array(X[5])(context, builder, parts.scales).data
            self.scale_step = parts.scale_step
        self.start = builder.bitcast(array.data, ir.IntType(8).as_pointer())


def _read_type(X: Any) -> Any:
    return X.dtype if isinstance(X, types.Array) else X[-1]


def address_of(context: Any, builder: Any, X: Any, value: Any, row: Any, column: Any) -> Any:
    """The address of a cell of X, or of any C-ordered 2-D array, as a pointer to bytes."""
    fields = _Fields(context, builder, X, value)
    offset = builder.add(builder.mul(row, fields.row_stride), builder.mul(column, fields.stride))
    return builder.gep(fields.start, [offset])


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _gathered(builder: Any, address: Any, stride: Any, size: int, raw: Any) -> Any:
    """A vector of values of `size` bytes, which lie `stride` bytes apart."""
    values = cgutils.alloca_once(builder, raw)
    with builder.if_else(builder.icmp_signed("==", stride, stride.type(size)), likely=True) as ways:
        with ways[0]:
            builder.store(_load(builder, address, raw), values)
        with ways[1], cgutils.for_range(builder, stride.type(raw.count)) as lane:
            one = _load(
                builder, builder.gep(address, [builder.mul(lane.index, stride)]), raw.element
            )
            builder.store(builder.insert_element(builder.load(values), one, lane.index), values)
    return builder.load(values)


def _read(context: Any, builder: Any, X: Any, arguments: Any, vector: Vector) -> Any:
    address, floats = address_of(context, builder, X, *arguments), context.get_value_type(vector)
    if isinstance(X, types.Array):
        return _load(builder, address, floats)
    fields, single = _Fields(context, builder, X, arguments[0]), Vector(types.float32, vector.width)
    scale = builder.load(builder.gep(fields.scales, [builder.mul(arguments[1], fields.scale_step)]))
    scales = as_vector(context, builder, scale, types.float32, single)
    result, end = cgutils.alloca_once(builder, floats), builder.append_basic_block()
    switch = builder.switch(fields.kind, end)
    for number, kind in enumerate(KINDS if vector.dtype == types.float64 else KINDS[:-1]):
        switch.add_case(number, case := builder.append_basic_block())
        builder.position_at_end(case)
        size = np.dtype(kind).itemsize
        raw = ir.VectorType(ir.IntType(8 * size), vector.width)
        values = _gathered(builder, address, fields.stride, size, raw)
        if kind is np.float16:
            values = from_half(context, builder, values)
        elif size == 1:
            values = (builder.sitofp if kind is np.int8 else builder.uitofp)(values, scales.type)
        else:
            values = builder.bitcast(values, floats if kind is np.float64 else scales.type)
        if kind is not np.float64:
            values = as_vector(context, builder, builder.fmul(values, scales), single, vector)
        builder.store(values, result)
        builder.branch(end)
    builder.position_at_end(end)
    return builder.load(result)


@intrinsic
def column_count(_: Any, X: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _Fields(context, builder, X, arguments[0]).n_columns

    return types.intp(X), generate


@intrinsic
def packed_kind(_: Any, X: Any) -> Any:
    """The kind of `AnyRows` whose values lie side by side; otherwise −1."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = _Fields(context, builder, X, arguments[0])
        found = index = fields.stride.type(-1)
        for number, kind in enumerate(() if isinstance(X, types.Array) else KINDS):
            is_it = builder.icmp_signed("==", fields.kind, index.type(number))
            is_packed = builder.icmp_signed(
                "==", fields.stride, index.type(np.dtype(kind).itemsize)
            )
            found = builder.select(builder.and_(is_it, is_packed), index.type(number), found)
        return found

    return types.intp(X), generate


@intrinsic
def packed_as(_: Any, X: Any, kind: Any) -> Any:
    """X, whose `packed_kind` is this constant. Inlined code then reads it with no branches."""
    if not isinstance(kind, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, index = arguments[0], context.get_value_type(types.intp)
        known = {"kind": kind.literal_value, "stride": KINDS[kind.literal_value]().itemsize}
        for name, value in {} if isinstance(X, types.Array) else known.items():
            rows = builder.insert_value(rows, index(value), AnyRows._fields.index(name))
        return rows

    return X(X, kind), generate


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

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        fields, index = _Fields(context, builder, X, arguments[0]), arguments[1].type
        first = address_of(context, builder, X, arguments[0], arguments[1], index(0))
        line = index(CACHE_LINE)
        is_dense = builder.icmp_unsigned("<=", fields.stride, index(8))
        size = builder.select(is_dense, builder.mul(fields.n_columns, fields.stride), index(0))
        end = builder.add(size, index(CACHE_LINE - 1))
        with cgutils.for_range_slice(builder, index(0), end, line) as (offset, _):
            emit_prefetch(builder, builder.gep(first, [offset]))

    return types.void(X, types.intp), generate
