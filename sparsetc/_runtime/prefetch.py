"""Ask for a row of X ahead of its use. Kernels that gather rows otherwise wait for memory."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparsetc._runtime.jit import intrinsic

CACHE_LINE = 64
PREFETCHED_LINES = 4  # the processor follows a longer row by itself


def emit_prefetch(builder: Any, address: Any) -> None:
    int32 = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, all_caches, as_data = int32(0), int32(3), int32(1)
    builder.call(
        function, [builder.bitcast(address, cgutils.voidptr_t), for_reading, all_caches, as_data]
    )


@intrinsic
def prefetch_row(_: Any, X: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
        first = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])
        for line in range(PREFETCHED_LINES):
            emit_prefetch(builder, builder.gep(first, [offset.type(line * CACHE_LINE)]))

    return types.void(X, types.intp), generate


@intrinsic
def prefetch_list(_: Any, ids: Any, keys: Any, row: Any) -> Any:
    """Ask for both ends of a row's neighbours and of their keys."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for kind, value in zip(signature.args[:2], arguments, strict=False):
            array = context.make_array(kind)(context, builder, value)
            stride = builder.extract_value(array.strides, 0)
            start = builder.bitcast(array.data, cgutils.voidptr_t)
            first = builder.gep(start, [builder.mul(arguments[2], stride)])
            emit_prefetch(builder, first)
            emit_prefetch(builder, builder.gep(first, [builder.sub(stride, stride.type(1))]))

    return types.void(ids, keys, types.intp), generate
